// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/uprobes.h>

int trial(struct uprobe_consumer *consumer)
{
	return consumer->handler(consumer, NULL, NULL);
}
