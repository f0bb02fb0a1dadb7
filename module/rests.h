/* SPDX-License-Identifier: GPL-2.0 */
/* A process that hits its probes too often can be given a rest from them. */
#ifndef STALLSNOOP_RESTS_H
#define STALLSNOOP_RESTS_H

#include <net/genetlink.h>

#include "recording.h"

/* Under the recording's lock, and RCU. */
int ss_command_rest(struct ss_recording *recording, struct task_struct *leader,
		    struct genl_info *info);

/* Under RCU. */
bool ss_is_resting(struct ss_recording *recording, const struct task_struct *task);

#endif
