/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The traced threads of one recording, keyed by task pointer. Lookups take no lock. An entry
 * stays until its task's last switch, so whoever has a live task may use its entry; and entries
 * are freed only with the table, so a stale pointer is at least safe to read.
 */
#ifndef STALLSNOOP_THREADS_H
#define STALLSNOOP_THREADS_H

#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <stallsnoop/records.h>

#include "compat_task.h"
#include "loop.h"

#define SS_MAX_TASKS (1 << 20)

enum ss_thread_state {
	SS_RUNNING,
	SS_PREEMPTED,
	SS_ASLEEP, /* until it runs again; woken_ns tells whether it is queued by now */
};

/* In this order. */
enum ss_waker {
	SS_BY_INTERRUPT,
	SS_BY_TIMER,
	SS_BY_TASK,
	SS_BY_TASK_WHO_DECIDED, /* and has set the factor */
};

/* A wait that has timed out, and has been or may be taken up again. All 0 otherwise. */
struct ss_repeat {
	u64 until_ns; /* between pieces: how soon it must wait again */
	u64 earlier_ns; /* from the wait's start to that of its current piece */
	u32 timeouts;
	u32 object; /* the call, its site and what it waits on */
	u64 start_ns;
	u64 blocked_ns; /* in the pieces that have ended */
	u64 reported_ns; /* the time of the last piece's record, if it has one */
	u32 slack_ns; /* by how much more preemptions may put off until_ns */
	u16 flags;

	/* Of the last piece that was offered to the budget. */
	u16 factor;
	u64 offered_ns, stack_id, stack_earlier_ns;
};

/* The sleeping lock that a thread is trying to take. No pointer may be followed unguarded. */
struct ss_contention {
	const void *lock; /* NULL if none */
	const struct rw_semaphore *rwsem; /* if it may be one */
	unsigned long sleeps; /* the task's count of them, when it began */
	struct stallsnoop_task owner;
};

struct ss_thread {
	/* Written by the scheduler's probes, under the lock of the thread's runqueue. */
	u32 sequence; /* odd while the totals change */
	u8 state;
	bool throttled;
	u16 wait_flags;
	u64 since_ns;
	u64 switches;
	struct stallsnoop_totals totals;
	u64 random; /* for the wait that its last switch began */
	u64 plain_ns; /* if that wait is shorter, it only adds to the totals */
	u32 queued_cpu;
	struct ss_repeat repeat;

	/* Written under the table's lock. */
	bool traced; /* false once it has left the target; its totals go on */
	bool followed; /* it is, or was last, traced from outside the target */
	u64 random_stream;
	u64 serial;
	struct task_struct *task; /* NULL while the entry is free */
	struct ss_thread *next_free;

	/* Written by its waker, perhaps before the thread has left its CPU. */
	u64 woken_ns;
	u64 waker_stack_id;
	struct stallsnoop_task waker; /* if a task */
	const struct ss_thread *waker_thread; /* if that decided, and the wait was long */
	u16 factor;
	u8 woken_by;
	bool woken_by_packet; /* if by a task: that sent it */

	/* Written by the thread itself. */
	u64 asked_ns; /* when it last woke another; or by whoever delivers its packet */
	u64 last_send_ns;
	u64 signalled_ns; /* by the sender, under siglock */
	u64 stack_refused_ns; /* at a probe that asked for one; 0 if it got it */
	u8 last_signal_sent, stopped_by;
	bool signalled; /* by any thread, under siglock: a send was reported and may be pending */
	u32 sampled_hits;
	struct ss_call {
		const void *probe;
		u64 sp, return_address, size;
	} last_call;
	struct ss_contention contention;

	struct ss_loop loop;

	u64 resting_program; /* of a leader; written under the recording's lock, in rests.c */
} ____cacheline_aligned;

struct ss_slot {
	struct task_struct *task;
	u32 offset; /* of its entry, in bytes */
	u32 reach; /* tasks that hash to this slot lie within so many slots of it */
};

struct ss_threads {
	struct ss_slot *slots;
	struct ss_thread *entries;
	struct ss_memory *memories; /* one for each entry */
	u32 slot_mask; /* of a home slot's offset in bytes */
	u32 capacity;
	u64 seed;

	raw_spinlock_t lock ____cacheline_aligned; /* innermost: runqueue locks nest outside */
	struct ss_thread *free;
	u32 used;
	u32 ever_used; /* entries from here on have never held a thread */
	u64 last_serial;
	u64 missed;
};

u64 ss_threads_bytes(u32 capacity);
int ss_threads_init(struct ss_threads *threads, u32 capacity);
void ss_threads_destroy(struct ss_threads *threads);

/* Any context. Returns the entry if it was not in the target before; NULL if it was, or if full. */
struct ss_thread *ss_threads_join(struct ss_threads *threads, struct task_struct *task, u64 now);

/* Any context. Returns the entry if it was in the target until now. */
struct ss_thread *ss_threads_leave(struct ss_threads *threads, struct task_struct *task);

/* The same two for a thread outside the target. Neither touches one that is in it. */
struct ss_thread *ss_threads_follow(struct ss_threads *threads, struct task_struct *task, u64 now);
struct ss_thread *ss_threads_unfollow(struct ss_threads *threads, struct task_struct *task);

/* Only when @task will never run again. */
void ss_threads_remove(struct ss_threads *threads, struct task_struct *task);

/* The totals up to @now, from any CPU. */
void ss_thread_totals(const struct ss_thread *thread, u64 now, struct stallsnoop_totals *totals);

/* A multiplier of 31 bits fits in the instruction, and spreads structures as large as tasks. */
static __always_inline struct ss_slot *ss_home_slot(const struct ss_threads *threads,
						    const struct task_struct *task)
{
	u32 offset = ((u64)task * GOLDEN_RATIO_32) >> 32 & threads->slot_mask;

	return (struct ss_slot *)((char *)threads->slots + offset);
}

static __always_inline struct ss_thread *ss_slot_thread(const struct ss_threads *threads,
							const struct ss_slot *slot)
{
	return (struct ss_thread *)((char *)threads->entries + slot->offset);
}

static __always_inline struct ss_thread *ss_threads_find(const struct ss_threads *threads,
							 const struct task_struct *task)
{
	const struct ss_slot *home = ss_home_slot(threads, task), *slot = home;

	/* Pairs with the release in insert(): the entry is ready before it is found. */
	while (unlikely(smp_load_acquire(&slot->task) != task)) {
		u32 reach = READ_ONCE(home->reach);

		if (likely(reach <= 1) || ++slot >= home + reach)
			return NULL;
	}
	return ss_slot_thread(threads, slot);
}

static __always_inline struct ss_thread *ss_threads_find_traced(const struct ss_threads *threads,
								const struct task_struct *task)
{
	struct ss_thread *thread = ss_threads_find(threads, task);

	return thread && READ_ONCE(thread->traced) ? thread : NULL;
}

static inline struct ss_thread *ss_threads_find_target(const struct ss_threads *threads,
						       const struct task_struct *task)
{
	struct ss_thread *thread = ss_threads_find_traced(threads, task);

	return thread && !READ_ONCE(thread->followed) ? thread : NULL;
}

/* The clock can step back a little from one CPU to another. */
static inline u64 ss_elapsed(u64 since, u64 now)
{
	return now > since ? now - since : 0;
}

/* Takes no lock, unlike get_task_comm(): a name in mid-change comes out mixed, but terminated. */
static __always_inline void ss_name_task(struct stallsnoop_task *out,
					 const struct task_struct *task)
{
	BUILD_BUG_ON(sizeof(out->comm) > sizeof(task->comm));
	out->pid = task->tgid;
	out->tid = task->pid;
	memcpy(out->comm, task->comm, sizeof(out->comm));
	out->comm[sizeof(out->comm) - 1] = '\0';
}

/* The STALLSNOOP_WAIT_* flags of a task that is going to sleep, or sleeping. */
static inline u16 ss_sleep_flags(const struct task_struct *task)
{
	unsigned int state = ss_task_state(task);
	u16 flags = task->in_iowait ? STALLSNOOP_WAIT_IO : 0;

	if (ss_is_in_refrigerator(task))
		return flags | STALLSNOOP_WAIT_FROZEN;
	if (state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT))
		flags |= STALLSNOOP_WAIT_UNINTERRUPTIBLE;
	if (likely(!(state & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN)) && !task->frozen))
		return flags;
	/* The freezer counts the other two as frozen as well. */
	if (state & __TASK_TRACED)
		return flags | STALLSNOOP_WAIT_DEBUGGED;
	if (state & __TASK_STOPPED)
		return flags | STALLSNOOP_WAIT_STOPPED;
	/* And a parent that waits in vfork(), which unlike a frozen task is uninterruptible. */
	return state & TASK_UNINTERRUPTIBLE ? flags : flags | STALLSNOOP_WAIT_FROZEN;
}

/* Whether it has none of those. */
static __always_inline bool ss_is_plain_sleep(const struct task_struct *task, unsigned int state)
{
	return (state & ~TASK_FREEZABLE) == TASK_INTERRUPTIBLE && !task->in_iowait && !task->frozen;
}

#endif
