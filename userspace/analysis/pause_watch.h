/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a pause watch, for the files that feed it signals and probe hits. */
#ifndef STALLCTL_ANALYSIS_PAUSE_WATCH_H
#define STALLCTL_ANALYSIS_PAUSE_WATCH_H

#include <string.h>

#include "analysis/open_pause.h"
#include "analysis/signal_pairs.h"
#include "util/clock.h"

#define RECENT_PAUSES 8

/* A pause that begins this soon after a loss may have lost its first events. */
#define LOSS_MARGIN_NS NS_PER_MS

struct pause_watch {
	const struct pause_rules *rules;
	struct process_runtimes runtimes;
	struct signal_pair proven; /* has made a pause in this process */
	bool is_proven_by_probes;
	int64_t probed_since_ns;
	GQueue open; /* oldest first */
	struct {
		int64_t start_ns, end_ns;
		int64_t only_tid; /* 0 if it stopped every thread */
	} recent[RECENT_PAUSES];
	int64_t count, paused_ns;
};

#define OPEN(link) ((struct open_pause *)(link)->data)

static inline bool has_lost_records(const struct pause_watch *watch, const struct open_pause *pause)
{
	return watch->rules->lost_until_ns &&
	       watch->rules->lost_until_ns + LOSS_MARGIN_NS >= pause->start_ns;
}

static inline bool has_known_runtime(const struct open_pause *pause)
{
	return strcmp(pause->runtime, UNKNOWN_RUNTIME) != 0;
}

/* Once one pair has made a pause, the runtime's other pairs are the application's to use. */
static inline bool is_plausible(const struct pause_watch *watch, const struct open_pause *pause)
{
	return pause->by_probes || pause->released ||
	       (has_known_runtime(pause) &&
		(!watch->proven.stop || pause->pair.stop == watch->proven.stop));
}

static inline bool is_believed(const struct pause_watch *watch, const struct open_pause *pause)
{
	return is_plausible(watch, pause) && (pause->by_probes || pause->released ||
					      watch->proven.stop || has_lost_records(watch, pause));
}

static inline bool is_stopping(const struct open_pause *pause)
{
	if (pause->probes_restart)
		return !pause->restart_ns;
	return !pause->released && !pause->probe_end_ns;
}

static inline int64_t only_tid(const struct open_pause *pause)
{
	return pause->is_own ? pause->task.tid : 0;
}

static inline bool concerns(int64_t only_tid, const struct task *task)
{
	return !only_tid || only_tid == task->tid;
}

void pause_watch_drop(struct pause_watch *watch, struct open_pause *pause);
void pause_watch_finish(struct pause_watch *watch, struct open_pause *pause, int64_t end_ns,
			bool complete);
void pause_watch_abandon(struct pause_watch *watch, struct open_pause *pause);
struct open_pause *pause_watch_begin(struct pause_watch *watch, const struct pause_event *event,
				     const char *runtime);
void pause_watch_credit(const struct pause_watch *watch, int64_t tid, const struct time_split *from,
			const struct time_split *to);
void pause_watch_credit_asker(const struct pause_watch *watch, struct open_pause *pause,
			      const struct pause_event *event);

void pause_watch_on_sent(struct pause_watch *watch, const struct pause_event *event);
void pause_watch_on_delivered(struct pause_watch *watch, const struct pause_event *event);
void pause_watch_on_probe(struct pause_watch *watch, const struct pause_event *event);

#endif
