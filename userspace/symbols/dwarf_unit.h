/* SPDX-License-Identifier: GPL-2.0 */
/* One compilation unit's lines and inlined calls, compiled from libdw's view of them. */
#ifndef STALLCTL_SYMBOLS_DWARF_UNIT_H
#define STALLCTL_SYMBOLS_DWARF_UNIT_H

#include <elfutils/libdw.h>

#include "symbols/cache.h"
#include "symbols/elf_image.h"
#include "symbols/pool.h"

struct dwarf_unit {
	struct vector rows, scopes, ranges;
	const char **files; /* by DWARF's number; only those in use */
	size_t file_count;
	bool damaged;
};

/* The unit refers to libdw's strings. It is not to be used if the pool has refused anything. */
void dwarf_unit_compile(struct dwarf_unit *unit, struct pool *pool, const struct elf_image *image,
			Dwarf_Die *die);

/*
 * Sets function, source, line and flags, inlined calls first, and returns at least 1. The function
 * that holds them all is called @symbol, unless that is NULL.
 */
unsigned int dwarf_unit_describe(struct dwarf_unit *unit, struct pool *pool, uint64_t address,
				 const char *symbol, struct symbol_frame *frames,
				 unsigned int max_frames);

#endif
