// SPDX-License-Identifier: GPL-2.0
#include "record/snapshot.h"

#include "analysis/causes.h"
#include "record/convert.h"
#include "record/peek.h"
#include "util/array.h"
#include "util/clock.h"

/* A wait that began while the stacks were being read says nothing, unless it is this long. */
#define LEAST_WITHOUT_STACK_NS (10 * NS_PER_MS)
#define LOCKING_FRAMES 6

static bool is_waiting(const struct stallsnoop_snapshot *thread)
{
	return thread->flags & STALLSNOOP_SNAPSHOT_OFF_CPU;
}

static int list_threads(struct snapshot *snapshot, struct control *control, struct error *error)
{
	int result;

	g_array_set_size(snapshot->threads, 0);
	snapshot->start_ns = clock_now_ns();
	result = control_snapshot(control, snapshot->threads, &snapshot->missed_threads, error);
	snapshot->end_ns = clock_now_ns();
	return result;
}

static GHashTable *peek_waiting(const struct snapshot *snapshot, const struct processes *processes,
				uint32_t stack_bytes)
{
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct peek_request));

	array_for_each(struct stallsnoop_snapshot, thread, snapshot->threads) {
		const struct process *process = processes_find(processes, thread->thread.task.pid);
		struct peek_request request = { .snapshot = *thread };

		if (process) {
			request.has_coroutines = process->go.has_coroutines;
			request.coroutines = process->go.coroutines;
		}
		if (is_waiting(thread))
			g_array_append_val(requests, request);
	}
	return peek_threads(requests, stack_bytes);
}

/* The second listing is the one that counts, and shows which stacks held still. */
int snapshot_take(struct snapshot *snapshot, struct control *control,
		  const struct processes *processes, uint32_t stack_bytes, struct error *error)
{
	*snapshot = (struct snapshot){
		.threads = g_array_new(FALSE, FALSE, sizeof(struct stallsnoop_snapshot)),
	};
	if (list_threads(snapshot, control, error))
		return -1;
	if (!stack_bytes)
		return 0;
	snapshot->peeks = peek_waiting(snapshot, processes, stack_bytes);
	return list_threads(snapshot, control, error);
}

void snapshot_release(struct snapshot *snapshot)
{
	g_array_unref(snapshot->threads);
	if (snapshot->peeks)
		g_hash_table_destroy(snapshot->peeks);
}

static bool is_locking_mutex(const struct stack *stack)
{
	for (unsigned int i = 0; stack && i < MIN(stack->depth, LOCKING_FRAMES); i++) {
		if (g_str_has_suffix(stack->frames[i].function, "pthread_mutex_lock"))
			return stack->frames[i].module &&
			       strstr(stack->frames[i].module, "/libc.so.6");
	}
	return false;
}

/* The mutex holds the ID that the owner has in its own namespace. */
static struct task find_owner(const struct snapshot *snapshot,
			      const struct stallsnoop_snapshot *waiter, uint32_t owner)
{
	bool same_namespace = waiter->namespace_tid == waiter->thread.task.tid;

	array_for_each(struct stallsnoop_snapshot, thread, snapshot->threads) {
		if (owner && thread->thread.task.pid == waiter->thread.task.pid &&
		    owner == (same_namespace ? thread->thread.task.tid : thread->namespace_tid))
			return task_from(&thread->thread.task, 0);
	}
	return (struct task){};
}

static void write_wait(const struct snapshot *snapshot, const struct stallsnoop_snapshot *thread,
		       struct interpreter *interpreter, const struct row_sink *sink)
{
	const struct peek *peek =
		g_hash_table_lookup(snapshot->peeks, ID_KEY(thread->thread.serial));
	struct wait wait = {
		.task = task_from(&thread->thread.task, 0),
		.blocked_ns = (int64_t)thread->blocked_ns,
		.runqueue_ns = (int64_t)thread->runqueue_ns,
		.throttled_ns = (int64_t)thread->throttled_ns,
		.cpu = thread->cpu,
		.open_end = true,
	};

	wait.weight_ns = wait_duration(&wait);
	wait.start_ns = time_of(&thread->thread.header) - wait.weight_ns;
	if (peek && peek->switches != thread->thread.switches)
		peek = NULL;
	if (!peek && wait.weight_ns < LEAST_WITHOUT_STACK_NS)
		return;
	if (peek)
		wait.kernel_stack =
			kernel_stack_from_names(peek->kernel, g_strv_length(peek->kernel));
	if (peek && peek->user) {
		wait.stack = stacks_unwind(interpreter->stacks, peek->user);
		wait.task.goid = goid_from(peek->user);
	}
	interpreter_judge_wait(interpreter, &wait, cause_of_block(wait.kernel_stack), thread->flags,
			       thread->cgroup_id);
	if (peek && wait.cause == CAUSE_LOCK && !wait.runqueue_ns && is_locking_mutex(wait.stack))
		wait.owner = find_owner(snapshot, thread, peek->mutex_owner);
	sink->put(sink->context, TABLE_WAITS, &wait);
	stack_put(wait.stack);
	stack_put(wait.kernel_stack);
}

void snapshot_write_waits(const struct snapshot *snapshot, struct interpreter *interpreter,
			  const struct row_sink *sink)
{
	array_for_each(struct stallsnoop_snapshot, thread, snapshot->threads) {
		if (snapshot->peeks && is_waiting(thread))
			write_wait(snapshot, thread, interpreter, sink);
	}
}
