// SPDX-License-Identifier: GPL-2.0
/*
 * Plants and removes uprobes. Each file has a work item, so a mount that hangs holds up only its
 * own. A worker also cannot be killed: a task with a fatal signal pending cannot get at a program's
 * pages, and would leave its breakpoints there for good.
 */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "map_locks.h"
#include "uprobe.h"

/* How long each step may take before the worker counts as stuck. */
#define READING_TIME (2 * HZ)
#define KERNEL_TIME (10 * HZ)

#define RETRY_TIME HZ
#define CONFLICT_TIME HZ
#define FRESH_LOOK_TIME msecs_to_jiffies(10)

LIST_HEAD(ss_files);
DEFINE_MUTEX(ss_files_lock);

static struct workqueue_struct *workers;
static DECLARE_WAIT_QUEUE_HEAD(progress);

/* One run of a file's worker. */
struct turn {
	struct ss_probed_file *file;
	struct ss_probe *last; /* probes added after this one wait for the next turn */
	bool has_looked;
	unsigned long looked_at;
	u32 stuck_pid;
};

/* Without the lock: links before the last probe no longer change. */
#define for_each_probe(probe, turn)                                                           \
	for (probe = (turn)->last ?                                                           \
			     list_first_entry(&(turn)->file->probes, struct ss_probe, link) : \
			     NULL;                                                            \
	     probe; probe = probe == (turn)->last ? NULL : list_next_entry(probe, link))

static bool is_retired(const struct ss_probed_file *file)
{
	return !rcu_access_pointer(file->recording);
}

static void allow_time(struct ss_probed_file *file, unsigned long time)
{
	mutex_lock(&ss_files_lock);
	file->deadline = jiffies + time;
	mutex_unlock(&ss_files_lock);
}

static struct file *get_claimed_file(struct ss_probed_file *file)
{
	struct file *path;

	mutex_lock(&ss_files_lock);
	path = get_file(list_first_entry(&file->claims, struct ss_claim, link)->file);
	mutex_unlock(&ss_files_lock);
	return path;
}

/* For a removal, only planted probes matter, and a page that is gone can hold nothing up. */
static int load_pages(struct turn *turn, bool is_removal)
{
	struct file *path = get_claimed_file(turn->file), *source = NULL;
	struct ss_probe *probe;
	bool has_opened;
	int err = 0;

	/* Opening a file on FUSE can drop the pages that were found before. */
	do {
		has_opened = source;
		for_each_probe(probe, turn)
		{
			if (is_removal ? !probe->is_planted : err)
				continue;
			allow_time(turn->file, READING_TIME);
			err = ss_code_pages_load(&probe->code, turn->file->inode, path, &source);
		}
	} while (source && !has_opened);
	if (source)
		fput(source);
	fput(path);
	return err;
}

/* One look serves a quick run of probes. */
static bool is_harmless_now(struct turn *turn)
{
	allow_time(turn->file, KERNEL_TIME);
	if (turn->has_looked && time_before(jiffies, turn->looked_at + FRESH_LOOK_TIME))
		return true;
	turn->has_looked = ss_map_locks_are_free(turn->file->inode, &turn->stuck_pid);
	turn->looked_at = jiffies;
	return turn->has_looked;
}

/* The kernel keeps its copy of an instruction, and its semaphore, while any probe is there. */
static bool is_in_the_way(const struct ss_probe *other, const struct ss_probe *wanted)
{
	if (!other->is_reserved || other->spec.offset != wanted->spec.offset)
		return false;
	if (other->code.pages[0].hash != wanted->code.pages[0].hash)
		return true;
	/* The instruction may go on in the next page. */
	if (wanted->code.pages[1].index == wanted->code.pages[0].index + 1 &&
	    other->code.pages[1].hash != wanted->code.pages[1].hash)
		return other->code.pages[1].index == wanted->code.pages[1].index;
	return other->file->stamp != wanted->file->stamp &&
	       other->spec.semaphore != wanted->spec.semaphore;
}

/* Probes on code that the file no longer holds are of no more use, whoever's they are. */
static bool evict_overwritten(const struct ss_probe *wanted)
{
	struct ss_probed_file *file;
	struct ss_probe *other;
	bool has_found = false;

	list_for_each_entry(file, &ss_files, link) {
		if (file == wanted->file || file->inode != wanted->file->inode)
			continue;
		list_for_each_entry(other, &file->probes, link) {
			if (!is_in_the_way(other, wanted))
				continue;
			has_found = true;
			ss_placement_retire(file);
		}
	}
	return has_found;
}

static bool reserve_place(struct ss_probe *probe)
{
	unsigned long deadline = jiffies + CONFLICT_TIME;
	bool is_taken;

	mutex_lock(&ss_files_lock);
	probe->file->deadline = jiffies + KERNEL_TIME;
	while ((is_taken = evict_overwritten(probe)) && time_before(jiffies, deadline))
		ss_placement_await(HZ / 10);
	probe->is_reserved |= !is_taken;
	mutex_unlock(&ss_files_lock);
	return !is_taken;
}

static int register_probe(struct ss_probe *probe)
{
	int err;

	WRITE_ONCE(probe->is_registering, true);
	err = ss_uprobe_register(&probe->uprobe);
	WRITE_ONCE(probe->is_registering, false);
	/* A registration that failed halfway was visible to running threads. */
	if (err)
		ss_uprobe_sync();
	return err;
}

/*
 * uprobe_apply() is not exported. Registering a silent twin plants the breakpoints just as well,
 * and when it goes, those stay that the original's filter still wants.
 */
static int replant(const struct ss_probe *probe)
{
	struct ss_probe twin = { .file = probe->file,
				 .spec.flags = probe->spec.flags,
				 .code = probe->code };
	int err;

	twin.uprobe.inode = probe->uprobe.inode;
	twin.uprobe.offset = probe->uprobe.offset;
	twin.uprobe.semaphore = probe->uprobe.semaphore;
	ss_probe_set_silent(&twin);
	err = register_probe(&twin);
	if (!err) {
		ss_uprobe_unregister(&twin.uprobe);
		ss_uprobe_sync();
	}
	return err;
}

static int plant(struct turn *turn, struct ss_probe *probe)
{
	struct ss_probed_file *file = turn->file;
	int err;

	if (is_retired(file) || !ss_stamp_holds(file->inode, file->stamp) ||
	    !ss_code_pages_match(&probe->code, file->inode))
		return -ESTALE;
	err = ss_code_pages_check(&probe->code, probe->spec.offset,
				  probe->spec.flags & STALLSNOOP_PROBE_RETURN);
	if (err)
		return err;
	if (!reserve_place(probe) || !is_harmless_now(turn))
		return -EAGAIN;
	if (probe->is_planted)
		return replant(probe);
	err = register_probe(probe);
	probe->is_planted = !err;
	return err;
}

/* In the order of their adds. */
static int plant_all(struct turn *turn, bool again)
{
	struct ss_probe *probe;
	int err;

	if (!ss_stamp_holds(turn->file->inode, turn->file->stamp))
		return -ESTALE;
	err = load_pages(turn, false);
	for_each_probe(probe, turn)
	{
		if (!err && (again || !probe->is_planted))
			err = plant(turn, probe);
	}
	return err;
}

static void plant_file(struct turn *turn, bool again)
{
	struct ss_probed_file *file = turn->file;
	int err = plant_all(turn, again);

	mutex_lock(&ss_files_lock);
	file->outcome.error = -err;
	file->outcome.stuck_pid = turn->stuck_pid;
	if (!err)
		file->outcome.since_ns = ss_now();
	if (err && again)
		WRITE_ONCE(file->needs_replanting, true);
	file->has_unplanted |= !!err;
	/* Retiring it has queued the work again. */
	file->is_busy = is_retired(file);
	mutex_unlock(&ss_files_lock);
}

static bool uproot_all(struct turn *turn)
{
	struct ss_probe *probe;

	if (turn->last)
		load_pages(turn, true);
	for_each_probe(probe, turn)
	{
		if (!probe->is_planted)
			continue;
		if (!is_harmless_now(turn))
			return false;
		ss_uprobe_unregister(&probe->uprobe);
		probe->is_planted = false;
	}
	return true;
}

/* The module's exit waits for this worker, so its code outlasts the reference. */
static void free_file(struct ss_probed_file *file)
{
	struct ss_probe *probe, *next_probe;
	struct ss_claim *claim, *next_claim;

	/* One wait for running handlers serves all its probes. */
	ss_uprobe_sync();
	mutex_lock(&ss_files_lock);
	list_del(&file->link);
	module_put(THIS_MODULE);
	mutex_unlock(&ss_files_lock);
	/* It may have been retired after this turn had left the queue. */
	cancel_delayed_work(&file->work);
	list_for_each_entry_safe(probe, next_probe, &file->probes, link) {
		ss_code_pages_release(&probe->code);
		kfree(probe);
	}
	list_for_each_entry_safe(claim, next_claim, &file->claims, link) {
		fput(claim->file);
		kfree(claim);
	}
	kfree(file);
}

static void uproot_file(struct turn *turn)
{
	struct ss_probed_file *file = turn->file;

	if (uproot_all(turn)) {
		free_file(file);
		return;
	}
	mutex_lock(&ss_files_lock);
	file->is_busy = false;
	queue_delayed_work(workers, &file->work, RETRY_TIME);
	mutex_unlock(&ss_files_lock);
}

static void take_turn(struct work_struct *work)
{
	struct ss_probed_file *file = container_of(work, struct ss_probed_file, work.work);
	struct turn turn = { .file = file };
	bool is_removal, again;

	mutex_lock(&ss_files_lock);
	is_removal = is_retired(file);
	if (file->probe_count)
		turn.last = list_last_entry(&file->probes, struct ss_probe, link);
	again = READ_ONCE(file->needs_replanting);
	WRITE_ONCE(file->needs_replanting, false);
	file->has_unplanted = false;
	mutex_unlock(&ss_files_lock);

	if (is_removal)
		uproot_file(&turn);
	else
		plant_file(&turn, again);
	wake_up_all(&progress);
}

void ss_placement_init_file(struct ss_probed_file *file)
{
	lockdep_assert_held(&ss_files_lock);
	INIT_DELAYED_WORK(&file->work, take_turn);
	list_add(&file->link, &ss_files);
	__module_get(THIS_MODULE);
}

/* A worker that is already stuck keeps its deadline. */
void ss_placement_kick(struct ss_probed_file *file)
{
	lockdep_assert_held(&ss_files_lock);
	if (!file->is_busy)
		file->deadline = jiffies + KERNEL_TIME;
	file->is_busy = true;
	queue_delayed_work(workers, &file->work, 0);
}

void ss_placement_retire(struct ss_probed_file *file)
{
	struct ss_recording *recording =
		rcu_replace_pointer(file->recording, NULL, lockdep_is_held(&ss_files_lock));

	if (!recording)
		return;
	WRITE_ONCE(recording->probe_count, recording->probe_count - file->probe_count);
	ss_placement_kick(file);
}

void ss_placement_await(long timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&progress, &wait);
	mutex_unlock(&ss_files_lock);
	wait_woken(&wait, TASK_UNINTERRUPTIBLE, timeout);
	remove_wait_queue(&progress, &wait);
	mutex_lock(&ss_files_lock);
}

int ss_uprobes_init(void)
{
	workers = alloc_workqueue("stallsnoop", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return workers ? 0 : -ENOMEM;
}

void ss_uprobes_exit(void)
{
	destroy_workqueue(workers);
}
