/* SPDX-License-Identifier: GPL-2.0 */
/* From a linker's name for a function to a programmer's. */
#ifndef STALLCTL_SYMBOLS_DEMANGLE_H
#define STALLCTL_SYMBOLS_DEMANGLE_H

#include "symbols/pool.h"

/* Longer names are cut, and end in "...". */
#define NAME_MAX_LENGTH 2047

/* Drops symbol versions, compilers' clone suffixes and parameter lists. Returns the length. */
size_t demangle(const char *raw, char name[NAME_MAX_LENGTH + 1]);

/* Replaces @name with the same, kept in @pool, unless @is_demangled. NULL if it does not fit. */
const char *demangle_once(struct pool *pool, const char **name, bool *is_demangled);

#endif
