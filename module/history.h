/* SPDX-License-Identifier: GPL-2.0 */
/* Who had a CPU lately, traced or not. Only that CPU writes, with interrupts off. */
#ifndef STALLSNOOP_HISTORY_H
#define STALLSNOOP_HISTORY_H

#include "threads.h"

#define SS_HISTORY_LENGTH 64

struct ss_turn {
	u64 start_ns;
	struct stallsnoop_task task;
	u32 policy;
	u32 priority;
};

struct ss_history {
	u64 count;
	struct ss_turn turns[SS_HISTORY_LENGTH];
};

static __always_inline void ss_history_add(struct ss_history *history,
					   const struct task_struct *task, u64 now)
{
	u64 count = history->count;
	struct ss_turn *turn = &history->turns[count % SS_HISTORY_LENGTH];

	/* Or the compiler works the address out again for each field. */
	OPTIMIZER_HIDE_VAR(turn);
	turn->start_ns = now;
	ss_name_task(&turn->task, task);
	turn->policy = task->policy;
	turn->priority = task->rt_priority;
	/* Pairs with the acquire in ss_history_blame(). */
	smp_store_release(&history->count, count + 1);
}

/* Any CPU. Fills in the holder and the idle time of @wait, queued since @from. */
void ss_history_blame(const struct ss_history *history, u64 from, u64 now,
		      struct stallsnoop_wait *wait);

#endif
