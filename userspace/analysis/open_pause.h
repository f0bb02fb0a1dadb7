/* SPDX-License-Identifier: GPL-2.0 */
/* What is known so far of a pause, and the rows that it comes to. A time of 0 is "not yet". */
#ifndef STALLCTL_ANALYSIS_OPEN_PAUSE_H
#define STALLCTL_ANALYSIS_OPEN_PAUSE_H

#include "analysis/pauses.h"

struct member {
	struct task task;
	int64_t signalled_ns, stopped_ns, released_ns, resumed_ns;
	struct time_split at_signal, at_stop;
	const struct stack *stack;

	/* From sampled records, while it had not yet stopped. */
	bool was_sampled;
	int64_t off_cpu_ns, longest_wait_ns;
	enum cause wait_cause;
};

struct open_pause {
	struct task task;
	const struct stack *stack;
	const char *runtime;
	char *reason;
	struct signal_pair pair; /* in this process's numbers; zeros until a stop signal is seen */
	bool by_probes, probes_restart, is_own, damaged;
	int64_t start_ns, last_event_ns;
	int64_t first_signal_ns, world_stopped_ns, first_release_ns, restart_ns, probe_end_ns;
	struct time_split credited; /* the asking thread's totals, as far as they were passed on */
	GHashTable *members;
	unsigned int signalled, stopped, released, resumed;
	int64_t last_released_tid;
};

struct open_pause *open_pause_create(const struct pause_event *first, const char *runtime);
void open_pause_destroy(struct open_pause *pause);

struct member *open_pause_find(const struct open_pause *pause, int64_t tid);
struct member *open_pause_join(struct open_pause *pause, const struct task *task);
void member_set_stack(struct member *member, const struct stack *stack);

void open_pause_emit(const struct open_pause *pause, int64_t end_ns, bool complete,
		     const struct row_sink *sink);

#endif
