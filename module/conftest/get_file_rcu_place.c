// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

struct file *trial(struct file __rcu **place)
{
	return get_file_rcu(place);
}
