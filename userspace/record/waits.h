/* SPDX-License-Identifier: GPL-2.0 */
/* Turns what the module says of a wait into its row. */
#ifndef STALLCTL_RECORD_WAITS_H
#define STALLCTL_RECORD_WAITS_H

#include "record/interpreter.h"

void waits_on_record(struct interpreter *interpreter, const struct stallsnoop_wait *record);

/* Sets the state, the cause and the quota of @wait. @flags are the module's. */
void waits_complete(struct interpreter *interpreter, struct wait *wait, enum cause block_cause,
		    uint16_t flags, uint64_t cgroup_id);

#endif
