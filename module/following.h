/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Traces processes outside the target, when the tool asks. Nothing is kept but a mark on each of
 * their threads, which new threads inherit and new processes do not.
 */
#ifndef STALLSNOOP_FOLLOWING_H
#define STALLSNOOP_FOLLOWING_H

#include "netlink.h"

/* FOLLOW and UNFOLLOW, with the recording locked and under RCU. */
int ss_command_follow(struct ss_recording *recording, struct task_struct *leader,
		      struct genl_info *info);

/* Under RCU, in the thread that has made @task. */
void ss_follow_new_thread(struct ss_recording *recording, struct task_struct *task);

/* Under RCU. */
void ss_unfollow_process(struct ss_recording *recording, struct task_struct *leader);

#endif
