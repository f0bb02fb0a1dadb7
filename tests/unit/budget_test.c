// SPDX-License-Identifier: GPL-2.0
/* The module's budget in simulation, behind the first stage of sampling as it is in the module. */
#include <inttypes.h>
#include <math.h>

#include "../../module/budget.h"
#include "model/estimate.h"
#include "unit.h"
#include "util/clock.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define RATE 50
#define FLOOD_RATE 20000
#define FLOOD_KIND 230
#define STALL_KIND 202
#define STALL_SITE 0x5a11

struct cpu {
	struct ss_budget budget;
	struct ss_classes classes;
	__u64 stream, events;
	int64_t kept;
};

static struct cpu *cpu_create(int seed, __u32 rate)
{
	struct cpu *cpu = g_new0(struct cpu, 1);

	cpu->stream = ss_random(seed, 1);
	ss_budget_init(&cpu->budget, rate, ss_random(seed, 2), 0);
	return cpu;
}

static __u64 roll(struct cpu *cpu, __u64 bound)
{
	return ss_random_below(ss_random(cpu->stream, cpu->events++), bound);
}

/* Returns its weight, or 0. */
static int64_t offer(struct cpu *cpu, __u32 site, __u32 kind, bool is_timer, int64_t size,
		     int64_t now)
{
	struct ss_offer offer = { ss_mix(site, kind), kind, size >= PERIOD_NS ? size : 0,
				  is_timer };
	__u64 random = ss_random(cpu->stream, cpu->events++);
	__u32 count = offer.size ? 1 : ss_budget_skim(&cpu->budget, random, now), factor;

	if (!ss_sample_keeps(random, size, PERIOD_NS) || !count)
		return 0;
	offer.skimmed = count - 1;
	factor = ss_budget_offer(&cpu->budget, &cpu->classes, &offer, now);
	cpu->kept += factor != 0;
	return factor * (int64_t)ss_sample_weight(size, PERIOD_NS);
}

struct flood {
	unsigned int sites;
	int64_t idle_ns;
	bool is_timer;
	__u32 stall_kind;
	int stalls_a_second;
	int first_ms; /* after the flood's start. No stall of 50 ms can end sooner than 50. */
};

static void check_flood(const struct flood *flood, int seed)
{
	g_autofree struct cpu *cpu = cpu_create(seed, RATE);
	int64_t stall_ns = flood->first_ms * NS_PER_MS, seconds = 6;

	for (int64_t now = 0; now < seconds * NS_PER_S; now += NS_PER_S / FLOOD_RATE) {
		offer(cpu, roll(cpu, flood->sites), FLOOD_KIND, flood->is_timer, flood->idle_ns,
		      now);
		if (now < stall_ns)
			continue;
		if (offer(cpu, STALL_SITE, flood->stall_kind, false, 50 * NS_PER_MS, now) !=
		    50 * NS_PER_MS)
			fail_msg("beside %u sites, seed %d loses a stall at %" PRId64 " ms",
				 flood->sites, seed, now / NS_PER_MS);
		stall_ns += NS_PER_S / flood->stalls_a_second;
	}
	/* Bursts, and the blocks that are short while the flood is still being measured. */
	assert_in_range(cpu->kept, seconds * RATE / 2, seconds * RATE * 5 / 4 + 1400);
}

static void every_stall_is_kept_beside_a_flood(void **state)
{
	static const struct flood floods[] = {
		{ 3, 25 * NS_PER_MS, true, STALL_KIND, 20, 50 },
		{ 500, 25 * NS_PER_MS, true, STALL_KIND, 20, 50 },
		{ 500, 200 * NS_PER_MS, false, STALL_KIND, 20, 50 },
		/* More sites than fit in some sets of the table, or in all. */
		{ 1500, 50 * NS_PER_MS, false, STALL_KIND, 20, 1000 },
		{ 100000, 50 * NS_PER_MS, false, STALL_KIND, 20, 1000 },
		/* The same call, the same length, and only the site to tell them by. */
		{ 3, 50 * NS_PER_MS, false, FLOOD_KIND, 20, 500 },
		{ 500, 50 * NS_PER_MS, false, FLOOD_KIND, 5, 500 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(floods); i++) {
		for (int seed = 1; seed <= 20; seed++)
			check_flood(&floods[i], seed);
	}
}

static void an_unusual_length_at_a_common_site_is_kept(void **state)
{
	g_autofree struct cpu *cpu = cpu_create(1, RATE);

	for (int64_t now = 0; now < 3 * NS_PER_S; now += NS_PER_S / FLOOD_RATE) {
		offer(cpu, 1, FLOOD_KIND, true, 100 * NS_PER_MS, now);
		if (now % NS_PER_S)
			continue;
		assert_int_equal(offer(cpu, 1, FLOOD_KIND, true, 20 * NS_PER_MS, now),
				 20 * NS_PER_MS);
		assert_int_equal(offer(cpu, 1, FLOOD_KIND, true, NS_PER_S, now), NS_PER_S);
	}
}

/* Bursts and lulls, at sites that differ widely in how often they wait and for how long. */
static void simulate(int seed, struct estimate *estimates, int64_t *truths, unsigned int sites)
{
	static const int rates[] = { 300, 20000, 20, 4000 };
	g_autofree struct cpu *cpu = cpu_create(seed, RATE);

	for (int64_t now = 0; now < 4 * NS_PER_S; now += NS_PER_S / rates[now / NS_PER_S]) {
		unsigned int site = roll(cpu, 1 + roll(cpu, sites));
		int64_t size = (int64_t)roll(cpu, NS_PER_MS << 2 * site) + 1;
		int64_t weight = offer(cpu, site, FLOOD_KIND, site % 2, size, now);

		truths[site] += size;
		if (weight)
			estimate_add(&estimates[site], size, weight);
	}
}

static void ranges_cover_the_truth_and_totals_are_unbiased(void **state)
{
	enum {
		SITES = 5,
		RUNS = 100
	};
	double errors[SITES] = {}, squares[SITES] = {};
	int covered[SITES] = {};

	for (int seed = 1; seed <= RUNS; seed++) {
		struct estimate estimates[SITES] = {};
		int64_t truths[SITES] = {};

		simulate(seed, estimates, truths, SITES);
		for (int i = 0; i < SITES; i++) {
			double error = (double)estimates[i].total / (double)truths[i] - 1;

			covered[i] += estimate_low(&estimates[i]) <= truths[i] &&
				      truths[i] <= estimate_high(&estimates[i]);
			errors[i] += error;
			squares[i] += error * error;
		}
	}
	for (int i = 0; i < SITES; i++) {
		print_message("# site %d: covered %d times; mean error %.1f%%, spread %.1f%%\n", i,
			      covered[i], 100 * errors[i] / RUNS, 100 * sqrt(squares[i] / RUNS));
		assert_in_range(covered[i], 90, RUNS);
		/* Four standard errors. */
		assert_true(fabs(errors[i]) <= 4 * sqrt(squares[i]));
	}
}

/* They alternate, which would fool a sampler that took every so-manyth. One is seldom drawn. */
static void a_burst_at_two_sites_is_right_within_a_tenth(void **state)
{
	static const int64_t sizes[] = { 1500 * NS_PER_US, 6 * NS_PER_MS };

	for (int seed = 1; seed <= 100; seed++) {
		g_autofree struct cpu *cpu = cpu_create(seed, RATE);
		int64_t totals[2] = {}, each = 30000 + 200 * seed;
		int64_t burst_ns = seed % 2 ? NS_PER_S : NS_PER_S / 8;

		for (int64_t i = 0; i < 2 * each; i++)
			totals[i % 2] += offer(cpu, i % 2, FLOOD_KIND, true, sizes[i % 2],
					       i * burst_ns / each);
		for (int i = 0; i < 2; i++)
			assert_in_range(totals[i], each * sizes[i] * 9 / 10,
					each * sizes[i] * 11 / 10);
	}
}

static void all_is_kept_again_a_second_after_a_flood(void **state)
{
	g_autofree struct cpu *cpu = cpu_create(1, RATE);
	int64_t now, heaviest = 0;

	for (now = 0; now < NS_PER_S; now += NS_PER_US) {
		int64_t weight = offer(cpu, 1, FLOOD_KIND, true, PERIOD_NS, now);

		heaviest = MAX(heaviest, weight);
	}
	assert_int_equal(heaviest, SS_MAX_FACTOR * PERIOD_NS);
	for (; now < 4 * NS_PER_S; now += 2 * NS_PER_S / RATE) {
		int64_t weight = offer(cpu, 1, FLOOD_KIND, true, PERIOD_NS, now);

		if (now > 2 * NS_PER_S)
			assert_int_equal(weight, PERIOD_NS);
	}
}

static void a_rate_of_0_keeps_all_and_one_of_1_still_counts(void **state)
{
	g_autofree struct cpu *unlimited = cpu_create(1, 0), *slowest = cpu_create(1, 1);
	int64_t total = 0, events = 100000;

	for (int64_t i = 0; i < events; i++) {
		assert_int_equal(offer(unlimited, 1, 1, false, PERIOD_NS, i), PERIOD_NS);
		total += offer(slowest, 1, 1, false, PERIOD_NS, i * NS_PER_MS);
	}
	assert_in_range(total, events * PERIOD_NS * 95 / 100, events * PERIOD_NS * 105 / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_stall_is_kept_beside_a_flood),
		cmocka_unit_test(an_unusual_length_at_a_common_site_is_kept),
		cmocka_unit_test(ranges_cover_the_truth_and_totals_are_unbiased),
		cmocka_unit_test(a_burst_at_two_sites_is_right_within_a_tenth),
		cmocka_unit_test(all_is_kept_again_a_second_after_a_flood),
		cmocka_unit_test(a_rate_of_0_keeps_all_and_one_of_1_still_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
