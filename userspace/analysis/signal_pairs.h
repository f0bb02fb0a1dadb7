/* SPDX-License-Identifier: GPL-2.0 */
/* Which signals a process stops and resumes its threads with. */
#ifndef STALLCTL_ANALYSIS_SIGNAL_PAIRS_H
#define STALLCTL_ANALYSIS_SIGNAL_PAIRS_H

#include "analysis/pauses.h"

#define MAX_RUNTIMES 8

struct process_runtimes {
	struct pause_runtime items[MAX_RUNTIMES];
	unsigned int count;
};

void process_runtimes_add(struct process_runtimes *runtimes, const struct pause_runtime *runtime);

/* NULL if the process does not have the pair's runtime. */
const struct pause_runtime *signal_pair_owner(const struct process_runtimes *runtimes,
					      const struct signal_pair *pair);

/*
 * The pair that @signal would be the stop of, in the process's own numbers; zeros if none.
 * @probed is the runtime whose probe has begun a pause, or NULL.
 */
struct signal_pair signal_pair_find(const struct pause_rules *rules,
				    const struct process_runtimes *runtimes, int signal,
				    const char *probed);

/* Whether the sender's @stack shows that a file other than the runtime's asked for the signal. */
bool signal_came_from_elsewhere(const struct stack *stack, const struct pause_runtime *runtime);

/*
 * Masks for the module, which takes stacks at stop signals. The second therefore has the unusual
 * stops too, so that a program's own use of those costs no stacks.
 */
uint64_t signal_pair_usual_stops(const struct signal_pair *pair);
uint64_t signal_pair_resumes(const struct signal_pair *pair);

#endif
