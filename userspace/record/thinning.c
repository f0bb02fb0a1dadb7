// SPDX-License-Identifier: GPL-2.0
#include "record/thinning.h"

#include <glib.h>

#include "util/clock.h"

#define STRETCH_NS NS_PER_S

/* Some events were passed over before the first that was drawn, and some after the last. */
#define MARGIN_NS (100 * NS_PER_MS)

static void write_stretch(struct thinnings *thinnings, struct thinning *stretch, int64_t now)
{
	stretch->duration_ns = MIN(stretch->duration_ns, now - stretch->start_ns);
	thinnings->sink.put(thinnings->sink.context, TABLE_THINNING, stretch);
	stretch->factor = 0;
}

void thinnings_note(struct thinnings *thinnings, enum thinned kind, uint32_t factor,
		    int64_t time_ns)
{
	static const char *const names[THINNED_KINDS] = { "wait", "alloc", "pause_stack" };
	struct thinning *stretch = &thinnings->open[kind];

	if (factor <= 1)
		return;
	if (stretch->factor && time_ns >= stretch->start_ns + STRETCH_NS)
		write_stretch(thinnings, stretch, time_ns);
	if (!stretch->factor) {
		stretch->kind = names[kind];
		stretch->start_ns =
			MAX(time_ns - MARGIN_NS, stretch->start_ns + stretch->duration_ns);
	}
	stretch->duration_ns = time_ns + MARGIN_NS - stretch->start_ns;
	stretch->factor = MAX(stretch->factor, factor);
	thinnings->most[kind] = MAX(thinnings->most[kind], factor);
}

void thinnings_flush(struct thinnings *thinnings, int64_t now, bool all)
{
	for (enum thinned kind = 0; kind < THINNED_KINDS; kind++) {
		struct thinning *stretch = &thinnings->open[kind];

		if (stretch->factor && (all || now >= stretch->start_ns + STRETCH_NS))
			write_stretch(thinnings, stretch, now);
	}
}
