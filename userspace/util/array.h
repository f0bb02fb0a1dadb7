/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLCTL_UTIL_ARRAY_H
#define STALLCTL_UTIL_ARRAY_H

#include <glib.h>
#include <stdint.h>

/* Walks a GArray of @type by pointer. The array must not change size meanwhile. */
#define array_for_each(type, item, array)                \
	for (type *item = (type *)(void *)(array)->data; \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A process or thread ID as the key of a GHashTable. */
#define ID_KEY(id) GSIZE_TO_POINTER(id)

/* For sums of what a capture says, which may be anything. */
static inline int64_t add_capped(int64_t a, int64_t b)
{
	int64_t sum;

	return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* A GHashTable of sums by ID. */
static inline int64_t tally_get(GHashTable *tally, int64_t id)
{
	return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(tally, ID_KEY(id)));
}

static inline int64_t tally_add(GHashTable *tally, int64_t id, int64_t amount)
{
	int64_t sum = add_capped(tally_get(tally, id), amount);

	g_hash_table_insert(tally, ID_KEY(id), GSIZE_TO_POINTER(sum));
	return sum;
}

static inline int compare_int64(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* By nearest rank, of a sorted GArray of int64_t that is not empty. */
static inline int64_t percentile(const GArray *sorted, unsigned int percent)
{
	return g_array_index(sorted, int64_t, ((uint64_t)sorted->len * percent + 99) / 100 - 1);
}

#endif
