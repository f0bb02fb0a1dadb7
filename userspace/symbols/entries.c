// SPDX-License-Identifier: GPL-2.0
#include "symbols/entries.h"

#define FIRST_BUCKET_COUNT 64

static struct entry **bucket_for(const struct entries *entries, uint64_t key)
{
	return &entries->buckets[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) &
				 (entries->bucket_count - 1)];
}

static struct entry **find_link(const struct entries *entries, uint64_t key)
{
	struct entry **link = bucket_for(entries, key);

	while (*link && (*link)->key != key)
		link = &(*link)->next_in_bucket;
	return link;
}

static void grow_buckets(struct entries *entries)
{
	size_t old_count = entries->bucket_count;
	size_t count = old_count ? 2 * old_count : FIRST_BUCKET_COUNT;
	struct entry **old = entries->buckets;
	struct entry **buckets = pool_alloc(&entries->own, CHARGE_ENTRY, count * sizeof(*buckets));

	if (!buckets)
		return;
	entries->buckets = buckets;
	entries->bucket_count = count;
	for (size_t i = 0; i < old_count; i++) {
		while (old[i]) {
			struct entry *entry = old[i], **bucket = bucket_for(entries, entry->key);

			old[i] = entry->next_in_bucket;
			entry->next_in_bucket = *bucket;
			*bucket = entry;
		}
	}
	pool_free(&entries->own, old);
}

static void leave_order(struct entries *entries, struct entry *entry)
{
	if (!entry->newer && entries->newest != entry)
		return;
	*(entry->newer ? &entry->newer->older : &entries->newest) = entry->older;
	*(entry->older ? &entry->older->newer : &entries->oldest) = entry->newer;
	entry->newer = NULL;
	entry->older = NULL;
}

static void make_newest(struct entries *entries, struct entry *entry)
{
	leave_order(entries, entry);
	entry->older = entries->newest;
	*(entry->older ? &entry->older->newer : &entries->oldest) = entry;
	entries->newest = entry;
}

static const char *rescue(struct entries *entries, const char *text)
{
	return text ? pool_string(&entries->rescued, text, strlen(text)) : NULL;
}

static bool answer_points_into(const struct entries *entries, const struct entry *entry)
{
	for (unsigned int i = entries->rescued_count; i < entries->answer_count; i++)
		if (entry->jit ? entries->answer[i].flags & FRAME_JIT :
				 entries->answer[i].file == entry->key)
			return true;
	return false;
}

/* One stack can pass through more files than the cache holds at once. */
static void rescue_answer(struct entries *entries)
{
	for (; entries->rescued_count < entries->answer_count; entries->rescued_count++) {
		struct symbol_frame *frame = &entries->answer[entries->rescued_count];

		frame->function = rescue(entries, frame->function);
		frame->source = rescue(entries, frame->source);
	}
}

void entries_unload(struct entries *entries, struct entry *entry)
{
	if (answer_points_into(entries, entry))
		rescue_answer(entries);
	if (entry->object) {
		object_close(entry->object);
		entries->loaded_files--;
	}
	if (entry->jit)
		jit_map_close(entry->jit);
	pool_release(&entry->pool);
	entry->object = NULL;
	entry->jit = NULL;
	entry->has_answered = false;
	entry->updated_in_call = 0;
}

static void remove_entry(struct entries *entries, struct entry *entry)
{
	entries_unload(entries, entry);
	leave_order(entries, entry);
	*find_link(entries, entry->key) = entry->next_in_bucket;
	entries->count--;
	pool_free(&entries->own, entry);
}

static bool evict_oldest(struct ledger *ledger, const struct pool *asking)
{
	struct entries *entries =
		(struct entries *)((char *)ledger - offsetof(struct entries, ledger));
	struct entry *entry = entries->oldest;

	/* The entry in use is the newest, so it comes up only when it is the last. */
	if (!entry || &entry->pool == asking)
		return false;
	entries->evictions += entry->object || entry->jit;
	if (entry->reported_faults || entry->is_too_big) {
		entries_unload(entries, entry);
		leave_order(entries, entry);
	} else {
		remove_entry(entries, entry);
	}
	return true;
}

void entries_init(struct entries *entries, uint64_t max_bytes)
{
	entries->ledger.limit = max_bytes;
	entries->ledger.reclaim = evict_oldest;
	entries->own = (struct pool){ .ledger = &entries->ledger, .essential = true };
	entries->rescued = entries->own;
}

void entries_deinit(struct entries *entries)
{
	entries_begin_answer(entries, NULL);
	while (entries->oldest)
		remove_entry(entries, entries->oldest);
	pool_release(&entries->own);
}

void entries_begin_answer(struct entries *entries, struct symbol_frame *frames)
{
	if (entries->rescued_count)
		pool_release(&entries->rescued);
	entries->answer = frames;
	entries->answer_count = 0;
	entries->rescued_count = 0;
}

static struct entry *add_entry(struct entries *entries, uint64_t key)
{
	bool is_full = entries->count >= entries->bucket_count;
	uint64_t table = is_full ? 2 * entries->bucket_count * sizeof(*entries->buckets) : 0;
	struct pool empty = { .ledger = &entries->ledger };
	struct entry *entry;

	/* Even a cap too small for the entry itself has to be reported on. */
	pool_reserve(&empty,
		     sizeof(*entry) + pool_overhead(sizeof(*entry)) + table + pool_overhead(table));
	if (entries->count >= entries->bucket_count)
		grow_buckets(entries);
	entry = entries->buckets ? pool_alloc(&entries->own, CHARGE_ENTRY, sizeof(*entry)) : NULL;
	if (!entry)
		return NULL;
	entry->key = key;
	entry->pool.ledger = &entries->ledger;
	*find_link(entries, key) = entry;
	entries->count++;
	return entry;
}

struct entry *entries_use(struct entries *entries, uint64_t key)
{
	struct entry *entry = entries->newest;

	if (entry && entry->key == key)
		return entry;
	entry = entries->buckets ? *find_link(entries, key) : NULL;
	if (!entry)
		entry = add_entry(entries, key);
	if (entry)
		make_newest(entries, entry);
	return entry;
}

void entries_forget(struct entries *entries, uint64_t key)
{
	struct entry *entry = entries->buckets ? *find_link(entries, key) : NULL;

	entries_begin_answer(entries, NULL);
	if (entry)
		remove_entry(entries, entry);
}
