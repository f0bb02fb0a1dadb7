/* SPDX-License-Identifier: GPL-2.0 */
/* Follows one process's perf map as it appears, grows or is written anew. */
#ifndef STALLCTL_SYMBOLS_JIT_MAP_H
#define STALLCTL_SYMBOLS_JIT_MAP_H

#include "symbols/cache.h"
#include "symbols/perf_map.h"

#define JIT_TAIL_SIZE 64

struct jit_map {
	struct pool *pool;
	const struct file_source *source;
	uint32_t space;
	int fd;
	struct perf_map names;
	uint64_t consumed;
	uint64_t size_seen;
	bool is_skipping_line;
	/* The bytes before @consumed, by which a file that was overwritten is known. */
	uint8_t tail[JIT_TAIL_SIZE];
	size_t tail_size;
};

/* NULL only if it does not fit. The file need not exist yet. */
struct jit_map *jit_map_open(struct pool *pool, const struct file_source *source, uint32_t space);
void jit_map_close(struct jit_map *map);

/* Reads what is new. False if what was read before no longer holds. */
bool jit_map_update(struct jit_map *map);

/* Whether the file exists, but is empty or stops in the middle of a line. */
bool jit_map_is_cut(const struct jit_map *map);

#endif
