// SPDX-License-Identifier: GPL-2.0
#include "symbols/pool.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_TEXT_BLOCK 128
#define LARGEST_TEXT_BLOCK 8192

struct block {
	struct block *next, **link;
	size_t size;
	enum charge kind;
};

/* Present when a sanitizer has replaced malloc, which leaves mallinfo2() with nothing to say. */
extern size_t sanitizer_heap_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
	__attribute__((weak));

static uint64_t heap_bytes(void)
{
	struct mallinfo2 heap;

	if (sanitizer_heap_bytes)
		return sanitizer_heap_bytes();
	heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}

/* With the allocator's rounding, and the size word that it keeps before each chunk. */
static int64_t block_cost(void *block)
{
	return (int64_t)(malloc_usable_size(block) + (sanitizer_heap_bytes ? 0 : sizeof(size_t)));
}

static void charge(struct pool *pool, enum charge kind, int64_t change)
{
	struct ledger *ledger = pool->ledger;

	pool->bytes += change;
	ledger->by_kind[kind] += change;
	ledger->total += change;
	if (ledger->total > ledger->peak)
		ledger->peak = ledger->total;
}

static bool fits(uint64_t used, uint64_t size, uint64_t limit)
{
	return used <= limit && size <= limit - used;
}

bool pool_reserve(struct pool *pool, uint64_t size)
{
	struct ledger *ledger = pool->ledger;

	if (pool->essential)
		return true;
	while (!fits(ledger->total, size, ledger->limit)) {
		/* What cannot fit even alone must not empty the cache for nothing. */
		if (!fits(pool->bytes, size, ledger->limit) || !ledger->reclaim(ledger, pool)) {
			pool->refused = true;
			return false;
		}
	}
	return true;
}

static void attach(struct pool *pool, struct block *block)
{
	block->next = pool->blocks;
	block->link = &pool->blocks;
	if (block->next)
		block->next->link = &block->next;
	pool->blocks = block;
	charge(pool, block->kind, block_cost(block));
}

static void detach(struct pool *pool, struct block *block)
{
	*block->link = block->next;
	if (block->next)
		block->next->link = block->link;
	charge(pool, block->kind, -block_cost(block));
}

/* Large ones are rounded up to pages. */
uint64_t pool_overhead(uint64_t size)
{
	return 2 * sizeof(struct block) + (size >= 65536 ? 4096 : 0);
}

/* As realloc(), but new bytes are zero. */
static void *pool_resize(struct pool *pool, enum charge kind, void *memory, uint64_t size)
{
	struct block *old = memory ? (struct block *)memory - 1 : NULL;
	size_t old_size = old ? old->size : 0;
	struct block *block;

	if (size > INT64_MAX / 2 ||
	    (size >= old_size && !pool_reserve(pool, size - old_size + pool_overhead(size))))
		return NULL;
	if (old)
		detach(pool, old);
	block = realloc(old, sizeof(*block) + size);
	if (!block) {
		if (old)
			attach(pool, old);
		pool->refused = true;
		return NULL;
	}
	if (size > old_size)
		memset((char *)(block + 1) + old_size, 0, size - old_size);
	block->size = size;
	block->kind = kind;
	attach(pool, block);
	return block + 1;
}

void *pool_alloc(struct pool *pool, enum charge kind, uint64_t size)
{
	return pool_resize(pool, kind, NULL, size);
}

void pool_free(struct pool *pool, void *memory)
{
	struct block *block;

	if (!memory)
		return;
	block = (struct block *)memory - 1;
	detach(pool, block);
	free(block);
}

void pool_adopt(struct pool *pool, enum charge kind, void *memory)
{
	charge(pool, kind, block_cost(memory));
}

/* Blocks double, so that a file with three names in use does not pay for a thousand. */
static bool add_text_block(struct pool *pool, size_t needed)
{
	size_t usual = pool->text_block_size ? pool->text_block_size : FIRST_TEXT_BLOCK;
	size_t size = needed > usual ? needed : usual;
	char *text = size <= UINT32_MAX ? pool_alloc(pool, CHARGE_NAMES, size) : NULL;

	if (!text)
		return false;
	pool->text = text;
	pool->text_left = size;
	pool->text_block_size = usual < LARGEST_TEXT_BLOCK ? 2 * usual : usual;
	return true;
}

const char *pool_string(struct pool *pool, const char *text, size_t length)
{
	char *copy;

	if (length >= pool->text_left && !add_text_block(pool, length + 1))
		return NULL;
	copy = pool->text;
	memcpy(copy, text, length);
	copy[length] = '\0';
	pool->text += length + 1;
	pool->text_left -= length + 1;
	return copy;
}

void pool_release(struct pool *pool)
{
	for (struct block *block = pool->blocks, *next; block; block = next) {
		next = block->next;
		charge(pool, block->kind, -block_cost(block));
		free(block);
	}
	pool_forget_elfutils(pool);
	*pool = (struct pool){ .ledger = pool->ledger, .essential = pool->essential };
}

void *vector_push(struct vector *vector, struct pool *pool, enum charge kind, size_t item_size)
{
	if (vector->count == vector->capacity) {
		size_t capacity = vector->capacity + vector->capacity / 2 + 8;
		void *items = pool_resize(pool, kind, vector->items, capacity * item_size);

		if (!items)
			return NULL;
		vector->items = items;
		vector->capacity = capacity;
	}
	return (char *)vector->items + vector->count++ * item_size;
}

void vector_trim(struct vector *vector, struct pool *pool, enum charge kind, size_t item_size)
{
	void *items;

	if (vector->count == vector->capacity)
		return;
	items = pool_resize(pool, kind, vector->items, vector->count * item_size);
	if (items) {
		vector->items = items;
		vector->capacity = vector->count;
	}
}

int64_t pool_begin_elfutils(const struct pool *pool)
{
	return (int64_t)(heap_bytes() - pool->ledger->total);
}

bool pool_end_elfutils(struct pool *pool, int64_t mark)
{
	int64_t gain = pool_begin_elfutils(pool) - mark;
	bool has_room = gain <= 0 || pool_reserve(pool, gain);

	if (gain < -(int64_t)pool->elfutils_bytes)
		gain = -(int64_t)pool->elfutils_bytes;
	pool->elfutils_bytes += gain;
	charge(pool, CHARGE_ELFUTILS, gain);
	return has_room;
}

void pool_forget_elfutils(struct pool *pool)
{
	charge(pool, CHARGE_ELFUTILS, -(int64_t)pool->elfutils_bytes);
	pool->elfutils_bytes = 0;
}
