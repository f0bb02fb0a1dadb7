// SPDX-License-Identifier: GPL-2.0
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/interner.h"
#include "store/schema.h"
#include "util/array.h"

struct store {
	sqlite3 *db;
	char *path;
	struct interner *interner;
	sqlite3_stmt *inserts[TABLE_COUNT];
	sqlite3_stmt *mark_open, *unmark_open, *delete_wait;
	GHashTable *open_waits; /* from a thread's ID to the rowid of its wait */
	bool failed;
	struct error failure;
};

static const char *const companions[] = { "", "-wal", "-shm" };

/* A crash of the machine may cost the last rows, but never waits for the disk at each commit. */
static const char live_settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
				    "PRAGMA wal_autocheckpoint = 128;"
				    "PRAGMA journal_size_limit = 524288; BEGIN";

/* Otherwise SQLite takes a lock for each allocation. */
void store_setup(void)
{
	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static void check(struct store *store, int result)
{
	bool is_full = result == SQLITE_FULL || sqlite3_system_errno(store->db) == ENOSPC;

	if (result == SQLITE_OK || result == SQLITE_DONE || store->failed)
		return;
	store->failed = true;
	error_set(&store->failure, "cannot write %s: %s", store->path ?: "the capture in memory",
		  is_full ? "the disk is full; free some space, or write to another disk" :
			    sqlite3_errstr(result));
}

static void run(struct store *store, const char *sql)
{
	if (!store->failed)
		check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

static int report(const struct store *store, struct error *error)
{
	if (!store->failed)
		return 0;
	*error = store->failure;
	return -1;
}

int64_t store_file_size(const char *path)
{
	struct stat status;
	int64_t bytes = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
		g_autofree char *name = g_strconcat(path, companions[i], NULL);

		bytes += stat(name, &status) ? 0 : status.st_size;
	}
	return bytes;
}

void store_remove(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
		g_autofree char *name = g_strconcat(path, companions[i], NULL);

		unlink(name);
	}
}

/* The journal goes along: it holds the newest rows of a capture whose recorder was killed. */
static int set_aside(const char *path, struct error *error)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);

	store_remove(old);
	for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
		g_autofree char *from = g_strconcat(path, companions[i], NULL);
		g_autofree char *to = g_strconcat(old, companions[i], NULL);

		if (rename(from, to) && errno != ENOENT)
			return error_set(error, "cannot move %s out of the way: %s", from,
					 strerror(errno));
	}
	return 0;
}

/* Made here, so that it is private from the start; SQLite gives its journal the same mode. */
static int create_file(const char *path, struct error *error)
{
	struct stat status;
	int fd;

	if (!lstat(path, &status)) {
		if (!S_ISREG(status.st_mode))
			return error_set(error, "%s is not a regular file: name another with -o",
					 path);
		if (status.st_size && set_aside(path, error))
			return -1;
	}
	store_remove(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_set(error, "cannot create %s: %s; name another file with -o", path,
				 strerror(errno));
	close(fd);
	return 0;
}

static void prepare_insert(struct store *store, enum table table)
{
	const struct table_schema *schema = schema_of(table);
	g_autoptr(GString) sql = g_string_new(NULL);

	g_string_printf(sql, "INSERT INTO %s VALUES (?", schema->name);
	for (const struct column *column = schema->columns + 1; column->name; column++)
		g_string_append(sql, ", ?");
	g_string_append_c(sql, ')');
	check(store, sqlite3_prepare_v2(store->db, sql->str, -1, &store->inserts[table], NULL));
}

struct store *store_create(const char *path, struct error *error)
{
	/* With "./" before it, SQLite cannot take a name for ":memory:" or a URI. */
	g_autofree char *name =
		g_strconcat(path && *path != '/' ? "./" : "", path ?: ":memory:", NULL);
	struct store *store;

	if (path && create_file(path, error))
		return NULL;
	store = g_new0(struct store, 1);
	store->path = g_strdup(path);
	store->open_waits = g_hash_table_new(NULL, NULL);
	check(store,
	      sqlite3_open_v2(name, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
	run(store, live_settings);
	if (!store->failed)
		check(store, schema_create(store->db));
	store->interner = interner_create(store->db);
	if (store_commit(store, error)) {
		store_discard(store);
		return NULL;
	}
	return store;
}

int store_close(struct store *store, struct error *error)
{
	int result;

	run(store, "COMMIT");
	for (enum table table = 0; table < TABLE_COUNT; table++)
		sqlite3_finalize(store->inserts[table]);
	sqlite3_finalize(store->mark_open);
	sqlite3_finalize(store->unmark_open);
	sqlite3_finalize(store->delete_wait);
	g_hash_table_destroy(store->open_waits);
	interner_destroy(store->interner);
	if (store->path && !store->failed) {
		check(store, schema_create_indexes(store->db));
		/* This fails, harmlessly, while a reader has the file open. */
		sqlite3_exec(store->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
	}
	sqlite3_close(store->db);
	result = report(store, error);
	g_free(store->path);
	g_free(store);
	return result;
}

void store_discard(struct store *store)
{
	g_autofree char *path = g_strdup(store->path);
	struct error ignored;

	store->failed = true;
	store_close(store, &ignored);
	if (path)
		store_remove(path);
}

static void bind_unless(sqlite3_stmt *insert, int index, int64_t value, int64_t null_value)
{
	if (value == null_value || value < 0)
		sqlite3_bind_null(insert, index);
	else
		sqlite3_bind_int64(insert, index, value);
}

static void bind_column(struct store *store, sqlite3_stmt *insert, int index, enum column_kind kind,
			const void *field)
{
	switch (kind) {
	case COLUMN_NUMBER:
		/* A traced program can ask malloc() for more. */
		sqlite3_bind_int64(insert, index,
				   CLAMP(*(const int64_t *)field, 0, column_largest(kind)));
		break;
	case COLUMN_ID:
	case COLUMN_OPTIONAL:
		if (*(const int64_t *)field > column_largest(kind))
			sqlite3_bind_null(insert, index);
		else
			bind_unless(insert, index, *(const int64_t *)field,
				    kind == COLUMN_ID ? 0 : UNKNOWN);
		break;
	case COLUMN_BOOLEAN:
		sqlite3_bind_int(insert, index, *(const bool *)field);
		break;
	case COLUMN_CAUSE:
		sqlite3_bind_text(insert, index, cause_name(*(const enum cause *)field), -1,
				  SQLITE_STATIC);
		break;
	case COLUMN_COMM:
		bind_unless(insert, index,
			    *(const char *)field ? intern_string(store->interner, field) : 0, 0);
		break;
	case COLUMN_STRING:
	case COLUMN_KEY:
		bind_unless(insert, index,
			    intern_string(store->interner, *(const char *const *)field), 0);
		break;
	case COLUMN_STACK:
		bind_unless(insert, index,
			    intern_stack(store->interner, *(const struct stack *const *)field), 0);
		break;
	}
}

void store_put(struct store *store, enum table table, const void *row)
{
	const struct column *columns = schema_of(table)->columns;

	if (!store->failed && !store->inserts[table])
		prepare_insert(store, table);
	if (store->failed)
		return;
	for (int i = 0; columns[i].name; i++)
		bind_column(store, store->inserts[table], i + 1, columns[i].kind,
			    (const char *)row + columns[i].offset);
	check(store, interner_result(store->interner));
	if (!store->failed)
		check(store, sqlite3_step(store->inserts[table]));
	sqlite3_reset(store->inserts[table]);
}

/* @sql has one parameter or two, and is prepared at its first use. */
static void run_with(struct store *store, sqlite3_stmt **statement, const char *sql, int64_t first,
		     int64_t second)
{
	if (!store->failed && !*statement)
		check(store, sqlite3_prepare_v2(store->db, sql, -1, statement, NULL));
	if (store->failed)
		return;
	sqlite3_bind_int64(*statement, 1, first);
	if (sqlite3_bind_parameter_count(*statement) > 1)
		sqlite3_bind_int64(*statement, 2, second);
	check(store, sqlite3_step(*statement));
	sqlite3_reset(*statement);
}

void store_put_open_wait(struct store *store, const struct wait *wait)
{
	store_end_open_wait(store, wait->task.tid);
	store_put(store, TABLE_WAITS, wait);
	g_hash_table_insert(store->open_waits, ID_KEY(wait->task.tid),
			    GSIZE_TO_POINTER(sqlite3_last_insert_rowid(store->db)));
	run_with(store, &store->mark_open, "INSERT INTO open_waits VALUES (?, ?)", wait->task.tid,
		 wait->start_ns);
}

void store_end_open_wait(struct store *store, int64_t tid)
{
	void *rowid;

	if (!g_hash_table_steal_extended(store->open_waits, ID_KEY(tid), NULL, &rowid))
		return;
	run_with(store, &store->delete_wait, "DELETE FROM waits WHERE rowid = ?",
		 (int64_t)GPOINTER_TO_SIZE(rowid), 0);
	run_with(store, &store->unmark_open, "DELETE FROM open_waits WHERE tid = ?", tid, 0);
}

bool store_has_open_waits(const struct store *store)
{
	return g_hash_table_size(store->open_waits);
}

int store_commit(struct store *store, struct error *error)
{
	run(store, "COMMIT; BEGIN");
	return report(store, error);
}

int64_t store_size(struct store *store)
{
	sqlite3_int64 size = 0;

	sqlite3_serialize(store->db, "main", &size, SQLITE_SERIALIZE_NOCOPY);
	return MAX(size, 0);
}

struct capture *store_view(struct store *store)
{
	return capture_borrow(store->db);
}
