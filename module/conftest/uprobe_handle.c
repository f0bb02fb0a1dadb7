// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/uprobes.h>

struct uprobe *trial(struct inode *inode, struct uprobe_consumer *consumer)
{
	return uprobe_register(inode, 0, 0, consumer);
}
