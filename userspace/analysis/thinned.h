/* SPDX-License-Identifier: GPL-2.0 */
/* When the rate limit thinned each kind of event, from the rows that say so second by second. */
#ifndef STALLCTL_ANALYSIS_THINNED_H
#define STALLCTL_ANALYSIS_THINNED_H

#include "model/rows.h"

enum thinned_kind {
	THINNED_WAITS,
	THINNED_ALLOCATIONS,
	THINNED_PAUSE_STACKS,
	THINNED_KINDS,
};

/* Rows that are neighbours, joined. */
struct thinned_stretch {
	int64_t start_ns, end_ns, factor;
};

/* Of one kind. All zeros means that it has never been thinned. */
struct thinned {
	int64_t total_ns, stretches, most_factor, latest_factor;
	struct thinned_stretch latest;
};

/* As rows have it. */
const char *thinned_name(enum thinned_kind kind);

/* THINNED_KINDS for a kind that only a later version knows. */
enum thinned_kind thinned_kind_of(const struct thinning *row);

/* Rows come in order of time. */
bool thinned_goes_on(const struct thinned *thinned, const struct thinning *row);
void thinned_add(struct thinned kinds[THINNED_KINDS], const struct thinning *row);

/* One in how many is being kept, at the time that a running recording has reached. */
int64_t thinned_factor_now(const struct thinned *thinned, const struct stats *stats);

#endif
