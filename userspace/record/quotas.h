/* SPDX-License-Identifier: GPL-2.0 */
/* Which CPU quota, if any, ran out during a wait. */
#ifndef STALLCTL_RECORD_QUOTAS_H
#define STALLCTL_RECORD_QUOTAS_H

#include "kernel/cgroups.h"
#include "model/rows.h"

/* Sets the quota of @wait, and its throttled time. The name lasts until cgroups_tick(). */
void quotas_blame(struct cgroups *cgroups, struct wait *wait, uint64_t cgroup_id);

#endif
