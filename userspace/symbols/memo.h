/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file's recent answers, by offset. Stacks repeat the same return addresses, and finding the
 * line and the inlined calls of one takes several searches, or in Go several scans.
 */
#ifndef STALLCTL_SYMBOLS_MEMO_H
#define STALLCTL_SYMBOLS_MEMO_H

#include "symbols/cache.h"
#include "symbols/pool.h"

/* All zero, it is empty. */
struct memo {
	struct memo_slot *slots;
	uint32_t capacity, count;
	struct vector frames;
};

/* Sets function, source, line and flags. 0 if @offset is not known, or its frames do not fit. */
unsigned int memo_find(const struct memo *memo, uint64_t offset, struct symbol_frame *frames,
		       unsigned int max_frames);

/* The strings must last as long as @pool. A memo that may not grow starts afresh. */
void memo_add(struct memo *memo, struct pool *pool, uint64_t offset,
	      const struct symbol_frame *frames, unsigned int count);

#endif
