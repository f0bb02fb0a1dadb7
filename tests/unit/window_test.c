// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "background/segments.h"
#include "background/trigger.h"
#include "background/window.h"
#include "unit.h"
#include "util/array.h"

#define START_NS (100 * NS_PER_S)
#define KEEP_NS (4 * NS_PER_S)

static struct stats stats = { .start_ns = START_NS };

/* One segment for each second. */
static void pass_seconds(struct window *window, const struct trigger *trigger, int seconds)
{
	while (seconds--) {
		stats.duration_ns += NS_PER_S;
		window_put(window, TABLE_STATS, &stats);
		window_hold(window, trigger_needs_from(trigger));
		window_rotate(window);
	}
}

static void a_stall_stays_until_its_dump_is_written(void **state)
{
	struct window_limits limits = { KEEP_NS, 64 << 20 };
	struct trigger trigger = { .least_ns = NS_PER_S, .keep_ns = KEEP_NS };
	struct error error;
	struct window *window = window_create(*state, &limits, &stats, &error);

	assert_non_null(window);
	pass_seconds(window, &trigger, 10);
	assert_int_equal(window_duration(window), KEEP_NS + NS_PER_S);

	trigger_note(&trigger, 1, NS_PER_S, START_NS + stats.duration_ns);
	pass_seconds(window, &trigger, 10);
	assert_int_equal(window_duration(window), KEEP_NS + 11 * NS_PER_S);

	/* As when the dumper has been started, and then when it has ended. */
	trigger = (struct trigger){ .dumper = 1, .dumping_from_ns = trigger.from_ns };
	pass_seconds(window, &trigger, 10);
	assert_int_equal(window_duration(window), KEEP_NS + 21 * NS_PER_S);

	trigger.dumper = 0;
	pass_seconds(window, &trigger, 1);
	assert_int_equal(window_duration(window), KEEP_NS + NS_PER_S);
	assert_int_equal(window_close(window, &error), 0);
}

static int make_directory(void **state)
{
	*state = g_dir_make_tmp("window_test.XXXXXX", NULL);
	return *state ? 0 : -1;
}

static int remove_directory(void **state)
{
	g_autofree char *directory = *state;
	g_autofree char *window = g_build_filename(directory, WINDOW_NAME, NULL);
	g_autoptr(GArray) numbers = segments_list(window);

	array_for_each(int64_t, number, numbers)
		segment_remove(window, *number);
	return rmdir(window) ?: rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_stays_until_its_dump_is_written),
	};

	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
