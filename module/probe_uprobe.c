// SPDX-License-Identifier: GPL-2.0
/* What a probe in user space does when hit. Handlers run in the probed thread, under RCU. */
#include "rests.h"
#include "uprobe.h"

struct hit {
	u64 arguments[STALLSNOOP_ARGUMENTS];
	u64 frame, size;
	u16 flags;
};

static struct ss_probe *probe_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct ss_probe, uprobe.consumer);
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

/* Forks of a server share their sites, as in waits.c. */
static u32 site_of(const struct ss_probe *probe, struct pt_regs *regs, u64 detail)
{
	u64 caller = 0;

	ss_return_address(&caller, regs);
	return ss_mix(caller ^ (u64)probe, detail);
}

/* Returns for how many hits of its size it stands, or 0 if it is not kept. */
static u32 sample(struct ss_cpu *cpu, const struct ss_probe *probe, struct ss_thread *thread,
		  struct pt_regs *regs, u64 size, u64 now)
{
	struct ss_offer offer = { .kind = ss_mix((u64)probe, 0), .size = size };

	if (!ss_sample_keeps(ss_random(~thread->random_stream, thread->sampled_hits++), size,
			     probe->spec.period))
		return 0;
	offer.site = site_of(probe, regs, ss_thread_pointer(current) - user_stack_pointer(regs));
	return ss_budget_offer(&cpu->budgets->sampled_hits, &cpu->budgets->classes, &offer, now);
}

/* A first argument that is a small number is a reason, and a rare reason keeps its stack. */
static u32 ask_for_stack(struct ss_cpu *cpu, const struct ss_probe *probe, struct ss_thread *thread,
			 const struct hit *hit, u64 now)
{
	u32 site = ss_mix((u64)probe + current->tgid, min_t(u64, hit->arguments[0], U8_MAX));
	struct ss_offer offer = { site, site, 1 };
	u32 factor =
		ss_budget_offer(&cpu->budgets->pause_stacks, &cpu->budgets->classes, &offer, now);

	thread->stack_refused_ns = factor ? 0 : now;
	return factor;
}

static u32 ask_for_late_stack(struct ss_thread *thread, u64 now)
{
	u64 refused_ns = thread->stack_refused_ns;

	thread->stack_refused_ns = 0;
	return refused_ns && ss_elapsed(refused_ns, now) >= STALLSNOOP_LATE_STACK_NS;
}

/* Interrupts are off. */
static void write_hit(struct ss_cpu *cpu, const struct ss_probe *probe, struct ss_thread *thread,
		      struct pt_regs *regs, const struct hit *hit)
{
	bool is_entry = !(hit->flags & STALLSNOOP_HIT_RETURN);
	u32 flags = is_entry ? probe->spec.flags : 0, factor = 0;
	u64 now = ss_now(), weight = 0, stack_id = 0;
	struct stallsnoop_hit *record;

	if (probe->spec.period) {
		factor = sample(cpu, probe, thread, regs, hit->size, now);
		if (!factor)
			return;
		if (check_mul_overflow(ss_sample_weight(hit->size, probe->spec.period), (u64)factor,
				       &weight))
			weight = U64_MAX;
	} else if (flags & STALLSNOOP_PROBE_STACK) {
		factor = ask_for_stack(cpu, probe, thread, hit, now);
	} else if (flags & STALLSNOOP_PROBE_LATE_STACK) {
		factor = ask_for_late_stack(thread, now);
	}
	if (factor && flags & (STALLSNOOP_PROBE_STACK | STALLSNOOP_PROBE_LATE_STACK))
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
	record->factor = factor;
	record->reserved = 0;
	memcpy(record->arguments, hit->arguments, sizeof(record->arguments));
	if (is_entry)
		record->header.size = sizeof(*record) + fetch_texts(&probe->spec, record);
	ss_ring_commit(&cpu->ring, &record->header);
}

static void report(struct ss_recording *recording, const struct ss_probe *probe,
		   struct ss_thread *thread, struct pt_regs *regs, const struct hit *hit)
{
	unsigned long flags;

	local_irq_save(flags);
	write_hit(this_cpu_ptr(recording->cpus), probe, thread, regs, hit);
	local_irq_restore(flags);
}

/* One sampled function that jumps to another leaves no frame to tell by, so it is caught here. */
static bool is_tail_call(const struct ss_probe *probe, struct ss_thread *thread,
			 struct pt_regs *regs, const struct hit *hit)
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

/* In doubt the breakpoint is planted, and on_entry() filters. */
static bool is_traced_mm(struct ss_recording *recording, struct mm_struct *mm)
{
	struct task_struct *owner;

	if (!recording)
		return false;
	if (mm == current->mm && ss_threads_find_target(&recording->threads, current))
		return true;
	owner = ss_mm_owner(mm);
	return owner ? !!ss_threads_find_target(&recording->threads, owner) : mm != current->mm;
}

static bool is_resting_mm(struct ss_recording *recording, const struct ss_probe *probe,
			  struct mm_struct *mm)
{
	const struct task_struct *task;

	if (!(probe->spec.flags & STALLSNOOP_PROBE_MAY_REST))
		return false;
	task = mm == current->mm ? current : ss_mm_owner(mm);
	return task && ss_is_resting(recording, task);
}

/* Once stopping has begun, exits go unseen and the table may name a task that is gone. */
static struct ss_thread *current_thread(struct ss_recording *recording)
{
	if (!recording || READ_ONCE(recording->state) != SS_STARTED)
		return NULL;
	return ss_threads_find_target(&recording->threads, current);
}

static void report_entry(struct ss_recording *recording, const struct ss_probe *probe,
			 struct ss_thread *thread, struct pt_regs *regs)
{
	struct hit hit = { .frame = user_stack_pointer(regs) };

	fetch_arguments(&probe->spec, regs, &hit);
	if (probe->spec.period) {
		u64 count = probe->spec.argument_count > 1 ? hit.arguments[1] : 1;

		if (check_mul_overflow(hit.arguments[0], count, &hit.size) ||
		    is_tail_call(probe, thread, regs, &hit))
			return;
	}
	report(recording, probe, thread, regs, &hit);
}

/*
 * The kernel takes a breakpoint out for a handler with the map only read-locked, so two threads
 * could each lower the semaphore. The worker does it under the write lock instead, when the
 * recorder next asks, provided that it can tell whose map this is.
 */
static int dismiss(const struct ss_probe *probe)
{
	if (!probe->spec.semaphore || atomic_read(&current->mm->mm_users) == 1)
		return UPROBE_HANDLER_REMOVE;
	if (ss_mm_owner(current->mm) && !READ_ONCE(probe->file->needs_replanting))
		WRITE_ONCE(probe->file->needs_replanting, true);
	return 0;
}

static int on_entry(struct uprobe_consumer *consumer, struct pt_regs *regs SS_HANDLER_EXTRA)
{
	const struct ss_probe *probe = probe_of(consumer);
	struct ss_recording *recording;
	struct ss_thread *thread;
	int verdict = 0;

	rcu_read_lock();
	recording = rcu_dereference(probe->file->recording);
	thread = current_thread(recording);
	/* A fork inherits breakpoints. A vfork shares them, and 6.1 removes without asking. */
	if (thread ? is_resting_mm(recording, probe, current->mm) :
		     !is_traced_mm(recording, current->mm))
		verdict = dismiss(probe);
	else if (thread)
		report_entry(recording, probe, thread, regs);
	rcu_read_unlock();
	return verdict;
}

static int on_return(struct uprobe_consumer *consumer, unsigned long function,
		     struct pt_regs *regs SS_HANDLER_EXTRA)
{
	struct hit hit = { .frame = ss_entry_sp(regs), .flags = STALLSNOOP_HIT_RETURN };
	const struct ss_probe *probe = probe_of(consumer);
	struct ss_recording *recording;
	struct ss_thread *thread;

	rcu_read_lock();
	recording = rcu_dereference(probe->file->recording);
	thread = current_thread(recording);
	if (thread)
		report(recording, probe, thread, regs, &hit);
	rcu_read_unlock();
	return 0;
}

/*
 * Asked before a breakpoint is planted, by a process that maps the file or by our own worker; and
 * otherwise when another probe goes, about breakpoints that are there already.
 */
static bool wants_mm(struct uprobe_consumer *consumer, SS_FILTER_CONTEXT struct mm_struct *mm)
{
	const struct ss_probe *probe = probe_of(consumer);
	struct ss_probed_file *file = probe->file;
	struct ss_recording *recording;
	bool is_traced;

	rcu_read_lock();
	recording = rcu_dereference(file->recording);
	is_traced = is_traced_mm(recording, mm) && !is_resting_mm(recording, probe, mm);
	rcu_read_unlock();
	if (!is_traced || (mm != current->mm && !READ_ONCE(probe->is_registering)))
		return is_traced;
	if (ss_stamp_holds(file->inode, file->stamp) &&
	    ss_code_pages_match(&probe->code, file->inode))
		return true;
	WRITE_ONCE(file->needs_replanting, true);
	return false;
}

void ss_probe_set_handlers(struct ss_probe *probe)
{
	for (unsigned int i = 0; i < probe->spec.argument_count; i++) {
		if (probe->spec.arguments[i].flags & STALLSNOOP_ARGUMENT_TEXT)
			probe->text_bytes += STALLSNOOP_TEXT_MAX + 1;
	}
	probe->uprobe.consumer.handler = on_entry;
	probe->uprobe.consumer.filter = wants_mm;
	if (probe->spec.flags & STALLSNOOP_PROBE_RETURN)
		probe->uprobe.consumer.ret_handler = on_return;
}

static int ignore_hit(struct uprobe_consumer *consumer, struct pt_regs *regs SS_HANDLER_EXTRA)
{
	return 0;
}

void ss_probe_set_silent(struct ss_probe *probe)
{
	probe->uprobe.consumer.handler = ignore_hit;
	probe->uprobe.consumer.filter = wants_mm;
}
