/* SPDX-License-Identifier: GPL-2.0 */
/* A total that is worked out from a sample of its events, and how far off it may be. */
#ifndef STALLCTL_MODEL_ESTIMATE_H
#define STALLCTL_MODEL_ESTIMATE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is an empty one. */
struct estimate {
	int64_t total;
	int64_t observed; /* the part of it that was seen to happen */

	/* Of the events that stand for others. */
	int64_t sampled, heaviest;
	double variance, heaviest_variance;
};

/*
 * One event of @size that stands for @weight, having been kept with a chance of size / weight.
 * It is certain if @weight is no more than @size. A CPU sample has no size.
 */
void estimate_add(struct estimate *estimate, int64_t size, int64_t weight);
void estimate_merge(struct estimate *sum, const struct estimate *other);

/* If @estimate is empty, it may have missed events like those that @other was made from. */
void estimate_allow_for(struct estimate *estimate, const struct estimate *other);

/* The ends of a range that holds the true total at least 95 times in 100. */
int64_t estimate_low(const struct estimate *estimate);
int64_t estimate_high(const struct estimate *estimate);

static inline bool estimate_is_exact(const struct estimate *estimate)
{
	return !estimate->heaviest;
}

/* A figure with its range, which is the figure itself if that is exact. */
struct figure {
	int64_t value, low, high;
};

/* For a total that is known from elsewhere to be no more than @most, or than what was seen. */
struct figure estimate_within(const struct estimate *estimate, int64_t most);

static inline struct figure estimate_figure(const struct estimate *estimate)
{
	return estimate_within(estimate, INT64_MAX);
}

/* How much more @after is than @before. */
struct figure figure_change(struct figure before, struct figure after);

static inline bool figure_is_exact(struct figure figure)
{
	return figure.low == figure.high;
}

/* Whether its range is wider than a tenth of it, and so has to be shown. */
static inline bool figure_is_rough(struct figure figure)
{
	return (double)figure.high - (double)figure.low > fabs((double)figure.value) / 10;
}

#endif
