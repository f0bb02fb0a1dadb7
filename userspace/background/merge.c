// SPDX-License-Identifier: GPL-2.0
#include "background/merge.h"

#include <unistd.h>

#include "background/segments.h"
#include "store/store.h"
#include "util/array.h"

struct merge {
	struct store *store;
	enum table table;
	int64_t from_ns;
	int64_t first_pause_ns, end_ns;
	GHashTable *waited_until; /* from a thread's ID to the end of its last wait */
};

/* All at once, and newest first: the recorder may be unlinking the oldest meanwhile. */
static void open_segments(const struct merge_request *request, GQueue *captures)
{
	g_autoptr(GArray) numbers = segments_list(request->directory);
	struct error error;

	for (unsigned int i = numbers->len; i--;) {
		int64_t number = g_array_index(numbers, int64_t, i);
		g_autofree char *path = segment_path(request->directory, number, false);
		struct capture *capture;

		if (request->newest && number > request->newest)
			continue;
		capture = capture_open(path, &error);
		if (capture)
			g_queue_push_head(captures, capture);
		else if (access(path, F_OK))
			return;
		else
			log_warning("a part of the window is left out: %s", error.message);
	}
}

static void clip_wait(struct wait *wait, int64_t from_ns)
{
	int64_t cut_ns = from_ns - wait->start_ns, blocked_cut_ns = MIN(cut_ns, wait->blocked_ns);

	wait->weight_ns -=
		(int64_t)((double)wait->weight_ns * (double)cut_ns / (double)wait_duration(wait));
	wait->start_ns = from_ns;
	wait->blocked_ns -= blocked_cut_ns;
	wait->runqueue_ns -= cut_ns - blocked_cut_ns;
	wait->throttled_ns = MIN(wait->throttled_ns, wait->runqueue_ns);
	wait->held_ns = MIN(wait->held_ns, wait->runqueue_ns);
	wait->idle_ns = MIN(wait->idle_ns, wait->runqueue_ns);
	wait->open_start = true;
}

static void copy_row(void *context, const void *row)
{
	struct merge *merge = context;
	struct wait wait;

	if (merge->table == TABLE_PAUSES)
		merge->first_pause_ns =
			MIN(merge->first_pause_ns, ((const struct pause *)row)->start_ns);
	if (merge->table == TABLE_WAITS) {
		wait = *(const struct wait *)row;
		g_hash_table_insert(merge->waited_until, ID_KEY(wait.task.tid),
				    GSIZE_TO_POINTER(wait.start_ns + wait_duration(&wait)));
	}
	if (merge->table == TABLE_WAITS && ((const struct wait *)row)->start_ns < merge->from_ns) {
		wait = *(const struct wait *)row;
		clip_wait(&wait, merge->from_ns);
		row = &wait;
	}
	store_put(merge->store, merge->table, row);
}

static void copy_rows(struct merge *merge, struct capture *capture)
{
	struct error error;

	G_STATIC_ASSERT(TABLE_PAUSES < TABLE_PAUSE_THREADS && TABLE_STATS == TABLE_COUNT - 1);
	merge->first_pause_ns = INT64_MAX;
	capture_show_progress(capture, "dumping");
	for (merge->table = 0; merge->table < TABLE_STATS; merge->table++) {
		struct row_query query = { .from_ns = merge->table == TABLE_PAUSE_THREADS ?
							      merge->first_pause_ns :
							      merge->from_ns + 1 };

		capture_each(capture, merge->table, &query, copy_row, merge);
	}
	if (capture_check(capture, &error))
		log_warning("a part of the window is left out: %s", error.message);
}

static void copy_in_progress(struct merge *merge, const struct merge_request *request)
{
	g_autofree char *path = segment_path(request->directory, request->newest, true);
	struct error ignored;
	struct capture *capture = request->newest ? capture_open(path, &ignored) : NULL;

	if (capture) {
		copy_rows(merge, capture);
		capture_close(capture);
	}
}

static void copy_open_wait(void *context, const void *row)
{
	struct merge *merge = context;
	struct wait wait = *(const struct wait *)row;
	void *until = g_hash_table_lookup(merge->waited_until, ID_KEY(wait.task.tid));

	if ((int64_t)GPOINTER_TO_SIZE(until) > wait.start_ns + wait_duration(&wait) / 2)
		return;
	wait_extend(&wait, merge->end_ns);
	copy_row(merge, &wait);
}

static void copy_open_waits(struct merge *merge, const char *directory)
{
	merge->table = TABLE_WAITS;
	for (int file = 0; file < OPEN_WAITS_FILES; file++) {
		g_autofree char *path = open_waits_path(directory, file);
		struct error ignored;
		struct capture *capture = capture_open(path, &ignored);

		if (capture) {
			capture_each(capture, TABLE_WAITS, NULL, copy_open_wait, merge);
			capture_close(capture);
		}
	}
}

/* The strings are those of the newest segment. */
static struct stats sum_stats(const GQueue *captures, const struct merge_request *request)
{
	struct stats sum = *capture_stats(captures->tail->data);
	int64_t end_ns = sum.start_ns + sum.duration_ns;
	int64_t from_ns = capture_stats(captures->head->data)->start_ns;

	if (request->last_ns)
		from_ns = MAX(from_ns, end_ns - request->last_ns);
	for (GList *link = captures->head; link->next; link = link->next) {
		const struct stats *stats = capture_stats(link->data);

		if (stats->start_ns + stats->duration_ns > from_ns)
			counters_add(&sum.counters, &stats->counters, 1);
	}
	sum.start_epoch_ns += from_ns - sum.start_ns;
	sum.start_ns = from_ns;
	sum.duration_ns = end_ns - from_ns;
	sum.finished |= request->newest != 0;
	return sum;
}

int merge_window(const struct merge_request *request, int64_t *duration_ns, struct error *error)
{
	g_autoptr(GHashTable) waited_until = g_hash_table_new(NULL, NULL);
	GQueue captures = G_QUEUE_INIT;
	struct merge merge = {};
	struct stats stats;

	open_segments(request, &captures);
	if (!captures.length)
		return error_set(
			error,
			"there is nothing to dump in %s: run \"stallctl start\" first, or name "
			"its --directory, and dump as root",
			request->directory);
	stats = sum_stats(&captures, request);
	*duration_ns = stats.duration_ns;
	merge.from_ns = stats.start_ns;
	merge.end_ns = stats.start_ns + stats.duration_ns;
	merge.waited_until = waited_until;
	merge.store = store_create(request->output, error);
	if (merge.store)
		store_put(merge.store, TABLE_STATS, &stats);
	while (captures.length) {
		struct capture *capture = g_queue_pop_head(&captures);

		if (merge.store)
			copy_rows(&merge, capture);
		capture_close(capture);
	}
	if (!merge.store)
		return -1;
	copy_in_progress(&merge, request);
	if (!request->newest)
		copy_open_waits(&merge, request->directory);
	return store_close(merge.store, error);
}
