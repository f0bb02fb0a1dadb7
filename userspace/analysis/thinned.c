// SPDX-License-Identifier: GPL-2.0
#include "analysis/thinned.h"

#include "util/array.h"
#include "util/clock.h"

/* A row may cover only part of its second. */
#define NEIGHBOUR_NS NS_PER_S

/* The next neighbour would have ended, and its row come, by then. */
#define OVER_NS (3 * NS_PER_S)

const char *thinned_name(enum thinned_kind kind)
{
	static const char *const names[THINNED_KINDS] = { "wait", "alloc", "pause_stack" };

	return names[kind];
}

enum thinned_kind thinned_kind_of(const struct thinning *row)
{
	enum thinned_kind kind = 0;

	while (kind < THINNED_KINDS && g_strcmp0(row->kind, thinned_name(kind)) != 0)
		kind++;
	return kind;
}

bool thinned_goes_on(const struct thinned *thinned, const struct thinning *row)
{
	return thinned->stretches && row->start_ns - thinned->latest.end_ns < NEIGHBOUR_NS;
}

void thinned_add(struct thinned kinds[THINNED_KINDS], const struct thinning *row)
{
	enum thinned_kind kind = thinned_kind_of(row);
	struct thinned *thinned = &kinds[kind];

	if (kind == THINNED_KINDS)
		return;
	if (!thinned_goes_on(thinned, row)) {
		thinned->latest = (struct thinned_stretch){ row->start_ns };
		thinned->stretches++;
	}
	thinned->latest.end_ns = MAX(thinned->latest.end_ns, row->start_ns + row->duration_ns);
	thinned->latest.factor = MAX(thinned->latest.factor, row->factor);
	thinned->most_factor = MAX(thinned->most_factor, row->factor);
	thinned->latest_factor = row->factor;
	thinned->total_ns = add_capped(thinned->total_ns, row->duration_ns);
}

int64_t thinned_factor_now(const struct thinned *thinned, const struct stats *stats)
{
	int64_t since_ns = stats->start_ns + stats->duration_ns - thinned->latest.end_ns;

	return thinned->stretches && !stats->finished && since_ns < OVER_NS ?
		       thinned->latest_factor :
		       1;
}
