/* SPDX-License-Identifier: GPL-2.0 */
/* How rows lie in a capture. This one description drives creating, writing and reading. */
#ifndef STALLCTL_STORE_SCHEMA_H
#define STALLCTL_STORE_SCHEMA_H

#include <sqlite3.h>
#include <stddef.h>

#include "model/rows.h"

#define CAPTURE_APPLICATION_ID 0x53746c53 /* "StlS" */

enum column_kind {
	COLUMN_NUMBER,
	COLUMN_ID, /* 0 is NULL */
	COLUMN_OPTIONAL, /* UNKNOWN is NULL */
	COLUMN_BITS, /* any 64; 0 is NULL */
	COLUMN_BOOLEAN,
	COLUMN_CAUSE, /* this and the next are stored by name */
	COLUMN_RESOURCE,
	COLUMN_COMM, /* this and the next two refer to strings */
	COLUMN_STRING,
	COLUMN_KEY, /* too varied for readers to keep in memory */
	COLUMN_STACK,
};

struct column {
	const char *name;
	enum column_kind kind;
	size_t offset;
	bool is_instant; /* a point in time, not a length */
	int since; /* the format that added it. In an older capture it reads as NULL. */
	bool is_serial;
};

struct table_schema {
	const char *name;
	const struct column *columns; /* until one with no name */
	const char *start, *end; /* SQL for the time that a row covers */
	const char *key; /* a row replaces an earlier one with the same */
	int since; /* the format that added it. An older capture has no such rows. */
};

union any_row {
	struct pause pause;
	struct pause_thread pause_thread;
	struct wait wait;
	struct sample sample;
	struct allocation allocation;
	struct span span;
	struct thread thread;
	struct coverage coverage;
	struct program program;
	struct clock_step clock_step;
	struct gap gap;
	struct thinning thinning;
	struct turn turn;
	struct disk_load disk_load;
	struct interruption interruption;
	struct mark mark;
	struct dump_cause dump_cause;
	struct finding finding;
	struct finding_step step;
	struct stats stats;
};

static inline bool column_is_named(enum column_kind kind)
{
	return kind == COLUMN_CAUSE || kind == COLUMN_RESOURCE;
}

/* Readers take anything larger for damage. Sixteen times or amounts still add up: 18 years each. */
static inline int64_t column_largest(enum column_kind kind)
{
	return (INT64_C(1) << (kind == COLUMN_ID ? 62 : 59)) - 1;
}

const struct table_schema *schema_of(enum table table);

/* Both return SQLite's result code. Indexes are cheaper to build once, at the end. */
int schema_create(sqlite3 *db);
int schema_create_indexes(sqlite3 *db);

#endif
