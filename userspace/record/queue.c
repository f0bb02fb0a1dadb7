// SPDX-License-Identifier: GPL-2.0
#include "record/queue.h"

#define AFTER_STACKS (UINT64_C(1) << 63)

struct entry {
	int64_t time_ns;
	uint64_t order;
	struct stallsnoop_header *record;
};

void queue_init(struct queue *queue)
{
	*queue = (struct queue){ .run = g_array_new(FALSE, FALSE, sizeof(struct entry)),
				 .heap = g_array_new(FALSE, FALSE, sizeof(struct entry)) };
}

static struct entry *entries(const GArray *array)
{
	return (struct entry *)(void *)array->data;
}

void queue_deinit(struct queue *queue)
{
	while (queue->bytes)
		g_free(queue_pop(queue, INT64_MAX));
	g_array_free(queue->run, TRUE);
	g_array_free(queue->heap, TRUE);
}

static bool precedes(const struct entry *a, const struct entry *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->order < b->order;
}

static void add_to_heap(GArray *array, struct entry entry)
{
	size_t at = array->len;
	struct entry *heap;

	g_array_append_val(array, entry);
	heap = entries(array);
	for (; at && precedes(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
}

void queue_push(struct queue *queue, struct stallsnoop_header *record)
{
	struct entry entry = {
		.time_ns = (int64_t)record->time_ns,
		.order = queue->arrivals++ |
			 (record->type == STALLSNOOP_RECORD_STACK ? 0 : AFTER_STACKS),
		.record = record,
	};

	if (queue->run->len && precedes(&entry, &entries(queue->run)[queue->run->len - 1]))
		add_to_heap(queue->heap, entry);
	else
		g_array_append_val(queue->run, entry);
	queue->bytes += record->size + sizeof(entry);
}

static void drop_top_of_heap(GArray *array)
{
	struct entry *heap = entries(array);
	size_t count = array->len - 1, at = 0;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	g_array_set_size(array, count);
}

static void drop_head_of_run(struct queue *queue)
{
	if (++queue->taken < queue->run->len - queue->run->len / 2)
		return;
	g_array_remove_range(queue->run, 0, queue->taken);
	queue->taken = 0;
}

/* There must be one. */
static const struct entry *earliest(const struct queue *queue)
{
	const struct entry *top = entries(queue->heap), *head;

	if (!queue->run->len)
		return top;
	head = &entries(queue->run)[queue->taken];
	return queue->heap->len && precedes(top, head) ? top : head;
}

struct stallsnoop_header *queue_pop(struct queue *queue, int64_t until_ns)
{
	const struct entry *first = queue->bytes ? earliest(queue) : NULL;
	struct stallsnoop_header *record;

	if (!first || first->time_ns > until_ns)
		return NULL;
	record = first->record;
	if (first == entries(queue->heap))
		drop_top_of_heap(queue->heap);
	else
		drop_head_of_run(queue);
	queue->bytes -= record->size + sizeof(*first);
	return record;
}

int64_t queue_first_ns(const struct queue *queue)
{
	return earliest(queue)->time_ns;
}
