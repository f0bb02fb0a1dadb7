/* SPDX-License-Identifier: GPL-2.0 */
/* Bounded reading of untrusted little-endian bytes. */
#ifndef STALLCTL_SYMBOLS_BYTES_H
#define STALLCTL_SYMBOLS_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

struct bytes {
	const uint8_t *data;
	size_t size;
};

/* Empty unless all of the slice lies within @whole. */
static inline struct bytes bytes_slice(struct bytes whole, uint64_t offset, uint64_t size)
{
	if (!size || offset > whole.size || size > whole.size - offset)
		return (struct bytes){ 0 };
	return (struct bytes){ whole.data + offset, size };
}

static inline struct bytes bytes_from(struct bytes whole, uint64_t offset)
{
	return bytes_slice(whole, offset, whole.size - offset);
}

/* An unsigned number of up to eight bytes; 0 if it is out of bounds. */
static inline uint64_t bytes_number(struct bytes whole, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset < whole.size && size <= whole.size - offset)
		memcpy(&value, whole.data + offset, size);
	return value;
}

/* NULL unless the string ends within @whole. */
static inline const char *bytes_string(struct bytes whole, uint64_t offset)
{
	if (offset >= whole.size)
		return NULL;
	if (whole.data[whole.size - 1] && !memchr(whole.data + offset, 0, whole.size - offset))
		return NULL;
	return (const char *)whole.data + offset;
}

static inline bool bytes_match(struct bytes whole, uint64_t offset, const void *wanted, size_t size)
{
	struct bytes found = bytes_slice(whole, offset, size);

	return found.size && !memcmp(found.data, wanted, size);
}

/* Reading past the end gives zeros and sets @failed, so one check can follow many reads. */
struct cursor {
	struct bytes bytes;
	size_t at;
	bool failed;
};

static inline bool cursor_more(const struct cursor *cursor)
{
	return !cursor->failed && cursor->at < cursor->bytes.size;
}

static inline struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
	struct bytes taken = bytes_slice(cursor->bytes, cursor->at, size);

	cursor->failed |= taken.size != size;
	cursor->at += taken.size;
	return taken;
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	return bytes_number(cursor_take(cursor, size), 0, size);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->bytes.size; shift += 7) {
		uint8_t byte = cursor->bytes.data[cursor->at++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

/* In two's complement: arithmetic on untrusted values has to wrap. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, true);
}

static inline uint64_t cursor_signed(struct cursor *cursor, size_t size)
{
	uint64_t sign = UINT64_C(1) << (8 * size - 1);

	return (cursor_number(cursor, size) ^ sign) - sign;
}

static inline const char *cursor_string(struct cursor *cursor)
{
	const char *string = bytes_string(cursor->bytes, cursor->at);

	if (!string) {
		cursor->failed = true;
		return "";
	}
	cursor->at += strlen(string) + 1;
	return string;
}

#endif
