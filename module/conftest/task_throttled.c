// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

bool trial(struct task_struct *task)
{
	return task->throttled;
}
