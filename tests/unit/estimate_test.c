// SPDX-License-Identifier: GPL-2.0
#include "model/estimate.h"
#include "unit.h"
#include "util/clock.h"

#define RUNS 400
#define MS NS_PER_MS

/* So many events of one size, each of which stands for @weight if it is kept. */
struct events {
	int count;
	int64_t size, weight;
};

struct outcome {
	int stated, covered; /* runs that kept something, and those whose range held the truth */
	double width; /* on average, as a share of the truth */
};

static struct estimate sample(GRand *random, const struct events *kinds)
{
	struct estimate estimate = {};

	for (const struct events *kind = kinds; kind->count; kind++) {
		for (int i = 0; i < kind->count; i++) {
			if (g_rand_double(random) * (double)kind->weight < (double)kind->size)
				estimate_add(&estimate, kind->size, kind->weight);
		}
	}
	return estimate;
}

static void note(struct outcome *outcome, struct figure figure, int64_t truth)
{
	assert_true(figure.low <= figure.value && figure.value <= figure.high);
	outcome->stated++;
	outcome->covered += figure.low <= truth && truth <= figure.high;
	outcome->width += (double)(figure.high - figure.low) / (double)truth / RUNS;
}

static struct outcome simulate(const struct events *kinds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(14);
	struct outcome outcome = {};
	int64_t truth = 0;

	for (const struct events *kind = kinds; kind->count; kind++)
		truth += kind->count * kind->size;
	for (int run = 0; run < RUNS; run++) {
		struct estimate estimate = sample(random, kinds);

		if (estimate.total)
			note(&outcome, estimate_figure(&estimate), truth);
	}
	return outcome;
}

#define SIMULATE(...) simulate((const struct events[]){ __VA_ARGS__, {} })

/* 93% of 400 runs is two standard deviations below 95%. */
static void assert_covers(struct outcome outcome, double widest)
{
	assert_true(outcome.stated > RUNS / 4);
	if (outcome.covered < outcome.stated * 93 / 100 || outcome.width > widest)
		fail_msg("covered %d of %d, with a width of %.2f", outcome.covered, outcome.stated,
			 outcome.width);
}

/* The normal range for the first is 2 * 1.96 * sqrt(0.8 / 400) = 0.175 wide. */
static void many_samples_give_a_narrow_range_that_covers(void **state)
{
	assert_covers(SIMULATE({ 2000, 2 * MS, 10 * MS }), 0.19);
	assert_covers(SIMULATE({ 300, 9 * MS, 10 * MS }), 0.09);
}

static void a_few_heavy_samples_give_a_range_that_covers(void **state)
{
	assert_covers(SIMULATE({ 200, 25 * MS, 10000 * MS }), 6);
	assert_covers(SIMULATE({ 800, 25 * MS, 10000 * MS }), 4);
	assert_covers(SIMULATE({ 2000, 25 * MS, 10000 * MS }), 2.2);
}

static void a_few_nearly_certain_events_give_a_range_that_covers(void **state)
{
	assert_covers(SIMULATE({ 2, 9 * MS, 10 * MS }), 2);
	assert_covers(SIMULATE({ 5, 6 * MS, 10 * MS }), 2);
}

static void mixed_weights_give_a_range_that_covers(void **state)
{
	assert_covers(SIMULATE({ 50, 25 * MS, 25 * MS }, { 500, 25 * MS, 100 * MS },
			       { 1000, 25 * MS, 5000 * MS }, { 500, MS, 10 * MS }),
		      1.5);
}

/* From 2 s to 10 s. In one run out of seven, nothing of the 2 s is kept. */
static void the_range_of_a_change_covers(void **state)
{
	const struct events few[] = { { 80, 25 * MS, 1000 * MS }, {} };
	const struct events many[] = { { 400, 25 * MS, 1000 * MS }, {} };
	g_autoptr(GRand) random = g_rand_new_with_seed(14);
	struct outcome outcome = {};

	for (int run = 0; run < RUNS; run++) {
		struct estimate before = sample(random, few), after = sample(random, many);

		estimate_allow_for(&before, &after);
		note(&outcome, figure_change(estimate_figure(&before), estimate_figure(&after)),
		     8000 * MS);
	}
	assert_covers(outcome, 2.1);
}

static void certain_events_have_no_range(void **state)
{
	struct estimate estimate = {};

	estimate_add(&estimate, 30, 30);
	estimate_add(&estimate, 100, 98);
	estimate_add(&estimate, 500, 0);
	assert_true(estimate_is_exact(&estimate));
	assert_int_equal(estimate.total, 128);
	assert_int_equal(estimate_low(&estimate), 128);
	assert_int_equal(estimate_high(&estimate), 128);
	assert_false(figure_is_rough(estimate_figure(&estimate)));
}

static void the_range_stays_between_what_was_seen_and_what_is_possible(void **state)
{
	struct estimate estimate = {};
	struct figure figure;

	estimate_add(&estimate, 300 * MS, 300 * MS);
	estimate_add(&estimate, 25 * MS, 100 * MS);
	figure = estimate_within(&estimate, 350 * MS);
	assert_int_equal(figure.low, 325 * MS);
	assert_int_equal(figure.value, 350 * MS);
	assert_int_equal(figure.high, 350 * MS);
}

static void huge_weights_do_not_wrap(void **state)
{
	struct estimate estimate = {};

	for (int i = 0; i < 3; i++)
		estimate_add(&estimate, 1, INT64_MAX / 2);
	assert_in_range(estimate_low(&estimate), 3, estimate.total);
	assert_in_range(estimate_high(&estimate), estimate.total, INT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_samples_give_a_narrow_range_that_covers),
		cmocka_unit_test(a_few_heavy_samples_give_a_range_that_covers),
		cmocka_unit_test(a_few_nearly_certain_events_give_a_range_that_covers),
		cmocka_unit_test(mixed_weights_give_a_range_that_covers),
		cmocka_unit_test(the_range_of_a_change_covers),
		cmocka_unit_test(certain_events_have_no_range),
		cmocka_unit_test(the_range_stays_between_what_was_seen_and_what_is_possible),
		cmocka_unit_test(huge_weights_do_not_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
