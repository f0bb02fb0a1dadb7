// SPDX-License-Identifier: GPL-2.0
#include "analysis/signal_pairs.h"

#include <string.h>

void process_runtimes_add(struct process_runtimes *runtimes, const struct pause_runtime *runtime)
{
	for (unsigned int i = 0; i < runtimes->count; i++) {
		if (!strcmp(runtimes->items[i].name, runtime->name))
			return;
	}
	if (runtimes->count < MAX_RUNTIMES)
		runtimes->items[runtimes->count++] = *runtime;
}

const struct pause_runtime *signal_pair_owner(const struct process_runtimes *runtimes,
					      const struct signal_pair *pair)
{
	for (unsigned int i = 0; i < runtimes->count; i++) {
		if (!pair->runtime || !strcmp(runtimes->items[i].name, pair->runtime))
			return &runtimes->items[i];
	}
	return NULL;
}

static bool counts_from_sigrtmin(const struct signal_pair *pair)
{
	return pair->runtime && pair->stop >= FIRST_REALTIME_SIGNAL;
}

static struct signal_pair as_numbered_in(const struct process_runtimes *runtimes,
					 struct signal_pair pair, int signal)
{
	int shift = runtimes->count && runtimes->items[0].uses_musl && counts_from_sigrtmin(&pair);

	/* Any two signals would match, so this is only for a runtime that is known to be there. */
	pair.skips &= !!signal_pair_owner(runtimes, &pair);
	if (pair.skips)
		shift = MAX(shift, signal - pair.stop);
	pair.stop += shift;
	pair.resume += shift;
	return pair;
}

struct signal_pair signal_pair_find(const struct pause_rules *rules,
				    const struct process_runtimes *runtimes, int signal,
				    const char *probed)
{
	struct signal_pair found = {};

	for (unsigned int i = 0; i < rules->pair_count; i++) {
		struct signal_pair pair = as_numbered_in(runtimes, rules->pairs[i], signal);

		if (pair.stop != signal ||
		    (probed ? pair.runtime && strcmp(pair.runtime, probed) != 0 : !pair.resume))
			continue;
		if (!pair.runtime)
			return pair;
		if (!found.stop || !signal_pair_owner(runtimes, &found))
			found = pair;
	}
	return found;
}

/* The innermost frames are the C library's, unless that is linked into the runtime. */
bool signal_came_from_elsewhere(const struct stack *stack, const struct pause_runtime *runtime)
{
	for (unsigned int i = 0; runtime->path && i < stack->depth; i++) {
		const char *module = stack->frames[i].module;

		if (!g_strcmp0(module, runtime->path))
			return false;
		if (g_strcmp0(module, stack->frames[0].module))
			return true;
	}
	return false;
}

static uint64_t signal_bit(int signal)
{
	return signal ? UINT64_C(1) << (signal - 1) : 0;
}

uint64_t signal_pair_usual_stops(const struct signal_pair *pair)
{
	return signal_bit(pair->stop) | signal_bit(pair->stop + counts_from_sigrtmin(pair));
}

uint64_t signal_pair_resumes(const struct signal_pair *pair)
{
	if (pair->skips)
		return ~(signal_bit(pair->resume) - 1);
	return signal_bit(pair->resume) | signal_bit(pair->resume + counts_from_sigrtmin(pair));
}
