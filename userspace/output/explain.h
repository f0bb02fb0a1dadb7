/* SPDX-License-Identifier: GPL-2.0 */
/* One pause or wait, in words: the answer first, then the evidence. */
#ifndef STALLCTL_OUTPUT_EXPLAIN_H
#define STALLCTL_OUTPUT_EXPLAIN_H

#include "analysis/findings.h"
#include "output/terminal.h"
#include "store/capture.h"
#include "util/array.h"
#include "util/units.h"

struct explainer {
	struct capture *capture;
	struct printer out;
	int64_t epoch_offset_ns; /* from the clock of the rows to the wall's */
	bool whole_stacks;
};

void explain_pause(const struct explainer *explainer, const struct pause *pause);
void explain_wait(const struct explainer *explainer, const struct wait *wait,
		  const struct wait_part *part);
void explain_deadlock(const struct explainer *explainer, const struct finding *deadlock);

/* How a thread spent an interval, and so on along the chain of those that it waited for. */
void explain_interval(const struct explainer *explainer, const struct task *task, int64_t from_ns,
		      int64_t to_ns);

/* Up to @most frames, one a line; all of them if the explainer says so. */
void explain_stack(const struct explainer *explainer, const struct stack *stack, unsigned int most);

/* Completes "spent 5 ms ...". */
const char *cause_phrase(enum cause cause);

/* ", in f < g   file:1", or "". To g_free(). */
char *in_place(const struct stack *stack);

/* "GC pause", or whatever the runtime calls it. */
const char *pause_noun(const struct pause *pause);

static inline struct quantity explain_clock(const struct explainer *explainer, int64_t time_ns)
{
	return format_clock(add_capped(time_ns, explainer->epoch_offset_ns));
}

#endif
