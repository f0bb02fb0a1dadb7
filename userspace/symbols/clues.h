/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The few values that decided an unwinding. Another stack that has the same ones has the same
 * frames, in whichever thread or process, so it can be recognized without reading any file.
 */
#ifndef STALLCTL_SYMBOLS_CLUES_H
#define STALLCTL_SYMBOLS_CLUES_H

#include "symbols/cache.h"

#define MAX_CLUES 96
#define CLUE_ON_STACK UINT32_MAX

struct clue {
	uint64_t slot; /* from the stack pointer */
	uint64_t value; /* an offset in the file; for NO_FILE, from the stack pointer */
	uint32_t reg; /* the register that has the value, or CLUE_ON_STACK */
	uint32_t file;
};

/* Fills up to MAX_CLUES for the last stack unwound. None if it was cut, or is not a plain one. */
unsigned int symbol_cache_clues(const struct symbol_cache *cache, struct clue *clues);

/* Safe for any @clues, which may come from a process that is not trusted. */
bool clues_fit(const struct clue *clues, unsigned int count, const struct address_space *space,
	       const struct raw_stack *raw);

/* NULL if nothing is mapped there. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return mapping->file == NO_FILE ? address : address - mapping->start + mapping->offset;
}

#endif
