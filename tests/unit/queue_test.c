// SPDX-License-Identifier: GPL-2.0
#include "record/queue.h"
#include "unit.h"

#define ROUNDS 200

struct numbered {
	struct stallsnoop_header header;
	uint64_t arrival;
};

static int in_due_order(const void *first, const void *second)
{
	const struct numbered *a = first, *b = second;
	bool is_stack = a->header.type == STALLSNOOP_RECORD_STACK;

	if (a->header.time_ns != b->header.time_ns)
		return a->header.time_ns < b->header.time_ns ? -1 : 1;
	if (a->header.type != b->header.type)
		return is_stack ? -1 : 1;
	return a->arrival < b->arrival ? -1 : 1;
}

static GList *push(struct queue *queue, GList *due, uint64_t time_ns, bool is_stack)
{
	struct numbered *record = g_new0(struct numbered, 1);

	record->header.size = sizeof(*record);
	record->header.type = is_stack ? STALLSNOOP_RECORD_STACK : STALLSNOOP_RECORD_WAIT;
	record->header.time_ns = time_ns;
	record->arrival = queue->arrivals;
	queue_push(queue, &record->header);
	return g_list_insert_sorted(due, record, in_due_order);
}

static GList *pop_until(struct queue *queue, GList *due, int64_t until_ns)
{
	while (due) {
		struct stallsnoop_header *expected = due->data;

		assert_int_equal(queue_first_ns(queue), expected->time_ns);
		if ((int64_t)expected->time_ns > until_ns)
			break;
		assert_ptr_equal(queue_pop(queue, until_ns), expected);
		g_free(expected);
		due = g_list_delete_link(due, due);
	}
	assert_null(queue_pop(queue, until_ns));
	assert_int_equal(!queue->bytes, !due);
	return due;
}

/* Each round, every CPU's ring gives its records in order, and they overlap those of the others. */
static void records_leave_by_time_with_stacks_first(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int cpus = 1; cpus <= 4; cpus++) {
		struct queue queue;
		GList *due = NULL;

		queue_init(&queue);
		for (int64_t now = 100; now < 100 + 20 * ROUNDS; now += 20) {
			for (int cpu = 0; cpu < cpus; cpu++) {
				for (int at = 0; at < 20; at += g_rand_int_range(random, 0, 9))
					due = push(&queue, due, now + at, g_rand_boolean(random));
			}
			due = pop_until(&queue, due, now + g_rand_int_range(random, -60, 30));
		}
		g_list_free(push(&queue, due, 0, false));
		queue_deinit(&queue);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_leave_by_time_with_stacks_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
