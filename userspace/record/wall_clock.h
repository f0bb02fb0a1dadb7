/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Notices when the time of day jumps against the records' clock: it was set, or the machine was
 * suspended. Gradual corrections move both clocks alike.
 */
#ifndef STALLCTL_RECORD_WALL_CLOCK_H
#define STALLCTL_RECORD_WALL_CLOCK_H

#include "model/rows.h"

struct wall_clock;

struct wall_clock *wall_clock_create(void);
void wall_clock_destroy(struct wall_clock *clock);

/* From the records' clock to the time of day, as it was at creation. */
int64_t wall_clock_first_offset(const struct wall_clock *clock);

/* For the control thread: check at once when this is readable, since that dates the step. */
int wall_clock_fd(const struct wall_clock *clock);
void wall_clock_check(struct wall_clock *clock);

/* For the worker. False when there are no more. */
bool wall_clock_take_step(struct wall_clock *clock, struct clock_step *step);

#endif
