// SPDX-License-Identifier: GPL-2.0
/* Probes in user space. Handlers run in the probed thread, preemptible. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat.h"
#include "probes.h"

struct probe {
	struct ss_uprobe uprobe;
	struct ss_recording *recording;
	struct file *file; /* the kernel's uprobe does not hold its inode */
	struct list_head link;
	struct ss_probe_spec spec;
	u32 text_bytes;
};

struct hit {
	u64 arguments[STALLSNOOP_ARGUMENTS];
	u64 frame, size;
	u16 flags;
};

static struct probe *probe_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct probe, uprobe.consumer);
}

static bool fetch_argument(const struct stallsnoop_argument *argument, const u64 *registers,
			   u64 *value)
{
	unsigned int unused_bits = 64 - 8 * argument->size;

	*value = 0;
	if (argument->operand == STALLSNOOP_OPERAND_CONSTANT)
		*value = argument->value;
	else if (argument->operand == STALLSNOOP_OPERAND_REGISTER)
		*value = registers[argument->reg];
	else if (ss_read_user(value, registers[argument->reg] + argument->value, argument->size) !=
		 argument->size)
		return false;

	*value <<= unused_bits;
	if (argument->flags & STALLSNOOP_ARGUMENT_SIGNED)
		*value = (s64)*value >> unused_bits;
	else
		*value >>= unused_bits;
	return true;
}

static void fetch_arguments(const struct ss_probe_spec *spec, struct pt_regs *regs, struct hit *hit)
{
	u64 registers[STALLSNOOP_REGISTERS];

	ss_save_registers(registers, regs);
	for (unsigned int i = 0; i < spec->argument_count; i++) {
		if (fetch_argument(&spec->arguments[i], registers, &hit->arguments[i]))
			hit->flags |= STALLSNOOP_HIT_FETCHED(i);
	}
}

/* Returns the bytes used. What followed the string in memory is wiped or left outside them. */
static u32 fetch_texts(const struct ss_probe_spec *spec, struct stallsnoop_hit *record)
{
	char *text = record->text;
	u32 used;

	for (unsigned int i = 0; i < spec->argument_count; i++) {
		size_t copied, length;

		if (!(spec->arguments[i].flags & STALLSNOOP_ARGUMENT_TEXT))
			continue;
		copied = ss_read_user(text, record->arguments[i], STALLSNOOP_TEXT_MAX + 1);
		length = strnlen(text, copied);
		if (!copied)
			record->header.flags &= ~STALLSNOOP_HIT_FETCHED(i);
		else if (length == copied)
			record->header.flags |= STALLSNOOP_HIT_TEXT_CUT(i);
		text += min_t(size_t, length, STALLSNOOP_TEXT_MAX);
		*text++ = '\0';
	}
	used = text - record->text;
	memset(text, 0, ALIGN(used, 8) - used);
	return ALIGN(used, 8);
}

/* Returns the weight, or 0 if the hit is not kept. */
static u64 sample(struct ss_cpu *cpu, struct ss_thread *thread, u64 size, u64 period, u64 now)
{
	u32 shift = ss_limiter_shift(&cpu->probe_limiter, now);
	u64 random = ss_random(~thread->random_stream, thread->sampled_hits++);

	if (!ss_sample_keeps(random, size, period << shift))
		return 0;
	ss_limiter_charge(&cpu->probe_limiter);
	if (shift > cpu->ring.shared->probe_shift)
		WRITE_ONCE(cpu->ring.shared->probe_shift, shift);
	return ss_sample_weight(size, period << shift);
}

/* Interrupts are off. */
static void write_hit(const struct probe *probe, struct ss_thread *thread, struct pt_regs *regs,
		      const struct hit *hit)
{
	struct ss_cpu *cpu = this_cpu_ptr(probe->recording->cpus);
	bool is_entry = !(hit->flags & STALLSNOOP_HIT_RETURN);
	u64 now = ss_now(), weight = 0, stack_id = 0;
	struct stallsnoop_hit *record;

	if (probe->spec.period) {
		weight = sample(cpu, thread, hit->size, probe->spec.period, now);
		if (!weight)
			return;
	}
	if (is_entry && probe->spec.flags & STALLSNOOP_PROBE_STACK)
		stack_id = ss_capture_now(cpu, regs, false, now);
	record = ss_ring_reserve(&cpu->ring, STALLSNOOP_RECORD_PROBE,
				 sizeof(*record) + (is_entry ? probe->text_bytes : 0), now);
	if (!record)
		return;
	record->header.flags = hit->flags;
	ss_name_task(&record->task, current);
	ss_thread_totals(thread, now, &record->totals);
	record->cookie = probe->spec.cookie;
	record->stack_id = stack_id;
	record->frame = hit->frame;
	record->weight = weight;
	memcpy(record->arguments, hit->arguments, sizeof(record->arguments));
	if (is_entry)
		record->header.size = sizeof(*record) + fetch_texts(&probe->spec, record);
	ss_ring_commit(&cpu->ring, &record->header);
}

static void report(const struct probe *probe, struct ss_thread *thread, struct pt_regs *regs,
		   const struct hit *hit)
{
	unsigned long flags;

	local_irq_save(flags);
	write_hit(probe, thread, regs, hit);
	local_irq_restore(flags);
}

/* One sampled function that jumps to another leaves no frame to tell by, so it is caught here. */
static bool is_tail_call(const struct probe *probe, struct ss_thread *thread, struct pt_regs *regs,
			 const struct hit *hit)
{
	struct ss_call call = { .probe = probe, .sp = hit->frame, .size = hit->size };
	struct ss_call last = thread->last_call;

	if (!ss_return_address(&call.return_address, regs))
		return false;
	if (last.probe != call.probe && last.sp == call.sp && last.size == call.size &&
	    last.return_address == call.return_address)
		return true;
	/* Only the head of a chain, or in a loop the next head would pass for its tail. */
	thread->last_call = call;
	return false;
}

/* Once stopping has begun, exits go unseen and the table may name a task that is gone. */
static struct ss_thread *current_thread(struct ss_recording *recording)
{
	if (READ_ONCE(recording->state) != SS_STARTED)
		return NULL;
	return ss_threads_find_traced(&recording->threads, current);
}

static int on_entry(struct uprobe_consumer *consumer, struct pt_regs *regs SS_HANDLER_EXTRA)
{
	const struct probe *probe = probe_of(consumer);
	struct ss_thread *thread = current_thread(probe->recording);
	struct hit hit = { .frame = user_stack_pointer(regs) };

	/* A fork inherits breakpoints. The kernel asks the filter again before it removes one. */
	if (!thread)
		return UPROBE_HANDLER_REMOVE;
	fetch_arguments(&probe->spec, regs, &hit);
	if (probe->spec.period) {
		u64 count = probe->spec.argument_count > 1 ? hit.arguments[1] : 1;

		if (check_mul_overflow(hit.arguments[0], count, &hit.size) ||
		    is_tail_call(probe, thread, regs, &hit))
			return 0;
	}
	report(probe, thread, regs, &hit);
	return 0;
}

static int on_return(struct uprobe_consumer *consumer, unsigned long function,
		     struct pt_regs *regs SS_HANDLER_EXTRA)
{
	const struct probe *probe = probe_of(consumer);
	struct ss_thread *thread = current_thread(probe->recording);
	struct hit hit = { .frame = ss_entry_sp(regs), .flags = STALLSNOOP_HIT_RETURN };

	if (thread)
		report(probe, thread, regs, &hit);
	return 0;
}

/* Whether to plant the breakpoint in @mm. In doubt it is planted, and on_entry() filters. */
static bool wants_mm(struct uprobe_consumer *consumer, SS_FILTER_CONTEXT struct mm_struct *mm)
{
	struct ss_threads *threads = &probe_of(consumer)->recording->threads;
	struct task_struct *owner;
	bool wanted;

	if (mm == current->mm && ss_threads_find_traced(threads, current))
		return true;
	rcu_read_lock();
	owner = ss_mm_owner(mm);
	wanted = owner ? !!ss_threads_find_traced(threads, owner) : mm != current->mm;
	rcu_read_unlock();
	return wanted;
}

/* Overlayfs maps the underlying file's pages. */
static struct inode *mapped_inode(struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

static bool is_in_file(const struct probe *probe, struct file *file)
{
	return !file || file_inode(probe->file) == file_inode(file);
}

int ss_uprobes_add(struct ss_recording *recording, struct file *file,
		   const struct ss_probe_spec *spec)
{
	struct probe *probe;
	int err;

	lockdep_assert_held(&recording->lock);
	if (recording->probe_count == STALLSNOOP_MAX_PROBES)
		return -ENOSPC;
	probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	if (!probe)
		return -ENOMEM;
	probe->recording = recording;
	probe->spec = *spec;
	for (unsigned int i = 0; i < spec->argument_count; i++) {
		if (spec->arguments[i].flags & STALLSNOOP_ARGUMENT_TEXT)
			probe->text_bytes += STALLSNOOP_TEXT_MAX + 1;
	}
	probe->uprobe.inode = mapped_inode(file);
	probe->uprobe.offset = spec->offset;
	probe->uprobe.semaphore = spec->semaphore;
	probe->uprobe.consumer.handler = on_entry;
	probe->uprobe.consumer.filter = wants_mm;
	if (spec->flags & STALLSNOOP_PROBE_RETURN)
		probe->uprobe.consumer.ret_handler = on_return;

	err = ss_uprobe_register(&probe->uprobe);
	if (err) {
		/* A registration that failed halfway was visible to running threads. */
		ss_uprobe_sync();
		kfree(probe);
		return err;
	}
	probe->file = get_file(file);
	list_add(&probe->link, &recording->probes);
	WRITE_ONCE(recording->probe_count, recording->probe_count + 1);
	return 0;
}

static int ignore_hit(struct uprobe_consumer *consumer, struct pt_regs *regs SS_HANDLER_EXTRA)
{
	return 0;
}

/*
 * uprobe_apply() is not exported. Registering a silent twin plants the breakpoints just as well,
 * and they stay when it goes, because the original's filter still wants them.
 */
static int replant(const struct probe *probe)
{
	struct probe twin = { .recording = probe->recording };
	int err;

	twin.uprobe.inode = probe->uprobe.inode;
	twin.uprobe.offset = probe->uprobe.offset;
	twin.uprobe.semaphore = probe->uprobe.semaphore;
	twin.uprobe.consumer.handler = ignore_hit;
	twin.uprobe.consumer.filter = wants_mm;
	err = ss_uprobe_register(&twin.uprobe);
	if (!err)
		ss_uprobe_unregister(&twin.uprobe);
	ss_uprobe_sync();
	return err;
}

int ss_uprobes_refresh(struct ss_recording *recording, struct file *file)
{
	struct probe *probe;
	int err = 0;

	lockdep_assert_held(&recording->lock);
	list_for_each_entry(probe, &recording->probes, link) {
		if (!err && is_in_file(probe, file))
			err = replant(probe);
	}
	return err;
}

void ss_uprobes_remove(struct ss_recording *recording, struct file *file)
{
	struct probe *probe, *next;
	LIST_HEAD(removed);

	lockdep_assert_held(&recording->lock);
	list_for_each_entry_safe(probe, next, &recording->probes, link) {
		if (!is_in_file(probe, file))
			continue;
		ss_uprobe_unregister(&probe->uprobe);
		list_move(&probe->link, &removed);
		WRITE_ONCE(recording->probe_count, recording->probe_count - 1);
	}
	if (list_empty(&removed))
		return;
	ss_uprobe_sync();
	list_for_each_entry_safe(probe, next, &removed, link) {
		fput(probe->file);
		kfree(probe);
	}
}
