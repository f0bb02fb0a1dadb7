/* SPDX-License-Identifier: GPL-2.0 */
/* The cache's entries, one per file or perf map: finding them, and evicting the least recent. */
#ifndef STALLCTL_SYMBOLS_ENTRIES_H
#define STALLCTL_SYMBOLS_ENTRIES_H

#include "symbols/jit_map.h"
#include "symbols/object.h"

/* A file's key is its number. */
#define JIT_KEY(space) (UINT64_C(1) << 32 | (space))

struct entry {
	uint64_t key;
	struct entry *next_in_bucket, *newer, *older;
	struct pool pool;
	struct object *object;
	struct jit_map *jit;
	uint64_t updated_in_call;
	bool has_answered; /* so it may hold things that the present question does not need */
	/* An entry with one of these stays behind, empty, when it is evicted. */
	bool is_too_big;
	unsigned int reported_faults;
};

struct entries {
	struct ledger ledger;
	struct pool own;
	struct entry **buckets, *newest, *oldest;
	size_t bucket_count, count;
	uint64_t evictions, loaded_files;
	/* The frames given out so far in this call, whose strings must survive evictions. */
	struct symbol_frame *answer;
	unsigned int answer_count, rescued_count;
	struct pool rescued;
};

/* @entries must be zero, and must not move afterwards. */
void entries_init(struct entries *entries, uint64_t max_bytes);
void entries_deinit(struct entries *entries);

/* Lets go of the last call's strings. */
void entries_begin_answer(struct entries *entries, struct symbol_frame *frames);

/* Finds or adds an entry and makes it the most recent. NULL if there is no memory at all. */
struct entry *entries_use(struct entries *entries, uint64_t key);

/* Empties an entry, which stays the most recent. */
void entries_unload(struct entries *entries, struct entry *entry);
void entries_forget(struct entries *entries, uint64_t key);

#endif
