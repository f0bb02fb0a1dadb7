/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where records wait between the rings and the worker. Both of the recorder's threads empty the
 * rings into it, so that they are emptied whatever the worker is waiting for.
 */
#ifndef STALLCTL_RECORD_INTAKE_H
#define STALLCTL_RECORD_INTAKE_H

#include "kernel/rings.h"

struct intake;

/* Takes over @rings. */
struct intake *intake_create(struct rings *rings);
void intake_destroy(struct intake *intake);

/* Never waits. False if that leaves records in the rings: there is no room, or it was not free. */
bool intake_drain(struct intake *intake);

/*
 * For the worker: drains, and appends all that waits to @records, each to g_free(). Returns a time
 * before which no record of any CPU is outstanding.
 */
int64_t intake_take(struct intake *intake, GPtrArray *records);

/* How much of what the worker has taken is still in memory, and counts against the limit. */
void intake_note_held(struct intake *intake, size_t bytes);

/* Further records may be left in the rings. */
bool intake_is_full(const struct intake *intake);

/* As rings_count(). */
void intake_count(struct intake *intake, struct stats *stats);

#endif
