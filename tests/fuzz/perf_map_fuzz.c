// SPDX-License-Identifier: GPL-2.0
/* The input is a perf map. It is read when half written, when whole, and when written anew. */
#include <glib.h>
#include <unistd.h>

#include "fuzz.h"

#define BASE 0x10000000

static int open_map(void *fd, uint32_t space)
{
	return dup(*(int *)fd);
}

static void look_up(struct symbol_cache *cache)
{
	static struct symbol_frame frames[STACK_MAX_DEPTH];
	struct address_space space = { 1, &(struct mapping){ 0, UINT64_MAX, 0, NO_FILE }, 1 };
	struct raw_stack raw = {};
	enum stack_end end;

	for (uint64_t offset = 0; offset < 0x1000; offset = 3 * offset + 8) {
		raw.registers[RAW_REGISTER_IP] = BASE + offset;
		g_assert(symbol_cache_unwind(cache, &space, &raw, frames, &end) == 1);
		touch_frames(frames, 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ssize_t half = (ssize_t)size / 2, rest = (ssize_t)size - half;
	int fd = file_of(data, half);
	struct file_source source = { .open_jit_map = open_map, .context = &fd };
	/* Some maps do not fit the smaller cap. */
	struct symbol_cache *cache = symbol_cache_create(&source, size % 4 ? 1 << 20 : 8192);

	look_up(cache);
	g_assert(write(fd, data + half, rest) == rest);
	look_up(cache);
	g_assert(!ftruncate(fd, 0) && pwrite(fd, data + half, rest, 0) == rest);
	look_up(cache);
	symbol_cache_destroy(cache);
	close(fd);
	return 0;
}
