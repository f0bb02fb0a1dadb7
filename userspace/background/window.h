/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the rolling window: a series of captures, of which the oldest are unlinked. */
#ifndef STALLCTL_BACKGROUND_WINDOW_H
#define STALLCTL_BACKGROUND_WINDOW_H

#include "model/rows.h"
#include "util/clock.h"
#include "util/error.h"

#define MIN_WINDOW_BYTES (8 << 20)
#define MIN_WINDOW_NS NS_PER_S

struct window_limits {
	int64_t keep_ns, max_bytes;
};

struct window;

/* What earlier recorders have left stays in the window, under the same limits. */
struct window *window_create(const char *state_directory, const struct window_limits *limits,
			     const struct stats *stats, struct error *error);
int window_close(struct window *window, struct error *error);

/* Statistics count from the start of the recording. Failures show in the next commit. */
void window_put(struct window *window, enum table table, const void *row);
int window_commit(struct window *window, struct error *error);

/* For a stall that is going on as the current segment ends. */
void window_put_in_progress(struct window *window, enum table table, const void *row);

/* As store_put_open_wait() and store_end_open_wait(). Such a wait does not expire. */
void window_put_open_wait(struct window *window, const struct wait *wait);
void window_end_open_wait(struct window *window, int64_t tid);

bool window_segment_is_due(const struct window *window);

/* Until the next call, nothing from @from_ns on goes for its age. The size limit still holds. */
void window_hold(struct window *window, int64_t from_ns);

/* Ends the current segment, as of the last statistics, and returns its number. */
int64_t window_rotate(struct window *window);

int64_t window_bytes(const struct window *window);
int64_t window_duration(const struct window *window);

#endif
