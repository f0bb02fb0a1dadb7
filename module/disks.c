// SPDX-License-Identifier: GPL-2.0
/*
 * A request is queued by the task that wants it, except for dirty pages, which a kernel thread
 * writes back later. Those are credited to the process that last dirtied the same file.
 */
#include <linux/blkdev.h>
#include <linux/vmalloc.h>
#include <trace/events/block.h>
#include <trace/events/writeback.h>

#include "compat_block.h"
#include "disks.h"
#include "peek.h"
#include "recording.h"

#define MAX_LOADS 32
#define DIRTIER_BITS 12

/* A CPU's table is emptied so often in one window at most. Further processes are summed as one. */
#define MAX_OVERFLOWS 4

/* A file is named once it has so many more bytes than all others. */
#define LEAST_FILE_BYTES SZ_32K

struct ss_owner {
	u64 key; /* 0: nobody */
	u64 cgroup_id;
	char comm[STALLSNOOP_COMM_SIZE];
	bool is_traced;
};

/* Any CPU may replace one. */
struct ss_dirtier {
	u32 sequence; /* odd while it changes */
	bool is_device;
	u16 jiffy; /* when it last changed */
	const struct address_space *mapping; /* only compared */
	unsigned long inode;
	struct ss_owner owner;
};

/* Touched only by its own CPU with interrupts off. */
struct ss_loads {
	u64 window;
	u64 now; /* the clock is read only once in a jiffy, and for a new load */
	unsigned long jiffy;
	unsigned int count, overflows;
	struct ss_load {
		const struct gendisk *disk; /* only compared */
		u64 key;
		const struct address_space *mapping; /* of sum.file; only compared */
		bool is_named;
		struct stallsnoop_disk_load sum;
	} loads[MAX_LOADS];
};

/* A key is a process's ID, and above it what else tells its loads apart. */
#define KEY_INFERRED BIT_ULL(63)

static u64 make_key(u32 variant)
{
	return (u64)(variant & S32_MAX) << 32 | current->tgid;
}

/* An exec gives a process another name. */
static u64 process_key(void)
{
	return make_key(current->self_exec_id);
}

static void describe_current(struct ss_recording *recording, struct ss_owner *owner, u64 key)
{
	rcu_read_lock();
	owner->key = key;
	owner->cgroup_id = cgroup_id(task_dfl_cgroup(current));
	memcpy(owner->comm, (pid_alive(current) ? current->group_leader : current)->comm,
	       sizeof(owner->comm));
	owner->comm[sizeof(owner->comm) - 1] = '\0';
	owner->is_traced = ss_threads_find_traced(&recording->threads, current);
	rcu_read_unlock();
}

static struct ss_dirtier *dirtier_of(struct ss_recording *recording, const void *mapping)
{
	return &recording->disks.dirtiers[hash_ptr(mapping, DIRTIER_BITS)];
}

/* A kernel thread dirties a file's pages again when it cannot write them, which changes nothing. */
static noinline void note_dirtier(struct ss_recording *recording, struct ss_dirtier *dirtier,
				  const struct address_space *mapping)
{
	u32 sequence = READ_ONCE(dirtier->sequence);
	const struct inode *inode = mapping->host;
	bool is_kernel = current->flags & PF_KTHREAD;

	if (!inode || sequence & 1)
		return;
	/* Processes that share a file would otherwise pass this line to and fro for every page. */
	if (!is_kernel && READ_ONCE(dirtier->jiffy) == (u16)jiffies &&
	    READ_ONCE(dirtier->mapping) == mapping && READ_ONCE(dirtier->inode) == inode->i_ino)
		return;
	if (is_kernel && (READ_ONCE(dirtier->mapping) != mapping ||
			  (!S_ISBLK(inode->i_mode) && READ_ONCE(dirtier->inode) == inode->i_ino)))
		return;
	preempt_disable();
	if (cmpxchg(&dirtier->sequence, sequence, sequence + 1) == sequence) {
		WRITE_ONCE(dirtier->mapping, is_kernel ? NULL : mapping);
		WRITE_ONCE(dirtier->inode, inode->i_ino);
		WRITE_ONCE(dirtier->jiffy, (u16)jiffies);
		dirtier->is_device = S_ISBLK(inode->i_mode);
		describe_current(recording, &dirtier->owner, process_key());
		/* Pairs with the acquire in find_dirtier(). */
		smp_store_release(&dirtier->sequence, sequence + 2);
	}
	preempt_enable();
}

static void on_dirty(void *data, SS_FOLIO *folio, struct address_space *mapping)
{
	struct ss_dirtier *dirtier = dirtier_of(data, mapping);

	if (READ_ONCE(dirtier->mapping) == mapping &&
	    READ_ONCE(dirtier->owner.key) == process_key())
		return;
	if (mapping && in_task())
		note_dirtier(data, dirtier, mapping);
}

/*
 * The file whose cached pages are being read or written. Other memory, such as a buffer for direct
 * I/O, gives NULL or a pointer to something else.
 */
static __always_inline const struct address_space *mapping_of(struct bio *bio)
{
	SS_FOLIO *folio;

	if (!bio->bi_iter.bi_size || !bio->bi_io_vec ||
	    (bio_op(bio) != REQ_OP_READ && bio_op(bio) != REQ_OP_WRITE))
		return NULL;
	folio = ss_page_folio(bio->bi_io_vec[bio->bi_iter.bi_idx].bv_page);
	return ss_folio_is_in_transit(folio) ? READ_ONCE(folio->mapping) : NULL;
}

/* A device's own pages are also the journal's and the metadata's, which nobody is credited with. */
static bool find_dirtier(struct ss_recording *recording, struct bio *bio, struct ss_owner *owner)
{
	const struct address_space *mapping = mapping_of(bio);
	const struct ss_dirtier *dirtier = dirtier_of(recording, mapping);
	bool is_found;
	u32 sequence;

	if (!mapping || bio_op(bio) != REQ_OP_WRITE || bio->bi_opf & REQ_META)
		return false;
	/* This and the barrier below pair with the writer's in note_dirtier(). */
	sequence = smp_load_acquire(&dirtier->sequence);
	is_found = READ_ONCE(dirtier->mapping) == mapping &&
		   (!data_race(dirtier->is_device) || current->flags & PF_WQ_WORKER);
	*owner = data_race(dirtier->owner);
	owner->key |= KEY_INFERRED;
	smp_rmb();
	return is_found && !(sequence & 1) && sequence == READ_ONCE(dirtier->sequence);
}

/* For a kernel thread's request: the dirtier, or else the thread with the request's own cgroup. */
static noinline void find_owner(struct ss_recording *recording, struct bio *bio,
				struct ss_owner *owner)
{
	struct cgroup *cgroup;

	if (find_dirtier(recording, bio, owner))
		return;
	describe_current(recording, owner, 0);
	rcu_read_lock();
	cgroup = ss_bio_cgroup(bio);
	/* Version 1 has other IDs. */
	if (cgroup && cgroup->root == task_dfl_cgroup(current)->root)
		owner->cgroup_id = cgroup_id(cgroup);
	rcu_read_unlock();
	owner->key = make_key(owner->cgroup_id);
}

static void flush(struct ss_cpu *cpu, struct ss_loads *loads, u64 now)
{
	for (unsigned int i = 0; i < loads->count; i++) {
		struct stallsnoop_disk_load *sum = &loads->loads[i].sum, *record;

		record = ss_ring_reserve_optional(&cpu->ring, STALLSNOOP_RECORD_DISK_LOAD,
						  sizeof(*record), now);
		if (!record)
			continue;
		record->header.flags = sum->header.flags;
		sum->header = record->header;
		*record = *sum;
		ss_ring_commit(&cpu->ring, &record->header);
	}
	loads->count = 0;
}

static __always_inline struct ss_load *find_load(struct ss_loads *loads, const struct gendisk *disk,
						 u64 key)
{
	for (struct ss_load *load = loads->loads; load < loads->loads + loads->count; load++) {
		if (load->key == key && load->disk == disk)
			return load;
	}
	return NULL;
}

/* @owner is NULL for the current process. */
static noinline struct ss_load *add_load(struct ss_recording *recording, struct ss_loads *loads,
					 const struct gendisk *disk, const struct ss_owner *owner)
{
	u64 now = loads->now = ss_now();
	struct ss_owner own = {};
	struct ss_load *load;

	if (loads->overflows >= MAX_OVERFLOWS) {
		owner = &own;
		load = find_load(loads, disk, 0);
		if (load)
			return load;
	} else if (!owner) {
		owner = &own;
		describe_current(recording, &own, process_key());
	}
	if (loads->count == MAX_LOADS) {
		flush(this_cpu_ptr(recording->cpus), loads, now);
		loads->overflows++;
	}
	load = &loads->loads[loads->count++];
	*load = (struct ss_load){ disk, owner->key, .sum.cgroup_id = owner->cgroup_id };
	load->sum.first_ns = now;
	load->sum.header.flags = (owner->is_traced ? STALLSNOOP_LOAD_TRACED : 0) |
				 (owner->key & KEY_INFERRED ? STALLSNOOP_LOAD_INFERRED : 0);
	load->sum.task.pid = (u32)owner->key;
	load->sum.task.tid = (u32)owner->key;
	memcpy(load->sum.task.comm, owner->comm, sizeof(owner->comm));
	strscpy(load->sum.device, disk->disk_name, sizeof(load->sum.device));
	return load;
}

/* The page in transit keeps the inode, but not its name, which a rename may change meanwhile. */
static noinline void name_file(struct ss_load *load)
{
	const struct inode *inode = ss_peek_pointer(load->mapping->host);
	const struct hlist_node *alias;
	const struct dentry *dentry;
	char *name = load->sum.file;
	u64 hash_len;
	u32 length;

	load->is_named = true;
	/* An anonymous page on its way to swap has something else there, with a low bit set. */
	if (!IS_ALIGNED((unsigned long)load->mapping, sizeof(long)) ||
	    ss_peek_pointer(inode->i_mapping) != load->mapping || !S_ISREG(ss_peek(inode->i_mode)))
		return;
	alias = ss_peek_pointer(inode->i_dentry.first);
	if (!alias)
		return;
	dentry = container_of(alias, struct dentry, SS_DENTRY_ALIAS);
	hash_len = ss_peek(dentry->d_name.hash_len);
	length = hashlen_len(hash_len);
	if (length >= sizeof(load->sum.file) || ss_peek_pointer(dentry->d_inode) != inode ||
	    copy_from_kernel_nofault(name, ss_peek_pointer(dentry->d_name.name), length) ||
	    ss_peek(dentry->d_name.hash_len) != hash_len ||
	    ss_peek_pointer(dentry->d_inode) != inode)
		memset(name, 0, sizeof(load->sum.file));
}

/* A majority vote: bytes for another file cancel as many for the one that leads. */
static __always_inline void vote(struct ss_load *load, const struct address_space *mapping,
				 u32 bytes)
{
	if (mapping == load->mapping) {
		load->sum.file_bytes += bytes;
	} else if (load->sum.file_bytes >= bytes) {
		load->sum.file_bytes -= bytes;
		return;
	} else {
		load->sum.file_bytes = bytes - load->sum.file_bytes;
		load->mapping = mapping;
		if (load->is_named)
			memset(load->sum.file, 0, sizeof(load->sum.file));
		load->is_named = false;
	}
	if (mapping && !load->is_named && load->sum.file_bytes >= LEAST_FILE_BYTES)
		name_file(load);
}

static noinline void advance(struct ss_cpu *cpu, struct ss_loads *loads, u64 now)
{
	loads->now = now;
	loads->jiffy = jiffies;
	if (loads->window == now >> STALLSNOOP_LOAD_WINDOW_SHIFT)
		return;
	flush(cpu, loads, now);
	loads->window = now >> STALLSNOOP_LOAD_WINDOW_SHIFT;
	loads->overflows = 0;
}

static void on_bio(void *data, SS_BIO_QUEUE_EXTRA struct bio *bio)
{
	const struct gendisk *disk = ss_bio_disk(bio);
	struct ss_owner other, *owner = NULL;
	struct ss_recording *recording = data;
	struct ss_loads *loads;
	struct ss_load *load;
	unsigned long flags;

	if (unlikely(!in_task())) {
		other = (struct ss_owner){};
		owner = &other;
	} else if (current->flags & PF_KTHREAD) {
		find_owner(recording, bio, &other);
		owner = &other;
	}
	local_irq_save(flags);
	loads = this_cpu_ptr(recording->disks.loads);
	if (loads->jiffy != jiffies)
		advance(this_cpu_ptr(recording->cpus), loads, ss_now());
	load = find_load(loads, disk, owner ? owner->key : process_key()) ?:
		       add_load(recording, loads, disk, owner);
	load->sum.last_ns = loads->now;
	load->sum.requests++;
	if (bio_op(bio) == REQ_OP_READ)
		load->sum.read_bytes += bio->bi_iter.bi_size;
	else if (bio_op(bio) == REQ_OP_WRITE || bio_op(bio) == REQ_OP_ZONE_APPEND)
		load->sum.written_bytes += bio->bi_iter.bi_size;
	vote(load, mapping_of(bio), bio->bi_iter.bi_size);
	local_irq_restore(flags);
}

void ss_disks_on_tick(struct ss_cpu *cpu, u64 now)
{
	struct ss_loads *loads = this_cpu_ptr(cpu->recording->disks.loads);

	if (loads->count)
		advance(cpu, loads, now);
}

static bool has_loads(int id, void *data)
{
	const struct ss_recording *recording = data;

	return data_race(per_cpu_ptr(recording->disks.loads, id)->count);
}

void ss_disks_flush_here(void *data)
{
	struct ss_recording *recording = data;

	flush(this_cpu_ptr(recording->cpus), this_cpu_ptr(recording->disks.loads), ss_now());
}

void ss_disks_flush(struct ss_recording *recording)
{
	on_each_cpu_cond(has_loads, ss_disks_flush_here, recording, true);
}

void ss_disks_attach(struct ss_recording *recording)
{
	struct ss_hooks *hooks = &recording->hooks;

	if (!recording->settings.wait_period_ns || ss_hook(hooks, block_bio_queue, on_bio))
		return;
#ifdef HAVE_DIRTY_FOLIO
	ss_hook(hooks, writeback_dirty_folio, on_dirty);
#else
	ss_hook(hooks, writeback_dirty_page, on_dirty);
#endif
}

u64 ss_disks_bytes(void)
{
	return num_possible_cpus() * sizeof(struct ss_loads) +
	       (sizeof(struct ss_dirtier) << DIRTIER_BITS);
}

int ss_disks_init(struct ss_disks *disks)
{
	disks->loads = alloc_percpu(struct ss_loads);
	disks->dirtiers = vzalloc(sizeof(struct ss_dirtier) << DIRTIER_BITS);
	return disks->loads && disks->dirtiers ? 0 : -ENOMEM;
}

void ss_disks_destroy(struct ss_disks *disks)
{
	vfree(disks->dirtiers);
	free_percpu(disks->loads);
}
