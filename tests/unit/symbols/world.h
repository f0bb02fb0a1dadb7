/* SPDX-License-Identifier: GPL-2.0 */
/* A symbol cache whose files are numbered by path, and which keeps its warnings. */
#ifndef STALLCTL_SYMBOLS_WORLD_H
#define STALLCTL_SYMBOLS_WORLD_H

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "symbols/binary.h"
#include "symbols/cache.h"

#define MIB (UINT64_C(1) << 20)
#define NO_CAP (1024 * MIB)
#define LIBRARIES "/usr/lib/x86_64-linux-gnu"
#define LIBC LIBRARIES "/libc.so.6"

struct world {
	struct symbol_cache *cache;
	GPtrArray *paths;
	bool use_system_debug_files;
	const char *debug_candidates[4]; /* offered for every file, up to the first NULL */
	const char *jit_map;
	unsigned int warnings;
	const char *last_warning;
	struct symbol_frame frames[STACK_MAX_DEPTH];
};

struct world *world_create(uint64_t max_bytes);
void world_destroy(struct world *world);
typedef struct world World;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_destroy)

uint32_t world_file(struct world *world, const char *path);
struct symbol_usage world_usage(const struct world *world);

/* Fills in @world->frames, and returns their number. */
unsigned int world_look_up(struct world *world, const char *path, uint64_t offset);

/* The function that holds @offset, not one inlined there; "?" if it has no name. */
const char *world_name(struct world *world, const char *path, uint64_t offset);

/* All frames at @offset as "function file:line < ...". To be freed. */
char *world_describe(struct world *world, const char *path, uint64_t offset);

/* The strings from these two last as long as the test program. */
const char *fixture(const char *format, ...) G_GNUC_PRINTF(1, 2);
const char *scratch_file(const char *name, const void *bytes, size_t size);

/* Fails the test if there is no such function. */
uint64_t function_offset(const char *path, const char *name);

struct text_section {
	uint64_t address, offset, size;
};

struct text_section text_of(const char *path);

/* The standard output of a shell command that has to succeed. To be freed. */
char *output_of(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* NULL at the end. Under ASan, strtok_r() would measure the whole text for every line. */
char *next_line(char **text);

void check_matches(const char *text, const char *regex, const char *file, int line);
#define assert_matches(text, regex) check_matches(text, regex, __FILE__, __LINE__)

/* The prefixes of the Go fixtures: "go", and "newer-go" if NEWER_GO names a compiler. */
const char *const *go_toolchains(void);

#endif
