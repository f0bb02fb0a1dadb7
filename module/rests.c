// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "rests.h"

/* Never 0. After an exec it is another, so a new program gets its probes. */
static u64 program_of(const struct task_struct *task)
{
	return READ_ONCE(task->self_exec_id) + 1;
}

int ss_command_rest(struct ss_recording *recording, struct task_struct *leader,
		    struct genl_info *info)
{
	struct ss_thread *thread = ss_threads_find_target(&recording->threads, leader);

	if (!thread)
		return -ESRCH;
	WRITE_ONCE(thread->resting_program,
		   info->attrs[STALLSNOOP_A_AGAIN] ? 0 : program_of(leader));
	return 0;
}

bool ss_is_resting(struct ss_recording *recording, const struct task_struct *task)
{
	const struct ss_thread *leader =
		ss_threads_find_target(&recording->threads, READ_ONCE(task->group_leader));

	return leader && READ_ONCE(leader->resting_program) == program_of(task);
}
