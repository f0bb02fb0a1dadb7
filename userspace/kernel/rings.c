// SPDX-License-Identifier: GPL-2.0
#include "kernel/rings.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/clock.h"

struct rings {
	struct stallsnoop_cursor *cursors;
	size_t page_size, cursors_size, ring_size;
	int64_t received;
	unsigned int count;
	const struct stallsnoop_ring *cpus[]; /* NULL for a CPU that is not possible */
};

struct rings *rings_map(int device_fd, const struct module_info *info, struct error *error)
{
	struct rings *rings = g_malloc0(sizeof(*rings) + info->cpus * sizeof(void *));
	size_t page = sysconf(_SC_PAGESIZE);
	void *memory;

	rings->page_size = page;
	rings->ring_size = info->ring_bytes;
	rings->count = info->cpus;
	rings->cursors_size = (info->cpus * sizeof(*rings->cursors) + page - 1) / page * page;
	memory = mmap(NULL, rings->cursors_size, PROT_READ | PROT_WRITE, MAP_SHARED, device_fd, 0);
	if (memory == MAP_FAILED)
		goto fail;
	rings->cursors = memory;
	for (unsigned int cpu = 0; cpu < info->cpus; cpu++) {
		memory = mmap(NULL, page + rings->ring_size, PROT_READ, MAP_SHARED, device_fd,
			      (off_t)((cpu + 1) * page));
		if (memory == MAP_FAILED && errno == ENXIO)
			continue;
		if (memory == MAP_FAILED)
			goto fail;
		rings->cpus[cpu] = memory;
		/* Children of ours must neither read the rings nor keep the recording alive. */
		madvise(memory, page + rings->ring_size, MADV_DONTFORK);
	}
	madvise(rings->cursors, rings->cursors_size, MADV_DONTFORK);
	return rings;

fail:
	error_set(error, "cannot map the module's rings: %s; try a lower ring_kb", strerror(errno));
	rings_unmap(rings);
	return NULL;
}

void rings_unmap(struct rings *rings)
{
	if (!rings)
		return;
	for (unsigned int cpu = 0; cpu < rings->count; cpu++) {
		if (rings->cpus[cpu])
			munmap((void *)rings->cpus[cpu], rings->page_size + rings->ring_size);
	}
	if (rings->cursors)
		munmap(rings->cursors, rings->cursors_size);
	g_free(rings);
}

static bool stack_is_valid(const struct stallsnoop_stack *stack)
{
	uint64_t size = sizeof(*stack) + (uint64_t)stack->kernel_depth * sizeof(stack->data[0]);

	for (int i = 0; i < STALLSNOOP_SEGMENTS; i++)
		size += stack->segments[i].size;
	return stack->kernel_depth <= STALLSNOOP_KERNEL_DEPTH && size <= stack->header.size;
}

bool record_is_valid(const struct stallsnoop_header *record)
{
	static const size_t least[STALLSNOOP_RECORD_TYPES] = {
		[STALLSNOOP_RECORD_GAP] = sizeof(struct stallsnoop_gap),
		[STALLSNOOP_RECORD_STACK] = sizeof(struct stallsnoop_stack),
		[STALLSNOOP_RECORD_THREAD] = sizeof(struct stallsnoop_thread),
		[STALLSNOOP_RECORD_WAIT] = sizeof(struct stallsnoop_wait),
		[STALLSNOOP_RECORD_SAMPLE] = sizeof(struct stallsnoop_sample),
		[STALLSNOOP_RECORD_SIGNAL] = sizeof(struct stallsnoop_signal),
		[STALLSNOOP_RECORD_PROBE] = sizeof(struct stallsnoop_hit),
		[STALLSNOOP_RECORD_CPU_ONLINE] = sizeof(struct stallsnoop_cpu_online),
	};

	if (record->type >= STALLSNOOP_RECORD_TYPES || !least[record->type] ||
	    record->size < least[record->type])
		return false;
	if (record->type == STALLSNOOP_RECORD_STACK)
		return stack_is_valid((const void *)record);
	if (record->type == STALLSNOOP_RECORD_PROBE && record->size > least[record->type])
		return !((const char *)record)[record->size - 1];
	return true;
}

/* Returns the time of the first record left behind, or INT64_MAX. */
static int64_t drain_records(struct rings *rings, unsigned int cpu, record_reader *read,
			     void *context)
{
	const char *data = (const char *)rings->cpus[cpu] + rings->page_size;
	uint64_t head = __atomic_load_n(&rings->cpus[cpu]->head, __ATOMIC_ACQUIRE);
	uint64_t tail = rings->cursors[cpu].tail;
	int64_t left_at = INT64_MAX;

	while (tail < head) {
		const struct stallsnoop_header *record =
			(const void *)(data + tail % rings->ring_size);

		if (record_is_valid(record) && !read(context, record)) {
			left_at = (int64_t)record->time_ns;
			break;
		}
		if (record->type != STALLSNOOP_RECORD_PAD && record->type != STALLSNOOP_RECORD_GAP)
			rings->received++;
		tail += record->size;
	}
	__atomic_store_n(&rings->cursors[cpu].tail, tail, __ATOMIC_RELEASE);
	return left_at;
}

int64_t rings_drain(struct rings *rings, record_reader *read, void *context)
{
	int64_t whole_until = clock_now_ns();

	for (unsigned int cpu = 0; cpu < rings->count; cpu++) {
		const struct stallsnoop_ring *ring = rings->cpus[cpu];
		struct stallsnoop_gap gap = { { sizeof(gap), STALLSNOOP_RECORD_GAP } };
		int64_t pending_ns, left_at;

		if (!ring)
			continue;
		/* Both before the head: what they announce is then seen here or in the ring. */
		pending_ns = (int64_t)__atomic_load_n(&ring->pending_ns, __ATOMIC_ACQUIRE);
		gap.header.time_ns = __atomic_load_n(&ring->gap_first_ns, __ATOMIC_ACQUIRE);
		gap.last_ns = __atomic_load_n(&ring->gap_last_ns, __ATOMIC_RELAXED);
		left_at = drain_records(rings, cpu, read, context);
		if (gap.header.time_ns)
			read(context, &gap.header);
		whole_until = MIN(whole_until, MIN(left_at, pending_ns ?: INT64_MAX));
	}
	return whole_until;
}

static enum loss loss_of(unsigned int type)
{
	switch (type) {
	case STALLSNOOP_RECORD_STACK:
		return LOSS_STACK;
	case STALLSNOOP_RECORD_THREAD:
		return LOSS_THREAD;
	case STALLSNOOP_RECORD_WAIT:
		return LOSS_WAIT;
	case STALLSNOOP_RECORD_SAMPLE:
		return LOSS_CPU;
	case STALLSNOOP_RECORD_SIGNAL:
		return LOSS_SIGNAL;
	case STALLSNOOP_RECORD_PROBE:
		return LOSS_PROBE;
	default:
		return LOSS_OTHER;
	}
}

static int64_t load(const __u64 *counter)
{
	return (int64_t)__atomic_load_n(counter, __ATOMIC_RELAXED);
}

void rings_count(const struct rings *rings, struct stats *stats)
{
	struct counters *counters = &stats->counters;
	int64_t wait_shift = 0, probe_shift = 0;

	counters->records = rings->received;
	counters->produced = 0;
	memset(counters->lost, 0, sizeof(counters->lost));
	for (unsigned int cpu = 0; cpu < rings->count; cpu++) {
		const struct stallsnoop_ring *ring = rings->cpus[cpu];

		if (!ring)
			continue;
		counters->produced += load(&ring->produced);
		for (unsigned int type = 0; type < STALLSNOOP_RECORD_TYPES; type++)
			counters->lost[loss_of(type)] += load(&ring->lost[type]);
		wait_shift = MAX(wait_shift, load(&ring->wait_shift));
		probe_shift = MAX(probe_shift, load(&ring->probe_shift));
	}
	stats->wait_period_factor = INT64_C(1) << wait_shift;
	stats->alloc_period_factor = INT64_C(1) << probe_shift;
}
