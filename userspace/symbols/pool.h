/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All of the cache's memory. Each entry allocates from a pool of its own, and every pool reports
 * to one ledger at the moment it changes, so there is no sum that could go stale.
 */
#ifndef STALLCTL_SYMBOLS_POOL_H
#define STALLCTL_SYMBOLS_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum charge {
	CHARGE_ENTRY,
	CHARGE_NAMES,
	CHARGE_UNWIND,
	CHARGE_LINES,
	CHARGE_BUILD_ID,
	CHARGE_ELFUTILS,
	CHARGE_KINDS,
};

struct pool;

struct ledger {
	uint64_t limit, total, peak, mapped;
	uint64_t by_kind[CHARGE_KINDS];
	/* Releases some pool other than @asking. False if there is none left. */
	bool (*reclaim)(struct ledger *ledger, const struct pool *asking);
};

/* Zero but for its ledger, a pool is empty. */
struct pool {
	struct ledger *ledger;
	struct block *blocks;
	uint64_t bytes, elfutils_bytes;
	char *text; /* the unused end of the newest block of strings */
	uint32_t text_left, text_block_size;
	bool refused; /* something did not fit; for the owner to clear */
	bool essential; /* may pass the limit, and reclaims nothing */
};

/* The most that a block can cost beyond its size. */
uint64_t pool_overhead(uint64_t size);

/* Makes room for @size more bytes, at other pools' cost. */
bool pool_reserve(struct pool *pool, uint64_t size);

/* Zeroed memory, or NULL if it does not fit. */
void *pool_alloc(struct pool *pool, enum charge kind, uint64_t size);

void pool_free(struct pool *pool, void *memory);

/* Counts memory from malloc() that the caller frees after the pool's last use. */
void pool_adopt(struct pool *pool, enum charge kind, void *memory);

/* A terminated copy, charged to names, which lasts as long as the pool. */
const char *pool_string(struct pool *pool, const char *text, size_t length);

/* Frees everything. What elfutils holds must have been closed. */
void pool_release(struct pool *pool);

/* A growing array. */
struct vector {
	void *items;
	size_t count, capacity;
};

/* The new item, or NULL if it does not fit. */
void *vector_push(struct vector *vector, struct pool *pool, enum charge kind, size_t item_size);
void vector_trim(struct vector *vector, struct pool *pool, enum charge kind, size_t item_size);

/*
 * elfutils takes no allocator, so its share is measured: it is whatever the heap gains between
 * these two calls that the ledger does not. The second is false if the gain does not fit.
 */
int64_t pool_begin_elfutils(const struct pool *pool);
bool pool_end_elfutils(struct pool *pool, int64_t mark);
void pool_forget_elfutils(struct pool *pool);

#endif
