/* SPDX-License-Identifier: GPL-2.0 */
/* A file's DWARF, through libdw. Each compilation unit is read when an address first needs it. */
#ifndef STALLCTL_SYMBOLS_DWARF_FILE_H
#define STALLCTL_SYMBOLS_DWARF_FILE_H

#include "symbols/dwarf_unit.h"
#include "symbols/mapped_elf.h"

struct dwarf_handle {
	Elf *elf;
	Dwarf *dwarf;
};

/* All zero, it is closed and finds nothing. */
struct dwarf_file {
	struct dwarf_handle own, shared;
	struct vector ranges, units;
	bool damaged;
};

/* The memory that libdw will need for the sections that it has to inflate. */
uint64_t dwarf_file_cost(const struct elf_image *image);

/* @code is the file that was mapped. @shared may be closed. All must outlast @file. */
void dwarf_file_open(struct dwarf_file *file, struct pool *pool, const struct elf_image *code,
		     const struct mapped_elf *own, const struct mapped_elf *shared);
void dwarf_file_close(struct dwarf_file *file, struct pool *pool);

/* NULL if no unit covers @address, or if it does not fit. */
struct dwarf_unit *dwarf_file_find(struct dwarf_file *file, struct pool *pool,
				   const struct elf_image *code, uint64_t address);

#endif
