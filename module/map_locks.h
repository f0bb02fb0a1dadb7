/* SPDX-License-Identifier: GPL-2.0 */
/*
 * To place or remove a uprobe, the kernel holds back every fork, waits for those under way, and
 * locks the memory map of each process that has the file. None of that can be given up once begun,
 * so one stuck process would stop the machine from forking. This looks before it leaps.
 */
#ifndef STALLSNOOP_MAP_LOCKS_H
#define STALLSNOOP_MAP_LOCKS_H

#include <linux/fs.h>

/*
 * Whether every lock that probing @inode would wait for has just been seen free. It queues for
 * none, but may sleep for a moment. If not, @stuck_pid is a process to blame, or 0.
 */
bool ss_map_locks_are_free(struct inode *inode, u32 *stuck_pid);

#endif
