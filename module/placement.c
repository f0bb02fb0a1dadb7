// SPDX-License-Identifier: GPL-2.0
/*
 * Places and removes a recording's uprobes. One inode can be reached as several files, such as
 * through two overlay mounts, so each open file has a claim on a probe that they all share.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "uprobe.h"

struct claim {
	struct list_head link;
	struct file *file;
};

/* Every recording's probes, from before they are registered until after they are gone. */
static LIST_HEAD(all_probes);
static DEFINE_MUTEX(all_probes_lock);

struct change {
	struct work_struct work;
	struct ss_uprobe *uprobe;
	bool is_removal;
	int err;
};

static void make_change(struct work_struct *work)
{
	struct change *change = container_of(work, struct change, work);

	if (change->is_removal)
		ss_uprobe_unregister(change->uprobe);
	else
		change->err = ss_uprobe_register(change->uprobe);
}

/*
 * A task with a fatal signal pending cannot get at a program's pages, so a recorder that was killed
 * in mid-command would leave its breakpoints there for good. Nobody can kill a worker.
 */
static int change_in_worker(struct ss_probe *probe, bool is_removal)
{
	struct change change = { .uprobe = &probe->uprobe, .is_removal = is_removal };

	INIT_WORK_ONSTACK(&change.work, make_change);
	queue_work(system_unbound_wq, &change.work);
	flush_work(&change.work);
	destroy_work_on_stack(&change.work);
	return change.err;
}

static int plant(struct ss_probe *probe)
{
	return change_in_worker(probe, false);
}

static void uproot(struct ss_probe *probe)
{
	change_in_worker(probe, true);
}

static struct claim *find_claim(const struct ss_probe *probe, const struct file *file)
{
	struct claim *claim;

	list_for_each_entry(claim, &probe->claims, link) {
		if (claim->file == file)
			return claim;
	}
	return NULL;
}

static int add_claim(struct ss_probe *probe, struct file *file)
{
	struct claim *claim;

	if (find_claim(probe, file))
		return 0;
	if (probe->claim_count == STALLSNOOP_MAX_PROBES)
		return -ENOSPC;
	claim = kmalloc(sizeof(*claim), GFP_KERNEL);
	if (!claim)
		return -ENOMEM;
	claim->file = get_file(file);
	list_add(&claim->link, &probe->claims);
	probe->claim_count++;
	return 0;
}

static void drop_claim(struct ss_probe *probe, struct claim *claim)
{
	probe->claim_count--;
	list_del(&claim->link);
	fput(claim->file);
	kfree(claim);
}

static void free_probe(struct ss_probe *probe)
{
	struct claim *claim, *next;

	mutex_lock(&all_probes_lock);
	list_del(&probe->all_link);
	mutex_unlock(&all_probes_lock);
	list_for_each_entry_safe(claim, next, &probe->claims, link)
		drop_claim(probe, claim);
	kfree(probe);
}

static void retire(struct ss_probe *probe, struct list_head *retired)
{
	uproot(probe);
	list_move(&probe->link, retired);
	WRITE_ONCE(probe->recording->probe_count, probe->recording->probe_count - 1);
}

/* One wait for running handlers serves the whole list. */
static void free_retired(struct list_head *retired)
{
	struct ss_probe *probe, *next;

	if (list_empty(retired))
		return;
	ss_uprobe_sync();
	list_for_each_entry_safe(probe, next, retired, link)
		free_probe(probe);
}

/*
 * uprobe_apply() is not exported. Registering a silent twin plants the breakpoints just as well,
 * and they stay when it goes, because the original's filter still wants them.
 */
static int replant(const struct ss_probe *probe)
{
	struct ss_probe twin = { .recording = probe->recording, .file_stamp = probe->file_stamp };
	int err;

	twin.uprobe.inode = probe->uprobe.inode;
	twin.uprobe.offset = probe->uprobe.offset;
	twin.uprobe.semaphore = probe->uprobe.semaphore;
	ss_probe_set_silent(&twin);
	err = plant(&twin);
	if (!err)
		uproot(&twin);
	ss_uprobe_sync();
	return err;
}

static int describe(struct ss_probe *probe, struct file *file, const struct ss_probe_spec *spec)
{
	loff_t position = spec->offset;
	ssize_t read;

	probe->spec = *spec;
	/* Overlayfs maps the underlying file's pages. */
	probe->uprobe.inode = d_real_inode(file->f_path.dentry);
	probe->uprobe.offset = spec->offset;
	probe->uprobe.semaphore = spec->semaphore;
	probe->file_stamp = ss_file_stamp(probe->uprobe.inode);
	read = kernel_read(file, probe->code, sizeof(probe->code), &position);
	return read < 0 ? read : 0;
}

static bool is_same_place(const struct ss_probe *a, const struct ss_probe *b)
{
	return a->uprobe.inode == b->uprobe.inode && a->uprobe.offset == b->uprobe.offset;
}

/* The kernel keeps its copy of an instruction, and its semaphore, while any probe is there. */
static void evict_overwritten(const struct ss_probe *wanted)
{
	struct ss_probe *probe, *next;
	LIST_HEAD(retired);

	list_for_each_entry_safe(probe, next, &wanted->recording->probes, link) {
		if (!is_same_place(probe, wanted))
			continue;
		if (memcmp(probe->code, wanted->code, sizeof(probe->code)) ||
		    (ss_probe_is_stale(probe) && probe->spec.semaphore != wanted->spec.semaphore))
			retire(probe, &retired);
	}
	free_retired(&retired);
}

static struct ss_probe *find_identical(const struct ss_probe *wanted)
{
	struct ss_probe *probe;

	list_for_each_entry(probe, &wanted->recording->probes, link) {
		if (is_same_place(probe, wanted) &&
		    !memcmp(&probe->spec, &wanted->spec, sizeof(probe->spec)))
			return probe;
	}
	return NULL;
}

/* Like a first add, this reaches every traced process that has mapped the file by now. */
static int share(struct ss_probe *probe, struct file *file, u64 file_stamp)
{
	WRITE_ONCE(probe->file_stamp, file_stamp);
	return replant(probe) ?: add_claim(probe, file);
}

/* A probe that another recording has on the old code would make the program execute that. */
static int reserve_place(struct ss_probe *wanted)
{
	struct ss_probe *probe;
	int err = 0;

	mutex_lock(&all_probes_lock);
	list_for_each_entry(probe, &all_probes, all_link) {
		if (is_same_place(probe, wanted) &&
		    memcmp(probe->code, wanted->code, sizeof(probe->code)))
			err = -ESTALE;
	}
	if (!err)
		list_add(&wanted->all_link, &all_probes);
	mutex_unlock(&all_probes_lock);
	return err;
}

static int place(struct ss_probe *probe, struct file *file)
{
	struct ss_recording *recording = probe->recording;
	int err;

	if (recording->probe_count == STALLSNOOP_MAX_PROBES)
		return -ENOSPC;
	err = reserve_place(probe);
	if (err)
		return err;
	ss_probe_set_handlers(probe);
	err = add_claim(probe, file) ?: plant(probe);
	if (err) {
		/* A registration that failed halfway was visible to running threads. */
		ss_uprobe_sync();
		return err;
	}
	list_add(&probe->link, &recording->probes);
	WRITE_ONCE(recording->probe_count, recording->probe_count + 1);
	return 0;
}

int ss_uprobes_add(struct ss_recording *recording, struct file *file,
		   const struct ss_probe_spec *spec)
{
	struct ss_probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL), *identical = NULL;
	int err;

	lockdep_assert_held(&recording->lock);
	if (!probe)
		return -ENOMEM;
	probe->recording = recording;
	INIT_LIST_HEAD(&probe->claims);
	INIT_LIST_HEAD(&probe->all_link);
	err = describe(probe, file, spec);
	if (!err) {
		evict_overwritten(probe);
		identical = find_identical(probe);
		err = identical ? share(identical, file, probe->file_stamp) : place(probe, file);
	}
	if (err || identical)
		free_probe(probe);
	return err;
}

int ss_uprobes_refresh(struct ss_recording *recording, struct file *file)
{
	struct ss_probe *probe;
	int err = 0;

	lockdep_assert_held(&recording->lock);
	list_for_each_entry(probe, &recording->probes, link) {
		if (!err && find_claim(probe, file))
			err = ss_probe_is_stale(probe) ? -ESTALE : replant(probe);
	}
	return err;
}

void ss_uprobes_remove(struct ss_recording *recording, struct file *file)
{
	struct ss_probe *probe, *next;
	LIST_HEAD(retired);

	lockdep_assert_held(&recording->lock);
	list_for_each_entry_safe(probe, next, &recording->probes, link) {
		struct claim *claim = find_claim(probe, file);

		if (claim && probe->claim_count > 1)
			drop_claim(probe, claim);
		else if (claim || !file)
			retire(probe, &retired);
	}
	free_retired(&retired);
}
