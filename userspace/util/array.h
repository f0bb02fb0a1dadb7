/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLCTL_UTIL_ARRAY_H
#define STALLCTL_UTIL_ARRAY_H

#include <glib.h>

/* Walks a GArray of @type by pointer. The array must not change size meanwhile. */
#define array_for_each(type, item, array)                \
	for (type *item = (type *)(void *)(array)->data; \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A process or thread ID as the key of a GHashTable. */
#define ID_KEY(id) GSIZE_TO_POINTER(id)

#endif
