// SPDX-License-Identifier: GPL-2.0
/*
 * Reading another process's memory waits for its address space's lock, which a stalled process may
 * never give up. So a thread of its own does the reading, and is abandoned if it gets stuck.
 */
#include "record/peek.h"

#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/uio.h>

#include "runtimes/arch.h"
#include "symbols/raw_stack.h"
#include "util/array.h"
#include "util/error.h"

#define PATIENCE_US (2 * G_TIME_SPAN_SECOND)
#define MAX_ABANDONED 4
#define MAX_TOTAL_MIB 32

/* Shared with the reading thread, and freed by whichever side lets go last. */
struct job {
	GArray *requests;
	unsigned int first;
	uint32_t stack_bytes;
	GAsyncQueue *results; /* one for each request */
	int is_abandoned;
};

/* Stuck readers, so that a recorder that runs for months does not collect them without bound. */
static int live_readers;

static size_t read_memory(const struct peek_request *request, void *to, uint64_t from, size_t size)
{
	struct iovec local = { to, size }, remote = { GSIZE_TO_POINTER(from), size };
	ssize_t copied = process_vm_readv((pid_t)request->snapshot.thread.task.tid, &local, 1,
					  &remote, 1, 0);

	return MAX(copied, 0);
}

static uint64_t read_word(const struct peek_request *request, uint64_t base, int64_t offset)
{
	uint64_t word;

	return base && read_memory(request, &word, base + offset, sizeof(word)) == sizeof(word) ?
		       word :
		       0;
}

static uint64_t find_coroutine(const struct peek_request *request)
{
	const struct stallsnoop_coroutines *layout = &request->coroutines;
	uint64_t worker;

	if (!request->has_coroutines)
		return 0;
	worker = read_word(request, request->snapshot.thread_pointer, layout->tls);
	worker = read_word(request, worker, layout->worker);
	if (read_word(request, worker, layout->worker_tid) != request->snapshot.namespace_tid)
		return 0;
	return read_word(request, worker, layout->running);
}

static void add_segment(const struct peek_request *request, struct stallsnoop_stack *stack,
			unsigned int index, uint64_t sp, uint64_t top, uint32_t most)
{
	struct stallsnoop_segment *segment = &stack->segments[index];
	char *to = (char *)stack + stack->header.size;
	size_t copied = 0;

	/* The red zone may lie outside the mapping. */
	for (int below = RED_ZONE_BYTES; below >= 0 && !copied; below -= RED_ZONE_BYTES) {
		segment->address = sp - below;
		copied = read_memory(request, to, segment->address,
				     top > sp ? MIN(top - segment->address, most) : most);
	}
	segment->size = copied & ~7;
	stack->header.size += segment->size;
}

static struct stallsnoop_stack *read_user_stack(const struct peek_request *request, uint32_t most)
{
	const struct stallsnoop_snapshot *snapshot = &request->snapshot;
	const struct stallsnoop_coroutines *layout = &request->coroutines;
	struct stallsnoop_stack *stack = g_malloc(sizeof(*stack) + 2 * (size_t)most);
	uint64_t sp = snapshot->registers[RAW_REGISTER_SP], coroutine = find_coroutine(request);
	uint64_t low = read_word(request, coroutine, layout->stack_low);
	uint64_t high = read_word(request, coroutine, layout->stack_high);
	uint64_t parked_sp = read_word(request, coroutine, layout->parked_sp);
	bool on_coroutine = sp >= low && sp < high;

	*stack = (struct stallsnoop_stack){
		.header = { sizeof(*stack), STALLSNOOP_RECORD_STACK, snapshot->stack_flags,
			    snapshot->thread.header.time_ns },
		.pid = snapshot->thread.task.pid,
		.coroutine_id = read_word(request, coroutine, layout->id),
	};
	memcpy(stack->registers, snapshot->registers, sizeof(stack->registers));
	add_segment(request, stack, 0, sp, on_coroutine ? high : snapshot->thread_pointer, most);
	if (!on_coroutine && parked_sp >= low && parked_sp < high) {
		stack->parked_sp = parked_sp;
		stack->parked_ip = read_word(request, coroutine, layout->parked_ip);
		stack->parked_fp = read_word(request, coroutine, layout->parked_fp);
		add_segment(request, stack, 1, parked_sp, high, most);
	}
	return g_realloc(stack, stack->header.size);
}

/* Each line reads "[<0>] function+0x1a/0x2b", perhaps followed by " [module]". */
static char **read_kernel_stack(const struct stallsnoop_task *task)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/stack", task->pid, task->tid);
	g_autofree char *text = NULL;
	char **lines;

	g_file_get_contents(path, &text, NULL, NULL);
	lines = g_strsplit(text ? g_strchomp(text) : "", "\n", 0);
	for (char **line = lines; *line; line++) {
		const char *name = *line + strcspn(*line, " ");
		char *plain;

		name += *name == ' ';
		plain = g_strdup_printf("%.*s%s", (int)strcspn(name, "+"), name,
					strstr(name, " [") ?: "");
		g_free(*line);
		*line = plain;
	}
	return lines;
}

static struct peek *peek_thread(const struct peek_request *request, uint32_t stack_bytes,
				bool has_room)
{
	const struct stallsnoop_snapshot *snapshot = &request->snapshot;
	struct peek *peek = g_new0(struct peek, 1);

	peek->serial = snapshot->thread.serial;
	peek->switches = snapshot->thread.switches;
	peek->kernel = read_kernel_stack(&snapshot->thread.task);
	if (!(snapshot->stack_flags & STALLSNOOP_STACK_USER))
		return peek;
	peek->is_over_limit = !has_room;
	if (has_room) {
		peek->user = read_user_stack(request, stack_bytes);
		/* A futex call's first argument is the lock word, with which the mutex begins. */
		peek->mutex_owner = read_word(request, snapshot->registers[c_argument_registers[0]],
					      offsetof(pthread_mutex_t, __data.__owner));
	}
	return peek;
}

static void free_peek(void *data)
{
	struct peek *peek = data;

	g_strfreev(peek->kernel);
	g_free(peek->user);
	g_free(peek);
}

static void clear_job(void *data)
{
	struct job *job = data;

	g_array_unref(job->requests);
	g_async_queue_unref(job->results);
}

static void *run_job(void *data)
{
	struct job *job = data;
	size_t total = 0;

	for (unsigned int i = job->first;
	     i < job->requests->len && !g_atomic_int_get(&job->is_abandoned); i++) {
		struct peek *peek =
			peek_thread(&g_array_index(job->requests, struct peek_request, i),
				    job->stack_bytes, total < MAX_TOTAL_MIB << 20);

		total += peek->user ? peek->user->header.size : 0;
		g_async_queue_push(job->results, peek);
	}
	g_atomic_rc_box_release_full(job, clear_job);
	g_atomic_int_add(&live_readers, -1);
	return NULL;
}

/* Returns the first request that got no answer. */
static unsigned int collect(GArray *requests, unsigned int next, uint32_t stack_bytes,
			    GHashTable *peeks)
{
	struct job *job = g_atomic_rc_box_new0(struct job);
	struct peek *peek;
	pthread_t reader;

	*job = (struct job){ g_array_ref(requests), next, stack_bytes,
			     g_async_queue_new_full(free_peek) };
	if (pthread_create(&reader, NULL, run_job, g_atomic_rc_box_acquire(job))) {
		g_atomic_rc_box_release(job);
		g_atomic_rc_box_release_full(job, clear_job);
		return requests->len;
	}
	g_atomic_int_inc(&live_readers);
	while (next < requests->len &&
	       (peek = g_async_queue_timeout_pop(job->results, PATIENCE_US))) {
		g_hash_table_insert(peeks, ID_KEY(peek->serial), peek);
		next++;
	}
	g_atomic_int_set(&job->is_abandoned, true);
	if (next == requests->len)
		pthread_join(reader, NULL);
	else
		pthread_detach(reader);
	g_atomic_rc_box_release_full(job, clear_job);
	return next;
}

static uint32_t pid_of(const void *request)
{
	return ((const struct peek_request *)request)->snapshot.thread.task.pid;
}

static int by_process(const void *a, const void *b)
{
	return COMPARE(pid_of(a), pid_of(b));
}

static void warn_of_limit(GHashTable *peeks)
{
	unsigned int unread = 0;
	GHashTableIter iterator;
	void *peek;

	g_hash_table_iter_init(&iterator, peeks);
	while (g_hash_table_iter_next(&iterator, NULL, &peek))
		unread += ((const struct peek *)peek)->is_over_limit;
	if (unread)
		log_warning("the threads that are still waiting have more than %d MiB of stacks, "
			    "so the user stack is missing for %u of them; trace fewer processes",
			    MAX_TOTAL_MIB, unread);
}

GHashTable *peek_threads(GArray *requests, uint32_t stack_bytes)
{
	GHashTable *peeks = g_hash_table_new_full(NULL, NULL, NULL, free_peek);
	const struct peek_request *all = (const void *)requests->data;
	unsigned int next = 0;

	g_array_sort(requests, by_process);
	while (next < requests->len && g_atomic_int_get(&live_readers) < MAX_ABANDONED) {
		unsigned int stuck = collect(requests, next, stack_bytes, peeks);

		for (next = stuck; next < requests->len && !by_process(&all[next], &all[stuck]);)
			next++;
	}
	warn_of_limit(peeks);
	if (g_hash_table_size(peeks) < requests->len)
		log_warning("a process's memory could not be read in time, so %u of the threads "
			    "that are still waiting have no stacks",
			    requests->len - g_hash_table_size(peeks));
	return peeks;
}
