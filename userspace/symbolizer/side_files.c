// SPDX-License-Identifier: GPL-2.0
#include "symbolizer/side_files.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
/* File times come from a clock that lags by up to a tick. */
#define FILE_TIME_LAG_NS (20 * NS_PER_MS)

static bool is_build_id(const char *text)
{
	size_t length = strlen(text);

	return length >= 4 && length % 2 == 0 && strspn(text, "0123456789abcdef") == length;
}

static bool is_file_name(const char *text)
{
	return text[0] && !strchr(text, '/');
}

static GPtrArray *candidate_paths(const struct debug_search *search)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	const char *id = search->build_id, *link = search->debuglink;

	if (is_build_id(id))
		g_ptr_array_add(paths, g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
						       id, id + 2));
	if (is_file_name(link) && search->path[0] == '/') {
		g_autofree char *directory = g_path_get_dirname(search->path);

		g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
		g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
		g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, directory, link, NULL));
	}
	return paths;
}

/* Takes over @fd, and returns it only if it is a regular ELF file. */
static int keep_if_elf(int fd)
{
	char magic[SELFMAG];
	struct stat status;

	if (fd < 0)
		return -1;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return fd;
	close(fd);
	return -1;
}

static int open_candidate(const struct debug_search *search, const struct fs_root *root,
			  const char *path)
{
	struct found_file found;
	int fd = -1;

	if (!found_file_find(&found, root, path, 0))
		return -1;
	/* A link must not get the child a file that the program's owner could not read. */
	if ((found.status.stx_mode & S_IROTH) || found.status.stx_uid == search->owner)
		fd = keep_if_elf(found_file_open(&found));
	found_file_release(&found);
	return fd;
}

int debug_file_open(const struct debug_search *search, unsigned int attempt)
{
	g_autoptr(GPtrArray) paths = candidate_paths(search);
	const struct fs_root *roots[] = { search->root, NULL };

	for (size_t i = search->root ? 0 : 1; i < G_N_ELEMENTS(roots); i++) {
		for (unsigned int j = 0; j < paths->len; j++) {
			int fd = open_candidate(search, roots[i], paths->pdata[j]);

			if (fd < 0)
				continue;
			if (!attempt--)
				return fd;
			close(fd);
		}
	}
	if (attempt || !search->debuginfod || !is_build_id(search->build_id))
		return -1;
	return keep_if_elf(debuginfod_fetch(search->debuginfod, search->build_id));
}

/* Anyone can write to /tmp, and an earlier process with this PID may have left its map there. */
static bool is_perf_map_of(const struct space *space, const struct statx *status)
{
	int64_t written_ns = file_time_ns(status->stx_mtime);

	if (status->stx_uid != space->owner.uid && status->stx_uid != 0)
		return false;
	return status->stx_nlink == 1 && written_ns + FILE_TIME_LAG_NS >= space->born_ns;
}

int perf_map_open(const struct space *space)
{
	struct found_file found;
	char path[64];
	int fd = -1;

	if (!space->root || !space->owner.inner_pid)
		return -1;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", space->owner.inner_pid);
	if (!found_file_find(&found, space->root, path, O_NOFOLLOW))
		return -1;
	if (is_perf_map_of(space, &found.status))
		fd = found_file_open(&found);
	found_file_release(&found);
	return fd;
}
