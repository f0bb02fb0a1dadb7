/* SPDX-License-Identifier: GPL-2.0 */
/* Opening paths that a traced program controls, without being led astray. */
#ifndef STALLCTL_SYMBOLIZER_PATHS_H
#define STALLCTL_SYMBOLIZER_PATHS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* A root directory and its mounts, kept alive for processes that have exited. */
struct fs_root;

/* A regular file that has been found but not opened, so that no driver has seen us. */
struct found_file {
	int path_fd;
	struct statx status;
};

/* @known lets processes share their roots; it is a plain list, NULL at first. */
struct fs_root *fs_root_of_task(GList **known, pid_t task);

/* Both accept NULL. */
struct fs_root *fs_root_get(struct fs_root *root);
void fs_root_put(struct fs_root *root);

/*
 * Looks for @path as if @root were the root directory, or in our own if it is NULL. @flags is 0 or
 * O_NOFOLLOW. After success, call found_file_release().
 */
bool found_file_find(struct found_file *found, const struct fs_root *root, const char *path,
		     int flags);
void found_file_release(struct found_file *found);

/* A descriptor to read it by, or -1. Files that the kernel makes up are refused. */
int found_file_open(const struct found_file *found);

bool file_status_read(int fd, struct statx *status);

/* On the clock of the records. 0 if it lies in the future: that clock was not ours. */
int64_t file_time_ns(struct statx_timestamp time);

#endif
