// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/uprobes.h>

bool trial(struct uprobe_consumer *consumer)
{
	return consumer->filter(consumer, UPROBE_FILTER_MMAP, NULL);
}
