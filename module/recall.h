/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A culprit's own waits are often common ones, which the budget thins out. So each thread remembers
 * its last few long waits, and a kept wait brings those of its waker into the ring.
 */
#ifndef STALLSNOOP_RECALL_H
#define STALLSNOOP_RECALL_H

#include "threads.h"

#define SS_REMEMBERED_WAITS 3

struct ss_cpu;

struct ss_past_wait {
	u64 start_ns, blocked_ns, runqueue_ns;
	u64 switches, asked_ns;
	struct stallsnoop_task waker;
	const struct ss_thread *waker_thread; /* or NULL; it may have been reused since */
	u32 site, timeouts;
	s16 call;
	u16 flags;
};

/* Written as the thread resumes, and read from any CPU. */
struct ss_memory {
	u32 sequence; /* odd while it changes */
	u64 serial; /* of the thread that wrote it; an entry's next thread begins afresh */
	struct stallsnoop_task task;
	struct ss_past_wait waits[SS_REMEMBERED_WAITS];
	u64 reported_ns[SS_REMEMBERED_WAITS]; /* a wait's start, once it is in a ring */
} ____cacheline_aligned;

/* Both need interrupts off. */
void ss_remember(struct ss_threads *threads, const struct ss_thread *thread,
		 const struct task_struct *task, const struct ss_past_wait *wait, bool is_reported);

/*
 * Reports what @waker, if it is still @tid, waited for since @from_ns, and so on along the chain.
 */
void ss_recall(struct ss_cpu *cpu, const struct ss_thread *waker, u32 tid, u64 from_ns, u64 now);

#endif
