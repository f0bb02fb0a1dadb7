// SPDX-License-Identifier: GPL-2.0
/* The family, its policy, who may use it, and the commands that answer. */
#include <linux/file.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/security.h>

#include "compat.h"
#include "cpus.h"
#include "device.h"
#include "following.h"
#include "netlink.h"
#include "rests.h"
#include "resources.h"
#include "snapshot.h"

#define INFO_REPLY_BYTES (256 + SS_MAX_RECORDINGS * 128)
#define SYMBOL_BYTES 128

static struct genl_family family;

static const struct nla_policy policy[STALLSNOOP_A_MAX + 1] = {
	[STALLSNOOP_A_RECORDING_FD] = { .type = NLA_U32 },
	[STALLSNOOP_A_TARGET] = NLA_POLICY_MAX(NLA_U32, STALLSNOOP_TARGET_CONTAINER),
	[STALLSNOOP_A_PIDS] = { .type = NLA_BINARY, .len = STALLSNOOP_MAX_PIDS * sizeof(u32) },
	[STALLSNOOP_A_NAMES] = { .type = NLA_BINARY, .len = STALLSNOOP_NAMES_BYTES },
	[STALLSNOOP_A_CGROUP_FD] = { .type = NLA_U32 },
	[STALLSNOOP_A_CGROUP_IDS] = { .type = NLA_BINARY,
				      .len = STALLSNOOP_MAX_CGROUP_IDS * sizeof(u64) },
	[STALLSNOOP_A_WAIT_PERIOD_NS] = { .type = NLA_U64 },
	[STALLSNOOP_A_RUNQUEUE_PERIOD_NS] = { .type = NLA_U64 },
	[STALLSNOOP_A_SAMPLE_PERIOD_NS] = { .type = NLA_U64 },
	[STALLSNOOP_A_MAX_RATE] = { .type = NLA_U32 },
	[STALLSNOOP_A_STOP_SIGNALS] = { .type = NLA_U64 },
	[STALLSNOOP_A_RESUME_SIGNALS] = { .type = NLA_U64 },
	[STALLSNOOP_A_QUESTION] = NLA_POLICY_EXACT_LEN(sizeof(struct stallsnoop_question)),
	[STALLSNOOP_A_CURSOR] = { .type = NLA_U32 },
	[STALLSNOOP_A_WAITING_SINCE_NS] = { .type = NLA_U64 },
	[STALLSNOOP_A_CALLS] = { .type = NLA_BINARY, .len = STALLSNOOP_MAX_CALLS },
	[STALLSNOOP_A_PROCESS] = { .type = NLA_U32 },
	[STALLSNOOP_A_SEEN_NS] = { .type = NLA_U64 },
	[STALLSNOOP_A_STAMP] = { .type = NLA_U64 },
	[STALLSNOOP_A_AGAIN] = { .type = NLA_FLAG },
	[STALLSNOOP_A_WAIT_MS] = NLA_POLICY_MAX(NLA_U32, STALLSNOOP_MAX_WAIT_MS),
	[STALLSNOOP_A_FILE_FD] = { .type = NLA_U32 },
	[STALLSNOOP_A_OFFSET] = { .type = NLA_U64 },
	[STALLSNOOP_A_SEMAPHORE_OFFSET] = { .type = NLA_U64 },
	[STALLSNOOP_A_COOKIE] = { .type = NLA_U64 },
	[STALLSNOOP_A_PROBE_FLAGS] = NLA_POLICY_MASK(
		NLA_U32, STALLSNOOP_PROBE_STACK | STALLSNOOP_PROBE_RETURN |
				 STALLSNOOP_PROBE_LATE_STACK | STALLSNOOP_PROBE_MAY_REST),
	[STALLSNOOP_A_ARGUMENTS] = { .type = NLA_BINARY,
				     .len = STALLSNOOP_ARGUMENTS *
					    sizeof(struct stallsnoop_argument) },
	[STALLSNOOP_A_PROBE_PERIOD] = { .type = NLA_U64 },
	[STALLSNOOP_A_COROUTINES] = NLA_POLICY_EXACT_LEN(sizeof(struct stallsnoop_coroutines)),
	[STALLSNOOP_A_WALK] = NLA_POLICY_EXACT_LEN(sizeof(struct stallsnoop_walk)),
	[STALLSNOOP_A_WALK_ID] = { .type = NLA_U32 },
	[STALLSNOOP_A_ADDRESSES] = { .type = NLA_BINARY,
				     .len = STALLSNOOP_KERNEL_DEPTH * sizeof(u64) },
};

static int reply(struct genl_info *info, size_t size,
		 int (*fill)(struct sk_buff *, struct genl_info *, void *), void *subject)
{
	struct sk_buff *message = genlmsg_new(size, GFP_KERNEL);
	void *header;
	int err;

	if (!message)
		return -ENOMEM;
	header = genlmsg_put_reply(message, info, &family, 0, info->genlhdr->cmd);
	err = header ? fill(message, info, subject) : -EMSGSIZE;
	if (err) {
		nlmsg_free(message);
		return err;
	}
	genlmsg_end(message, header);
	return genlmsg_reply(message, info);
}

struct single {
	int attribute;
	const void *value;
	size_t size;
};

static int fill_single(struct sk_buff *message, struct genl_info *info, void *subject)
{
	const struct single *single = subject;

	return nla_put(message, single->attribute, single->size, single->value);
}

int ss_reply_with(struct genl_info *info, int attribute, const void *value, size_t size)
{
	struct single single = { attribute, value, size };

	return reply(info, nla_total_size(size), fill_single, &single);
}

static int put_u64(struct sk_buff *message, int attribute, u64 value)
{
	return nla_put_u64_64bit(message, attribute, value, STALLSNOOP_A_PAD);
}

static int put_recording(struct ss_recording *recording, struct pid *owner, void *message)
{
	struct nlattr *nest = nla_nest_start(message, STALLSNOOP_A_RECORDING);
	u64 produced = 0, lost = 0;
	unsigned int id;

	for_each_possible_cpu(id) {
		const struct ss_ring *ring = &per_cpu_ptr(recording->cpus, id)->ring;

		produced += READ_ONCE(ring->shared->produced);
		lost += ss_ring_lost(ring);
	}
	if (!nest || nla_put_u32(message, STALLSNOOP_A_OWNER_PID, pid_vnr(owner)) ||
	    (READ_ONCE(recording->state) == SS_STARTED &&
	     nla_put_flag(message, STALLSNOOP_A_RUNNING)) ||
	    nla_put_u32(message, STALLSNOOP_A_TARGET, READ_ONCE(recording->target.kind)) ||
	    nla_put_u32(message, STALLSNOOP_A_THREADS, READ_ONCE(recording->threads.used)) ||
	    nla_put_u32(message, STALLSNOOP_A_PROBES, READ_ONCE(recording->probe_count)) ||
	    put_u64(message, STALLSNOOP_A_MISSED_THREADS, READ_ONCE(recording->threads.missed)) ||
	    put_u64(message, STALLSNOOP_A_PRODUCED, produced) ||
	    put_u64(message, STALLSNOOP_A_LOST, lost))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int fill_info(struct sk_buff *message, struct genl_info *info, void *unused)
{
	if (nla_put_u32(message, STALLSNOOP_A_ABI_VERSION, STALLSNOOP_ABI_VERSION) ||
	    nla_put_string(message, STALLSNOOP_A_MODULE_VERSION, STALLSNOOP_VERSION) ||
	    nla_put_u32(message, STALLSNOOP_A_RING_BYTES, ss_ring_kb * SZ_1K) ||
	    nla_put_u32(message, STALLSNOOP_A_CPUS, nr_cpu_ids) ||
	    nla_put_u32(message, STALLSNOOP_A_MAX_TASKS, ss_max_tasks) ||
	    nla_put_u32(message, STALLSNOOP_A_MAX_RECORDINGS, ss_max_recordings) ||
	    nla_put_u32(message, STALLSNOOP_A_STACK_BYTES, ss_stack_bytes) ||
	    nla_put_u32(message, STALLSNOOP_A_LACKS, ss_kernel_lacks()) ||
	    put_u64(message, STALLSNOOP_A_RECORDING_BYTES, ss_recording_bytes()) ||
	    put_u64(message, STALLSNOOP_A_SPARE_BYTES, ss_spare_bytes()))
		return -EMSGSIZE;
	return ss_for_each_recording(put_recording, message);
}

static int fill_snapshot(struct sk_buff *message, struct genl_info *info, void *subject)
{
	const struct nlattr *since = info->attrs[STALLSNOOP_A_WAITING_SINCE_NS];
	const struct nlattr *start = info->attrs[STALLSNOOP_A_CURSOR];
	struct ss_recording *recording = subject;
	u32 cursor = start ? nla_get_u32(start) : 0;
	struct stallsnoop_snapshot snapshot;

	if (recording->state != SS_STARTED)
		return ss_refuse(info, -ESHUTDOWN, "the recording is not running");
	if (put_u64(message, STALLSNOOP_A_MISSED_THREADS, READ_ONCE(recording->threads.missed)))
		return -EMSGSIZE;
	for (int i = 0; i < STALLSNOOP_SNAPSHOT_BATCH; i++) {
		if (!ss_snapshot_next(recording, since ? nla_get_u64(since) : 0, &cursor,
				      &snapshot))
			return 0;
		if (nla_put(message, STALLSNOOP_A_THREAD, sizeof(snapshot), &snapshot))
			return -EMSGSIZE;
	}
	return nla_put_u32(message, STALLSNOOP_A_CURSOR, cursor);
}

static int describe(struct ss_recording *recording, struct genl_info *info)
{
	const struct nlattr *asked = info->attrs[STALLSNOOP_A_QUESTION];
	struct stallsnoop_question question;
	void *resources;
	int size, err;

	if (recording->state != SS_STARTED)
		return ss_refuse(info, -ESHUTDOWN, "the recording is not running");
	if (!asked)
		return ss_refuse(info, -EINVAL, "a question is needed");
	nla_memcpy(&question, asked, sizeof(question));
	if (question.flags & ~STALLSNOOP_RESOURCE_WRITING || question.reserved)
		return ss_refuse(info, -EINVAL, "the question has unknown flags");
	resources = kzalloc(SS_RESOURCES_BYTES, GFP_KERNEL);
	if (!resources)
		return -ENOMEM;
	size = ss_snapshot_resources(recording, &question, resources);
	err = size < 0 ? size : ss_reply_with(info, STALLSNOOP_A_RESOURCES, resources, size);
	kfree(resources);
	return err;
}

/* Saves the tool from reading all of /proc/kallsyms, and is right as modules come and go. */
static int fill_symbols(struct sk_buff *message, struct genl_info *info, void *unused)
{
	const struct nlattr *addresses = info->attrs[STALLSNOOP_A_ADDRESSES];

	if (!addresses || nla_len(addresses) % sizeof(u64))
		return ss_refuse(info, -EINVAL, "a list of addresses is needed");
	for (unsigned int at = 0; at < nla_len(addresses); at += sizeof(u64)) {
		char symbol[SYMBOL_BYTES];
		u64 address;

		memcpy(&address, (const char *)nla_data(addresses) + at, sizeof(address));
		/* One byte back, in case the call was the last instruction of its function. */
		snprintf(symbol, sizeof(symbol), "%ps", (void *)(address - 1));
		if (nla_put_string(message, STALLSNOOP_A_SYMBOL, symbol))
			return -EMSGSIZE;
	}
	return 0;
}

static int command_about_process(struct ss_recording *recording, struct genl_info *info)
{
	const struct nlattr *pid = info->attrs[STALLSNOOP_A_PROCESS];
	struct task_struct *leader;
	int err;

	if (recording->state != SS_STARTED)
		return ss_refuse(info, -ESHUTDOWN, "the recording is not running");
	if (!pid)
		return ss_refuse(info, -EINVAL, "a process ID is needed");
	rcu_read_lock();
	leader = pid_task(find_vpid(nla_get_u32(pid)), PIDTYPE_TGID);
	if (!leader)
		err = -ESRCH;
	else if (info->genlhdr->cmd == STALLSNOOP_CMD_REST)
		err = ss_command_rest(recording, leader, info);
	else
		err = ss_command_follow(recording, leader, info);
	rcu_read_unlock();
	return err;
}

static int dispatch_locked(struct ss_recording *recording, struct genl_info *info)
{
	size_t snapshot_size = nla_total_size(sizeof(struct stallsnoop_snapshot));

	switch (info->genlhdr->cmd) {
	case STALLSNOOP_CMD_START:
		return ss_command_start(recording, info);
	case STALLSNOOP_CMD_STOP:
		return ss_command_stop(recording, info);
	case STALLSNOOP_CMD_SET_CGROUPS:
		return ss_command_set_cgroups(recording, info);
	case STALLSNOOP_CMD_FOLLOW:
	case STALLSNOOP_CMD_UNFOLLOW:
	case STALLSNOOP_CMD_REST:
		return command_about_process(recording, info);
	case STALLSNOOP_CMD_EXCLUDE_CHILDREN:
		ss_recording_exclude_children(recording);
		return 0;
	case STALLSNOOP_CMD_SET_WALK:
		if (recording->state != SS_STARTED)
			return ss_refuse(info, -ESHUTDOWN, "the recording is not running");
		return ss_command_set_walk(&recording->walks, info);
	case STALLSNOOP_CMD_GET_WALK:
		return ss_command_get_walk(&recording->walks, info);
	case STALLSNOOP_CMD_REMOVE_WALK:
		return ss_command_remove_walk(&recording->walks, info);
	case STALLSNOOP_CMD_DESCRIBE:
		return describe(recording, info);
	case STALLSNOOP_CMD_SNAPSHOT:
		return reply(info, (STALLSNOOP_SNAPSHOT_BATCH + 1) * snapshot_size, fill_snapshot,
			     recording);
	default:
		return ss_command_on_file(recording, info);
	}
}

static int dispatch_to_file(struct file *file, struct genl_info *info)
{
	struct ss_recording *recording = ss_device_recording(file);
	int err;

	if (!recording)
		return ss_refuse(info, -EBADF, "that descriptor is not /dev/stallsnoop");
	/* These sleep for a moment, and should not keep a snapshot or the end waiting. */
	if (info->genlhdr->cmd == STALLSNOOP_CMD_STAMP_FILE ||
	    info->genlhdr->cmd == STALLSNOOP_CMD_PLANT_FILE)
		return ss_command_on_file(recording, info);
	if (mutex_lock_killable(&recording->lock))
		return -EINTR;
	err = dispatch_locked(recording, info);
	mutex_unlock(&recording->lock);
	return err;
}

/* The only handler, and there are no dumps, so no command gets past these checks. */
static int dispatch(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[STALLSNOOP_A_RECORDING_FD];
	struct file *file;
	int err;

	if (!netlink_capable(request, CAP_SYS_ADMIN))
		return ss_refuse(info, -EPERM, "CAP_SYS_ADMIN is needed");
	if (info->genlhdr->cmd == STALLSNOOP_CMD_INFO)
		return reply(info, INFO_REPLY_BYTES, fill_info, NULL);
	if (info->genlhdr->cmd == STALLSNOOP_CMD_RESOLVE) {
		if (security_locked_down(LOCKDOWN_PERF))
			return ss_refuse(info, -EPERM, "the kernel is locked down");
		return reply(info, STALLSNOOP_KERNEL_DEPTH * nla_total_size(SYMBOL_BYTES),
			     fill_symbols, NULL);
	}

	file = fd ? fget(nla_get_u32(fd)) : NULL;
	if (!file)
		return ss_refuse(info, -EBADF, "an open recording is needed");
	err = dispatch_to_file(file, info);
	fput(file);
	return err;
}

static const struct genl_small_ops operations[] = {
	{ .cmd = STALLSNOOP_CMD_INFO, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_START, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_STOP, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_DESCRIBE, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_SNAPSHOT, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_ADD_PROBE, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_ADD_COROUTINES, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_STAMP_FILE, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_PLANT_FILE, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_REMOVE_FILE, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_EXCLUDE_CHILDREN, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_SET_CGROUPS, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_FOLLOW, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_UNFOLLOW, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_SET_WALK, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_GET_WALK, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_REMOVE_WALK, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_REST, .doit = dispatch },
	{ .cmd = STALLSNOOP_CMD_RESOLVE, .doit = dispatch },
};

static struct genl_family family __ro_after_init = {
	.name = STALLSNOOP_FAMILY,
	.version = STALLSNOOP_ABI_VERSION,
	.module = THIS_MODULE,
	.maxattr = STALLSNOOP_A_MAX,
	.policy = policy,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
	.parallel_ops = true, /* some commands sleep, and must not hold the global mutex */
};

int __init ss_netlink_init(void)
{
	return genl_register_family(&family);
}

void ss_netlink_exit(void)
{
	genl_unregister_family(&family);
}
