// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

struct timespec64 trial(const struct inode *inode)
{
	return inode_get_ctime(inode);
}
