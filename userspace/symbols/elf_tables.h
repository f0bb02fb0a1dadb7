/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file's symbol and relocation tables, read in place. */
#ifndef STALLCTL_SYMBOLS_ELF_TABLES_H
#define STALLCTL_SYMBOLS_ELF_TABLES_H

#include "symbols/elf_image.h"

struct elf_symbols {
	const Elf64_Sym *items;
	size_t count;
	struct bytes strings;
	struct bytes versions; /* .dynsym only */
	bool damaged;
};

struct elf_symbols elf_static_symbols(const struct elf_image *image);

/* Found through the dynamic segment if there are no section headers. */
struct elf_symbols elf_dynamic_symbols(const struct elf_image *image);

/* NULL if it has none. In .symtab it may end in "@VERSION" or "@@VERSION". */
const char *elf_symbol_name(const struct elf_symbols *symbols, size_t index);

/* Whether it is kept only for programs that were linked against an older version. */
bool elf_symbol_is_obsolete(const struct elf_symbols *symbols, size_t index);

struct elf_relocations {
	const Elf64_Rela *items;
	size_t count;
};

struct elf_relocations elf_data_relocations(const struct elf_image *image);
struct elf_relocations elf_plt_relocations(const struct elf_image *image);

/* NULL if nothing is relocated at @address. */
const Elf64_Rela *elf_relocation_at(struct elf_relocations relocations, uint64_t address);

/* The pointer stored at @address, as a link-time address. */
uint64_t elf_read_pointer(const struct elf_image *image, uint64_t address);

/* Calls @accept with each address that holds a pointer to @target, until it returns true. */
bool elf_find_pointer(const struct elf_image *image, uint64_t target,
		      bool (*accept)(void *context, uint64_t address), void *context);

#endif
