// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/bytes.h"

int file_of(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	g_assert(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	return fd;
}

void touch(const char *text)
{
	static volatile size_t total;

	total += text ? strlen(text) : 0;
}

void touch_frames(const struct symbol_frame *frames, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		touch(frames[i].function);
		touch(frames[i].source);
	}
}

/* ASan knows where a block of the heap ends, but not where a mapped file does. */
struct bytes __wrap_file_map(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	uint8_t *copy = size > 0 ? g_malloc(size) : NULL;

	g_assert(!copy || pread(fd, copy, size, 0) == size);
	return (struct bytes){ copy, copy ? size : 0 };
}

void __wrap_file_unmap(struct bytes file)
{
	g_free((void *)file.data);
}
