// SPDX-License-Identifier: GPL-2.0
#include "symbols/memo.h"

#include <string.h>

#define FIRST_CAPACITY 32
#define LARGEST_CAPACITY 32768
#define MAX_FRAMES 64

/* With this much of the cap for each slot, a memo typically takes under a tenth of it. */
#define CAP_BYTES_PER_SLOT 1024

struct memo_slot {
	uint32_t offset;
	uint32_t first : 24, count : 8; /* no frames: the slot is free */
};

struct memo_frame {
	const char *function, *source;
	uint32_t line, flags;
};

static struct memo_slot *slot_for(const struct memo *memo, uint64_t offset)
{
	for (uint32_t index = (offset * UINT64_C(0x9e3779b97f4a7c15)) >> 40;; index++) {
		struct memo_slot *slot = &memo->slots[index & (memo->capacity - 1)];

		if (!slot->count || slot->offset == offset)
			return slot;
	}
}

unsigned int memo_find(const struct memo *memo, uint64_t offset, struct symbol_frame *frames,
		       unsigned int max_frames)
{
	const struct memo_slot *slot = memo->capacity ? slot_for(memo, offset) : NULL;
	const struct memo_frame *kept = memo->frames.items;

	if (!slot || !slot->count || slot->count > max_frames)
		return 0;
	kept += slot->first;
	for (unsigned int i = 0; i < slot->count; i++)
		frames[i] = (struct symbol_frame){
			.function = kept[i].function,
			.source = kept[i].source,
			.line = kept[i].line,
			.flags = kept[i].flags,
		};
	return slot->count;
}

static bool grow(struct memo *memo, struct pool *pool)
{
	struct memo larger = *memo;

	larger.capacity = memo->capacity ? 2 * memo->capacity : FIRST_CAPACITY;
	if (larger.capacity > LARGEST_CAPACITY ||
	    larger.capacity > pool->ledger->limit / CAP_BYTES_PER_SLOT)
		return false;
	larger.slots = pool_alloc(pool, CHARGE_LINES, larger.capacity * sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < memo->capacity; i++)
		if (memo->slots[i].count)
			*slot_for(&larger, memo->slots[i].offset) = memo->slots[i];
	pool_free(pool, memo->slots);
	*memo = larger;
	return true;
}

static bool make_room(struct memo *memo, struct pool *pool)
{
	if (memo->count < memo->capacity / 2 || grow(memo, pool))
		return true;
	if (!memo->capacity)
		return false;
	memset(memo->slots, 0, memo->capacity * sizeof(*memo->slots));
	memo->count = 0;
	memo->frames.count = 0;
	return true;
}

static void add(struct memo *memo, struct pool *pool, uint32_t offset,
		const struct symbol_frame *frames, unsigned int count)
{
	size_t first = memo->frames.count;

	for (const struct symbol_frame *frame = frames; frame < frames + count; frame++) {
		struct memo_frame *kept =
			vector_push(&memo->frames, pool, CHARGE_LINES, sizeof(*kept));

		if (!kept) {
			memo->frames.count = first;
			return;
		}
		*kept = (struct memo_frame){ frame->function, frame->source, frame->line,
					     frame->flags };
	}
	*slot_for(memo, offset) = (struct memo_slot){ offset, first, count };
	memo->count++;
}

void memo_add(struct memo *memo, struct pool *pool, uint64_t offset,
	      const struct symbol_frame *frames, unsigned int count)
{
	/* An answer that was short of memory or of frames is not the whole one. */
	if (pool->refused || (frames[count - 1].flags & FRAME_INLINED))
		return;
	if (offset <= UINT32_MAX && count <= MAX_FRAMES && make_room(memo, pool))
		add(memo, pool, offset, frames, count);
	pool->refused = false; /* no answer is the worse for it */
}
