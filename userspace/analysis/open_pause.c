// SPDX-License-Identifier: GPL-2.0
#include "analysis/open_pause.h"

#include "diagnose/causes.h"
#include "util/array.h"

static void member_destroy(void *data)
{
	struct member *member = data;

	stack_put(member->stack);
	g_free(member);
}

struct open_pause *open_pause_create(const struct pause_event *first, const char *runtime)
{
	struct open_pause *pause = g_new0(struct open_pause, 1);

	pause->task = first->task;
	pause->stack = stack_get(first->stack);
	pause->runtime = runtime;
	pause->reason = g_strdup(first->reason);
	pause->by_probes = first->kind == PAUSE_BEGIN;
	pause->probes_restart = first->probes_restart;
	pause->is_own = first->is_own;
	pause->start_ns = first->time_ns;
	pause->last_event_ns = first->time_ns;
	pause->credited = first->totals;
	pause->members = g_hash_table_new_full(NULL, NULL, NULL, member_destroy);
	return pause;
}

void open_pause_destroy(struct open_pause *pause)
{
	g_hash_table_destroy(pause->members);
	stack_put(pause->stack);
	g_free(pause->reason);
	g_free(pause);
}

void member_set_stack(struct member *member, const struct stack *stack)
{
	stack_put(member->stack);
	member->stack = stack_get(stack);
}

struct member *open_pause_find(const struct open_pause *pause, int64_t tid)
{
	return g_hash_table_lookup(pause->members, ID_KEY(tid));
}

struct member *open_pause_join(struct open_pause *pause, const struct task *task)
{
	struct member *member = open_pause_find(pause, task->tid);

	if (!member) {
		member = g_new0(struct member, 1);
		member->task = *task;
		g_hash_table_insert(pause->members, ID_KEY(task->tid), member);
	}
	return member;
}

/* A runtime without signals does not wait for a sleeping thread, though it may arrive late. */
static bool was_asleep(const struct open_pause *pause, const struct member *member)
{
	return !member->signalled_ns &&
	       member->off_cpu_ns * 2 > member->stopped_ns - pause->start_ns &&
	       member->wait_cause > CAUSE_THROTTLED && member->wait_cause != CAUSE_FAULT &&
	       member->wait_cause != CAUSE_MEMORY;
}

/* In a pause that is stuck, that is a thread which has not stopped at all. */
static const struct member *last_to_stop(const struct open_pause *pause, bool stuck)
{
	const struct member *last = NULL, *member;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, pause->members);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&member)) {
		if (stuck && member->signalled_ns && !member->stopped_ns)
			return member;
		if (member->stopped_ns > (last ? last->stopped_ns : 0) &&
		    !was_asleep(pause, member))
			last = member;
	}
	return last;
}

static enum cause exact_cause(const struct member *member)
{
	struct time_split time = time_split_between(&member->at_signal, &member->at_stop);

	if (time.running_ns >= MAX(time.runqueue_ns, time.blocked_ns))
		return CAUSE_RUNNING;
	if (time.runqueue_ns >= time.blocked_ns)
		return cause_of_queueing(time.runqueue_ns, time.throttled_ns);
	return member->wait_cause > CAUSE_THROTTLED ? member->wait_cause : CAUSE_OTHER;
}

static enum cause sampled_cause(const struct member *member, int64_t delay_ns)
{
	if (member->off_cpu_ns * 2 > delay_ns)
		return member->wait_cause;
	return member->was_sampled ? CAUSE_RUNNING : CAUSE_NONE;
}

static void name_straggler(const struct open_pause *pause, const struct member *member,
			   int64_t end_ns, struct pause *row)
{
	int64_t delay_ns = (member->stopped_ns ?: end_ns) - (member->signalled_ns ?: row->start_ns);

	/* Arriving last does not show that it was waited for; a signal or a sample does. */
	if (!member->signalled_ns && !sampled_cause(member, delay_ns))
		return;
	row->straggler = member->task;
	row->straggler_stack = member->stack;
	row->straggler_delay_ns = MAX(delay_ns, 0);
	row->straggler_cause = member->signalled_ns && member->stopped_ns ?
				       exact_cause(member) :
				       sampled_cause(member, delay_ns);
}

static void divide_into_phases(const struct open_pause *pause, int64_t end_ns, struct pause *row)
{
	bool stuck = !row->complete && !pause->damaged && !pause->released && !pause->restart_ns &&
		     !pause->probe_end_ns;
	const struct member *last = last_to_stop(pause, stuck);
	int64_t stopped_ns = pause->world_stopped_ns ?: last ? last->stopped_ns ?: end_ns : 0;
	int64_t work_end_ns = pause->restart_ns ?: pause->first_release_ns ?: end_ns;

	if (!stopped_ns)
		return;
	stopped_ns = CLAMP(stopped_ns, row->start_ns, work_end_ns);
	row->stop_ns = stopped_ns - row->start_ns;
	row->work_ns = work_end_ns - stopped_ns;
	row->restart_ns = end_ns - work_end_ns;

	/* Mono waits for the running threads before it signals the rest, who held up nothing. */
	if (pause->probes_restart && (pause->first_signal_ns - row->start_ns) * 2 > row->stop_ns)
		return;
	/* If the last arrival seen came long before the world stopped, it was not the last. */
	if (last && !pause->damaged &&
	    (!last->stopped_ns || (last->stopped_ns - row->start_ns) * 2 >= row->stop_ns))
		name_straggler(pause, last, end_ns, row);
}

static void emit_members(const struct open_pause *pause, const struct row_sink *sink)
{
	const struct member *member;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, pause->members);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&member)) {
		struct pause_thread row = {
			.task = member->task,
			.stack = member->stack,
			.pause_start_ns = pause->start_ns,
			.stopped_ns = member->stopped_ns ?: UNKNOWN,
			.resumed_ns = member->resumed_ns ?: UNKNOWN,
		};

		if (member->signalled_ns)
			sink->put(sink->context, TABLE_PAUSE_THREADS, &row);
	}
}

void open_pause_emit(const struct open_pause *pause, int64_t end_ns, bool complete,
		     const struct row_sink *sink)
{
	struct pause row = {
		.task = pause->task,
		.stack = pause->stack,
		.runtime = pause->runtime,
		.reason = pause->reason,
		.detected_by = !pause->by_probes ? "signals" :
			       pause->pair.stop	 ? "signals+probes" :
						   "probes",
		.start_ns = pause->start_ns,
		.duration_ns = end_ns - pause->start_ns,
		.stop_ns = UNKNOWN,
		.work_ns = UNKNOWN,
		.restart_ns = UNKNOWN,
		.complete = complete && !pause->damaged,
		.thread_count = pause->signalled,
		.resumed_tid = pause->last_released_tid,
		.straggler_delay_ns = UNKNOWN,
	};

	divide_into_phases(pause, end_ns, &row);
	emit_members(pause, sink);
	sink->put(sink->context, TABLE_PAUSES, &row);
}
