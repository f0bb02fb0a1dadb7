// SPDX-License-Identifier: GPL-2.0
#include <linux/stacktrace.h>

#include "arch.h"
#include "compat_work.h"
#include "recording.h"
#include "resources.h"

#define BURST_GAP_NS NSEC_PER_MSEC
#define ID_CPU_SHIFT 48

static unsigned long switch_count(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

static u64 next_id(struct ss_cpu *cpu)
{
	return (u64)cpu->id << ID_CPU_SHIFT | ++cpu->captures.count;
}

static const struct ss_kernel_stack *kernel_stack(struct ss_captures *captures,
						  const struct ss_request *request)
{
	struct ss_kernel_stack *stack = &captures->kernel;

	if (request->id == captures->resumed_id)
		return &captures->resumed;
	stack->depth = request->with_kernel ?
			       stack_trace_save(stack->frames, STALLSNOOP_KERNEL_DEPTH, 0) :
			       0;
	return stack;
}

/* Here, since the switch to a thread cannot yet read its memory. */
static void read_timeout(const struct ss_settings *settings, struct stallsnoop_stack *stack,
			 const struct pt_regs *regs)
{
	unsigned int which = ss_call_traits(settings, ss_call_number(current, regs)) &
			     STALLSNOOP_CALL_TIMEOUT_ARGUMENT;
	u64 arguments[STALLSNOOP_CALL_ARGUMENTS];

	if (!which || which > STALLSNOOP_CALL_ARGUMENTS)
		return;
	ss_call_arguments(arguments, regs);
	if (arguments[which - 1] && ss_read_user(stack->timeout, arguments[which - 1],
						 sizeof(stack->timeout)) == sizeof(stack->timeout))
		stack->header.flags |= STALLSNOOP_STACK_TIMEOUT;
}

static void write_record(struct ss_cpu *cpu, const struct ss_request *request, struct pt_regs *regs,
			 const struct stallsnoop_walk *walk)
{
	const struct ss_kernel_stack *kernel = kernel_stack(&cpu->captures, request);
	u32 budget = ss_has_user_stack(current) ? min(ss_stack_bytes, cpu->ring.size / 8) : 0;
	u32 walk_room = budget && walk ? min_t(u32, STALLSNOOP_WALK_BYTES, cpu->ring.size / 16) : 0;
	struct stallsnoop_stack *stack;
	u32 depth = kernel->depth, size;
	bool is_wait = budget && request->id == cpu->captures.woken_id;

	size = struct_size(stack, data, depth);
	stack = ss_ring_reserve_optional(&cpu->ring, STALLSNOOP_RECORD_STACK,
					 size + ALIGN(budget, 8) + walk_room +
						 (is_wait ? SS_RESOURCES_BYTES : 0),
					 request->time_ns);
	if (!stack)
		return;
	memset((char *)stack + sizeof(stack->header), 0, sizeof(*stack) - sizeof(stack->header));
	stack->id = request->id;
	stack->pid = current->tgid;
	stack->kernel_depth = depth;
	memcpy(stack->data, kernel->frames, depth * sizeof(*kernel->frames));
	if (budget) {
		size += ss_copy_user_stack(cpu, stack, regs, &stack->data[depth], budget);
		read_timeout(&cpu->recording->settings, stack, regs);
	}
	if (walk_room)
		size += ss_walk_run(walk, stack, &stack->data[depth], regs, (char *)stack + size,
				    walk_room);
	if (is_wait) {
		struct ss_waiting waiting = { current, regs, cpu->captures.asleep_since_ns, -1 };

		stack->resources_size = ss_describe_resources((char *)stack + size, &waiting);
		size += stack->resources_size;
	}
	stack->header.size = size;
	ss_ring_commit(&cpu->ring, &stack->header);
}

static void write_stack(struct ss_cpu *cpu, const struct ss_request *request, struct pt_regs *regs)
{
	rcu_read_lock();
	write_record(cpu, request, regs, ss_walk_of_current(&cpu->recording->walks));
	rcu_read_unlock();
}

u64 ss_capture_now(struct ss_cpu *cpu, struct pt_regs *user_regs, bool with_kernel, u64 now)
{
	struct ss_request request = { .id = next_id(cpu),
				      .time_ns = now,
				      .with_kernel = with_kernel };

	write_stack(cpu, &request, user_regs);
	return request.id;
}

/* Hard interrupt, normally taken the moment that the requester lets interrupts in. */
static void serve_requests(struct irq_work *work)
{
	struct ss_cpu *cpu = container_of(work, struct ss_cpu, captures.work);
	struct ss_captures *captures = &cpu->captures;

	for (unsigned int i = 0; i < captures->pending; i++) {
		const struct ss_request *request = &captures->requests[i];

		/* After another switch, the stack would no longer be the one that was asked for. */
		if (request->task == current && request->switches == switch_count(current))
			write_stack(cpu, request, task_pt_regs(current));
		else
			ss_ring_count_miss(&cpu->ring, STALLSNOOP_RECORD_STACK);
	}
	captures->pending = 0;
	/* After the commits: a reader that sees nothing pending sees the stacks. */
	smp_store_release(&cpu->ring.shared->pending_ns, 0);
}

/* No tracepoint fires on a CPU that is offline, where the irq_work would never run. */
u64 ss_capture_later(struct ss_cpu *cpu, const struct task_struct *task, bool with_kernel, u64 now)
{
	struct ss_captures *captures = &cpu->captures;
	struct ss_request *request;

	if (captures->pending == SS_CAPTURE_REQUESTS) {
		ss_ring_count_miss(&cpu->ring, STALLSNOOP_RECORD_STACK);
		return 0;
	}
	request = &captures->requests[captures->pending++];
	*request = (struct ss_request){ .task = task,
					.switches = switch_count(task),
					.id = next_id(cpu),
					.time_ns = now,
					.with_kernel = with_kernel };
	if (captures->pending == 1) {
		WRITE_ONCE(cpu->ring.shared->pending_ns, now);
		irq_work_queue(&captures->work);
	}
	return request->id;
}

/* One buffer will do: a request from before the last switch is no longer served. */
u64 ss_capture_resuming(struct ss_cpu *cpu, struct task_struct *task, u64 now)
{
	struct ss_captures *captures = &cpu->captures;

	if (unlikely(!ss_can_read_resuming_stack(task)))
		return ss_capture_later(cpu, task, true, now);
	ss_read_resuming_stack(&captures->known, task, &captures->resumed);
	captures->resumed_id = ss_capture_later(cpu, task, false, now);
	return captures->resumed_id;
}

/*
 * A burst is one thread making the same system call from the same place on the same object, such
 * as a futex woken for all or a process signalled thread by thread.
 */
u64 ss_capture_waker(struct ss_cpu *cpu, u64 now)
{
	struct ss_captures *captures = &cpu->captures;
	struct ss_call_site site = { .tid = current->pid };
	struct pt_regs *regs = task_pt_regs(current);

	if (ss_has_user_stack(current)) {
		site.ip = instruction_pointer(regs);
		site.sp = user_stack_pointer(regs);
		site.argument = ss_first_argument(regs);
	}
	if (memcmp(&site, &captures->last_waker, sizeof(site)) ||
	    ss_elapsed(captures->last_waker_ns, now) > BURST_GAP_NS) {
		captures->last_waker = site;
		captures->last_waker_ns = now;
		/* Where there is a user stack, it says more than "futex_wake" would. */
		captures->last_waker_id = ss_capture_later(cpu, current, !site.ip, now);
	}
	return captures->last_waker_id;
}

void ss_captures_init(struct ss_captures *captures)
{
	/* Hard, or PREEMPT_RT would run it in a thread of its own. */
	captures->work = IRQ_WORK_INIT_HARD(serve_requests);
}

void ss_captures_sync(struct ss_captures *captures)
{
	irq_work_sync(&captures->work);
}
