// SPDX-License-Identifier: GPL-2.0
#include "history.h"

/* The turns left unread are the ones that the CPU may be overwriting meanwhile. */
#define READABLE_TURNS (SS_HISTORY_LENGTH - 16)
#define MAX_HOLDERS 12

struct tally {
	struct holder {
		const struct ss_turn *turn;
		u64 held_ns;
	} holders[MAX_HOLDERS];
	unsigned int count;
};

/* When there is no room, the smallest holder makes way for a larger one. */
static void tally_add(struct tally *tally, const struct ss_turn *turn, u64 held_ns)
{
	struct holder *smallest = &tally->holders[0];

	for (unsigned int i = 0; i < tally->count; i++) {
		struct holder *holder = &tally->holders[i];

		if (holder->turn->task.tid == turn->task.tid) {
			holder->held_ns += held_ns;
			return;
		}
		if (holder->held_ns < smallest->held_ns)
			smallest = holder;
	}
	if (tally->count < MAX_HOLDERS)
		tally->holders[tally->count++] = (struct holder){ turn, held_ns };
	else if (held_ns > smallest->held_ns)
		*smallest = (struct holder){ turn, held_ns };
}

static void name_longest_holder(const struct tally *tally, struct stallsnoop_wait *wait)
{
	for (unsigned int i = 0; i < tally->count; i++) {
		const struct holder *holder = &tally->holders[i];

		if (holder->held_ns <= wait->held_ns)
			continue;
		wait->held_ns = holder->held_ns;
		wait->holder = holder->turn->task;
		wait->holder_policy = holder->turn->policy;
		wait->holder_priority = holder->turn->priority;
	}
}

void ss_history_blame(const struct ss_history *history, u64 from, u64 now,
		      struct stallsnoop_wait *wait)
{
	/* Pairs with the release in ss_history_add(). */
	u64 count = smp_load_acquire(&history->count);
	struct tally tally = {};
	u64 end = now;

	for (u64 age = 1; age <= min_t(u64, count, READABLE_TURNS) && end > from; age++) {
		const struct ss_turn *turn = &history->turns[(count - age) % SS_HISTORY_LENGTH];
		u64 start = clamp(READ_ONCE(turn->start_ns), from, end);

		if (!turn->task.tid)
			wait->idle_ns += end - start;
		else if (turn->task.tid != wait->task.tid)
			tally_add(&tally, turn, end - start);
		end = start;
	}
	name_longest_holder(&tally, wait);

	/* The turns are read before the count that vouches for them. */
	smp_rmb();
	if (READ_ONCE(history->count) - count >= SS_HISTORY_LENGTH - READABLE_TURNS) {
		memset(&wait->holder, 0, sizeof(wait->holder));
		wait->held_ns = 0;
		wait->idle_ns = 0;
	}
}
