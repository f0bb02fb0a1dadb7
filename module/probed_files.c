// SPDX-License-Identifier: GPL-2.0
/* The commands about probes. They only keep the books, so nothing here waits for a program. */
#include <linux/file.h>
#include <linux/slab.h>

#include "uprobe.h"

/* Overlayfs maps the underlying file's pages. */
static struct inode *mapped_inode(struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

int ss_uprobes_stamp(struct file *file, u64 *stamp)
{
	return ss_stamp_take(mapped_inode(file), stamp);
}

static bool is_live_in(const struct ss_probed_file *probed, const struct ss_recording *recording)
{
	return rcu_access_pointer(probed->recording) == recording;
}

static struct ss_claim *find_claim(const struct ss_probed_file *probed, const struct file *file)
{
	struct ss_claim *claim;

	list_for_each_entry(claim, &probed->claims, link) {
		if (claim->file == file)
			return claim;
	}
	return NULL;
}

static struct ss_probed_file *find_claimed(const struct ss_recording *recording,
					   const struct file *file)
{
	struct ss_probed_file *probed;

	list_for_each_entry(probed, &ss_files, link) {
		if (is_live_in(probed, recording) && find_claim(probed, file))
			return probed;
	}
	return NULL;
}

/* Retires any other version on the way. */
static struct ss_probed_file *find_version(const struct ss_recording *recording,
					   const struct inode *inode, u64 stamp)
{
	struct ss_probed_file *probed;

	list_for_each_entry(probed, &ss_files, link) {
		if (!is_live_in(probed, recording) || probed->inode != inode)
			continue;
		if (probed->stamp == stamp)
			return probed;
		ss_placement_retire(probed);
	}
	return NULL;
}

static struct ss_probed_file *create_version(struct ss_recording *recording, struct inode *inode,
					     u64 stamp)
{
	struct ss_probed_file *probed = kzalloc(sizeof(*probed), GFP_KERNEL);

	if (!probed)
		return NULL;
	RCU_INIT_POINTER(probed->recording, recording);
	probed->owner = recording;
	probed->inode = inode;
	probed->stamp = stamp;
	INIT_LIST_HEAD(&probed->probes);
	INIT_LIST_HEAD(&probed->claims);
	ss_placement_init_file(probed);
	return probed;
}

static int add_claim(struct ss_probed_file *probed, struct file *file)
{
	struct ss_claim *claim;

	if (find_claim(probed, file))
		return 0;
	if (probed->claim_count == STALLSNOOP_MAX_PROBES)
		return -ENOSPC;
	claim = kmalloc(sizeof(*claim), GFP_KERNEL);
	if (!claim)
		return -ENOMEM;
	claim->file = get_file(file);
	list_add(&claim->link, &probed->claims);
	probed->claim_count++;
	return 0;
}

static int add_probe(struct ss_recording *recording, struct ss_probed_file *probed,
		     const struct ss_probe_spec *spec)
{
	struct ss_probe *probe;

	list_for_each_entry(probe, &probed->probes, link) {
		if (!memcmp(&probe->spec, spec, sizeof(*spec)))
			return 0;
	}
	if (recording->probe_count == STALLSNOOP_MAX_PROBES)
		return -ENOSPC;
	probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	if (!probe)
		return -ENOMEM;
	probe->file = probed;
	memcpy(&probe->spec, spec, sizeof(*spec));
	probe->uprobe.inode = probed->inode;
	probe->uprobe.offset = spec->offset;
	probe->uprobe.semaphore = spec->semaphore;
	ss_code_pages_init(&probe->code, probed->inode, spec->offset, spec->semaphore);
	ss_probe_set_handlers(probe);
	list_add_tail(&probe->link, &probed->probes);
	probed->probe_count++;
	probed->has_unplanted = true;
	WRITE_ONCE(recording->probe_count, recording->probe_count + 1);
	return 0;
}

int ss_uprobes_add(struct ss_recording *recording, struct file *file, u64 stamp,
		   const struct ss_probe_spec *spec)
{
	struct inode *inode = mapped_inode(file);
	struct ss_probed_file *probed;
	int err = -ENOMEM;

	if (!ss_stamp_holds(inode, stamp))
		return -ESTALE;
	mutex_lock(&ss_files_lock);
	probed = find_version(recording, inode, stamp) ?: create_version(recording, inode, stamp);
	if (probed)
		err = add_claim(probed, file) ?: add_probe(recording, probed, spec);
	if (probed && !probed->probe_count)
		ss_placement_retire(probed);
	mutex_unlock(&ss_files_lock);
	return err;
}

/* Sets the worker going if there is anything to do. A failure is told once, and then retried. */
static struct stallsnoop_planting advance(struct ss_probed_file *probed)
{
	struct stallsnoop_planting outcome = probed->outcome;

	if (probed->is_busy) {
		outcome.error = time_after(jiffies, probed->deadline) ? ETIMEDOUT : EINPROGRESS;
	} else if (outcome.error) {
		probed->outcome.error = 0;
	} else if (probed->has_unplanted || READ_ONCE(probed->needs_replanting)) {
		ss_placement_kick(probed);
		outcome.error = EINPROGRESS;
	}
	return outcome;
}

struct stallsnoop_planting ss_uprobes_plant(struct ss_recording *recording, struct file *file,
					    bool again, unsigned int wait_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(wait_ms);
	struct inode *inode = mapped_inode(file);
	struct stallsnoop_planting outcome;

	mutex_lock(&ss_files_lock);
	for (;; again = false) {
		struct ss_probed_file *probed = find_claimed(recording, file);
		long left = (long)(deadline - jiffies);

		/* After a copy-up, the file leads to another inode. */
		if (!probed || probed->inode != inode) {
			outcome = (struct stallsnoop_planting){ .error = ESTALE };
			break;
		}
		if (again)
			WRITE_ONCE(probed->needs_replanting, true);
		outcome = advance(probed);
		if (outcome.error != EINPROGRESS || left <= 0)
			break;
		ss_placement_await(left);
	}
	mutex_unlock(&ss_files_lock);
	return outcome;
}

static void drop_claim(struct ss_probed_file *probed, struct ss_claim *claim)
{
	probed->claim_count--;
	list_del(&claim->link);
	fput(claim->file);
	kfree(claim);
}

void ss_uprobes_remove(struct ss_recording *recording, struct file *file)
{
	struct ss_probed_file *probed;

	mutex_lock(&ss_files_lock);
	list_for_each_entry(probed, &ss_files, link) {
		struct ss_claim *claim;

		if (!is_live_in(probed, recording))
			continue;
		claim = find_claim(probed, file);
		if (claim && probed->claim_count > 1)
			drop_claim(probed, claim);
		else if (claim || !file)
			ss_placement_retire(probed);
	}
	mutex_unlock(&ss_files_lock);
}

static bool is_clearing_up_after(const struct ss_recording *recording)
{
	struct ss_probed_file *probed;

	list_for_each_entry(probed, &ss_files, link) {
		if (probed->owner == recording && probed->is_busy &&
		    !time_after(jiffies, probed->deadline))
			return true;
	}
	return false;
}

void ss_uprobes_leave(struct ss_recording *recording)
{
	struct ss_probed_file *probed;

	mutex_lock(&ss_files_lock);
	while (is_clearing_up_after(recording))
		ss_placement_await(HZ / 10);
	list_for_each_entry(probed, &ss_files, link) {
		if (probed->owner == recording)
			probed->owner = NULL;
	}
	mutex_unlock(&ss_files_lock);
}
