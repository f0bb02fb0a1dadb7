/* SPDX-License-Identifier: GPL-2.0 */
/* The recent rows, by thread and by time, in a bounded amount of memory. */
#ifndef STALLCTL_DIAGNOSE_HISTORY_H
#define STALLCTL_DIAGNOSE_HISTORY_H

#include "diagnose/habits.h"
#include "diagnose/roster.h"

/* A copy of a row, which owns its strings. */
struct entry {
	struct entry *next; /* in order of arrival */
	struct thread_log *log; /* NULL for what is the whole machine's */
	enum table table;
	int64_t id, end_ns;
	struct pooled_stack *stack, *kernel_stack;

	/* Of a wait. */
	struct pooled_stack *waker_stack, *waker_kernel_stack;
	struct need need; /* of its blocked part */
	bool is_in_span, was_told;
	bool is_next_round; /* the thread came straight back to it, and waited no longer */
	bool is_sampled; /* no wait at all, but a CPU sample of reclaim */
	bool is_habit, is_frozen; /* of a goroutine's: see parked.h */
	enum stall_kind told_kind;
	enum because mark; /* BECAUSE_COUNT if it has none */
	bool is_folded[2]; /* these three by part: blocked, and queued */
	struct ruling rulings[2];
	struct occurrence *occurrences[2]; /* between being judged and being told */

	/* Only as much as its table needs is there. */
	union {
		struct wait wait;
		struct sample sample;
		struct pause pause;
		struct span span;
		struct turn turn;
		struct disk_load load;
		struct interruption interruption;
	};
};

/* In order of their ends, from the first that has not been forgotten. */
struct track {
	GPtrArray *entries;
	unsigned int first;
};

struct thread_log {
	int64_t pid, tid, serial;
	GList recent; /* in the history's queue */
	int64_t moved_id; /* the last entry's when it went to the back of that */
	unsigned int users; /* entries, and whoever else needs it to stay */
	struct track waits, samples, turns;
	struct track pauses; /* of the process with this ID */
	struct entry *open; /* the wait that it is still in */
	int64_t told_open_ns; /* a time within the last open wait that was told as a stall */
	int64_t told_turn_ns; /* the start of the last turn that was */
	struct habits habits;
	bool is_kernel_thread;

	/* The latest of the recorder's marks. */
	int64_t marked_ns;
	enum because mark;

	/* Its exact accounts, added up. */
	struct time_split time;
	int64_t accounted_from_ns;
};

struct history {
	struct stack_pool pool;
	struct roster *roster;
	struct stats stats; /* only the periods */
	GHashTable *logs; /* by thread ID */
	GQueue recent; /* the logs, the one that was used longest ago first */
	GHashTable *open; /* the logs that have an open wait */
	GHashTable *servers; /* from a local port or path to the last thread that served there */
	GHashTable *haunts; /* where goroutines wait: see parked.c */
	struct track loads, interruptions;
	struct entry *oldest, *newest;
	int64_t entry_bytes, last_id;
	unsigned int most_threads;
};

void history_init(struct history *history, unsigned int most_threads);
void history_deinit(struct history *history);

/* Forgets the processes that have gone and that no entry is about. Only if rows come in order. */
void history_forget_gone(struct history *history);

static inline int64_t history_bytes(const struct history *history)
{
	return history->entry_bytes + history->pool.bytes;
}

/* For a row of a table that struct entry has room for. */
struct entry *history_add(struct history *history, enum table table, const void *row);
void history_forget_oldest(struct history *history);

/* Replaces any other of its thread. */
struct entry *history_open(struct history *history, const struct wait *wait);
/* Their entries, in order of arrival. */
GPtrArray *history_open_waits(const struct history *history);
void history_close(struct history *history, struct thread_log *log);

struct thread_log *history_log(struct history *history, const struct task *task);
/* NULL if nothing is known of it. */
struct thread_log *history_find(const struct history *history, const struct task *task);

/* The thread that last served at @address, as in a resource; or NULL. */
const struct task *history_server(const struct history *history, const char *address);

/* The entries from here up to track_end() end after @time_ns. */
struct entry **track_after(const struct track *track, int64_t time_ns);
struct entry **track_end(const struct track *track);

static inline bool is_same_thread(const struct task *a, const struct task *b)
{
	return a->tid == b->tid && (!a->serial || !b->serial || a->serial == b->serial);
}

#endif
