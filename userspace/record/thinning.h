/* SPDX-License-Identifier: GPL-2.0 */
/* Notes when the budget thinned, from the factors of the records that it kept. */
#ifndef STALLCTL_RECORD_THINNING_H
#define STALLCTL_RECORD_THINNING_H

#include "model/rows.h"

enum thinned {
	THINNED_WAITS,
	THINNED_ALLOCATIONS,
	THINNED_PAUSE_STACKS,
	THINNED_KINDS,
};

struct thinnings {
	struct row_sink sink;
	struct thinning open[THINNED_KINDS]; /* a factor of 0: none */
	int64_t most[THINNED_KINDS];
};

/* In order of time. */
void thinnings_note(struct thinnings *thinnings, enum thinned kind, uint32_t factor,
		    int64_t time_ns);

/* Writes the stretches that are over by @now, or with @all, every one. */
void thinnings_flush(struct thinnings *thinnings, int64_t now, bool all);

#endif
