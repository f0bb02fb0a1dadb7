// SPDX-License-Identifier: GPL-2.0
#include "symbolizer/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/clock.h"

#define RESOLVE_ATTEMPTS 4

struct fs_root {
	unsigned int references;
	GList **known;
	uint64_t mount, inode;
	int fd;
	int namespace_fd; /* without it, the mounts below the root go with the last process */
};

static struct fs_root *open_root(GList **known, pid_t task, const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char namespace[64];
	struct fs_root *root;
	struct statx status;

	if (fd < 0)
		return NULL;
	if (!file_status_read(fd, &status)) {
		close(fd);
		return NULL;
	}
	snprintf(namespace, sizeof(namespace), "/proc/%d/ns/mnt", task);
	root = g_new(struct fs_root, 1);
	*root = (struct fs_root){
		.references = 1,
		.known = known,
		.mount = status.stx_mnt_id,
		.inode = status.stx_ino,
		.fd = fd,
		.namespace_fd = open(namespace, O_RDONLY | O_CLOEXEC),
	};
	*known = g_list_prepend(*known, root);
	return root;
}

struct fs_root *fs_root_of_task(GList **known, pid_t task)
{
	struct statx status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root", task);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return NULL;
	for (const GList *link = *known; link; link = link->next) {
		struct fs_root *root = link->data;

		if (root->mount == status.stx_mnt_id && root->inode == status.stx_ino)
			return fs_root_get(root);
	}
	return open_root(known, task, path);
}

struct fs_root *fs_root_get(struct fs_root *root)
{
	if (root)
		root->references++;
	return root;
}

void fs_root_put(struct fs_root *root)
{
	if (!root || --root->references)
		return;
	*root->known = g_list_remove(*root->known, root);
	if (root->namespace_fd >= 0)
		close(root->namespace_fd);
	close(root->fd);
	g_free(root);
}

static int open_in_root(const struct fs_root *root, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd = -1;

	/* A rename or a mount anywhere in the system makes the kernel give up on "..". */
	for (int i = 0; i < RESOLVE_ATTEMPTS; i++) {
		fd = (int)syscall(SYS_openat2, root->fd, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

bool found_file_find(struct found_file *found, const struct fs_root *root, const char *path,
		     int flags)
{
	flags |= O_PATH | O_CLOEXEC;
	found->path_fd = root ? open_in_root(root, path, flags) : open(path, flags);
	if (found->path_fd < 0)
		return false;
	if (file_status_read(found->path_fd, &found->status) && S_ISREG(found->status.stx_mode))
		return true;
	found_file_release(found);
	errno = ENOEXEC;
	return false;
}

void found_file_release(struct found_file *found)
{
	close(found->path_fd);
	found->path_fd = -1;
}

/* Such files pass for regular, but reading one may block or act; /proc/kcore is even ELF. */
static bool is_made_up(int fd)
{
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem))
		return false;
	return filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC ||
	       filesystem.f_type == DEBUGFS_MAGIC || filesystem.f_type == TRACEFS_MAGIC;
}

int found_file_open(const struct found_file *found)
{
	char path[64];

	if (is_made_up(found->path_fd)) {
		errno = ENOEXEC;
		return -1;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found->path_fd);
	/* Without O_NONBLOCK, the owner could hold us up with a lease. */
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool file_status_read(int fd, struct statx *status)
{
	return !statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID,
		      status);
}

int64_t file_time_ns(struct statx_timestamp time)
{
	/* In this order, a delay between the two makes the file seem older, never newer. */
	int64_t now_ns = clock_now_ns();
	int64_t wall_ns = clock_read_ns(CLOCK_REALTIME);
	int64_t age_ns;

	if (time.tv_sec < 0 || time.tv_sec > wall_ns / NS_PER_S)
		return 0;
	age_ns = wall_ns - (time.tv_sec * NS_PER_S + time.tv_nsec);
	return age_ns < 0 ? 0 : MAX(now_ns - age_ns, 0);
}
