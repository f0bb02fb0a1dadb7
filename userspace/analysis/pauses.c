// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a process's open pauses until they end. There can be several: D does not wait for its
 * threads to resume before it stops them again.
 */
#include "analysis/pause_watch.h"

#define MAX_OPEN 64

/* How long to wait for an event that may never come, and for one that surely will. */
#define SHORT_PATIENCE_NS NS_PER_S
#define LONG_PATIENCE_NS (60 * NS_PER_S)

struct pause_watch *pause_watch_create(const struct pause_rules *rules)
{
	struct pause_watch *watch = g_new0(struct pause_watch, 1);

	watch->rules = rules;
	return watch;
}

void pause_watch_add_runtime(struct pause_watch *watch, const struct pause_runtime *runtime)
{
	process_runtimes_add(&watch->runtimes, runtime);
}

void pause_watch_rely_on_probes(struct pause_watch *watch, int64_t since_ns)
{
	watch->probed_since_ns = since_ns;
}

void pause_watch_drop(struct pause_watch *watch, struct open_pause *pause)
{
	g_queue_remove(&watch->open, pause);
	open_pause_destroy(pause);
}

void pause_watch_finish(struct pause_watch *watch, struct open_pause *pause, int64_t end_ns,
			bool complete)
{
	pause->damaged |= has_lost_records(watch, pause);
	if (is_believed(watch, pause)) {
		open_pause_emit(pause, end_ns, complete, &watch->rules->sink);
		watch->recent[watch->count % RECENT_PAUSES].start_ns = pause->start_ns;
		watch->recent[watch->count % RECENT_PAUSES].only_tid = only_tid(pause);
		watch->recent[watch->count++ % RECENT_PAUSES].end_ns = end_ns;
		watch->paused_ns += end_ns - pause->start_ns;
	}
	pause_watch_drop(watch, pause);
}

void pause_watch_abandon(struct pause_watch *watch, struct open_pause *pause)
{
	pause_watch_finish(watch, pause, pause->last_event_ns, false);
}

struct open_pause *pause_watch_begin(struct pause_watch *watch, const struct pause_event *event,
				     const char *runtime)
{
	if (watch->open.length == MAX_OPEN)
		pause_watch_abandon(watch, OPEN(watch->open.head));
	g_queue_push_tail(&watch->open, open_pause_create(event, runtime));
	return OPEN(watch->open.tail);
}

void pause_watch_credit(const struct pause_watch *watch, int64_t tid, const struct time_split *from,
			const struct time_split *to)
{
	struct time_split time = time_split_between(from, to);

	if (watch->rules->on_thread_paused)
		watch->rules->on_thread_paused(watch->rules->context, tid, &time);
}

void pause_watch_credit_asker(const struct pause_watch *watch, struct open_pause *pause,
			      const struct pause_event *event)
{
	if (event->task.tid != pause->task.tid)
		return;
	pause_watch_credit(watch, event->task.tid, &pause->credited, &event->totals);
	pause->credited = event->totals;
}

void pause_watch_feed(struct pause_watch *watch, const struct pause_event *event)
{
	if (event->kind == PAUSE_SIGNAL_SENT)
		pause_watch_on_sent(watch, event);
	else if (event->kind == PAUSE_SIGNAL_DELIVERED)
		pause_watch_on_delivered(watch, event);
	else
		pause_watch_on_probe(watch, event);
}

/* The member that @task is or may become, if the newest pause could be waiting for it. */
static struct member *awaited_member(const struct pause_watch *watch, const struct task *task)
{
	struct open_pause *pause = watch->open.tail ? OPEN(watch->open.tail) : NULL;
	struct member *member;

	if (!pause || !is_stopping(pause) || pause->world_stopped_ns || pause->is_own ||
	    task->tid == pause->task.tid)
		return NULL;
	member =
		pause->pair.stop ? open_pause_find(pause, task->tid) : open_pause_join(pause, task);
	return member && !member->stopped_ns ? member : NULL;
}

static bool lies_mostly_in(const struct wait *wait, int64_t start_ns, int64_t end_ns)
{
	int64_t woken_ns = wait->start_ns + wait->blocked_ns;

	return wait->start_ns >= start_ns &&
	       overlap(wait->start_ns, woken_ns, start_ns, end_ns) * 2 > wait->blocked_ns;
}

static bool is_inside_pause(const struct pause_watch *watch, const struct wait *wait)
{
	for (GList *link = watch->open.head; link; link = link->next) {
		const struct open_pause *pause = OPEN(link);

		if (is_plausible(watch, pause) && concerns(only_tid(pause), &wait->task) &&
		    lies_mostly_in(wait, pause->start_ns,
				   is_stopping(pause) ? INT64_MAX : pause->last_event_ns))
			return true;
	}
	for (int i = 0; i < RECENT_PAUSES; i++) {
		if (concerns(watch->recent[i].only_tid, &wait->task) &&
		    lies_mostly_in(wait, watch->recent[i].start_ns, watch->recent[i].end_ns))
			return true;
	}
	return false;
}

bool pause_watch_note_wait(struct pause_watch *watch, const struct wait *wait)
{
	struct member *member = awaited_member(watch, &wait->task);
	int64_t inside;

	if (!member)
		return is_inside_pause(watch, wait);
	inside = overlap(wait->start_ns, wait->start_ns + wait_duration(wait),
			 OPEN(watch->open.tail)->start_ns, INT64_MAX);
	member->off_cpu_ns += inside;
	if (inside > member->longest_wait_ns) {
		member->longest_wait_ns = inside;
		member->wait_cause = wait->cause;
		if (!member->was_sampled)
			member_set_stack(member, wait->stack);
	}
	return !member->signalled_ns && is_inside_pause(watch, wait);
}

void pause_watch_note_sample(struct pause_watch *watch, const struct sample *sample)
{
	struct member *member = awaited_member(watch, &sample->task);

	/* Once it has left its goroutine, a thread is only on its way to stop. */
	if (!member || !sample->stack ||
	    (member->was_sampled && member->task.goid && !sample->task.goid))
		return;
	member->was_sampled = true;
	member->task = sample->task;
	member_set_stack(member, sample->stack);
}

void pause_watch_expire(struct pause_watch *watch, int64_t now)
{
	for (GList *link = watch->open.head, *next; link; link = next) {
		struct open_pause *pause = OPEN(link);
		int64_t quiet_ns = now - pause->last_event_ns;
		bool is_over = !pause->probes_restart && pause->resumed == pause->released;

		next = link->next;
		if (!is_stopping(pause) && is_over && quiet_ns > SHORT_PATIENCE_NS)
			pause_watch_finish(watch, pause, pause->last_event_ns, true);
		else if (has_lost_records(watch, pause) ?
				 quiet_ns > SHORT_PATIENCE_NS :
				 quiet_ns > LONG_PATIENCE_NS &&
					 !(is_stopping(pause) && is_believed(watch, pause)))
			pause_watch_abandon(watch, pause);
	}
}

void pause_watch_peek(const struct pause_watch *watch, int64_t now, const struct row_sink *sink)
{
	for (GList *link = watch->open.head; link; link = link->next) {
		const struct open_pause *pause = OPEN(link);

		if (is_believed(watch, pause) && !has_lost_records(watch, pause))
			open_pause_emit(pause,
					MAX(is_stopping(pause) ? now : 0, pause->last_event_ns),
					false, sink);
	}
}

int64_t pause_watch_count(const struct pause_watch *watch)
{
	return watch->count;
}

int64_t pause_watch_total_ns(const struct pause_watch *watch)
{
	return watch->paused_ns;
}

void pause_watch_close(struct pause_watch *watch, int64_t now, bool exited)
{
	while (watch->open.head) {
		struct open_pause *pause = OPEN(watch->open.head);

		if (pause->restart_ns || has_lost_records(watch, pause))
			pause_watch_abandon(watch, pause);
		else if (!is_stopping(pause))
			pause_watch_finish(watch, pause, pause->last_event_ns,
					   exited || pause->resumed == pause->released);
		else if (exited)
			pause_watch_drop(watch, pause);
		else
			pause_watch_finish(watch, pause, MAX(now, pause->last_event_ns), false);
	}
}

void pause_watch_destroy(struct pause_watch *watch)
{
	g_queue_clear_full(&watch->open, (GDestroyNotify)open_pause_destroy);
	g_free(watch);
}
