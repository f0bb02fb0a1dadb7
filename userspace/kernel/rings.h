/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording's rings. */
#ifndef STALLCTL_KERNEL_RINGS_H
#define STALLCTL_KERNEL_RINGS_H

#include <stallsnoop/ring.h>
#include <stdbool.h>
#include <stdint.h>

#include "kernel/control.h"
#include "model/rows.h"

struct rings;

/*
 * The record is well-formed for its type, and lasts for the call. False leaves it in the ring.
 * @is_urgent: that ring will soon have to drop others.
 */
typedef bool record_reader(void *context, const struct stallsnoop_header *record, bool is_urgent);

/* @device_fd must stay open, for the rings of CPUs that come online later. */
struct rings *rings_map(int device_fd, const struct module_info *info, struct error *error);
void rings_unmap(struct rings *rings);

/* Returns a time before which no record of any CPU is known to be outstanding. */
int64_t rings_drain(struct rings *rings, record_reader *read, void *context);

/* Sets the record counts. */
void rings_count(const struct rings *rings, struct stats *stats);

/* Whether @record, of header.size readable bytes, holds all that its type and fields promise. */
bool record_is_valid(const struct stallsnoop_header *record);

#endif
