// SPDX-License-Identifier: GPL-2.0
#include "record/queue.h"

#define AFTER_STACKS (UINT64_C(1) << 63)

struct entry {
	uint64_t time_ns, order;
	struct stallsnoop_header *record;
};

void queue_init(struct queue *queue)
{
	*queue = (struct queue){ .heap = g_array_new(FALSE, FALSE, sizeof(struct entry)) };
}

static struct entry *entries(const struct queue *queue)
{
	return (struct entry *)(void *)queue->heap->data;
}

void queue_deinit(struct queue *queue)
{
	for (unsigned int i = 0; i < queue->heap->len; i++)
		g_free(entries(queue)[i].record);
	g_array_free(queue->heap, TRUE);
}

static bool precedes(const struct entry *a, const struct entry *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->order < b->order;
}

void queue_push(struct queue *queue, struct stallsnoop_header *record)
{
	struct entry entry = {
		.time_ns = record->time_ns,
		.order = queue->arrivals++ |
			 (record->type == STALLSNOOP_RECORD_STACK ? 0 : AFTER_STACKS),
		.record = record,
	};
	size_t at = queue->heap->len;
	struct entry *heap;

	g_array_append_val(queue->heap, entry);
	heap = entries(queue);
	for (; at && precedes(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
	queue->bytes += record->size + sizeof(entry);
}

struct stallsnoop_header *queue_pop(struct queue *queue, int64_t until_ns)
{
	struct entry *heap = entries(queue);
	size_t count = queue->heap->len, at = 0;
	struct stallsnoop_header *record;

	if (!count || (int64_t)heap[0].time_ns > until_ns)
		return NULL;
	record = heap[0].record;
	count--;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	g_array_set_size(queue->heap, count);
	queue->bytes -= record->size + sizeof(*heap);
	return record;
}

int64_t queue_first_ns(const struct queue *queue)
{
	return (int64_t)entries(queue)[0].time_ns;
}
