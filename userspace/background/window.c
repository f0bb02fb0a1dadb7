// SPDX-License-Identifier: GPL-2.0
#include "background/window.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "background/open_waits.h"
#include "background/segments.h"
#include "store/store.h"
#include "util/array.h"

/* The window is cut into about this many pieces, by time or by size. */
#define PIECES 16
#define SHORTEST_SEGMENT_NS (NS_PER_S / 2)
#define MAX_SEGMENTS 256
#define FALSE_START_NS (10 * NS_PER_S)
#define ROWS_BETWEEN_CHECKS 128

/* For the current segment, which is in its file and its journal at once, and then gets indexes. */
#define RESERVED_PIECES 4
#define JOURNAL_BYTES (1 << 20)

struct segment {
	const char *directory;
	int64_t number, bytes;
	int64_t start_ns, end_ns; /* 0 in the previous window, which does not expire with time */
};

struct window {
	char *directory, *previous;
	struct window_limits limits;
	GQueue closed; /* oldest first */
	int64_t closed_bytes, held_from_ns;

	int64_t number, rows;
	struct store *store, *in_progress;
	struct open_waits *open_waits;
	struct stats at_start, latest;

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
	own.start_epoch_ns += window->at_start.duration_ns;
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
	segment.bytes = segment_size(segment.directory, segment.number);
	window->closed_bytes += segment.bytes;
	g_queue_push_tail(&window->closed, g_memdup2(&segment, sizeof(segment)));
}

static void forget(struct window *window, GList *link)
{
	struct segment *segment = link->data;

	segment_remove(segment->directory, segment->number);
	window->closed_bytes -= segment->bytes;
	g_queue_delete_link(&window->closed, link);
	g_free(segment);
}

static void expire(struct window *window)
{
	int64_t room =
		window->limits.max_bytes / PIECES * (PIECES - RESERVED_PIECES) - JOURNAL_BYTES;
	int64_t from_ns =
		MIN(end_of(&window->latest) - window->limits.keep_ns, window->held_from_ns);

	for (GList *link = window->closed.head, *next; link; link = next) {
		const struct segment *segment = link->data;

		next = link->next;
		if (window->closed_bytes > room || window->closed.length > MAX_SEGMENTS ||
		    (segment->end_ns && segment->end_ns < from_ns))
			forget(window, link);
	}
}

static bool has_failed_at_once(const char *directory, const GArray *numbers)
{
	g_autofree char *path = segment_path(directory, 1, false);
	struct capture *capture;
	struct error ignored;
	bool has_failed;

	if (numbers->len != 1 || g_array_index(numbers, int64_t, 0) != 1)
		return false;
	capture = capture_open(path, &ignored);
	if (!capture)
		return true;
	has_failed = !capture_stats(capture)->finished &&
		     capture_stats(capture)->duration_ns < FALSE_START_NS;
	capture_close(capture);
	return has_failed;
}

static int set_aside(struct window *window, struct error *error)
{
	g_autoptr(GArray) last = segments_list(window->directory);
	g_autoptr(GArray) older = segments_list(window->previous);

	/* A recorder that is restarted in a loop must not push out the window that matters. */
	if (older->len && has_failed_at_once(window->directory, last)) {
		segment_remove(window->directory, 1);
		g_array_set_size(last, 0);
	}
	if (last->len) {
		array_for_each(int64_t, number, older)
			segment_remove(window->previous, *number);
		for (int file = 0; file < OPEN_WAITS_FILES; file++) {
			g_autofree char *path = open_waits_path(window->previous, file);

			store_remove(path);
		}
		if (rename(window->directory, window->previous))
			return error_set(error, "cannot move %s to %s: %s", window->directory,
					 window->previous, strerror(errno));
	}
	array_for_each(int64_t, number, last->len ? last : older)
		remember(window, (struct segment){ window->previous, *number });
	if (g_mkdir_with_parents(window->directory, 0700))
		return error_set(error, "cannot create %s: %s; name another place with --directory",
				 window->directory, strerror(errno));
	return 0;
}

struct window *window_create(const char *state_directory, const struct window_limits *limits,
			     const struct stats *stats, struct error *error)
{
	struct window *window = g_new0(struct window, 1);

	window->directory = g_build_filename(state_directory, WINDOW_NAME, NULL);
	window->previous = g_build_filename(state_directory, PREVIOUS_NAME, NULL);
	window->limits = *limits;
	window->held_from_ns = INT64_MAX;
	window->number = 1;
	window->latest = *stats;
	window->at_start.start_ns = stats->start_ns;
	window->open_waits = open_waits_create(window->directory, stats->start_ns);
	check(window, set_aside(window, error), error);
	if (!window->failed)
		expire(window);
	window->store = create(window, false);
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
	g_free(window->directory);
	g_free(window->previous);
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
	window->number++;
	window->store = create(window, false);
	return window->number - 1;
}

static bool is_larger(const struct window *window, struct store *store, int sixteenths)
{
	return store && store_size(store) > window->limits.max_bytes / PIECES / 16 * sixteenths;
}

void window_put(struct window *window, enum table table, const void *row)
{
	if (table == TABLE_STATS) {
		window->latest = *(const struct stats *)row;
		write_stats(window, window->store);
		return;
	}
	if (window->store)
		store_put(window->store, table, row);
	/* A burst cannot wait for the next checkpoint. A pause stays with its threads, though. */
	if (++window->rows >= ROWS_BETWEEN_CHECKS && table != TABLE_PAUSE_THREADS) {
		window->rows = 0;
		if (!window->in_progress && is_larger(window, window->store, 20))
			window_rotate(window);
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
	return window->closed_bytes + segment_size(window->directory, window->number);
}

int64_t window_duration(const struct window *window)
{
	for (GList *link = window->closed.head; link; link = link->next) {
		const struct segment *segment = link->data;

		if (segment->end_ns)
			return end_of(&window->latest) - segment->start_ns;
	}
	return end_of(&window->latest) - end_of(&window->at_start);
}
