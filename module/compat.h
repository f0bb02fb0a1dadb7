/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels. Distributions backport, so none is told by version. */
#ifndef STALLSNOOP_COMPAT_H
#define STALLSNOOP_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sched/mm.h>
#include <linux/uprobes.h>
#include <stallsnoop/netlink.h>

#include "compat_task.h"
#include "features.h"

#if !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_STACKTRACE) || !defined(CONFIG_CGROUPS) || \
	!defined(CONFIG_UPROBES) || !defined(CONFIG_KALLSYMS) || !defined(CONFIG_SMP)
#error "stallsnoop needs a kernel with TRACEPOINTS, STACKTRACE, CGROUPS, UPROBES, KALLSYMS and SMP"
#endif

/* Under RCU. With lockdep, the kernel's own refers to tasklist_lock, which is not exported. */
#define ss_for_each_thread(process, task) \
	list_for_each_entry_rcu(task, &(process)->signal->thread_head, thread_node)

#ifndef in_hardirq
#define in_hardirq in_irq
#endif

/* What is turned off for this kernel: STALLSNOOP_LACKS_* */
static inline u32 ss_kernel_lacks(void)
{
	return (IS_ENABLED(HAVE_CONTENTION_TRACEPOINTS) ? 0 : STALLSNOOP_LACKS_LOCKS) |
	       (IS_ENABLED(CONFIG_KPROBES) ? 0 : STALLSNOOP_LACKS_TURNS) |
	       (IS_ENABLED(CONFIG_RPS) ? 0 : STALLSNOOP_LACKS_SENDERS);
}

#ifdef HAVE_SWITCH_PREV_STATE
#define SS_SWITCH_EXTRA , unsigned int prev_state
#else
#define SS_SWITCH_EXTRA
#endif

#ifdef HAVE_RETRANSMIT_ERROR
#define SS_RETRANSMIT_EXTRA , int err
#define SS_RETRANSMIT_FAILED err
#else
#define SS_RETRANSMIT_EXTRA
#define SS_RETRANSMIT_FAILED false
#endif

#ifdef HAVE_NEWTASK_U64_FLAGS
#define ss_clone_flags_t u64
#else
#define ss_clone_flags_t unsigned long
#endif

#ifdef HAVE_UPROBE_FILTER_CONTEXT
#define SS_FILTER_CONTEXT enum uprobe_filter_ctx context,
#else
#define SS_FILTER_CONTEXT
#endif

#ifdef HAVE_UPROBE_SESSION_DATA
#define SS_HANDLER_EXTRA , __u64 *session
#else
#define SS_HANDLER_EXTRA
#endif

static inline void ss_vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
#ifdef HAVE_VM_FLAGS_CLEAR
	vm_flags_set(vma, set);
	vm_flags_clear(vma, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

static inline void ss_hrtimer_setup(struct hrtimer *timer,
				    enum hrtimer_restart (*function)(struct hrtimer *),
				    enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

static inline u64 ss_mtime_ns(const struct inode *inode)
{
#ifdef HAVE_INODE_GET_MTIME
	struct timespec64 mtime = inode_get_mtime(inode);
#else
	struct timespec64 mtime = inode->i_mtime;
#endif

	return (u64)mtime.tv_sec * NSEC_PER_SEC + mtime.tv_nsec;
}

static inline u64 ss_ctime_ns(const struct inode *inode)
{
#ifdef HAVE_INODE_GET_CTIME
	struct timespec64 ctime = inode_get_ctime(inode);
#else
	struct timespec64 ctime = inode->i_ctime;
#endif

	return (u64)ctime.tv_sec * NSEC_PER_SEC + ctime.tv_nsec;
}

static inline bool ss_can_read_pages(const struct address_space *mapping)
{
#ifdef HAVE_READ_FOLIO
	return mapping->a_ops->read_folio;
#else
	return mapping->a_ops->readpage;
#endif
}

/* The last user unmaps the files, which could block. So that is left to a worker if it can be. */
static inline void ss_mmput(struct mm_struct *mm)
{
#ifdef HAVE_MMPUT_ASYNC
	mmput_async(mm);
#else
	mmput(mm);
#endif
}

struct ss_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset, semaphore;
	struct uprobe *handle;
};

static inline int ss_uprobe_register(struct ss_uprobe *uprobe)
{
#ifdef HAVE_UPROBE_HANDLE
	uprobe->handle = uprobe_register(uprobe->inode, uprobe->offset, uprobe->semaphore,
					 &uprobe->consumer);
	return PTR_ERR_OR_ZERO(uprobe->handle);
#else
	return uprobe_register_refctr(uprobe->inode, uprobe->offset, uprobe->semaphore,
				      &uprobe->consumer);
#endif
}

/* Its handlers may run until ss_uprobe_sync() returns. */
static inline void ss_uprobe_unregister(struct ss_uprobe *uprobe)
{
#ifdef HAVE_UPROBE_HANDLE
	uprobe_unregister_nosync(uprobe->handle, &uprobe->consumer);
#else
	uprobe_unregister(uprobe->inode, uprobe->offset, &uprobe->consumer);
#endif
}

static inline void ss_uprobe_sync(void)
{
#ifdef HAVE_UPROBE_HANDLE
	uprobe_unregister_sync();
#endif
}

/* A reference to the executable, or NULL. The kernel's get_mm_exe_file() is not exported. */
static inline struct file *ss_get_program(struct mm_struct *mm)
{
	struct file *file;

	rcu_read_lock();
#ifdef HAVE_GET_FILE_RCU_PLACE
	file = get_file_rcu(&mm->exe_file);
#else
	file = rcu_dereference(mm->exe_file);
	if (file && !get_file_rcu(file))
		file = NULL;
#endif
	rcu_read_unlock();
	return file;
}

/* The idle task wakes others only for interrupts, and so does a handler that has a thread. */
static __always_inline bool ss_stands_for_interrupt(const struct task_struct *task)
{
	return task->flags & (PF_KTHREAD | PF_IDLE) &&
	       (is_idle_task(task) || !memcmp(task->comm, "irq/", 4));
}

static __always_inline bool ss_waits_for_spinlock(const struct task_struct *task)
{
	return IS_ENABLED(CONFIG_PREEMPT_RT) && ss_task_state(task) & TASK_RTLOCK_WAIT;
}

/* Whether the task, which is current, is reclaiming or compacting memory. */
static inline bool ss_is_short_of_memory(const struct task_struct *task)
{
#ifdef CONFIG_PSI
	if (task->in_memstall)
		return true;
#endif
#ifdef CONFIG_COMPACTION
	if (task->capture_control)
		return true;
#endif
	return task->reclaim_state;
}

#define SS_MAX_GROUP_DEPTH 32

/* A quota stops either its whole group at once, or each task as it returns to user space. */
#if defined(CONFIG_CFS_BANDWIDTH) && !defined(HAVE_TASK_THROTTLED)
#define SS_THROTTLES_GROUPS 1
#endif

/*
 * For a runnable task, with its runqueue locked. A quota dequeues the group, not its tasks or the
 * groups below it. The result is only to compare.
 */
static inline const void *ss_throttled_entity(const struct task_struct *task)
{
#ifdef SS_THROTTLES_GROUPS
	const struct sched_entity *group = task->se.on_rq ? task->se.parent : NULL;

	/* The scheduler has just walked the same chain, under the same lock. */
	while (group && likely(group->on_rq))
		group = group->parent;
	return group;
#else
	return NULL;
#endif
}

/*
 * The same for a task that is leaving its CPU to sleep, and may have spent the quota on its way.
 * Its groups were all queued a moment ago, so one that is not and has runnable tasks is throttled.
 */
static __always_inline const void *ss_throttled_behind(const struct task_struct *task)
{
#ifdef SS_THROTTLES_GROUPS
	for (const struct sched_entity *group = task->se.parent; group; group = group->parent) {
		if (unlikely(group->runnable_weight && !group->on_rq))
			return task->prio < MAX_RT_PRIO ? NULL : group;
	}
#endif
	return NULL;
}

/* With its runqueue locked. */
static inline bool ss_task_is_under(const struct task_struct *task, const void *entity)
{
#ifdef SS_THROTTLES_GROUPS
	const struct sched_entity *group = task->se.parent;

	for (int depth = 0; group && depth < SS_MAX_GROUP_DEPTH; depth++, group = group->parent) {
		if (group == entity)
			return true;
	}
#endif
	return false;
}

static inline bool ss_task_throttled(const struct task_struct *task)
{
#ifdef HAVE_TASK_THROTTLED
	return task->throttled;
#else
	return ss_throttled_entity(task);
#endif
}

/* Only to compare. */
static inline const void *ss_task_group(const struct task_struct *task)
{
#ifdef CONFIG_CGROUP_SCHED
	return task->sched_task_group;
#else
	return NULL;
#endif
}

/* Some task that uses @mm, or NULL if the kernel does not say. Needs the RCU read lock. */
static inline struct task_struct *ss_mm_owner(struct mm_struct *mm)
{
#ifdef CONFIG_MEMCG
	return rcu_dereference(mm->owner);
#else
	return NULL;
#endif
}

#endif
