/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Places in code that no symbol names. Each address comes from .eh_frame, whose functions and rows
 * begin where instructions do, so a breakpoint there splits none. Code is searched only to choose.
 */
#ifndef STALLCTL_SYMBOLS_LANDMARKS_H
#define STALLCTL_SYMBOLS_LANDMARKS_H

#include "symbols/elf_image.h"

/* The entry of the function that uses the string constant @text. False unless there is just one. */
bool landmark_function_using(const struct elf_image *image, const char *text, uint64_t *entry);

/* Where the function at @entry has taken down its frame. Returns 0 if there are more than @max. */
unsigned int landmark_exits(const struct elf_image *image, uint64_t entry, uint64_t *exits,
			    unsigned int max);

#endif
