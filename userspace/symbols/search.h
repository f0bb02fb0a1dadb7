/* SPDX-License-Identifier: GPL-2.0 */
/* Binary search without branches, which addresses in no order would mispredict. */
#ifndef STALLCTL_SYMBOLS_SEARCH_H
#define STALLCTL_SYMBOLS_SEARCH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t search_key(const void *items, size_t index, size_t stride, size_t key_size)
{
	uint64_t key = 0;

	memcpy(&key, (const char *)items + index * stride, key_size);
	return key;
}

/* How many of the sorted items begin with an unsigned key that is at most @key. */
static inline size_t search_up_to(const void *items, size_t count, size_t stride, size_t key_size,
				  uint64_t key)
{
	size_t base = 0;

	if (!count)
		return 0;
	while (count > 1) {
		size_t half = count / 2;

		base += search_key(items, base + half, stride, key_size) <= key ? half : 0;
		count -= half;
	}
	return base + (search_key(items, base, stride, key_size) <= key);
}

/* For arrays of structures whose first member is "start". */
#define COUNT_STARTED(items, count, key) \
	search_up_to(items, count, sizeof(*(items)), sizeof((items)->start), key)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
