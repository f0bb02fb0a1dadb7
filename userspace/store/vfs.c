// SPDX-License-Identifier: GPL-2.0
#include "store/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/scratch.h"

struct plain_file {
	sqlite3_file base;
	struct scratch scratch; /* only its descriptor, unless it is temporary */
	bool is_temporary;
	int last_errno;
};

static sqlite3_vfs locking, unlocked, by_descriptor;
static int (*open_named)(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
			 int *granted);

static int fd_of(sqlite3_file *file)
{
	return ((struct plain_file *)file)->scratch.fd;
}

static int plain_close(sqlite3_file *file)
{
	close(fd_of(file));
	return SQLITE_OK;
}

static int plain_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
	ssize_t got = pread(fd_of(file), data, size, offset);

	if (got < 0)
		return SQLITE_IOERR_READ;
	memset((char *)data + got, 0, size - got);
	return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int plain_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	struct plain_file *plain = (struct plain_file *)file;

	if (plain->is_temporary)
		return scratch_write(&plain->scratch, data, size, offset) ? SQLITE_FULL : SQLITE_OK;
	if (!write_all_at(fd_of(file), data, size, offset))
		return SQLITE_OK;
	plain->last_errno = errno;
	return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int plain_truncate(sqlite3_file *file, sqlite3_int64 size)
{
	return ftruncate(fd_of(file), size) ? SQLITE_IOERR_TRUNCATE : SQLITE_OK;
}

static int plain_size(sqlite3_file *file, sqlite3_int64 *size)
{
	struct stat status;

	if (fstat(fd_of(file), &status))
		return SQLITE_IOERR_FSTAT;
	*size = status.st_size;
	return SQLITE_OK;
}

static int do_nothing(sqlite3_file *file, int how)
{
	return SQLITE_OK;
}

static int is_never_reserved(sqlite3_file *file, int *is_reserved)
{
	*is_reserved = false;
	return SQLITE_OK;
}

static int plain_control(sqlite3_file *file, int operation, void *argument)
{
	if (operation != SQLITE_FCNTL_LAST_ERRNO)
		return SQLITE_NOTFOUND;
	*(int *)argument = ((struct plain_file *)file)->last_errno;
	return SQLITE_OK;
}

static int has_nothing_special(sqlite3_file *file)
{
	return 0;
}

static const sqlite3_io_methods plain_methods = {
	.iVersion = 1,
	.xClose = plain_close,
	.xRead = plain_read,
	.xWrite = plain_write,
	.xTruncate = plain_truncate,
	.xSync = do_nothing,
	.xFileSize = plain_size,
	.xLock = do_nothing,
	.xUnlock = do_nothing,
	.xCheckReservedLock = is_never_reserved,
	.xFileControl = plain_control,
	.xSectorSize = has_nothing_special,
	.xDeviceCharacteristics = has_nothing_special,
};

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
		     int *granted)
{
	struct plain_file *plain = (struct plain_file *)file;

	if (name && vfs != &by_descriptor)
		return open_named(vfs, name, file, flags, granted);
	*plain = (struct plain_file){ .is_temporary = !name };
	if (name)
		plain->scratch.fd =
			fcntl((int)sqlite3_uri_int64(name, "fd", -1), F_DUPFD_CLOEXEC, 0);
	else if (scratch_open(&plain->scratch))
		return SQLITE_FULL;
	if (plain->scratch.fd < 0)
		return SQLITE_CANTOPEN;
	file->pMethods = &plain_methods;
	if (granted)
		*granted = flags;
	return SQLITE_OK;
}

static int find_no_journal(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
	*exists = false;
	return SQLITE_OK;
}

static void derive(sqlite3_vfs *vfs, const char *name, const char *parent)
{
	*vfs = *sqlite3_vfs_find(parent);
	open_named = vfs->xOpen;
	vfs->zName = name;
	vfs->szOsFile = MAX(vfs->szOsFile, (int)sizeof(struct plain_file));
	vfs->xOpen = open_file;
	sqlite3_vfs_register(vfs, false);
}

static int open_uri(const char *uri, const sqlite3_vfs *vfs, enum vfs_access access, sqlite3 **db)
{
	g_autofree char *whole =
		g_strconcat(uri, access == VFS_READ_IMMUTABLE ? "&immutable=1" : "", NULL);
	int flags = access == VFS_WRITE ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;

	if (!vfs->zName) {
		derive(&locking, "stallctl", "unix");
		derive(&unlocked, "stallctl-unlocked", "unix-none");
		derive(&by_descriptor, "stallctl-descriptor", "unix-none");
		by_descriptor.xAccess = find_no_journal;
	}
	return sqlite3_open_v2(whole, db, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI,
			       vfs->zName);
}

int vfs_open(const char *path, enum vfs_access access, sqlite3 **db)
{
	g_autofree char *name = path ? g_uri_escape_string(path, NULL, FALSE) : NULL;
	/* With "./" before it, SQLite cannot take a name for ":memory:". */
	g_autofree char *uri = g_strconcat("file:", path && *path != '/' ? "./" : "",
					   name ?: ":memory:", "?cache=private", NULL);

	return open_uri(uri, access == VFS_READ_UNLOCKED ? &unlocked : &locking, access, db);
}

int vfs_open_descriptor(int fd, enum vfs_access access, sqlite3 **db)
{
	g_autofree char *uri = g_strdup_printf("file:/unnamed?fd=%d", fd);

	return open_uri(uri, &by_descriptor, access, db);
}

/* After a commit that failed, only the file itself remembers. */
int vfs_errno(sqlite3 *db)
{
	int number = sqlite3_system_errno(db);
	sqlite3_file *journal = NULL;

	if (number || !db || !sqlite3_db_filename(db, "main"))
		return number;
	sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &journal);
	if (journal && journal->pMethods)
		journal->pMethods->xFileControl(journal, SQLITE_FCNTL_LAST_ERRNO, &number);
	if (!number)
		sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
	return number;
}
