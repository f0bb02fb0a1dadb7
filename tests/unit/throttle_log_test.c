// SPDX-License-Identifier: GPL-2.0
#include "kernel/throttle_log.h"
#include "unit.h"

static struct throttle_log readings;

#define ASK(...) throttle_log_ask(&readings, &(struct throttle_question){ __VA_ARGS__ })

/* One reading every 100, from 100 on. */
static void read_totals(const int64_t *totals, size_t count)
{
	throttle_log_clear(&readings);
	for (size_t i = 0; i < count; i++)
		throttle_log_add(&readings, 100 * ((int64_t)i + 1), totals[i]);
}

#define READ(...) \
	read_totals((int64_t[]){ __VA_ARGS__ }, G_N_ELEMENTS(((int64_t[]){ __VA_ARGS__ })))

static void only_a_rise_around_the_wait_counts(void **state)
{
	READ(900, 900, 900, 980, 980, 980, 1060);
	assert_int_equal(ASK(110, 290, 40), THROTTLING_NONE);
	assert_int_equal(ASK(310, 390, 40), THROTTLING_SEEN);
	assert_int_equal(ASK(410, 590, 40), THROTTLING_NONE);
	assert_int_equal(ASK(210, 490, 140), THROTTLING_NONE);
}

static void siblings_get_the_same_answer(void **state)
{
	READ(0, 80);
	assert_int_equal(ASK(110, 190, 40), THROTTLING_SEEN);
	assert_int_equal(ASK(115, 195, 40), THROTTLING_SEEN);
}

static void what_the_readings_miss_is_not_seen(void **state)
{
	READ(900, 900);
	assert_int_equal(ASK(10, 90, 40), THROTTLING_LIKELY);
	assert_int_equal(ASK(210, 290, 40), THROTTLING_LIKELY);
	READ(0, 0);
	assert_int_equal(ASK(110, 190, .is_open = true), THROTTLING_POSSIBLE);
	throttle_log_clear(&readings);
	assert_int_equal(ASK(110, 190), THROTTLING_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_rise_around_the_wait_counts),
		cmocka_unit_test(siblings_get_the_same_answer),
		cmocka_unit_test(what_the_readings_miss_is_not_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
