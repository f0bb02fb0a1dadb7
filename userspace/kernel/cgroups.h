/* SPDX-License-Identifier: GPL-2.0 */
/* Names and CPU quotas in the version 2 hierarchy. */
#ifndef STALLCTL_KERNEL_CGROUPS_H
#define STALLCTL_KERNEL_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct cgroups;

struct cpu_quota {
	const char *cgroup; /* NULL if no quota above the cgroup has ever run out */
	int64_t quota_ns, period_ns;
	bool ran_out_lately;
};

struct cgroups *cgroups_create(void);
void cgroups_destroy(struct cgroups *cgroups);

/* The quota that throttles a cgroup: its own or an ancestor's. Lasts until the next call. */
const struct cpu_quota *cgroups_find_quota(struct cgroups *cgroups, uint64_t cgroup_id);

/* NULL if the thread has gone. Lasts until the next call. */
const char *cgroups_of_thread(struct cgroups *cgroups, int64_t tid);

/* @path is a directory, or a path from the hierarchy's root. Returns a descriptor, or -1. */
int cgroup_open(const char *path, struct error *error);

#endif
