// SPDX-License-Identifier: GPL-2.0
#include "background/window.h"

#include "background/history.h"
#include "background/open_waits.h"
#include "background/segments.h"
#include "store/writer.h"
#include "util/array.h"

/* The window is cut into about this many pieces, by time or by size. */
#define PIECES 16
#define SHORTEST_SEGMENT_NS (NS_PER_S / 2)
#define ROWS_BETWEEN_CHECKS 128
#define QUIET_COMMITS 16

/* For the current segment, which is in its file and its journal at once, and then gets indexes. */
#define RESERVED_PIECES 4
#define JOURNAL_BYTES (1 << 20)

struct segment {
	const char *directory;
	int64_t number, bytes;
	int64_t start_ns, end_ns; /* an earlier recorder's too, as if this one had written them */
	bool ends_run;
};

struct window {
	char *directory;
	GPtrArray *earlier; /* of struct run */
	struct window_limits limits;
	GQueue closed; /* oldest first */
	int64_t closed_bytes, held_from_ns;

	/* Asking for the sizes of files is most of what an idle recorder would do. */
	int64_t current_bytes, waiting_bytes;
	unsigned int unmeasured_commits; /* how many more may pass, unless there is news */

	int64_t number, rows;
	struct store *store, *in_progress;
	struct open_waits *open_waits;
	int64_t opening_bytes; /* of what the current segment has only repeated */
	struct stats at_start, latest;
	int64_t epoch_offset_ns, start_epoch_ns; /* now, and of the current segment */
	GHashTable *programs; /* those that are running, by process ID */

	bool failed;
	struct error failure;
};

static void check(struct window *window, int result, const struct error *error)
{
	if (result && !window->failed) {
		window->failed = true;
		window->failure = *error;
	}
}

static int report(const struct window *window, struct error *error)
{
	if (window->failed)
		*error = window->failure;
	return window->failed ? -1 : 0;
}

static int64_t end_of(const struct stats *stats)
{
	return stats->start_ns + stats->duration_ns;
}

/* Each segment is a capture in its own right, so it has only its own share. */
static void write_stats(const struct window *window, struct store *store)
{
	struct stats own = window->latest;

	own.start_ns = end_of(&window->at_start);
	own.start_epoch_ns = window->start_epoch_ns;
	own.duration_ns -= window->at_start.duration_ns;
	counters_add(&own.counters, &window->at_start.counters, -1);
	if (store)
		store_put(store, TABLE_STATS, &own);
}

static struct store *create(struct window *window, bool in_progress)
{
	g_autofree char *path = segment_path(window->directory, window->number, in_progress);
	struct error error;
	struct store *store = window->failed ? NULL : store_create(path, &error);

	if (!window->failed)
		check(window, !store, &error);
	write_stats(window, store);
	if (store)
		check(window, store_commit(store, &error), &error);
	return store;
}

static void remember(struct window *window, struct segment segment)
{
	segment.bytes = segment_size(segment.directory, segment.number) +
			(segment.ends_run ? open_waits_size(segment.directory) : 0);
	window->closed_bytes += segment.bytes;
	g_queue_push_tail(&window->closed, g_memdup2(&segment, sizeof(segment)));
}

static void forget_oldest(struct window *window)
{
	struct segment *segment = g_queue_pop_head(&window->closed);

	segment_remove(segment->directory, segment->number);
	if (segment->ends_run)
		run_remove(segment->directory);
	window->closed_bytes -= segment->bytes;
	g_free(segment);
}

static void measure(struct window *window)
{
	window->current_bytes = segment_size(window->directory, window->number);
	window->waiting_bytes = open_waits_size(window->directory);
	window->unmeasured_commits = QUIET_COMMITS;
}

static void make_room(struct window *window)
{
	int64_t room = window->limits.max_bytes / PIECES * (PIECES - RESERVED_PIECES) -
		       JOURNAL_BYTES - window->waiting_bytes;

	while (window->closed.length && window->closed_bytes > room)
		forget_oldest(window);
}

static void expire(struct window *window)
{
	int64_t from_ns =
		MIN(end_of(&window->latest) - window->limits.keep_ns, window->held_from_ns);
	const struct segment *oldest;

	while ((oldest = g_queue_peek_head(&window->closed)) && oldest->end_ns < from_ns)
		forget_oldest(window);
	make_room(window);
}

/*
 * Only the monotonic clock is trusted with deleting. It cannot tell how long a reboot took, so that
 * counts as no time: neither a long outage nor a wrong date costs the minutes before a crash.
 */
static void inherit(struct window *window)
{
	g_autofree int64_t *shifts_ns = g_new0(int64_t, window->earlier->len + 1);
	g_autofree char *boot = boot_id();
	const struct run *next = &(struct run){ .boot = boot, .start_ns = window->latest.start_ns };

	for (unsigned int i = window->earlier->len; i--;) {
		const struct run *run = window->earlier->pdata[i];

		shifts_ns[i] = shifts_ns[i + 1] +
			       (runs_share_clock(run, next) ? 0 : next->start_ns - run->end_ns);
		next = run;
	}
	for (unsigned int i = 0; i < window->earlier->len; i++) {
		const struct run *run = window->earlier->pdata[i];

		array_for_each(struct piece, piece, run->pieces) {
			remember(window,
				 (struct segment){ run->directory, piece->number,
						   .start_ns = piece->stats.start_ns + shifts_ns[i],
						   .end_ns = end_of(&piece->stats) + shifts_ns[i],
						   .ends_run = piece == run_last_piece(run) });
		}
	}
}

struct window *window_create(const char *state_directory, const struct window_limits *limits,
			     const struct stats *stats, struct error *error)
{
	struct window *window = g_new0(struct window, 1);

	window->directory = g_build_filename(state_directory, WINDOW_NAME, NULL);
	window->limits = *limits;
	window->held_from_ns = INT64_MAX;
	window->number = 1;
	window->latest = *stats;
	window->at_start.start_ns = stats->start_ns;
	window->start_epoch_ns = stats->start_epoch_ns;
	window->epoch_offset_ns = stats->start_epoch_ns - stats->start_ns;
	window->programs = g_hash_table_new_full(NULL, NULL, NULL, program_free);
	window->open_waits = open_waits_create(window->directory, stats->start_ns);
	check(window, history_begin_run(state_directory, error), error);
	window->earlier = history_read(state_directory, NO_SEGMENT);
	if (!window->failed) {
		inherit(window);
		expire(window);
	}
	window->store = create(window, false);
	measure(window);
	if (!window->failed)
		return window;
	window_close(window, error);
	return NULL;
}

static void close_store(struct window *window, struct store **store)
{
	struct error error;

	if (*store)
		check(window, store_close(*store, &error), &error);
	*store = NULL;
}

int window_close(struct window *window, struct error *error)
{
	int result;

	close_store(window, &window->in_progress);
	close_store(window, &window->store);
	check(window, open_waits_close(window->open_waits, error), error);
	result = report(window, error);
	g_queue_clear_full(&window->closed, g_free);
	g_hash_table_destroy(window->programs);
	g_free(window->directory);
	g_ptr_array_unref(window->earlier);
	g_free(window);
	return result;
}

void window_hold(struct window *window, int64_t from_ns)
{
	window->held_from_ns = from_ns;
}

int64_t window_rotate(struct window *window)
{
	close_store(window, &window->in_progress);
	close_store(window, &window->store);
	remember(window, (struct segment){ window->directory, window->number,
					   .start_ns = end_of(&window->at_start),
					   .end_ns = end_of(&window->latest) });
	expire(window);
	window->at_start = window->latest;
	window->start_epoch_ns = end_of(&window->latest) + window->epoch_offset_ns;
	window->opening_bytes = 0;
	window->number++;
	window->store = create(window, false);
	measure(window);
	return window->number - 1;
}

static bool is_larger(const struct window *window, struct store *store, int sixteenths)
{
	return store && store_size(store) - window->opening_bytes >
				window->limits.max_bytes / PIECES / 16 * sixteenths;
}

static void note_program(struct window *window, const struct program *row)
{
	if (row->end_ns == UNKNOWN)
		g_hash_table_insert(window->programs, ID_KEY(row->pid), program_copy(row));
	else
		g_hash_table_remove(window->programs, ID_KEY(row->pid));
}

static void repeat_program(void *pid, void *program, void *store)
{
	store_put(store, TABLE_PROCESSES, program);
}

/* At any other end of a segment, the recorder says again which processes there are. */
static void rotate_in_burst(struct window *window)
{
	int64_t empty_bytes;

	window_rotate(window);
	if (!window->store)
		return;
	empty_bytes = store_size(window->store);
	g_hash_table_foreach(window->programs, repeat_program, window->store);
	window->opening_bytes = store_size(window->store) - empty_bytes;
}

void window_put(struct window *window, enum table table, const void *row)
{
	if (table == TABLE_STATS) {
		window->latest = *(const struct stats *)row;
		write_stats(window, window->store);
		return;
	}
	window->unmeasured_commits = 0;
	if (table == TABLE_PROCESSES)
		note_program(window, row);
	else if (table == TABLE_CLOCK_STEPS)
		window->epoch_offset_ns = clock_step_offset(row);
	if (window->store)
		store_put(window->store, table, row);
	/* A burst cannot wait for the next checkpoint. A pause stays with its threads, though. */
	if (++window->rows >= ROWS_BETWEEN_CHECKS && table != TABLE_PAUSE_THREADS) {
		window->rows = 0;
		if (!window->in_progress && is_larger(window, window->store, 20))
			rotate_in_burst(window);
	}
}

void window_put_in_progress(struct window *window, enum table table, const void *row)
{
	window->in_progress = window->in_progress ?: create(window, true);
	if (window->in_progress)
		store_put(window->in_progress, table, row);
}

void window_put_open_wait(struct window *window, const struct wait *wait)
{
	window->unmeasured_commits = 0;
	open_waits_put(window->open_waits, wait);
}

void window_end_open_wait(struct window *window, int64_t tid)
{
	open_waits_end(window->open_waits, tid);
}

int window_commit(struct window *window, struct error *error)
{
	if (window->store)
		check(window, store_commit(window->store, error), error);
	/* Second, so that a wait that has just ended is always in one of the two. */
	if (!window->failed)
		check(window, open_waits_commit(window->open_waits, error), error);
	if (!window->unmeasured_commits--)
		measure(window);
	make_room(window);
	return report(window, error);
}

bool window_segment_is_due(const struct window *window)
{
	return end_of(&window->latest) - end_of(&window->at_start) >=
		       MAX(window->limits.keep_ns / PIECES, SHORTEST_SEGMENT_NS) ||
	       is_larger(window, window->store, 16);
}

int64_t window_bytes(const struct window *window)
{
	return window->closed_bytes + window->current_bytes + window->waiting_bytes;
}

int64_t window_duration(const struct window *window)
{
	const struct segment *oldest = window->closed.head ? window->closed.head->data : NULL;

	return end_of(&window->latest) - (oldest ? oldest->start_ns : end_of(&window->at_start));
}
