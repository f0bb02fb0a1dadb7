/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recording belongs to one open file and is freed with it. Netlink commands hold that file.
 * Probes hold nothing: stopping detaches them and waits for those in flight.
 */
#ifndef STALLSNOOP_RECORDING_H
#define STALLSNOOP_RECORDING_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/timekeeping.h>
#include <stallsnoop/netlink.h>

#include "budget.h"
#include "capture.h"
#include "disks.h"
#include "history.h"
#include "interruptions.h"
#include "names.h"
#include "ring.h"
#include "senders.h"
#include "threads.h"
#include "tracepoints.h"
#include "turns.h"
#include "walks.h"

#define SS_MAX_RECORDINGS 64

/* The module's parameters, fixed once it has loaded. */
extern unsigned int ss_ring_kb, ss_max_tasks, ss_max_recordings, ss_stack_bytes;

/* Apart from struct ss_cpu, since one per-CPU allocation may take 32 KiB at most. */
struct ss_budgets {
	struct ss_budget waits, sampled_hits, pause_stacks, turns;
	struct ss_classes classes;
};

/* Touched only by its own CPU with interrupts off, unless noted. */
struct ss_cpu {
	struct ss_recording *recording;
	unsigned int id;
	unsigned int plain_shift; /* from a thread's random number to its plain_ns */
	struct ss_thread *running; /* the entry that the last switch found for the current task */
	struct ss_budgets *budgets;
	struct ss_ring ring;
	struct ss_captures captures;
	struct ss_sender senders[SS_SENDERS]; /* written with only soft interrupts off */

	struct hrtimer timer;
	u64 last_tick_ns, ticks;
	u64 stolen_ns; /* the kernel's count at the last tick */
	struct ss_interruptions interruptions;
	bool softirq_is_timers; /* the latest one; kept on PREEMPT_RT only */

	/* A traced thread that may still be queued here. Only a hint: any CPU may clear it. */
	const struct ss_thread *waiter ____cacheline_aligned;

	/* Written under this CPU's runqueue lock, and read from anywhere. */
	/* The last task seen to run out of quota here: its group, that with the quota, and when. */
	const void *throttled_group ____cacheline_aligned;
	const void *throttled_entity;
	u64 throttled_ns;
	struct ss_history history ____cacheline_aligned;
};

struct ss_target {
	enum stallsnoop_target kind;
	struct cgroup *cgroup;
	struct ss_names names;
	unsigned int cgroup_id_count; /* this and the IDs change under the probes */
	u64 cgroup_ids[STALLSNOOP_MAX_CGROUP_IDS];
	unsigned int pid_count;
	struct pid *pids[STALLSNOOP_MAX_PIDS];
};

struct ss_settings {
	u64 wait_period_ns, runqueue_period_ns; /* 0: no waits */
	u64 sample_period_ns; /* 0: no samples */
	u64 stop_signals, resume_signals;
	u32 max_rate;
	u8 calls[STALLSNOOP_MAX_CALLS];
};

enum ss_recording_state {
	SS_NEW,
	SS_STARTED,
	SS_STOPPED,
};

struct ss_recording {
	/* Constant while probes are attached. */
	struct ss_cpu __percpu *cpus;
	struct ss_budgets __percpu *budgets;
	struct ss_settings settings;
	struct ss_threads threads;
	struct ss_disks disks;
	struct ss_target target;

	struct stallsnoop_cursor *cursors;
	struct stallsnoop_ring *heads;
	struct mutex rings_lock; /* which CPUs have rings; innermost, under mmap_lock or hotplug */
	struct hlist_node rings_hotplug;
	wait_queue_head_t readers;
	unsigned int slot; /* among the module's recordings */

	struct mutex lock; /* the rest; taken before the lock on the list of recordings */
	enum ss_recording_state state;
	struct ss_hooks hooks;
	struct ss_poll_probes polls;
	struct hlist_node hotplug;
	unsigned int probe_count; /* under ss_files_lock instead */
	struct list_head layouts; /* read under RCU */
	unsigned int layout_count;
	struct ss_walks walks;
};

/* The kernel memory that a new recording would take. */
u64 ss_recording_bytes(void);

struct ss_recording *ss_recording_create(void);
void ss_recording_destroy(struct ss_recording *recording);

/* These need the recording's lock. Starting uses its settings and target. */
int ss_recording_start(struct ss_recording *recording);
void ss_recording_stop(struct ss_recording *recording);
void ss_recording_exclude_children(struct ss_recording *recording);

/* Stops at the first call that fails. The recordings stay alive, but are not locked. */
int ss_for_each_recording(int (*visit)(struct ss_recording *, struct pid *owner, void *),
			  void *data);

/* Any context. Whether it has opened a recording, or is a helper of one that has. */
bool ss_is_recorder(struct task_struct *task);

static inline size_t ss_cursors_size(void)
{
	return PAGE_ALIGN(nr_cpu_ids * sizeof(struct stallsnoop_cursor));
}

static inline size_t ss_heads_size(void)
{
	return PAGE_ALIGN(nr_cpu_ids * sizeof(struct stallsnoop_ring));
}

/* STALLSNOOP_CALL_* */
static inline u8 ss_call_traits(const struct ss_settings *settings, unsigned int number)
{
	return number < STALLSNOOP_MAX_CALLS ? settings->calls[number] : 0;
}

static inline u64 ss_now(void)
{
	return ktime_get_mono_fast_ns();
}

#endif
