/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says about a process now. A task of 0 means the caller. */
#ifndef STALLCTL_SYMBOLIZER_PROCFS_H
#define STALLCTL_SYMBOLIZER_PROCFS_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "kernel/mapping_events.h"

struct procfs_owner {
	pid_t inner_pid; /* as the process itself sees it; 0 if unknown */
	uid_t uid;
};

/* Visits mappings by address until @visit returns false. @permissions reads like "r-xp". */
void procfs_visit_maps(pid_t task,
		       bool (*visit)(void *context, const struct mapping_report *mapping,
				     const char *permissions),
		       void *context);

/* The executable ones, as struct mapping_report. The array owns the names. */
GArray *procfs_read_code_maps(pid_t task);

/* Our own mapping that starts at @address, without its name. */
bool procfs_find_own_mapping(const void *address, struct mapping_report *mapping);

/* A thread other than the leader, or 0. Once a leader exits, its own directory shows nothing. */
pid_t procfs_other_thread(pid_t pid);

/* Leaves @owner alone if the task has gone. */
void procfs_read_owner(pid_t task, struct procfs_owner *owner);

/* What counts against our RLIMIT_DATA. */
uint64_t procfs_own_data_bytes(void);

#endif
