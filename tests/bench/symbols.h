/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTS_BENCH_SYMBOLS_H
#define TESTS_BENCH_SYMBOLS_H

#include "symbols/cache.h"

#define NO_CAP (UINT64_C(1) << 32)

/* It finds debug files by build ID in /usr/lib/debug. */
struct symbol_cache *bench_cache_create(uint64_t max_bytes);

/* The same number for the same path, which has to stay valid. */
uint32_t bench_file(const char *path);

/* Prints each stack in a perf.data file, and then on standard error how they ended. */
void bench_replay(const char *path);

#endif
