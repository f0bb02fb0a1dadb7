// SPDX-License-Identifier: GPL-2.0
#include "diagnose/history.h"

#include <string.h>

#include "util/array.h"

/* Rows come nearly in order. Bounds the work for those of a capture in which they do not. */
#define FURTHEST_BACK 64
#define MAX_SERVERS 4096
/* An entry may name a process that had exited before the entry ended, such as a child. */
#define NAMES_OUTLAST_NS (60 * NS_PER_S)

void history_init(struct history *history, unsigned int most_threads)
{
	*history = (struct history){ .roster = roster_create(),
				     .logs = g_hash_table_new(NULL, NULL),
				     .open = g_hash_table_new(NULL, NULL),
				     .servers = g_hash_table_new_full(g_str_hash, g_str_equal,
								      g_free, g_free),
				     .haunts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				     .most_threads = most_threads };
	stack_pool_init(&history->pool);
}

static struct entry **track_start(const struct track *track)
{
	return track->entries ? (struct entry **)track->entries->pdata + track->first : NULL;
}

struct entry **track_end(const struct track *track)
{
	return track->entries ? (struct entry **)track->entries->pdata + track->entries->len : NULL;
}

struct entry **track_after(const struct track *track, int64_t time_ns)
{
	struct entry **low = track_start(track), **high = track_end(track);

	while (low < high) {
		struct entry **middle = low + (high - low) / 2;

		if ((*middle)->end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void track_add(struct track *track, struct entry *entry)
{
	struct entry **at;

	track->entries = track->entries ?: g_ptr_array_new();
	g_ptr_array_add(track->entries, entry);
	at = track_end(track) - 1;
	for (int left = FURTHEST_BACK;
	     left && at > track_start(track) && at[-1]->end_ns > entry->end_ns; left--, at--)
		*at = at[-1];
	*at = entry;
}

static void track_remove(struct track *track, const struct entry *entry)
{
	struct entry **start = track_start(track), **at = start;

	while (*at != entry)
		at++;
	memmove(start + 1, start, (at - start) * sizeof(*at));
	if (++track->first == track->entries->len) {
		g_ptr_array_unref(track->entries);
		*track = (struct track){};
	} else if (track->first > track->entries->len / 2) {
		GPtrArray *rest = g_ptr_array_new();

		for (at = track_start(track); at < track_end(track); at++)
			g_ptr_array_add(rest, *at);
		g_ptr_array_unref(track->entries);
		*track = (struct track){ rest };
	}
}

static struct track *track_of(struct history *history, const struct entry *entry)
{
	switch (entry->table) {
	case TABLE_WAITS:
		return &entry->log->waits;
	case TABLE_PAUSES:
		return &entry->log->pauses;
	case TABLE_TURNS:
		return &entry->log->turns;
	case TABLE_DISK_LOADS:
		return &history->loads;
	case TABLE_INTERRUPTIONS:
		return &history->interruptions;
	case TABLE_SPANS:
		return NULL;
	default:
		return &entry->log->samples;
	}
}

static void free_log(struct history *history, struct thread_log *log)
{
	if (g_hash_table_lookup(history->logs, ID_KEY(log->tid)) == log)
		g_hash_table_remove(history->logs, ID_KEY(log->tid));
	g_queue_unlink(&history->recent, &log->recent);
	habits_clear(&log->habits, &history->pool);
	g_free(log);
}

/* One that is still needed goes to the back, so that each call looks at few. */
static void forget_a_thread(struct history *history)
{
	for (int tries = 0; tries < 4 && history->recent.length >= history->most_threads; tries++) {
		struct thread_log *log = history->recent.head->data;

		if (log->users)
			g_queue_push_tail_link(&history->recent,
					       g_queue_pop_head_link(&history->recent));
		else
			free_log(history, log);
	}
}

void history_forget_gone(struct history *history)
{
	for (GList *link = history->recent.head, *next; link; link = next) {
		struct thread_log *log = link->data;

		next = link->next;
		if (!log->users && roster_has_gone(history->roster, log->pid))
			free_log(history, log);
	}
	if (history->oldest)
		roster_forget_before(history->roster, history->oldest->end_ns - NAMES_OUTLAST_NS);
}

struct thread_log *history_find(const struct history *history, const struct task *task)
{
	struct thread_log *log = g_hash_table_lookup(history->logs, ID_KEY(task_id(task)));

	return log && (!log->serial || !task->serial || log->serial == task->serial) ? log : NULL;
}

struct thread_log *history_log(struct history *history, const struct task *task)
{
	struct thread_log *log = history_find(history, task);

	if (log && (log->serial || !task->serial) &&
	    history->last_id - log->moved_id < history->most_threads / 4)
		return log;
	if (log) {
		g_queue_unlink(&history->recent, &log->recent);
	} else {
		forget_a_thread(history);
		log = g_new0(struct thread_log, 1);
		log->pid = task->pid ?: task->tid;
		log->tid = task_id(task);
		log->recent.data = log;
		g_hash_table_insert(history->logs, ID_KEY(task_id(task)), log);
	}
	log->serial = log->serial ?: task->serial;
	log->moved_id = history->last_id;
	g_queue_push_tail_link(&history->recent, &log->recent);
	return log;
}

static size_t entry_size(enum table table)
{
	static const size_t sizes[TABLE_COUNT] = {
		[TABLE_WAITS] = sizeof(struct wait),
		[TABLE_SAMPLES] = sizeof(struct sample),
		[TABLE_NEIGHBOURS] = sizeof(struct sample),
		[TABLE_PAUSES] = sizeof(struct pause),
		[TABLE_SPANS] = sizeof(struct span),
		[TABLE_TURNS] = sizeof(struct turn),
		[TABLE_DISK_LOADS] = sizeof(struct disk_load),
		[TABLE_INTERRUPTIONS] = sizeof(struct interruption),
	};

	return offsetof(struct entry, wait) + sizes[table];
}

/* A server may listen on every address, so only the port counts. */
static const char *port_of(const char *address)
{
	return *address == '/' || *address == '@' ? address : strrchr(address, ':') ?: address;
}

static void note_server(struct history *history, const struct wait *wait)
{
	const struct resource *socket = &wait->resource;
	struct task *known;

	if (!socket->local || (socket->side != SIDE_SERVER && socket->side != SIDE_LISTENER))
		return;
	known = g_hash_table_lookup(history->servers, port_of(socket->local));
	if (!known) {
		if (g_hash_table_size(history->servers) == MAX_SERVERS)
			g_hash_table_remove_all(history->servers);
		known = g_new(struct task, 1);
		g_hash_table_insert(history->servers, g_strdup(port_of(socket->local)), known);
	}
	*known = wait->task;
}

const struct task *history_server(const struct history *history, const char *address)
{
	return address ? g_hash_table_lookup(history->servers, port_of(address)) : NULL;
}

/* Puts the pool's copy in the place of *@stack. */
static struct pooled_stack *pool(struct history *history, const struct stack **stack)
{
	struct pooled_stack *pooled = stack_pool_get(&history->pool, *stack);

	*stack = stack_in(pooled);
	return pooled;
}

static void take_wait(struct history *history, struct entry *entry)
{
	struct wait *wait = &entry->wait;

	entry->log = history_log(history, &wait->task);
	entry->end_ns = wait->start_ns + wait_duration(wait);
	entry->stack = pool(history, &wait->stack);
	entry->kernel_stack = pool(history, &wait->kernel_stack);
	entry->waker_stack = pool(history, &wait->waker_stack);
	entry->waker_kernel_stack = pool(history, &wait->waker_kernel_stack);
	wait_hold(wait);
	note_server(history, wait);
	entry->log->is_kernel_thread |=
		!wait->stack && pooled_is_kernel_thread(entry->kernel_stack);
	if (wait->blocked_ns)
		entry->need = need_refine(wait, pooled_need(entry->kernel_stack),
					  pooled_reading(entry->stack));
}

static void take_pause(struct history *history, struct entry *entry)
{
	struct pause *pause = &entry->pause;

	entry->log = history_log(history, &(struct task){ .tid = pause->task.pid });
	entry->end_ns = pause->start_ns + pause->duration_ns;
	entry->stack = pool(history, &pause->stack);
	entry->waker_stack = pool(history, &pause->straggler_stack);
	pause_hold(pause);
}

static struct entry *create_entry(struct history *history, enum table table, const void *row)
{
	size_t size = entry_size(table);
	struct entry *entry = g_malloc0(size);

	memcpy(&entry->wait, row, size - offsetof(struct entry, wait));
	entry->table = table;
	entry->id = ++history->last_id;
	entry->mark = BECAUSE_COUNT;
	if (table == TABLE_WAITS) {
		take_wait(history, entry);
	} else if (table == TABLE_PAUSES) {
		take_pause(history, entry);
	} else if (table == TABLE_SPANS) {
		entry->log = history_log(history, &entry->span.task);
		entry->end_ns = entry->span.start_ns + entry->span.duration_ns;
		entry->span.label = text_hold(entry->span.label);
		entry->span.key = text_hold(entry->span.key);
	} else if (table == TABLE_TURNS) {
		entry->log = history_log(history, &entry->turn.task);
		entry->end_ns = entry->turn.start_ns + entry->turn.duration_ns;
	} else if (table == TABLE_DISK_LOADS) {
		entry->end_ns = entry->load.start_ns + entry->load.duration_ns;
		entry->load.device = text_hold(entry->load.device);
		entry->load.cgroup = text_hold(entry->load.cgroup);
		entry->load.file = text_hold(entry->load.file);
	} else if (table == TABLE_INTERRUPTIONS) {
		entry->end_ns = entry->interruption.start_ns + entry->interruption.duration_ns;
	} else {
		entry->log = history_log(history, &entry->sample.task);
		entry->end_ns = entry->sample.time_ns;
		entry->stack = pool(history, &entry->sample.stack);
		entry->kernel_stack = pool(history, &entry->sample.kernel_stack);
	}
	if (entry->log)
		entry->log->users++;
	return entry;
}

static void free_entry(struct history *history, struct entry *entry)
{
	if (entry->table == TABLE_WAITS) {
		wait_release(&entry->wait);
	} else if (entry->table == TABLE_PAUSES) {
		pause_release(&entry->pause);
	} else if (entry->table == TABLE_SPANS) {
		text_release(entry->span.label);
		text_release(entry->span.key);
	} else if (entry->table == TABLE_DISK_LOADS) {
		text_release(entry->load.device);
		text_release(entry->load.cgroup);
		text_release(entry->load.file);
	}
	stack_pool_put(&history->pool, entry->stack);
	stack_pool_put(&history->pool, entry->kernel_stack);
	stack_pool_put(&history->pool, entry->waker_stack);
	stack_pool_put(&history->pool, entry->waker_kernel_stack);
	occurrence_put(entry->occurrences[0]);
	occurrence_put(entry->occurrences[1]);
	if (entry->log)
		entry->log->users--;
	g_free(entry);
}

struct entry *history_add(struct history *history, enum table table, const void *row)
{
	struct entry *entry = create_entry(history, table, row);

	if (track_of(history, entry))
		track_add(track_of(history, entry), entry);
	*(history->newest ? &history->newest->next : &history->oldest) = entry;
	history->newest = entry;
	history->entry_bytes += entry_size(table);
	return entry;
}

void history_forget_oldest(struct history *history)
{
	struct entry *entry = history->oldest;

	history->oldest = entry->next;
	if (!history->oldest)
		history->newest = NULL;
	if (track_of(history, entry))
		track_remove(track_of(history, entry), entry);
	history->entry_bytes -= entry_size(entry->table);
	free_entry(history, entry);
}

void history_close(struct history *history, struct thread_log *log)
{
	if (!log->open)
		return;
	g_hash_table_remove(history->open, log);
	free_entry(history, g_steal_pointer(&log->open));
}

struct entry *history_open(struct history *history, const struct wait *wait)
{
	struct entry *entry = create_entry(history, TABLE_WAITS, wait);

	history_close(history, entry->log);
	entry->log->open = entry;
	g_hash_table_add(history->open, entry->log);
	return entry;
}

static int by_arrival(const void *a, const void *b)
{
	return COMPARE((*(struct entry *const *)a)->id, (*(struct entry *const *)b)->id);
}

GPtrArray *history_open_waits(const struct history *history)
{
	GPtrArray *entries = g_ptr_array_new();
	struct thread_log *log;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, history->open);
	while (g_hash_table_iter_next(&iterator, (void **)&log, NULL))
		g_ptr_array_add(entries, log->open);
	g_ptr_array_sort(entries, by_arrival);
	return entries;
}

void history_deinit(struct history *history)
{
	while (history->oldest)
		history_forget_oldest(history);
	while (history->recent.head) {
		history_close(history, history->recent.head->data);
		free_log(history, history->recent.head->data);
	}
	g_hash_table_destroy(history->logs);
	g_hash_table_destroy(history->open);
	g_hash_table_destroy(history->servers);
	g_hash_table_destroy(history->haunts);
	roster_destroy(history->roster);
	stack_pool_deinit(&history->pool);
}
