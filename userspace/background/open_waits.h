/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The long waits that a background recorder has not yet seen end. They can outlast any segment, so
 * they have a capture of their own beside the segments. Failures show in the next commit.
 */
#ifndef STALLCTL_BACKGROUND_OPEN_WAITS_H
#define STALLCTL_BACKGROUND_OPEN_WAITS_H

#include "model/rows.h"
#include "util/error.h"

struct open_waits;

/* @directory must outlast it. */
struct open_waits *open_waits_create(const char *directory, int64_t start_ns);

/* Leaves no file, unless some wait is still open. */
int open_waits_close(struct open_waits *waits, struct error *error);

void open_waits_put(struct open_waits *waits, const struct wait *wait);
void open_waits_end(struct open_waits *waits, int64_t tid);
int open_waits_commit(struct open_waits *waits, struct error *error);

#endif
