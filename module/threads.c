// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "recall.h"
#include "sampler.h"
#include "threads.h"

/* The table is at most a quarter full, so a longer run of used slots practically never occurs. */
#define MAX_REACH 64
#define SLOTS_PER_THREAD 4
#define MAX_READ_TRIES 64

u64 ss_threads_bytes(u32 capacity)
{
	return roundup_pow_of_two(capacity * SLOTS_PER_THREAD) * sizeof(struct ss_slot) +
	       capacity * (sizeof(struct ss_thread) + sizeof(struct ss_memory));
}

int ss_threads_init(struct ss_threads *threads, u32 capacity)
{
	u32 bits = order_base_2(capacity * SLOTS_PER_THREAD);

	BUILD_BUG_ON(sizeof(struct ss_thread) > U32_MAX / SS_MAX_TASKS);
	raw_spin_lock_init(&threads->lock);
	threads->slot_mask = (BIT(bits) - 1) * sizeof(struct ss_slot);
	threads->capacity = capacity;
	threads->seed = get_random_u64();
	/* The spare slots at the end save probing from wrapping around. */
	threads->slots = vzalloc(array_size(BIT(bits) + MAX_REACH, sizeof(*threads->slots)));
	threads->entries = vzalloc(array_size(capacity, sizeof(*threads->entries)));
	threads->memories = vzalloc(array_size(capacity, sizeof(*threads->memories)));
	return threads->slots && threads->entries && threads->memories ? 0 : -ENOMEM;
}

/* Also after a failed init. */
void ss_threads_destroy(struct ss_threads *threads)
{
	vfree(threads->memories);
	vfree(threads->entries);
	vfree(threads->slots);
}

/*
 * The task may be switching meanwhile, and on_cpu stays set for a while after sched_switch. So one
 * that means to sleep counts as asleep: if it is not, its next switch still books the time as
 * running, whereas the opposite guess would turn a whole sleep into a run-queue wait.
 */
static void guess_state(struct ss_thread *thread, struct task_struct *task)
{
	unsigned int state = ss_task_state(task);

	thread->queued_cpu = task_cpu(task);
	thread->wait_flags = STALLSNOOP_WAIT_OPEN;
	if (state == TASK_NEW) {
		thread->state = SS_PREEMPTED;
		thread->wait_flags = 0;
	} else if (state == TASK_RUNNING) {
		thread->state = READ_ONCE(task->on_cpu) ? SS_RUNNING : SS_PREEMPTED;
	} else {
		thread->state = SS_ASLEEP;
		thread->wait_flags |= ss_sleep_flags(task);
	}
}

static struct ss_thread *take_entry(struct ss_threads *threads)
{
	struct ss_thread *thread = threads->free;

	if (thread) {
		threads->free = thread->next_free;
	} else if (threads->ever_used < threads->capacity) {
		thread = &threads->entries[threads->ever_used];
		WRITE_ONCE(threads->ever_used, threads->ever_used + 1);
	}
	return thread;
}

static struct ss_thread *insert(struct ss_threads *threads, struct task_struct *task, u64 now)
{
	struct ss_slot *home = ss_home_slot(threads, task);
	struct ss_thread *thread;
	u32 distance = 0;

	while (distance < MAX_REACH && home[distance].task)
		distance++;
	thread = distance < MAX_REACH ? take_entry(threads) : NULL;
	if (!thread) {
		WRITE_ONCE(threads->missed, threads->missed + 1);
		return NULL;
	}
	WRITE_ONCE(threads->used, threads->used + 1);

	memset(thread, 0, sizeof(*thread));
	thread->task = task;
	thread->since_ns = now;
	thread->loop.call = SS_CALL_UNSEEN;
	thread->serial = ++threads->last_serial;
	thread->random_stream = ss_random(threads->seed, thread->serial);
	thread->random = ss_random(thread->random_stream, 0);
	guess_state(thread, task);

	home[distance].offset = (char *)thread - (char *)threads->entries;
	WRITE_ONCE(home->reach, max(home->reach, distance + 1));
	/* Pairs with the acquire in ss_threads_find(). */
	smp_store_release(&home[distance].task, task);
	return thread;
}

static struct ss_thread *join(struct ss_threads *threads, struct task_struct *task, u64 now,
			      bool followed)
{
	struct ss_thread *thread;
	unsigned long flags;

	raw_spin_lock_irqsave(&threads->lock, flags);
	thread = ss_threads_find(threads, task);
	/* An exiting task may be past the last switch, which is what would remove it. */
	if (!thread && !(READ_ONCE(task->flags) & PF_EXITING) &&
	    (!followed || threads->used < threads->capacity / 2))
		thread = insert(threads, task, now);
	/* The target takes over a thread that was followed. */
	if (thread && thread->traced && (followed || !thread->followed))
		thread = NULL;
	if (thread) {
		WRITE_ONCE(thread->followed, followed);
		WRITE_ONCE(thread->traced, true);
	}
	raw_spin_unlock_irqrestore(&threads->lock, flags);
	return thread;
}

struct ss_thread *ss_threads_join(struct ss_threads *threads, struct task_struct *task, u64 now)
{
	return join(threads, task, now, false);
}

struct ss_thread *ss_threads_follow(struct ss_threads *threads, struct task_struct *task, u64 now)
{
	return join(threads, task, now, true);
}

static struct ss_thread *leave(struct ss_threads *threads, struct task_struct *task, bool followed)
{
	struct ss_thread *thread;
	unsigned long flags;

	/* Every exec on the machine comes here, and should not queue for the lock. */
	if (!ss_threads_find_traced(threads, task))
		return NULL;
	raw_spin_lock_irqsave(&threads->lock, flags);
	thread = ss_threads_find_traced(threads, task);
	if (thread && thread->followed != followed)
		thread = NULL;
	if (thread)
		WRITE_ONCE(thread->traced, false);
	raw_spin_unlock_irqrestore(&threads->lock, flags);
	return thread;
}

struct ss_thread *ss_threads_leave(struct ss_threads *threads, struct task_struct *task)
{
	return leave(threads, task, false);
}

struct ss_thread *ss_threads_unfollow(struct ss_threads *threads, struct task_struct *task)
{
	return leave(threads, task, true);
}

static void release_slot(struct ss_threads *threads, struct ss_slot *slot)
{
	struct ss_thread *thread = ss_slot_thread(threads, slot);

	WRITE_ONCE(slot->task, NULL);
	WRITE_ONCE(thread->traced, false);
	WRITE_ONCE(thread->task, NULL);
	thread->next_free = threads->free;
	threads->free = thread;
	WRITE_ONCE(threads->used, threads->used - 1);
}

void ss_threads_remove(struct ss_threads *threads, struct task_struct *task)
{
	struct ss_slot *home = ss_home_slot(threads, task);
	unsigned long flags;
	u32 reach = 0;

	raw_spin_lock_irqsave(&threads->lock, flags);
	for (u32 i = 0; i < home->reach; i++) {
		if (home[i].task == task)
			release_slot(threads, &home[i]);
		else if (home[i].task && ss_home_slot(threads, home[i].task) == home)
			reach = i + 1;
	}
	WRITE_ONCE(home->reach, reach);
	raw_spin_unlock_irqrestore(&threads->lock, flags);
}

static void add_current_state(const struct ss_thread *thread, u64 now,
			      struct stallsnoop_totals *totals)
{
	u64 since = READ_ONCE(thread->since_ns), woken = READ_ONCE(thread->woken_ns);
	u64 elapsed = ss_elapsed(since, now);

	switch (READ_ONCE(thread->state)) {
	case SS_RUNNING:
		totals->running_ns += elapsed;
		return;
	case SS_ASLEEP: {
		u64 blocked = woken > since ? min(woken - since, elapsed) : elapsed;

		totals->blocked_ns += blocked;
		elapsed -= blocked;
		break;
	}
	}
	totals->runqueue_ns += elapsed;
	if (READ_ONCE(thread->throttled))
		totals->throttled_ns += elapsed;
}

/* Not a seqcount_t, whose readers spin without bound. At worst one switch is half counted. */
void ss_thread_totals(const struct ss_thread *thread, u64 now, struct stallsnoop_totals *totals)
{
	for (int tries = 0; tries < MAX_READ_TRIES; tries++) {
		/* This and the barrier below pair with the writer's in probe_sched.c. */
		u32 sequence = smp_load_acquire(&thread->sequence);

		*totals = data_race(thread->totals);
		add_current_state(thread, now, totals);
		smp_rmb();
		if (!(sequence & 1) && sequence == READ_ONCE(thread->sequence))
			return;
		cpu_relax();
	}
}
