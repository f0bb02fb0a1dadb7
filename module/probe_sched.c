// SPDX-License-Identifier: GPL-2.0
/*
 * The hot path. These probes may hold a runqueue lock or pi_lock, so nothing here sleeps or wakes a
 * task. Only a thread's death writes memory that all CPUs share.
 */
/* The trace headers need these two, and do not include them. */
#include <linux/interrupt.h>
#include <linux/mm_types.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>

#include "arch.h"
#include "compat.h"
#include "obstacles.h"
#include "probes.h"
#include "target.h"
#include "waits.h"

/* Returns what end_update() takes. */
static __always_inline u32 begin_update(struct ss_thread *thread)
{
	u32 sequence = thread->sequence + 1;

	WRITE_ONCE(thread->sequence, sequence);
	/* Pairs with the read barrier in ss_thread_totals(). */
	smp_wmb();
	return sequence;
}

static __always_inline void end_update(struct ss_thread *thread, u32 sequence,
				       enum ss_thread_state state, u64 since_ns)
{
	WRITE_ONCE(thread->state, state);
	WRITE_ONCE(thread->since_ns, since_ns);
	/* Pairs with the acquire in ss_thread_totals(). */
	smp_store_release(&thread->sequence, sequence + 1);
}

/*
 * With the runqueue of @cpu locked. The timer looks at the oldest thread still waiting. A waker
 * brings @id along, since cpu->id shares its cache line with what that CPU writes at each switch.
 */
static __always_inline void note_queued(struct ss_cpu *cpu, unsigned int id,
					struct ss_thread *thread, bool throttled)
{
	WRITE_ONCE(thread->throttled, throttled);
	if (unlikely(throttled))
		WRITE_ONCE(thread->plain_ns, 0);
	WRITE_ONCE(thread->queued_cpu, id);
	if (!cpu->waiter)
		WRITE_ONCE(cpu->waiter, thread);
}

/* A thread that was already queued when a sibling spent the quota is throttled from then on. */
static __always_inline u64 throttled_part(const struct ss_cpu *queue,
					  const struct ss_thread *thread,
					  const struct task_struct *task, u64 runqueue_ns, u64 now)
{
	u64 since_throttle = now - READ_ONCE(queue->throttled_ns);

	if (unlikely(thread->throttled))
		return runqueue_ns;
	if (unlikely(since_throttle < runqueue_ns) &&
	    (READ_ONCE(queue->throttled_group) == ss_task_group(task) ||
	     ss_task_is_under(task, READ_ONCE(queue->throttled_entity))))
		return since_throttle;
	return 0;
}

/* @queue is the CPU that the thread waited for. */
static __always_inline struct ss_off_cpu time_off_cpu(const struct ss_cpu *queue,
						      const struct ss_thread *thread,
						      const struct task_struct *task, u64 now)
{
	struct ss_off_cpu off = { .runqueue_ns = ss_elapsed(thread->since_ns, now) };

	if (thread->state == SS_ASLEEP) {
		u64 woken = READ_ONCE(thread->woken_ns) ?: now;

		off.blocked_ns = min(ss_elapsed(thread->since_ns, woken), off.runqueue_ns);
		off.runqueue_ns -= off.blocked_ns;
	}
	off.throttled_ns = throttled_part(queue, thread, task, off.runqueue_ns, now);
	return off;
}

static __always_inline bool needs_a_look(const struct ss_settings *settings,
					 const struct ss_thread *thread, struct task_struct *task,
					 const struct ss_off_cpu *off)
{
	return ss_sample_keeps(thread->random, off->blocked_ns, settings->wait_period_ns) ||
	       ss_sample_keeps(thread->random, off->runqueue_ns, settings->runqueue_period_ns) ||
	       thread->repeat.start_ns ||
	       ss_wait_timed_out(settings, thread, task, off->blocked_ns);
}

static __always_inline void resume(struct ss_cpu *queue, struct ss_thread *thread,
				   struct task_struct *task, struct ss_off_cpu off, u64 now)
{
	u32 sequence = begin_update(thread);

	thread->totals.blocked_ns += off.blocked_ns;
	thread->totals.runqueue_ns += off.runqueue_ns;
	thread->totals.throttled_ns += off.throttled_ns;
	ss_turn_on_resume(thread, task, now);
	end_update(thread, sequence, SS_RUNNING, now);
	if (READ_ONCE(queue->waiter) == thread)
		WRITE_ONCE(queue->waiter, NULL);
}

static noinline void switch_in_fully(struct ss_cpu *cpu, struct ss_thread *thread,
				     struct task_struct *task, u64 now)
{
	const struct ss_settings *settings = &cpu->recording->settings;
	struct ss_cpu *queue = per_cpu_ptr(cpu->recording->cpus, thread->queued_cpu);
	struct ss_off_cpu off = time_off_cpu(queue, thread, task, now);

	if (needs_a_look(settings, thread, task, &off) && settings->wait_period_ns)
		ss_wait_ended(cpu, thread, task, &off, now);
	resume(queue, thread, task, off, max(now, thread->since_ns));
}

/*
 * Most waits are too short to be kept or to have timed out, and no quota has a part in them. A time
 * that is out of order gives a huge difference, and so takes the long way too.
 */
static __always_inline void switch_in(struct ss_cpu *cpu, struct ss_thread *thread,
				      struct task_struct *task, u64 now)
{
	u64 since_ns = thread->since_ns, length_ns = now - since_ns, blocked_ns = 0;

	if (thread->state == SS_ASLEEP)
		blocked_ns = READ_ONCE(thread->woken_ns) - since_ns;
	if (likely(length_ns < thread->plain_ns && blocked_ns <= length_ns &&
		   blocked_ns < SS_LEAST_TIMEOUT_NS && thread->queued_cpu == cpu->id &&
		   cpu->throttled_ns < since_ns))
		resume(cpu, thread, task, (struct ss_off_cpu){ blocked_ns, length_ns - blocked_ns },
		       now);
	else
		switch_in_fully(cpu, thread, task, now);
}

static noinline void thread_died(struct ss_cpu *cpu, struct ss_thread *thread,
				 struct task_struct *task, u64 now)
{
	ss_turn_abandon(cpu, thread, now);
	if (thread->traced)
		ss_report_thread(cpu->recording, thread, task, STALLSNOOP_THREAD_EXITED, now);
	ss_threads_remove(&cpu->recording->threads, task);
}

/* @now is no earlier than the thread's last switch. */
static __always_inline u32 begin_wait(const struct ss_cpu *cpu, struct ss_thread *thread, u64 now)
{
	u32 sequence = begin_update(thread);
	u64 random = ss_random_next(thread->random);

	thread->totals.running_ns += now - thread->since_ns;
	WRITE_ONCE(thread->switches, thread->switches + 1);
	WRITE_ONCE(thread->random, random);
	WRITE_ONCE(thread->plain_ns, random >> cpu->plain_shift);
	return sequence;
}

static __always_inline void note_throttle(struct ss_cpu *cpu, const struct task_struct *task,
					  const void *entity, u64 now)
{
	if (likely(!entity))
		return;
	WRITE_ONCE(cpu->throttled_group, ss_task_group(task));
	WRITE_ONCE(cpu->throttled_entity, entity);
	WRITE_ONCE(cpu->throttled_ns, now);
}

static noinline void switch_out_fully(struct ss_cpu *cpu, struct ss_thread *thread,
				      struct task_struct *task, unsigned int state, u64 now)
{
	u64 since_ns = max(now, thread->since_ns);
	u32 sequence = begin_wait(cpu, thread, since_ns);

	if (state == TASK_RUNNING) {
		thread->wait_flags = 0;
		note_queued(cpu, cpu->id, thread, ss_task_throttled(task));
		note_throttle(cpu, task, ss_throttled_entity(task), now);
	} else {
		thread->wait_flags = ss_sleep_flags(task);
		WRITE_ONCE(thread->throttled, false);
		note_throttle(cpu, task, ss_throttled_behind(task), now);
	}
	if (thread->repeat.until_ns) {
		WRITE_ONCE(thread->plain_ns, 0);
		ss_wait_after_timeout(cpu, thread, task, state, now);
	}
	end_update(thread, sequence, state == TASK_RUNNING ? SS_PREEMPTED : SS_ASLEEP, since_ns);

	if (state == TASK_DEAD)
		thread_died(cpu, thread, task, now);
}

/* Most threads begin an ordinary sleep, or are preempted with quota to spare. */
static __always_inline void switch_out(struct ss_cpu *cpu, struct ss_thread *thread,
				       struct task_struct *task, bool preempted, u64 now)
{
	/* The tracepoint's own prev_state can say asleep of a task that a signal kept runnable. */
	unsigned int state = preempted ? TASK_RUNNING : ss_task_state(task);
	u32 sequence;

	if (unlikely(now < thread->since_ns || thread->repeat.until_ns)) {
		switch_out_fully(cpu, thread, task, state, now);
	} else if (likely(ss_is_plain_sleep(task, state))) {
		sequence = begin_wait(cpu, thread, now);
		thread->wait_flags = 0;
		WRITE_ONCE(thread->throttled, false);
		end_update(thread, sequence, SS_ASLEEP, now);
		note_throttle(cpu, task, ss_throttled_behind(task), now);
	} else if (likely(state == TASK_RUNNING && !ss_task_throttled(task))) {
		sequence = begin_wait(cpu, thread, now);
		thread->wait_flags = 0;
		note_queued(cpu, cpu->id, thread, false);
		end_update(thread, sequence, SS_PREEMPTED, now);
	} else {
		switch_out_fully(cpu, thread, task, state, now);
	}
}

/* Either of @in and @out may be NULL. */
static noinline void switch_threads(struct ss_cpu *cpu, bool preempt, struct task_struct *prev,
				    struct task_struct *next, struct ss_thread *in,
				    struct ss_thread *out)
{
	u64 now = ss_now();

	cpu->running = in;
	if (in)
		switch_in(cpu, in, next, now);
	if (out)
		switch_out(cpu, out, prev, preempt, now);
	ss_history_add(&cpu->history, next, now);
}

/* Apart from the above, so that tasks which are not traced do not pay for its registers. */
static noinline void switch_bystanders(struct ss_cpu *cpu, const struct task_struct *next)
{
	cpu->running = NULL;
	ss_history_add(&cpu->history, next, ss_now());
}

static void on_switch(void *data, bool preempt, struct task_struct *prev,
		      struct task_struct *next SS_SWITCH_EXTRA)
{
	struct ss_recording *recording = data;
	struct ss_cpu *cpu = this_cpu_ptr(recording->cpus);
	struct ss_thread *in = ss_threads_find(&recording->threads, next);
	struct ss_thread *out = cpu->running;

	/* It may have joined while it ran. */
	if (!out || unlikely(READ_ONCE(out->task) != prev))
		out = ss_threads_find(&recording->threads, prev);
	if (in || out)
		switch_threads(cpu, preempt, prev, next, in, out);
	else
		switch_bystanders(cpu, next);
}

/* Uses the random number that the resume will use. */
static noinline void look_at_wakeup(struct ss_recording *recording, struct ss_thread *thread,
				    struct task_struct *task, const struct ss_sender *sender,
				    u64 now)
{
	u64 period = recording->settings.wait_period_ns;
	u64 blocked_ns =
		ss_elapsed(READ_ONCE(thread->since_ns), now) + READ_ONCE(thread->repeat.earlier_ns);

	if (ss_sample_keeps(READ_ONCE(thread->random), blocked_ns, period) && period &&
	    READ_ONCE(thread->state) == SS_ASLEEP && READ_ONCE(thread->traced))
		ss_wait_woken(recording, thread, task, sender, blocked_ns, now);
}

/* Once the waker is named. */
static __always_inline void note_waker(struct ss_recording *recording, struct ss_thread *thread,
				       struct task_struct *task, const struct ss_sender *sender,
				       u64 now)
{
	WRITE_ONCE(thread->woken_ns, now);
	thread->woken_by = SS_BY_TASK;
	thread->woken_by_packet = sender;
	thread->waker_stack_id = 0;
	if (unlikely(now - READ_ONCE(thread->since_ns) >= READ_ONCE(thread->plain_ns)))
		look_at_wakeup(recording, thread, task, sender, now);
}

/* To wake a kernel thread is not to ask another program for something. */
static __always_inline bool is_other_program(const struct task_struct *task,
					     const struct task_struct *waker)
{
	return task != waker && !(task->flags & PF_KTHREAD);
}

/* If its packet was put off, the sender may be waiting for the answer by now. */
static void note_sent(struct ss_recording *recording, const struct ss_sender *sender, u64 now)
{
	struct ss_thread *asker = ss_threads_find(&recording->threads, sender->task);

	if (asker)
		WRITE_ONCE(asker->asked_ns, READ_ONCE(asker->state) == SS_RUNNING ?
						    now :
						    READ_ONCE(asker->since_ns));
}

/* A CPU serves one soft interrupt at a time, even where it can be preempted. */
static void on_softirq(void *data, unsigned int kind)
{
	struct ss_recording *recording = data;

	this_cpu_write(recording->cpus->softirq_is_timers,
		       kind == HRTIMER_SOFTIRQ || kind == TIMER_SOFTIRQ);
}

/* Timers expire in hard interrupts, or under PREEMPT_RT in soft ones, in whichever thread. */
static __always_inline bool is_timer_context(const struct ss_cpu *cpu)
{
	return in_hardirq() ||
	       (IS_ENABLED(CONFIG_PREEMPT_RT) && in_serving_softirq() && cpu->softirq_is_timers);
}

/* @thread is NULL if @task is not in the table. */
static noinline void waking_in_interrupt(struct ss_recording *recording, struct task_struct *task,
					 struct ss_thread *thread)
{
	const struct ss_cpu *cpu = this_cpu_ptr(recording->cpus);
	bool may_be_timer = is_timer_context(cpu);
	const struct ss_sender *sender = NULL;
	u64 now;

	/* On PREEMPT_RT, a delivery also wakes those who wait for its spinlocks. */
	if (!may_be_timer && in_serving_softirq() && !ss_waits_for_spinlock(task))
		sender = ss_current_sender(cpu->senders);
	if (sender && is_other_program(task, sender->task)) {
		now = ss_now();
		note_sent(recording, sender, now);
		if (thread) {
			thread->waker = sender->name;
			note_waker(recording, thread, task, sender, now);
		}
	} else if (thread) {
		WRITE_ONCE(thread->woken_ns, ss_now());
		thread->woken_by = may_be_timer ? SS_BY_TIMER : SS_BY_INTERRUPT;
	}
}

static noinline void waking_in_task(struct ss_recording *recording, struct task_struct *task,
				    struct ss_thread *thread, struct ss_thread *asker)
{
	u64 now = ss_now();

	if (asker && is_other_program(task, current))
		WRITE_ONCE(asker->asked_ns, now);
	if (thread) {
		ss_name_task(&thread->waker, current);
		note_waker(recording, thread, task, NULL, now);
	}
}

/* In the waker's context, unlike sched_wakeup. */
static void on_waking(void *data, struct task_struct *task)
{
	struct ss_recording *recording = data;
	struct ss_thread *thread = ss_threads_find(&recording->threads, task);
	struct ss_thread *asker = this_cpu_read(recording->cpus->running);

	if (!thread && !asker)
		return;
	if (!in_task() || unlikely(ss_stands_for_interrupt(current)))
		waking_in_interrupt(recording, task, thread);
	else
		waking_in_task(recording, task, thread, asker);
}

/* Woken while still leaving its CPU: readers would take it for blocked until it runs. */
static noinline void mend_early_wakeup(struct ss_thread *thread)
{
	if (thread->woken_ns)
		WRITE_ONCE(thread->woken_ns, max(ss_now(), thread->since_ns + 1));
}

static __always_inline void note_woken(struct ss_recording *recording, struct ss_thread *thread,
				       const struct task_struct *task)
{
	unsigned int id = task_cpu(task);

	note_queued(per_cpu_ptr(recording->cpus, id), id, thread, ss_task_throttled(task));
}

/* The task is queued by now, so this is where its CPU and its quota show. */
static void on_wakeup(void *data, struct task_struct *task)
{
	struct ss_recording *recording = data;
	struct ss_thread *thread = ss_threads_find(&recording->threads, task);

	if (!thread || thread->state != SS_ASLEEP)
		return;
	note_woken(recording, thread, task);
	if (unlikely(thread->woken_ns <= thread->since_ns))
		mend_early_wakeup(thread);
}

/* Until now a new task had its parent's CPU, which need not be the one that it waits for. */
static void on_first_wakeup(void *data, struct task_struct *task)
{
	struct ss_recording *recording = data;
	struct ss_thread *thread = ss_threads_find(&recording->threads, task);

	if (thread)
		note_woken(recording, thread, task);
}

static unsigned int plain_shift_for(const struct ss_settings *settings)
{
	u64 period_ns = min(settings->wait_period_ns, settings->runqueue_period_ns);

	return ss_sample_shift(period_ns ?: STALLSNOOP_MAX_PERIOD);
}

int ss_sched_attach(struct ss_recording *recording)
{
	struct ss_hooks *hooks = &recording->hooks;
	unsigned int id;
	int err;

	for_each_possible_cpu(id)
		per_cpu_ptr(recording->cpus, id)->plain_shift =
			plain_shift_for(&recording->settings);
	ss_senders_attach(recording);
	ss_obstacles_attach(recording);
	err = IS_ENABLED(CONFIG_PREEMPT_RT) ? ss_hook(hooks, softirq_entry, on_softirq) : 0;
	err = err ?: ss_hook(hooks, sched_switch, on_switch);
	err = err ?: ss_hook(hooks, sched_waking, on_waking);
	err = err ?: ss_hook(hooks, sched_wakeup, on_wakeup);
	return err ?: ss_hook(hooks, sched_wakeup_new, on_first_wakeup);
}
