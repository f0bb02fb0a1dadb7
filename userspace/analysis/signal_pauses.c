// SPDX-License-Identifier: GPL-2.0
/*
 * A stop signal opens a candidate. It becomes a pause only when the same thread sends the matching
 * resume signal to a thread that took the stop, which other uses of these signals do not do.
 */
#include "analysis/pause_watch.h"

/* A thread that has run or slept this long since it took a stop signal has answered it. */
#define ANSWER_NS NS_PER_MS

/* Longer than Mono lets a thread run on, and shorter than the time between collections. */
#define NUDGE_NS (2 * NS_PER_MS)

static const char *runtime_of(const struct pause_watch *watch, const struct signal_pair *pair)
{
	const struct pause_runtime *runtime = signal_pair_owner(&watch->runtimes, pair);

	return runtime ? runtime->name : UNKNOWN_RUNTIME;
}

static struct open_pause *newest_of_thread(const struct pause_watch *watch, int64_t tid)
{
	for (GList *link = watch->open.tail; link; link = link->prev) {
		if (OPEN(link)->task.tid == tid)
			return OPEN(link);
	}
	return NULL;
}

static void on_resume_sent(struct pause_watch *watch, struct open_pause *pause,
			   const struct pause_event *event)
{
	struct member *member = open_pause_find(pause, event->target.tid);

	if (!member || !member->signalled_ns) {
		/* Unless the signal may be anyone's, the stop was lost. */
		pause->damaged |= event->signal == pause->pair.resume;
		return;
	}
	if (member->released_ns || (!member->stopped_ns && !is_believed(watch, pause)))
		return;
	member->released_ns = event->time_ns;
	if (!pause->released++)
		pause->first_release_ns = event->time_ns;
	pause->last_released_tid = member->task.tid;
	pause->last_event_ns = event->time_ns;
	pause->pair.resume = event->signal;
	watch->proven = pause->pair;
	watch->is_proven_by_probes = pause->by_probes;
	pause_watch_credit_asker(watch, pause, event);
}

static struct signal_pair pair_that_stops(const struct pause_watch *watch, int signal,
					  const struct open_pause *by_probes)
{
	return signal_pair_find(watch->rules, &watch->runtimes, signal,
				by_probes ? by_probes->runtime : NULL);
}

/* For a stop signal that no probe vouches for. The user's own pair is always believed. */
static bool is_the_applications(const struct pause_watch *watch, const struct signal_pair *pair,
				const struct pause_event *event)
{
	const struct pause_runtime *owner = signal_pair_owner(&watch->runtimes, pair);

	if (!pair->runtime)
		return false;
	if (watch->probed_since_ns && event->time_ns > watch->probed_since_ns &&
	    pair->stop >= FIRST_REALTIME_SIGNAL)
		return true;
	if (watch->is_proven_by_probes && pair->stop != watch->proven.stop)
		return !owner || !g_strcmp0(pair->runtime, watch->proven.runtime);
	if (!pair->skips)
		return false;
	return event->stack ? signal_came_from_elsewhere(event->stack, owner) :
			      watch->proven.stop && pair->stop > watch->proven.stop;
}

/* The rest of @pause may be what was lost. A round's first signals come in one burst. */
static bool is_new_round_after_loss(const struct open_pause *pause, const struct member *member,
				    const struct pause_event *event)
{
	if (event->merged)
		return false;
	return (member && member->signalled_ns) || pause->damaged ||
	       (!pause->by_probes && event->time_ns - pause->last_event_ns > LOSS_MARGIN_NS);
}

/* Collectors signal again a thread that is slow to answer, but not one that answered long ago. */
static bool is_new_round(const struct pause_watch *watch, const struct open_pause *pause,
			 const struct pause_event *event)
{
	const struct member *member = open_pause_find(pause, event->target.tid);
	struct time_split since;

	if (has_lost_records(watch, pause))
		return is_new_round_after_loss(pause, member, event);
	if (!member || !member->stopped_ns)
		return false;
	if (!has_known_runtime(pause))
		return true;
	since = time_split_between(&member->at_stop, &event->target_totals);
	return !pause->by_probes && since.running_ns + since.blocked_ns > ANSWER_NS;
}

static void on_stop_sent(struct pause_watch *watch, struct open_pause *pause,
			 const struct pause_event *event)
{
	struct signal_pair pair =
		pair_that_stops(watch, event->signal, pause && pause->by_probes ? pause : NULL);
	struct member *member;

	if (!pair.stop)
		return;
	if (pause && pause->pair.stop) {
		bool is_other = pause->pair.stop != pair.stop;

		if (is_other && (pause->by_probes || is_the_applications(watch, &pair, event)))
			return;
		if (is_other || is_new_round(watch, pause, event)) {
			pause_watch_abandon(watch, pause);
			pause = NULL;
		}
	}
	if (!pause && (!pair.resume || is_the_applications(watch, &pair, event)))
		return;
	pause = pause ?: pause_watch_begin(watch, event, runtime_of(watch, &pair));
	if (!pause->pair.stop) {
		pause->pair = pair;
		pause->first_signal_ns = event->time_ns;
	}
	pause->last_event_ns = event->time_ns;
	member = open_pause_join(pause, &event->target);
	if (member->signalled_ns)
		return;
	member->signalled_ns = event->time_ns;
	member->at_signal = event->target_totals;
	pause->signalled++;
}

static bool is_resume(const struct pause_watch *watch, const struct open_pause *pause, int signal)
{
	struct signal_pair rival;

	if (!pause || !pause->pair.stop)
		return false;
	/* Mono's third signal, which breaks system calls, is higher still and can come first. */
	if (pause->pair.skips)
		return signal > pause->pair.stop &&
		       (!pause->released || signal <= pause->pair.resume);
	if (signal != pause->pair.resume)
		return false;
	/* In Mono, 35 is a stop even from a thread whose last signal was 34. */
	rival = pair_that_stops(watch, signal, NULL);
	return is_plausible(watch, pause) || !rival.runtime ||
	       !signal_pair_owner(&watch->runtimes, &rival);
}

/* Mono resumes a thread that it stopped at a bad place and stops it again, while the rest wait. */
static bool stop_again(const struct pause_watch *watch, struct open_pause *pause,
		       const struct pause_event *event)
{
	struct member *member = open_pause_find(pause, event->target.tid);

	if (!member || !member->stopped_ns || !member->resumed_ns ||
	    event->signal != pause->pair.stop || has_lost_records(watch, pause))
		return false;
	if (pause->probes_restart ? !is_stopping(pause) :
				    pause->released >= pause->stopped ||
					    event->time_ns - pause->last_event_ns > NUDGE_NS)
		return false;
	member->stopped_ns = member->released_ns = member->resumed_ns = 0;
	pause->stopped--;
	pause->resumed--;
	if (!--pause->released)
		pause->first_release_ns = pause->last_released_tid = 0;
	pause->last_event_ns = event->time_ns;
	return true;
}

void pause_watch_on_sent(struct pause_watch *watch, const struct pause_event *event)
{
	struct open_pause *pause = newest_of_thread(watch, event->task.tid);

	if (is_resume(watch, pause, event->signal))
		on_resume_sent(watch, pause, event);
	else if (pause && stop_again(watch, pause, event))
		return;
	else if (event->signal != watch->proven.resume || watch->proven.skips)
		on_stop_sent(watch, pause && is_stopping(pause) ? pause : NULL, event);
}

static bool deliver(struct pause_watch *watch, struct open_pause *pause,
		    const struct pause_event *event)
{
	struct member *member = open_pause_find(pause, event->task.tid);

	if (!member || !member->signalled_ns)
		return false;
	if (event->signal == pause->pair.stop && !member->stopped_ns) {
		member->task = event->task;
		member->stopped_ns = event->time_ns;
		member->at_stop = event->totals;
		if (event->stack)
			member_set_stack(member, event->stack);
		pause->stopped++;
		pause->last_event_ns = event->time_ns;
		return true;
	}
	if (event->signal != pause->pair.resume || !member->released_ns || member->resumed_ns)
		return false;
	member->resumed_ns = event->time_ns;
	pause->last_event_ns = event->time_ns;
	if (member->stopped_ns)
		pause_watch_credit(watch, member->task.tid, &member->at_stop, &event->totals);
	if (++pause->resumed == pause->released && pause->released >= pause->stopped &&
	    !pause->probes_restart)
		pause_watch_finish(watch, pause, event->time_ns, true);
	return true;
}

/* Newest first: an older pause that awaits the same delivery has lost its own. */
void pause_watch_on_delivered(struct pause_watch *watch, const struct pause_event *event)
{
	for (GList *link = watch->open.tail; link; link = link->prev) {
		if (deliver(watch, OPEN(link), event))
			return;
	}
}
