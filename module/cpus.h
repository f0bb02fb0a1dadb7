/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's memory for each CPU. Everything here may sleep. */
#ifndef STALLSNOOP_CPUS_H
#define STALLSNOOP_CPUS_H

#include "recording.h"

/* For the module's own init and exit. */
int ss_hotplug_init(void);
void ss_hotplug_exit(void);

int ss_cpus_init(struct ss_recording *recording);
void ss_cpus_destroy(struct ss_recording *recording);

/* What ss_cpus_init() would take now, and how much a recording may take. */
u64 ss_cpus_bytes(void);
u64 ss_spare_bytes(void);

/* With rings_lock held. Gives an online CPU its ring, unless it has one or memory is short. */
int ss_cpu_provide_ring(struct ss_cpu *cpu);

/* Frees the ring if its CPU is offline and its records have been read. */
void ss_cpu_reclaim_ring(struct ss_cpu *cpu);

#endif
