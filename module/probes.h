/* SPDX-License-Identifier: GPL-2.0 */
/* The sources of events. Everything here may sleep. Attaching needs the recording's lock. */
#ifndef STALLSNOOP_PROBES_H
#define STALLSNOOP_PROBES_H

#include "recording.h"

/* ss_unhook_all() detaches both. */
int ss_sched_attach(struct ss_recording *recording);
int ss_signal_attach(struct ss_recording *recording);

/* For the module's own init and exit. */
int ss_timer_init(void);
void ss_timer_exit(void);
int ss_uprobes_init(void);
void ss_uprobes_exit(void);

int ss_timer_attach(struct ss_recording *recording);
void ss_timer_detach(struct ss_recording *recording);

struct ss_probe_spec {
	u64 offset, semaphore, cookie;
	u64 period; /* 0: report every hit */
	u32 flags;
	unsigned int argument_count;
	struct stallsnoop_argument arguments[STALLSNOOP_ARGUMENTS];
};

/* See the commands in netlink.h. Adding needs the recording's lock, and that it is running. */
int ss_uprobes_stamp(struct file *file, u64 *stamp);
int ss_uprobes_add(struct ss_recording *recording, struct file *file, u64 stamp,
		   const struct ss_probe_spec *spec);
struct stallsnoop_planting ss_uprobes_plant(struct ss_recording *recording, struct file *file,
					    bool again, unsigned int wait_ms);

/* Undoes the adds made through @file, or all if it is NULL. Handlers end within a grace period. */
void ss_uprobes_remove(struct ss_recording *recording, struct file *file);

/* Before the recording is freed: waits for the removals that nothing is holding up. */
void ss_uprobes_leave(struct ss_recording *recording);

#endif
