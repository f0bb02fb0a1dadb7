// SPDX-License-Identifier: GPL-2.0
#include "record/quotas.h"

#include <glib.h>
#include <sched.h>

#include "util/clock.h"

/* Shorter delays are not worth reading a file for. */
#define WORTH_ASKING_NS (2 * NS_PER_MS)

/* These have budgets of their own, which also leave a CPU idle, and no quota applies to them. */
static bool is_real_time(int64_t tid)
{
	int policy = sched_getscheduler((pid_t)tid) & ~SCHED_RESET_ON_FORK;

	return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

/*
 * The module misses a thread that was already queued when one that it does not trace, or one of
 * another cgroup, spent the quota. That shows as a wait beside an idle CPU.
 */
void quotas_blame(struct cgroups *cgroups, struct wait *wait, uint64_t cgroup_id)
{
	struct throttle_question question = {
		.from_ns = wait->start_ns + wait->blocked_ns,
		.to_ns = wait->start_ns + wait_duration(wait),
		.least_ns = wait->throttled_ns ? 0 : wait->idle_ns / 2,
		.is_open = wait->open_end,
	};
	const struct cpu_quota *quota;
	enum throttling evidence;

	cgroups_watch(cgroups, cgroup_id);
	if (!wait->throttled_ns && wait->idle_ns < MAX(wait->runqueue_ns / 2, WORTH_ASKING_NS))
		return;
	quota = cgroups_find_quota(cgroups, cgroup_id, &question, &evidence);
	if (!quota ||
	    (!wait->throttled_ns && (evidence != THROTTLING_SEEN || is_real_time(wait->task.tid))))
		return;
	wait->throttled_ns = MAX(wait->throttled_ns, wait->idle_ns);
	wait->quota_cgroup = quota->cgroup;
	wait->quota_ns = quota->quota_ns;
	wait->quota_period_ns = quota->period_ns;
}
