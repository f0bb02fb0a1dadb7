/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a blocked thread was held up, or only had nothing to do. It is a judgement. */
#ifndef STALLCTL_ANALYSIS_IDLENESS_H
#define STALLCTL_ANALYSIS_IDLENESS_H

#include <glib.h>

#include "model/rows.h"

/* Which threads serve many clients from one loop, and so must never block elsewhere. */
struct event_loops {
	GHashTable *evidence; /* by thread */
};

void event_loops_init(struct event_loops *loops);
void event_loops_deinit(struct event_loops *loops);

/* A wait or a sample found the thread polling. */
void event_loops_note_poll(struct event_loops *loops, const struct task *task,
			   const struct stack *stack, const struct stack *kernel_stack);

/* @cause is that of the blocked part. */
bool is_probably_idle(const struct event_loops *loops, const struct wait *wait, enum cause cause);

#endif
