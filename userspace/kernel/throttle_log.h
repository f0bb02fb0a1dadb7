/* SPDX-License-Identifier: GPL-2.0 */
/* When a cgroup's total of throttled time rose, as far as readings of it can tell. */
#ifndef STALLCTL_KERNEL_THROTTLE_LOG_H
#define STALLCTL_KERNEL_THROTTLE_LOG_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is an empty one. */
struct throttle_log {
	GArray *levels;
};

struct throttle_question {
	int64_t from_ns, to_ns;
	int64_t least_ns; /* a smaller rise does not explain the wait */
	bool is_open; /* the kernel counts throttled time only when it is over */
};

/* In order of strength. */
enum throttling {
	THROTTLING_NONE,
	THROTTLING_POSSIBLE, /* the readings cannot tell */
	THROTTLING_LIKELY, /* nor here, but it has run out at some time */
	THROTTLING_SEEN,
};

void throttle_log_clear(struct throttle_log *log);
void throttle_log_add(struct throttle_log *log, int64_t time_ns, int64_t total_ns);

/* Asking changes nothing, so every cgroup under one quota gets the same answer. */
enum throttling throttle_log_ask(const struct throttle_log *log,
				 const struct throttle_question *question);

#endif
