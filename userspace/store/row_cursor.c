// SPDX-License-Identifier: GPL-2.0
#include "store/row_cursor.h"

#include <inttypes.h>
#include <string.h>

#include "store/source.h"
#include "util/array.h"

#define PROGRESS_ROWS 50000

void capture_note_damage(struct capture *capture, const char *what)
{
	if (!capture->damage)
		capture->damage = g_strdup(what);
}

static void note_failure(struct capture *capture, const char *what)
{
	if (capture->damage)
		return;
	capture->damage = source_obstacle(capture->db);
	capture->is_sound = capture->damage;
	capture_note_damage(capture, what);
}

sqlite3_stmt *capture_prepare(struct capture *capture, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(capture->db, sql, -1, &statement, NULL))
		note_failure(capture, sqlite3_errmsg(capture->db));
	return statement;
}

static bool step(struct capture *capture, sqlite3_stmt *statement)
{
	int result = statement && !capture->damage ? sqlite3_step(statement) : SQLITE_DONE;

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		note_failure(capture, sqlite3_errstr(result));
	return result == SQLITE_ROW;
}

static bool find_row(struct capture *capture, sqlite3_stmt *find, int64_t id)
{
	if (find) {
		sqlite3_reset(find);
		sqlite3_bind_int64(find, 1, id);
	}
	if (step(capture, find))
		return true;
	capture_note_damage(capture, "a string or stack is missing");
	return false;
}

int64_t capture_query_number(struct capture *capture, const char *sql)
{
	sqlite3_stmt *statement = capture_prepare(capture, sql);
	int64_t number = step(capture, statement) ? sqlite3_column_int64(statement, 0) : 0;

	sqlite3_finalize(statement);
	return number;
}

static const char *column_text(sqlite3_stmt *statement, int index)
{
	return (const char *)sqlite3_column_text(statement, index);
}

static const char *load_string(struct capture *capture, int64_t id)
{
	char *text = g_hash_table_lookup(capture->strings, ID_KEY(id));

	if (text || !id || !find_row(capture, capture->find_string, id))
		return text;
	text = g_utf8_make_valid(column_text(capture->find_string, 0) ?: "", -1);
	sqlite3_reset(capture->find_string);
	g_hash_table_insert(capture->strings, ID_KEY(id), text);
	return text;
}

static const struct stack *load_stack(struct capture *capture, int64_t id)
{
	const struct stack *stack = g_hash_table_lookup(capture->stacks, ID_KEY(id));
	sqlite3_stmt *node = capture->find_node;
	struct frame frames[STACK_MAX_DEPTH];
	enum stack_end end = STACK_COMPLETE;
	unsigned int depth = 0;
	int64_t at = id;

	if (stack || !id)
		return stack;
	while (at && depth < STACK_MAX_DEPTH && find_row(capture, node, at)) {
		const char *source = load_string(capture, sqlite3_column_int64(node, 4));
		uint32_t position = sqlite3_column_int(node, 5);

		frames[depth++] = (struct frame){
			.function = load_string(capture, sqlite3_column_int64(node, 2)) ?: "?",
			.module = load_string(capture, sqlite3_column_int64(node, 3)),
			.source = source,
			.line = source ? position : 0,
			.offset = source ? 0 : position,
			.flags = sqlite3_column_int(node, 6),
		};
		end = MIN((unsigned int)sqlite3_column_int(node, 1), STACK_CUT_DEPTH);
		at = sqlite3_column_int64(node, 0);
	}
	sqlite3_reset(node);
	stack = stack_create(frames, depth, at ? STACK_CUT_DEPTH : end);
	g_hash_table_insert(capture->stacks, ID_KEY(id), (void *)stack);
	return stack;
}

static void read_comm(struct capture *capture, int64_t id, char comm[COMM_SIZE])
{
	const char *name = load_string(capture, id) ?: "";
	size_t length = strnlen(name, COMM_SIZE - 1);

	memcpy(comm, name, length);
	if (name[length] && !g_utf8_validate(comm, -1, NULL))
		capture_note_damage(capture, "a thread's name is too long");
}

static void read_text(struct capture *capture, const char *text, enum column_kind kind, void *field)
{
	if (kind == COLUMN_CAUSE)
		*(enum cause *)field = cause_from_name(text);
	else if (kind == COLUMN_RESOURCE)
		*(enum resource_kind *)field = resource_from_name(text);
	else if (g_utf8_validate(text, -1, NULL))
		*(const char **)field = text;
	else
		capture_note_damage(capture, "a key is not text");
}

static void read_number(struct capture *capture, int64_t number, enum column_kind kind, void *field)
{
	if (kind != COLUMN_BITS && (number < 0 || number > column_largest(kind)))
		capture_note_damage(capture, "a number is out of range");
	else if (kind == COLUMN_BOOLEAN)
		*(bool *)field = number;
	else if (kind == COLUMN_COMM)
		read_comm(capture, number, field);
	else if (kind == COLUMN_STRING)
		*(const char **)field = load_string(capture, number);
	else if (kind == COLUMN_STACK)
		*(const struct stack **)field = load_stack(capture, number);
	else
		*(int64_t *)field = number;
}

/* Most columns are NULL or 0, as in the blank row, and cost one call each. */
static void read_row(struct row_cursor *cursor)
{
	sqlite3_stmt *select = cursor->select;
	int index = 0;

	cursor->row = cursor->blank;
	array_for_each(struct column, column, cursor->columns) {
		void *field = (char *)&cursor->row + column->offset;

		if (column->kind == COLUMN_KEY || column_is_named(column->kind)) {
			const char *text = column_text(select, index);

			if (text)
				read_text(cursor->capture, text, column->kind, field);
		} else {
			int64_t number = sqlite3_column_int64(select, index);

			if (number || (column->kind == COLUMN_OPTIONAL &&
				       sqlite3_column_type(select, index) != SQLITE_NULL))
				read_number(cursor->capture, number, column->kind, field);
		}
		index++;
	}
}

static void append_condition(GString *sql, const char *left, const char *relation, int64_t value)
{
	if (value)
		g_string_append_printf(sql, " AND %s %s %" PRId64, left, relation, value);
}

static bool has_open_waits(const struct capture *capture, const struct table_schema *table)
{
	return capture->wait_end && table == schema_of(TABLE_WAITS);
}

static bool obeys_selection(const struct capture *capture, const struct row_query *query)
{
	return capture->trim.accounts && !query->ignores_selection;
}

/* Spares the reading of most rows that are not selected. Those of pauses go with their pause. */
static void append_selection(GString *sql, const struct selection *selection,
			     const struct table_schema *table, const char *end)
{
	append_condition(sql, table->start, "<", selection->to_ns);
	if (table != schema_of(TABLE_PAUSE_THREADS))
		append_condition(sql, end, ">=", selection->from_ns);
	else if (selection->from_ns)
		g_string_append_printf(
			sql,
			" AND (pause_start_ns >= %" PRId64
			" OR (SELECT start_ns + duration_ns FROM pauses WHERE pid ="
			" pause_threads.pid AND start_ns = pause_start_ns) > %" PRId64 ")",
			selection->from_ns, selection->from_ns);
}

/* After the table's columns comes the end of a wait that may have been left open, or else 0. */
static sqlite3_stmt *prepare_select(struct capture *capture, const struct table_schema *table,
				    const struct row_query *query)
{
	const char *open_end = has_open_waits(capture, table) ? capture->wait_end : NULL;
	g_autoptr(GString) sql = g_string_new("SELECT ");

	if (table->since > capture->format)
		return NULL;
	for (const struct column *column = table->columns; column->name; column++) {
		if (column->since > capture->format)
			continue;
		if (column->kind == COLUMN_KEY)
			g_string_append(sql, "(SELECT text FROM strings WHERE id = key), ");
		else
			g_string_append_printf(sql, "%s, ", column->name);
	}
	g_string_append_printf(sql, "%s FROM %s WHERE 1", open_end ?: "0", table->name);
	append_condition(sql, "pid", "=", query->pid);
	append_condition(sql, "tid", "=", query->tid);
	if (query->serial && capture->format >= 2)
		g_string_append_printf(sql, " AND (serial IS NULL OR serial = %" PRId64 ")",
				       query->serial);
	append_condition(sql, "goid", "=", query->goid);
	append_condition(sql, open_end ?: table->end, ">=", query->from_ns);
	append_condition(sql, table->start, "<=", query->to_ns);
	if (obeys_selection(capture, query))
		append_selection(sql, &capture->selection, table, open_end ?: table->end);
	/* Only a delay for a CPU lies within another wait, so start at the last blocked one. */
	if (table == schema_of(TABLE_WAITS) && query->tid && query->from_ns)
		g_string_append_printf(
			sql,
			" AND start_ns >= (SELECT ifnull(max(start_ns), 0) FROM waits"
			" WHERE tid = %" PRId64 " AND start_ns <= %" PRId64 " AND blocked_ns)",
			query->tid, query->from_ns);
	if (query->order == ORDER_START)
		g_string_append_printf(sql, " ORDER BY %s, %s DESC", table->start, table->end);
	else if (query->order == ORDER_LABEL_KEY_DURATION)
		g_string_append(sql, " ORDER BY label, key, duration_ns");
	else
		g_string_append(sql, " ORDER BY rowid");
	return capture_prepare(capture, sql->str);
}

static void count_row(struct capture *capture)
{
	g_autofree char *line = NULL;

	if (++capture->rows_read % PROGRESS_ROWS || !capture->activity)
		return;
	line = g_strdup_printf("%s: %" PRId64 " rows read", capture->activity, capture->rows_read);
	log_progress(line);
}

static bool take_selected(const struct capture *capture, enum table table, union any_row *row)
{
	if (!selection_take_row(&capture->selection, table, row))
		return false;
	if (table == TABLE_THREADS)
		trim_cut(&capture->trim, &row->thread);
	else if (table == TABLE_STATS)
		row->stats = capture->stats;
	return true;
}

void row_cursor_open(struct row_cursor *cursor, struct capture *capture, enum table table,
		     const struct row_query *query)
{
	const struct table_schema *schema = schema_of(table);

	memset(cursor, 0, sizeof(*cursor));
	cursor->capture = capture;
	cursor->table = table;
	cursor->select = prepare_select(capture, schema, query);
	cursor->columns = g_array_new(FALSE, FALSE, sizeof(struct column));
	cursor->obeys_selection = obeys_selection(capture, query);
	cursor->first_row = capture->rows_read;
	for (const struct column *column = schema->columns; column->name; column++) {
		void *field = (char *)&cursor->blank + column->offset;

		if (column->kind == COLUMN_OPTIONAL)
			*(int64_t *)field = UNKNOWN;
		if (column->since <= capture->format)
			g_array_append_vals(cursor->columns, column, 1);
	}
}

bool row_cursor_next(struct row_cursor *cursor)
{
	struct capture *capture = cursor->capture;
	union any_row *row = &cursor->row;

	while (step(capture, cursor->select)) {
		read_row(cursor);
		count_row(capture);
		if (capture->damage)
			break;
		if (has_open_waits(capture, schema_of(cursor->table)) && row->wait.open_end)
			wait_extend(&row->wait, sqlite3_column_int64(cursor->select,
								     (int)cursor->columns->len));
		if (!cursor->obeys_selection || take_selected(capture, cursor->table, row))
			return true;
	}
	return false;
}

void row_cursor_close(struct row_cursor *cursor)
{
	const struct capture *capture = cursor->capture;

	sqlite3_finalize(g_steal_pointer(&cursor->select));
	g_array_unref(cursor->columns);
	if (capture->activity &&
	    capture->rows_read / PROGRESS_ROWS > cursor->first_row / PROGRESS_ROWS)
		log_progress(NULL);
}
