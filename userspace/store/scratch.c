// SPDX-License-Identifier: GPL-2.0
#include "store/scratch.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/draft.h"

#define IN_MEMORY 5
#define CHUNK_BYTES 65536

static const char *preferred;

void scratch_prefer(const char *directory)
{
	preferred = directory;
}

int write_all_at(int fd, const void *data, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			pwrite(fd, (const char *)data + done, size - done, offset + (int64_t)done);

		if (written < 0 && errno != EINTR)
			return -1;
		done += MAX(written, 0);
	}
	return 0;
}

static int open_in(int place)
{
	const char *const directories[IN_MEMORY] = { preferred, getenv("SQLITE_TMPDIR"),
						     getenv("TMPDIR"), "/var/tmp", "/tmp" };
	g_autofree char *path = NULL;
	struct draft draft;
	int fd;

	if (place == IN_MEMORY)
		return memfd_create("stallctl", MFD_CLOEXEC);
	if (!directories[place] || !*directories[place])
		return -1;
	path = g_build_filename(directories[place], "stallctl", NULL);
	if (draft_create(&draft, path))
		return -1;
	fd = draft.fd;
	draft.fd = -1;
	draft_close(&draft);
	return fd;
}

/* Sorting a capture must not drive the machine out of memory. */
static bool fits(int place, int64_t bytes)
{
	return place != IN_MEMORY || bytes / sysconf(_SC_PAGESIZE) < sysconf(_SC_PHYS_PAGES) / 8;
}

static bool copy(int from, int to, int place)
{
	g_autofree char *chunk = g_malloc(CHUNK_BYTES);
	int64_t offset = 0;
	ssize_t size;

	for (; (size = pread(from, chunk, CHUNK_BYTES, offset)) > 0; offset += size) {
		if (!fits(place, offset) || write_all_at(to, chunk, size, offset))
			return false;
	}
	return size == 0;
}

static int move_on(struct scratch *scratch)
{
	for (int place = scratch->place + 1; place <= IN_MEMORY; place++) {
		int fd = open_in(place);

		if (fd < 0)
			continue;
		if (scratch->fd >= 0 && !copy(scratch->fd, fd, place)) {
			close(fd);
			continue;
		}
		if (scratch->fd >= 0)
			close(scratch->fd);
		*scratch = (struct scratch){ fd, place };
		return 0;
	}
	return -1;
}

int scratch_open(struct scratch *scratch)
{
	*scratch = (struct scratch){ -1, -1 };
	return move_on(scratch);
}

int scratch_write(struct scratch *scratch, const void *data, size_t size, int64_t offset)
{
	while (!fits(scratch->place, offset) || write_all_at(scratch->fd, data, size, offset)) {
		if (move_on(scratch))
			return -1;
	}
	return 0;
}
