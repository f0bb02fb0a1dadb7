/* SPDX-License-Identifier: GPL-2.0 */
/* The sources of events. Everything here may sleep, and needs the recording's lock. */
#ifndef STALLSNOOP_PROBES_H
#define STALLSNOOP_PROBES_H

#include "recording.h"

/* ss_unhook_all() detaches both. */
int ss_sched_attach(struct ss_recording *recording);
int ss_signal_attach(struct ss_recording *recording);

/* For the module's own init and exit. */
int ss_timer_init(void);
void ss_timer_exit(void);

int ss_timer_attach(struct ss_recording *recording);
void ss_timer_detach(struct ss_recording *recording);

struct ss_probe_spec {
	u64 offset, semaphore, cookie;
	u64 period; /* 0: report every hit */
	u32 flags;
	unsigned int argument_count;
	struct stallsnoop_argument arguments[STALLSNOOP_ARGUMENTS];
};

int ss_uprobes_add(struct ss_recording *recording, struct file *file,
		   const struct ss_probe_spec *spec);
int ss_uprobes_refresh(struct ss_recording *recording, struct file *file);

/* Undoes the adds made through @file, or all if it is NULL, and waits for removed handlers. */
void ss_uprobes_remove(struct ss_recording *recording, struct file *file);

#endif
