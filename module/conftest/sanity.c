// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

int trial(void)
{
	return current->pid;
}
