// SPDX-License-Identifier: GPL-2.0
/* A probe opens a pause outright, and signals from the same thread then add to it. */
#include "analysis/pause_watch.h"

/* Whichever thread began it: a goroutine may end a pause on another. */
static struct open_pause *running_probe_pause(const struct pause_watch *watch,
					      const struct pause_event *event)
{
	for (GList *link = watch->open.tail; link; link = link->prev) {
		struct open_pause *pause = OPEN(link);

		if (pause->by_probes && !pause->probe_end_ns &&
		    !strcmp(pause->runtime, event->runtime) &&
		    concerns(only_tid(pause), &event->task))
			return pause;
	}
	return NULL;
}

/* Only threads that were seen to stop: one in a system call or in native code runs on. */
static void credit_stopped(const struct pause_watch *watch, const struct open_pause *pause,
			   int64_t until_ns)
{
	const struct member *member;
	GHashTableIter iterator;

	/* These are credited as they take their resume signals. */
	if (pause->pair.resume)
		return;
	g_hash_table_iter_init(&iterator, pause->members);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&member)) {
		struct time_split stopped = { .blocked_ns = until_ns - member->stopped_ns };

		if (member->stopped_ns)
			pause_watch_credit(watch, member->task.tid, &(struct time_split){},
					   &stopped);
	}
}

static void on_probe_end(struct pause_watch *watch, struct open_pause *pause,
			 const struct pause_event *event)
{
	pause->probe_end_ns = event->time_ns;
	/* A long pause that the budget refused a stack at its beginning gets one now. */
	pause->stack = pause->stack ?: stack_get(event->stack);
	pause_watch_credit_asker(watch, pause, event);
	if (!pause->restart_ns)
		credit_stopped(watch, pause, event->time_ns);
	if (pause->probes_restart || !pause->pair.resume)
		pause_watch_finish(watch, pause, event->time_ns, true);
}

/* @pause is the last one, if no probe has ended it. */
static void on_probe_begin(struct pause_watch *watch, struct open_pause *pause,
			   const struct pause_event *event)
{
	if (pause && (pause->restart_ns || has_lost_records(watch, pause)))
		pause_watch_abandon(watch, pause);
	else if (pause && pause->probes_restart)
		pause_watch_drop(watch, pause);
	else if (pause && pause->released) /* its end came before that probe was in place */
		pause->probe_end_ns = pause->last_event_ns;
	else if (pause && pause->stopped && pause->pair.resume &&
		 pause->task.tid == event->task.tid)
		return; /* D's calls nest, and the world is still stopped */
	else if (pause)
		pause_watch_drop(watch, pause);
	pause_watch_begin(watch, event, event->runtime);
}

void pause_watch_on_probe(struct pause_watch *watch, const struct pause_event *event)
{
	struct open_pause *pause = running_probe_pause(watch, event);

	if (event->kind == PAUSE_BEGIN) {
		on_probe_begin(watch, pause, event);
		return;
	}
	if (!pause || (pause->restart_ns && event->kind != PAUSE_END))
		return;
	pause->last_event_ns = event->time_ns;
	if (event->kind == PAUSE_END) {
		on_probe_end(watch, pause, event);
	} else if (event->kind == PAUSE_STOPPING) {
		pause->start_ns = event->time_ns;
	} else if (event->kind == PAUSE_RESTART) {
		pause->restart_ns = event->time_ns;
		credit_stopped(watch, pause, event->time_ns);
	} else if (event->kind == PAUSE_WORLD_STOPPED) {
		pause->world_stopped_ns = pause->world_stopped_ns ?: event->time_ns;
		pause->reason = pause->reason ?: g_strdup(event->reason);
	} else if (!pause->world_stopped_ns && event->task.tid != pause->task.tid) {
		open_pause_join(pause, &event->task)->stopped_ns = event->time_ns;
	}
}
