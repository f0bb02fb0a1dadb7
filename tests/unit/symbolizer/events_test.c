// SPDX-License-Identifier: GPL-2.0
/* Mapping events from the running kernel: their order, their number, and the wake-ups. */
#include <poll.h>

#include "kernel/mapping_events.h"
#include "stage.h"

#define HOPS 2000
#define FLOOD 8000

struct tally {
	pid_t pid;
	unsigned int mappings, out_of_order, gaps;
	bool has_exited;
};

static void count(void *context, const struct mapping_event *event)
{
	struct tally *tally = context;
	uint64_t index = (event->mapping.start - CHURN_START) / PAGE;

	tally->gaps += event->type == MAPPING_GAP;
	if (event->pid != tally->pid)
		return;
	tally->has_exited |= event->type == MAPPING_LEADER_EXIT;
	if (event->type == MAPPING_MMAP && index < FLOOD)
		tally->out_of_order += index != tally->mappings++;
}

static void cpus_are_merged_in_order_and_in_batches(void **state)
{
	struct tally tally = { 0 };
	struct error error;
	struct mapping_events *events = mapping_events_create(count, &tally, &error);
	struct pollfd readable = { mapping_events_fd(events), POLLIN };
	int64_t start_ns = clock_now_ns();
	struct actor actor = actor_start("./alpha hop " G_STRINGIFY(HOPS));
	unsigned int wakeups = 0;

	tally.pid = actor.pid;
	for (; !tally.has_exited; wakeups++) {
		assert_int_equal(poll(&readable, 1, 10000), 1);
		mapping_events_read(events);
	}
	assert_int_equal(tally.mappings, HOPS);
	assert_int_equal(tally.out_of_order, 0);
	assert_in_range(wakeups, 1, 10 + 2 * (clock_now_ns() - start_ns) / NS_PER_MS);
	actor_finish(&actor);
	mapping_events_destroy(events);
}

static void loss_is_known_without_a_later_event(void **state)
{
	struct tally tally = { 0 };
	struct error error;
	struct mapping_events *events = mapping_events_create(count, &tally, &error);
	struct actor actor = actor_start("./alpha pin churn " G_STRINGIFY(FLOOD) " sample wait");

	tally.pid = actor.pid;
	actor_sample(&actor);
	mapping_events_read(events);
	assert_in_range(tally.mappings, 1, FLOOD - 1);
	assert_true(tally.mappings + mapping_events_lost(events) >= FLOOD);
	assert_true(tally.gaps > 0);
	actor_finish(&actor);
	mapping_events_destroy(events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(cpus_are_merged_in_order_and_in_batches),
		stage_test(loss_is_known_without_a_later_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
