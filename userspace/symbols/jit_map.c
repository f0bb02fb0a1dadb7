// SPDX-License-Identifier: GPL-2.0
#include "symbols/jit_map.h"

#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_SIZE 32768

struct jit_map *jit_map_open(struct pool *pool, const struct file_source *source, uint32_t space)
{
	struct jit_map *map = pool_alloc(pool, CHARGE_ENTRY, sizeof(*map));

	if (map)
		*map = (struct jit_map){ pool, source, space, .fd = -1 };
	return map;
}

void jit_map_close(struct jit_map *map)
{
	if (map->fd >= 0)
		close(map->fd);
	map->fd = -1;
}

static bool tail_is_unchanged(const struct jit_map *map)
{
	uint8_t now[JIT_TAIL_SIZE];

	return pread(map->fd, now, map->tail_size, (off_t)(map->consumed - map->tail_size)) ==
		       (ssize_t)map->tail_size &&
	       !memcmp(now, map->tail, map->tail_size);
}

/* Returns how many bytes are done with. A line longer than a chunk is dropped. */
static size_t consume(struct jit_map *map, struct bytes chunk)
{
	const uint8_t *line_end = memchr(chunk.data, '\n', chunk.size);

	if (!line_end && chunk.size < CHUNK_SIZE)
		return 0;
	if (line_end && !map->is_skipping_line)
		return perf_map_add(&map->names, map->pool, chunk);
	map->names.damaged = true;
	map->is_skipping_line = !line_end;
	return line_end ? (size_t)(line_end - chunk.data + 1) : chunk.size;
}

/* It is read, not mapped, since its writer may truncate it at any time. */
static void read_new_lines(struct jit_map *map)
{
	uint8_t chunk[CHUNK_SIZE];

	while (map->consumed < map->size_seen && !map->pool->refused) {
		ssize_t size = pread(map->fd, chunk, sizeof(chunk), (off_t)map->consumed);
		size_t used = size > 0 ? consume(map, (struct bytes){ chunk, size }) : 0;

		if (!used)
			break;
		map->consumed += used;
		map->tail_size = used < JIT_TAIL_SIZE ? used : JIT_TAIL_SIZE;
		memcpy(map->tail, chunk + used - map->tail_size, map->tail_size);
	}
}

/* A deleted map still names its process's code, until another takes its place. */
static bool is_replaced(const struct jit_map *map, const struct stat *held)
{
	int fd = held->st_nlink ? -1 : map->source->open_jit_map(map->source->context, map->space);
	struct stat other;
	bool differs;

	if (fd < 0)
		return false;
	differs = !fstat(fd, &other) &&
		  (other.st_ino != held->st_ino || other.st_dev != held->st_dev);
	close(fd);
	return differs;
}

bool jit_map_update(struct jit_map *map)
{
	const struct file_source *source = map->source;
	struct stat status;

	if (map->fd < 0 && source->open_jit_map)
		map->fd = source->open_jit_map(source->context, map->space);
	if (map->fd < 0 || fstat(map->fd, &status) || !S_ISREG(status.st_mode))
		return true;
	if (map->consumed && (is_replaced(map, &status) || !tail_is_unchanged(map)))
		return false;
	/* No map of this size fits, and a sparse file could keep us reading for hours. */
	if ((uint64_t)status.st_size / 2 > map->pool->ledger->limit || status.st_size > INT32_MAX) {
		map->pool->refused = true;
		return true;
	}
	map->size_seen = status.st_size;
	read_new_lines(map);
	return true;
}

bool jit_map_is_cut(const struct jit_map *map)
{
	return map->fd >= 0 && (!map->size_seen || map->consumed < map->size_seen);
}
