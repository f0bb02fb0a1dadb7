// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "unit.h"
#include "util/clock.h"
#include "util/units.h"

#define REFUSED (-EINVAL)
#define TOO_LARGE (-ERANGE)
#define UNTOUCHED INT64_MIN

typedef bool parser(const char *text, int64_t *result);

/* A refusal leaves the result alone, so that it can hold a default. */
static void assert_parses(parser *parse, const char *text, int64_t expected)
{
	int64_t result = UNTOUCHED;

	if (!parse(text, &result)) {
		assert_true(result == UNTOUCHED);
		result = -errno;
	}
	if (result != expected)
		fail_msg("\"%s\" gave %lld", text, (long long)result);
}

static void times_are_parsed(void **state)
{
	assert_parses(parse_time, "0", 0);
	assert_parses(parse_time, "2", 2 * NS_PER_S);
	assert_parses(parse_time, "7ns", 7);
	assert_parses(parse_time, "250us", 250 * NS_PER_US);
	assert_parses(parse_time, "250µs", 250 * NS_PER_US);
	assert_parses(parse_time, "1.001ms", 1001 * NS_PER_US);
	assert_parses(parse_time, ".5s", 500 * NS_PER_MS);
	assert_parses(parse_time, " 1.5 m\n", 90 * NS_PER_S);
	assert_parses(parse_time, "24h", 86400 * NS_PER_S);
	assert_parses(parse_time, "0.1ns", REFUSED);
	assert_parses(parse_time, "9999999h", TOO_LARGE);
	assert_parses(parse_time, "5 parsecs", REFUSED);
	assert_parses(parse_time, "1m30x", REFUSED);
	assert_parses(parse_time, "0:75:00", REFUSED);
}

static void times_may_have_several_units_in_any_case(void **state)
{
	static const char *const ninety[] = { "90S",	"1m30s",     "1M30S",
					      "1m 30s", "1min30sec", "90 Seconds",
					      "0h1.5m", "00:01:30",  "1 minute 30 secs",
					      "90000MS" };

	for (size_t i = 0; i < G_N_ELEMENTS(ninety); i++)
		assert_parses(parse_time, ninety[i], 90 * NS_PER_S);
	assert_parses(parse_time, "1H30M", 5400 * NS_PER_S);
	assert_parses(parse_time, "7d", 604800 * NS_PER_S);
	assert_parses(parse_time, "1w", 604800 * NS_PER_S);
	assert_parses(parse_time, "1 day 2 hrs", 93600 * NS_PER_S);
}

static void an_ambiguous_time_gets_advice(void **state)
{
	static const char *const cases[][2] = {
		{ "1M", "months" },
		{ "1h30", "needs a unit" },
		{ "1:30", "hours" },
		{ "1,500ms", "comma" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_parses(parse_time, cases[i][0], REFUSED);
		assert_non_null(strstr(advise_on_time(cases[i][0]) ?: "", cases[i][1]));
	}
	assert_null(advise_on_time("soon"));
}

static void sizes_and_counts_are_parsed(void **state)
{
	assert_parses(parse_size, "100", 100);
	assert_parses(parse_size, "512K", 512 << 10);
	assert_parses(parse_size, "512k", 512 << 10);
	assert_parses(parse_size, "1.5 MiB", 3 << 19);
	assert_parses(parse_size, "64Mi", 64 << 20);
	assert_parses(parse_size, "64 mb", 64 << 20);
	assert_parses(parse_size, "1Ti", INT64_C(1) << 40);
	assert_parses(parse_size, "1G1M", REFUSED);
	assert_parses(parse_size, "8G", INT64_C(8) << 30);
	assert_parses(parse_size, "9999999999G", TOO_LARGE);
	assert_parses(parse_size, "1s", REFUSED);
	assert_parses(parse_count, "010", 10);
	assert_parses(parse_count, "9223372036854775807", INT64_MAX);
	assert_parses(parse_count, "9223372036854775808", TOO_LARGE);
	assert_parses(parse_count, "1.5", REFUSED);
}

static void what_is_no_plain_number_is_refused(void **state)
{
	static const char *const texts[] = { "",    " ",    ".",   "-1",    "+1",  "nan", "inf",
					     "1e3", "0x10", "1,5", "1.2.3", "1 2", "m",	  "1\xff" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		assert_parses(parse_time, texts[i], REFUSED);
		assert_parses(parse_size, texts[i], REFUSED);
		assert_parses(parse_count, texts[i], REFUSED);
	}
}

static void rounding_up_moves_to_the_next_unit(void **state)
{
	assert_string_equal(TIME_TEXT(0), "0");
	assert_string_equal(TIME_TEXT(9940), "9.9 us");
	assert_string_equal(TIME_TEXT(9960), "10 us");
	assert_string_equal(TIME_TEXT(999600), "1.0 ms");
	assert_string_equal(TIME_TEXT(-81500000), "-81.5 ms");
	assert_string_equal(TIME_TEXT(999960000), "1.00 s");
	assert_string_equal(TIME_TEXT(630 * NS_PER_S), "10.5 min");
	assert_string_equal(TIME_TEXT(86400 * NS_PER_S), "24.0 h");
	assert_string_equal(TIME_TEXT(604800 * NS_PER_S), "7.0 days");
	assert_string_equal(SIZE_TEXT(1023), "1023 B");
	assert_string_equal(SIZE_TEXT(1536), "1.5 KiB");
	assert_string_equal(SIZE_TEXT(-1536), "-1.5 KiB");
	assert_string_equal(SIZE_TEXT((1 << 20) - 1), "1.0 MiB");
	assert_string_equal(SIZE_TEXT((1 << 30) - 1), "1.00 GiB");
}

static void the_clock_is_local(void **state)
{
	g_setenv("TZ", "EAST-2", TRUE);
	tzset();
	assert_string_equal(format_clock(3723 * NS_PER_S + 45999999).text, "03:02:03.045");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_parsed),
		cmocka_unit_test(times_may_have_several_units_in_any_case),
		cmocka_unit_test(an_ambiguous_time_gets_advice),
		cmocka_unit_test(sizes_and_counts_are_parsed),
		cmocka_unit_test(what_is_no_plain_number_is_refused),
		cmocka_unit_test(rounding_up_moves_to_the_next_unit),
		cmocka_unit_test(the_clock_is_local),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
