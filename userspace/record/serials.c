// SPDX-License-Identifier: GPL-2.0
#include "record/serials.h"

#include "record/convert.h"
#include "util/array.h"
#include "util/clock.h"

/* A row can come after the exit of a thread that it names, as a joiner's wait always does. */
#define MAX_ENDED 16384
#define KEEP_ENDED_NS (600 * NS_PER_S)
#define ALIVE INT64_MAX

struct life {
	int64_t pid, tid, serial;
	int64_t since_ns, until_ns, seen_ns;
	struct life *older, *newer; /* with the same ID */
};

struct serials {
	GHashTable *newest; /* by thread ID */
	GQueue ended; /* in that order */
	task_namer *name;
	const void *name_context;
};

struct serials *serials_create(void)
{
	struct serials *serials = g_new0(struct serials, 1);

	serials->newest = g_hash_table_new(NULL, NULL);
	return serials;
}

void serials_use_names(struct serials *serials, task_namer *name, const void *context)
{
	serials->name = name;
	serials->name_context = context;
}

static void name_task(const struct serials *serials, struct task *task)
{
	if (serials->name)
		serials->name(serials->name_context, task);
}

static void free_if_alive(void *tid, void *life, void *unused)
{
	if (((struct life *)life)->until_ns == ALIVE)
		g_free(life);
}

void serials_destroy(struct serials *serials)
{
	g_hash_table_foreach(serials->newest, free_if_alive, NULL);
	g_hash_table_destroy(serials->newest);
	g_queue_clear_full(&serials->ended, g_free);
	g_free(serials);
}

static void end_life(struct serials *serials, struct life *life, int64_t time_ns)
{
	life->until_ns = time_ns;
	g_queue_push_tail(&serials->ended, life);
}

/* The first to have ended is always the oldest with its ID. */
static void forget_oldest(struct serials *serials, int64_t now)
{
	struct life *life;

	while ((life = g_queue_peek_head(&serials->ended)) &&
	       (serials->ended.length > MAX_ENDED || life->until_ns < now - KEEP_ENDED_NS)) {
		g_queue_pop_head(&serials->ended);
		if (life->newer)
			life->newer->older = NULL;
		else
			g_hash_table_remove(serials->newest, ID_KEY(life->tid));
		g_free(life);
	}
}

/* Its first record may have been lost, but its totals tell how long it has been there. */
static struct life *begin_life(struct serials *serials, struct life *older,
			       const struct stallsnoop_thread *record)
{
	struct time_split totals = totals_from(&record->totals);
	struct life *life = g_new(struct life, 1);
	int64_t now = time_of(&record->header);

	*life = (struct life){ record->task.pid,	record->task.tid,
			       (int64_t)record->serial, .since_ns = now - time_split_total(&totals),
			       .until_ns = ALIVE,	.older = older };
	if (older) {
		if (older->until_ns == ALIVE)
			end_life(serials, older, MAX(life->since_ns, older->seen_ns));
		/* A thread that execs takes over the ID of the main thread. */
		if (record->event == STALLSNOOP_THREAD_EXEC)
			older->until_ns = life->since_ns = now;
		older->newer = life;
	}
	g_hash_table_insert(serials->newest, ID_KEY(life->tid), life);
	return life;
}

void serials_on_thread(struct serials *serials, const struct stallsnoop_thread *record)
{
	struct life *life = g_hash_table_lookup(serials->newest, ID_KEY(record->task.tid));
	bool is_known = life && life->until_ns == ALIVE && life->serial == (int64_t)record->serial;

	if (record->event == STALLSNOOP_THREAD_EXITED || record->event == STALLSNOOP_THREAD_LEFT) {
		/* The ID is free a moment before the last switch, so it may be another's by now. */
		if (is_known)
			end_life(serials, life, time_of(&record->header));
	} else {
		life = is_known ? life : begin_life(serials, life, record);
		life->seen_ns = time_of(&record->header);
	}
	forget_oldest(serials, time_of(&record->header));
}

void serials_forget_missing(struct serials *serials, int64_t snapshot_ns)
{
	GHashTableIter iterator;
	struct life *life;

	g_hash_table_iter_init(&iterator, serials->newest);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&life)) {
		if (life->until_ns == ALIVE && life->seen_ns < snapshot_ns)
			end_life(serials, life, snapshot_ns);
	}
	forget_oldest(serials, snapshot_ns);
}

/* @task had its ID at some time from @from_ns to @to_ns. */
static void identify(const struct serials *serials, struct task *task, int64_t from_ns,
		     int64_t to_ns)
{
	const struct life *life;

	name_task(serials, task);
	if (!task->tid || task->serial)
		return;
	life = g_hash_table_lookup(serials->newest, ID_KEY(task->tid));
	while (life && life->since_ns > to_ns)
		life = life->older;
	if (life && life->pid == task->pid && life->until_ns >= from_ns)
		task->serial = life->serial;
}

static void identify_in_wait(const struct serials *serials, struct wait *wait)
{
	int64_t woken_ns = wait->start_ns + wait->blocked_ns, end_ns = woken_ns + wait->runqueue_ns;

	identify(serials, &wait->task, wait->start_ns, end_ns);
	identify(serials, &wait->waker, woken_ns, woken_ns);
	identify(serials, &wait->preemptor, woken_ns, end_ns);
	identify(serials, &wait->lock_owner, wait->start_ns, end_ns);
}

void serials_put(const struct serials *serials, const struct row_sink *sink, enum table table,
		 const void *row)
{
	struct pause_thread stopped;
	struct allocation allocation;
	struct sample sample;
	struct thread thread;
	struct pause pause;
	struct wait wait;
	struct span span;
	struct turn turn;

#define COPY(copy) (row = memcpy(&(copy), row, sizeof(copy)))
	switch (table) {
	case TABLE_PAUSES:
		COPY(pause);
		identify(serials, &pause.task, pause.start_ns, pause.start_ns);
		identify(serials, &pause.straggler, pause.start_ns,
			 pause.start_ns + pause.duration_ns);
		break;
	case TABLE_PAUSE_THREADS:
		COPY(stopped);
		identify(serials, &stopped.task, stopped.pause_start_ns,
			 MAX(stopped.pause_start_ns, stopped.stopped_ns));
		break;
	case TABLE_WAITS:
		COPY(wait);
		identify_in_wait(serials, &wait);
		break;
	case TABLE_SAMPLES:
	case TABLE_NEIGHBOURS:
		COPY(sample);
		identify(serials, &sample.task, sample.time_ns, sample.time_ns);
		break;
	case TABLE_ALLOCATIONS:
		COPY(allocation);
		identify(serials, &allocation.task, allocation.time_ns, allocation.time_ns);
		break;
	case TABLE_TURNS:
		COPY(turn);
		identify(serials, &turn.task, turn.start_ns, turn.start_ns + turn.duration_ns);
		break;
	case TABLE_SPANS:
		COPY(span);
		identify(serials, &span.task, span.start_ns, span.start_ns);
		break;
	case TABLE_THREADS:
		COPY(thread);
		name_task(serials, &thread.task);
		break;
	default:
		break;
	}
#undef COPY
	sink->put(sink->context, table, row);
}
