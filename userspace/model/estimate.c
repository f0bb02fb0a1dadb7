// SPDX-License-Identifier: GPL-2.0
/*
 * The sampled part of a total is a weighted sum of counts. With few of them it is far from normal,
 * so the range comes from a gamma distribution of the same mean and variance, as in Fay and
 * Feuer's interval. Its high end allows for one more of the heaviest event having been missed.
 */
#include "model/estimate.h"

#include "util/array.h"

/* Leaves 2.5% of a normal distribution on either side. */
#define Z 1.96

void estimate_merge(struct estimate *sum, const struct estimate *other)
{
	sum->total = add_capped(sum->total, other->total);
	sum->observed = add_capped(sum->observed, other->observed);
	sum->sampled = add_capped(sum->sampled, other->sampled);
	sum->variance += other->variance;
	sum->heaviest = MAX(sum->heaviest, other->heaviest);
	sum->heaviest_variance = MAX(sum->heaviest_variance, other->heaviest_variance);
}

void estimate_add(struct estimate *estimate, int64_t size, int64_t weight)
{
	struct estimate one = { .total = weight, .observed = MIN(size, weight) };

	if (weight > size) {
		one.sampled = one.heaviest = weight;
		one.variance = one.heaviest_variance = (double)weight * (double)(weight - size);
	}
	estimate_merge(estimate, &one);
}

void estimate_allow_for(struct estimate *estimate, const struct estimate *other)
{
	if (estimate->total)
		return;
	estimate->heaviest = other->heaviest;
	estimate->heaviest_variance = other->heaviest_variance;
}

/* Wilson and Hilferty's approximation: the cube root of a gamma variable is nearly normal. */
static double gamma_quantile(double mean, double variance, double z)
{
	double spread = sqrt(variance) / mean / 3;
	double root = 1 - spread * spread + z * spread;

	return mean * root * root * root;
}

static int64_t at_most(double value, int64_t most)
{
	return value < (double)most ? (int64_t)value : most;
}

/* The total, with its sampled part taken to be @sampled instead. */
static int64_t total_with(const struct estimate *estimate, double sampled)
{
	return at_most((double)(estimate->total - estimate->sampled) + sampled, INT64_MAX);
}

int64_t estimate_low(const struct estimate *estimate)
{
	int64_t low;

	if (!estimate->sampled)
		return estimate->total;
	low = total_with(
		estimate,
		fmax(gamma_quantile((double)estimate->sampled, estimate->variance, -Z), 0));
	return CLAMP(low, estimate->observed, estimate->total);
}

int64_t estimate_high(const struct estimate *estimate)
{
	int64_t high;

	if (estimate_is_exact(estimate))
		return estimate->total;
	high = total_with(estimate,
			  gamma_quantile((double)estimate->sampled + (double)estimate->heaviest,
					 estimate->variance + estimate->heaviest_variance, Z));
	return MAX(high, estimate->total);
}

struct figure estimate_within(const struct estimate *estimate, int64_t most)
{
	int64_t low = estimate_low(estimate), high = estimate_high(estimate);

	most = MAX(most, estimate->observed);
	/* The sample is known to have come out too high, so its low end did as well. */
	if (estimate->total > most) {
		low = at_most((double)low * (double)most / (double)estimate->total, most);
		low = MAX(low, estimate->observed);
	}
	return (struct figure){ MIN(estimate->total, most), low, MIN(high, most) };
}

/* The two are independent, so their errors add as the sides of a right triangle do. */
struct figure figure_change(struct figure before, struct figure after)
{
	double down =
		hypot((double)(after.value - after.low), (double)(before.high - before.value));
	double up = hypot((double)(after.high - after.value), (double)(before.value - before.low));
	int64_t change = after.value - before.value;

	return (struct figure){ change, -add_capped(-change, at_most(down, INT64_MAX)),
				add_capped(change, at_most(up, INT64_MAX)) };
}
