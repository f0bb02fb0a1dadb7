// SPDX-License-Identifier: GPL-2.0
#include "history.h"

/* The turns left unread are the ones that the CPU may be overwriting meanwhile. */
#define READABLE_TURNS (SS_HISTORY_LENGTH - 16)

/* Each holder is known by the age of its newest turn. There are more slots than turns. */
struct tally {
	u8 ages[SS_HISTORY_LENGTH]; /* by thread ID, or in the next free slot; 0: free */
	u64 held_ns[READABLE_TURNS + 1]; /* by that age */
};

static const struct ss_turn *turn_at(const struct ss_history *history, u64 count, unsigned int age)
{
	return &history->turns[(count - age) % SS_HISTORY_LENGTH];
}

static unsigned int find_holder(struct tally *tally, const struct ss_history *history, u64 count,
				unsigned int age)
{
	u32 tid = turn_at(history, count, age)->task.tid;

	for (u32 slot = tid;; slot++) {
		u8 *known = &tally->ages[slot % SS_HISTORY_LENGTH];

		if (!*known) {
			tally->held_ns[age] = 0;
			*known = age;
			return age;
		}
		if (turn_at(history, count, *known)->task.tid == tid)
			return *known;
	}
}

void ss_history_blame(const struct ss_history *history, u64 from, u64 now,
		      struct stallsnoop_wait *wait)
{
	/* Pairs with the release in ss_history_add(). */
	u64 count = smp_load_acquire(&history->count);
	unsigned int turns = min_t(u64, count, READABLE_TURNS), longest = 0;
	struct tally tally;
	u64 end = now;

	memset(tally.ages, 0, sizeof(tally.ages));
	tally.held_ns[longest] = 0;
	for (unsigned int age = 1; age <= turns && end > from; age++) {
		const struct ss_turn *turn = turn_at(history, count, age);
		u64 start = clamp(READ_ONCE(turn->start_ns), from, end);

		if (!turn->task.tid) {
			wait->idle_ns += end - start;
		} else if (turn->task.tid != wait->task.tid) {
			unsigned int holder = find_holder(&tally, history, count, age);

			tally.held_ns[holder] += end - start;
			if (tally.held_ns[holder] > tally.held_ns[longest])
				longest = holder;
		}
		end = start;
	}
	if (longest) {
		const struct ss_turn *turn = turn_at(history, count, longest);

		wait->held_ns = tally.held_ns[longest];
		wait->holder = turn->task;
		wait->holder_policy = turn->policy;
		wait->holder_priority = turn->priority;
	}

	/* The turns are read before the count that vouches for them. */
	smp_rmb();
	if (READ_ONCE(history->count) - count >= SS_HISTORY_LENGTH - READABLE_TURNS) {
		memset(&wait->holder, 0, sizeof(wait->holder));
		wait->holder_policy = 0;
		wait->holder_priority = 0;
		wait->held_ns = 0;
		wait->idle_ns = 0;
	}
}
