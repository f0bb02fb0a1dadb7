// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "compat.h"
#include "following.h"
#include "target.h"

static bool is_followed(struct ss_recording *recording, struct task_struct *task)
{
	const struct ss_thread *thread = ss_threads_find_traced(&recording->threads, task);

	return thread && READ_ONCE(thread->followed);
}

static bool follow(struct ss_recording *recording, struct task_struct *task,
		   enum stallsnoop_thread_event event)
{
	u64 now = ss_now();
	struct ss_thread *thread = ss_threads_follow(&recording->threads, task, now);

	if (thread)
		ss_report_thread(recording, thread, task, event, now);
	return thread;
}

static void unfollow(struct ss_recording *recording, struct task_struct *task)
{
	struct ss_thread *thread = ss_threads_unfollow(&recording->threads, task);

	if (thread)
		ss_report_thread(recording, thread, task, STALLSNOOP_THREAD_LEFT, ss_now());
}

/* @task is on its process's list by now, behind its maker: a walk that is under way will see it. */
void ss_follow_new_thread(struct ss_recording *recording, struct task_struct *task)
{
	if (!is_followed(recording, current) || !follow(recording, task, STALLSNOOP_THREAD_BORN))
		return;
	/* Unless it has passed both of them since the first look. */
	if (!is_followed(recording, current))
		unfollow(recording, task);
}

/* Under RCU. Threads may be added while we walk, hence the bounds. */
static int follow_process(struct ss_recording *recording, struct task_struct *leader, u64 seen_ns)
{
	unsigned int left = PID_MAX_LIMIT;
	struct task_struct *task;
	bool has_any = false;

	if (leader->start_time > seen_ns || ss_is_recorder(leader))
		return -ESRCH;
	if (ss_threads_find_target(&recording->threads, leader))
		return -EEXIST;
	ss_for_each_thread(leader, task) {
		has_any |= follow(recording, task, STALLSNOOP_THREAD_JOINED);
		if (!--left)
			break;
	}
	return has_any ? 0 : -ENOSPC;
}

void ss_unfollow_process(struct ss_recording *recording, struct task_struct *leader)
{
	unsigned int left = PID_MAX_LIMIT;
	struct task_struct *task;

	ss_for_each_thread(leader, task) {
		unfollow(recording, task);
		if (!--left)
			break;
	}
}

int ss_command_follow(struct ss_recording *recording, struct task_struct *leader,
		      struct genl_info *info)
{
	const struct nlattr *seen = info->attrs[STALLSNOOP_A_SEEN_NS];

	if (info->genlhdr->cmd == STALLSNOOP_CMD_FOLLOW)
		return follow_process(recording, leader, seen ? nla_get_u64(seen) : U64_MAX);
	ss_unfollow_process(recording, leader);
	return 0;
}
