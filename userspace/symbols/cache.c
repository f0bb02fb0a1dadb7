// SPDX-License-Identifier: GPL-2.0
#include "symbols/cache.h"

#include <stdlib.h>

#include "symbols/queries.h"

struct symbol_cache *symbol_cache_create(const struct file_source *source, uint64_t max_bytes)
{
	struct symbol_cache *cache = calloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	cache->source = *source;
	entries_init(&cache->entries, max_bytes);
	pool_adopt(&cache->entries.own, CHARGE_ENTRY, cache);
	return cache;
}

void symbol_cache_destroy(struct symbol_cache *cache)
{
	if (!cache)
		return;
	entries_deinit(&cache->entries);
	free(cache);
}

unsigned int symbol_cache_lookup(struct symbol_cache *cache, uint32_t file, uint64_t offset,
				 struct symbol_frame *frames, unsigned int max_frames)
{
	query_begin(cache, frames);
	return max_frames ? query_frames(cache, file, offset, frames, max_frames) : 0;
}

void symbol_cache_forget_file(struct symbol_cache *cache, uint32_t file)
{
	entries_forget(&cache->entries, file);
}

void symbol_cache_forget_space(struct symbol_cache *cache, uint32_t space)
{
	entries_forget(&cache->entries, JIT_KEY(space));
}

void symbol_cache_usage(const struct symbol_cache *cache, struct symbol_usage *usage)
{
	const struct ledger *ledger = &cache->entries.ledger;

	*usage = (struct symbol_usage){
		.bytes = ledger->total,
		.entry_bytes = ledger->by_kind[CHARGE_ENTRY],
		.name_bytes = ledger->by_kind[CHARGE_NAMES],
		.unwind_bytes = ledger->by_kind[CHARGE_UNWIND],
		.line_bytes = ledger->by_kind[CHARGE_LINES],
		.build_id_bytes = ledger->by_kind[CHARGE_BUILD_ID],
		.elfutils_bytes = ledger->by_kind[CHARGE_ELFUTILS],
		.peak_bytes = ledger->peak,
		.mapped_bytes = ledger->mapped,
		.files = cache->entries.loaded_files,
		.loads = cache->loads,
		.evictions = cache->entries.evictions,
	};
}
