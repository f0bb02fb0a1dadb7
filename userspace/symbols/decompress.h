/* SPDX-License-Identifier: GPL-2.0 */
/* Compressed sections. The results belong to the pool, and are empty on any failure. */
#ifndef STALLCTL_SYMBOLS_DECOMPRESS_H
#define STALLCTL_SYMBOLS_DECOMPRESS_H

#include "symbols/elf_image.h"
#include "symbols/pool.h"

/* What a section takes in memory once it is inflated; 0 if it is not compressed. */
uint64_t inflated_size(const struct elf_image *image, const Elf64_Shdr *section);

/* A section that is not compressed comes straight from the file. */
struct bytes inflate_section(struct pool *pool, enum charge kind, const struct elf_image *image,
			     const Elf64_Shdr *section);

struct bytes decompress_xz(struct pool *pool, enum charge kind, struct bytes input);

#endif
