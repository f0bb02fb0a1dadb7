// SPDX-License-Identifier: GPL-2.0
#include "record/quotas.h"

#include <glib.h>

#include "util/clock.h"

/* Shorter delays are not worth reading a file for. */
#define WORTH_ASKING_NS (2 * NS_PER_MS)

/* A thread that is queued beside an idle CPU was throttled too, if a quota has been running out. */
void quotas_blame(struct cgroups *cgroups, struct wait *wait, uint64_t cgroup_id)
{
	const struct cpu_quota *quota;

	if (!wait->throttled_ns && wait->idle_ns < MAX(wait->runqueue_ns / 2, WORTH_ASKING_NS))
		return;
	quota = cgroups_find_quota(cgroups, cgroup_id);
	if (!quota->cgroup || (!wait->throttled_ns && !quota->ran_out_lately))
		return;
	wait->throttled_ns = MAX(wait->throttled_ns, wait->idle_ns);
	wait->quota_cgroup = quota->cgroup;
	wait->quota_ns = quota->quota_ns;
	wait->quota_period_ns = quota->period_ns;
}
