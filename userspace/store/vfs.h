/* SPDX-License-Identifier: GPL-2.0 */
/* Opens databases so that SQLite sorts in scratch files, and opens those that have no name. */
#ifndef STALLCTL_STORE_VFS_H
#define STALLCTL_STORE_VFS_H

#include <sqlite3.h>

enum vfs_access {
	VFS_WRITE,
	VFS_READ,
	VFS_READ_UNLOCKED,
	VFS_READ_IMMUTABLE, /* without locks, and without a look at any journal */
};

/* As sqlite3_open(): the caller closes @db even after a failure. No @path: in memory. */
int vfs_open(const char *path, enum vfs_access access, sqlite3 **db);

/* The same for a file that nobody else uses, and that has no journal. It copies @fd. */
int vfs_open_descriptor(int fd, enum vfs_access access, sqlite3 **db);

/* The errno behind a failure of input or output, or 0. */
int vfs_errno(sqlite3 *db);

#endif
