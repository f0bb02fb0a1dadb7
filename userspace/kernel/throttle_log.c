// SPDX-License-Identifier: GPL-2.0
#include "kernel/throttle_log.h"

#include "util/array.h"

#define MAX_LEVELS 256

/* Readings that gave one total. */
struct level {
	int64_t first_ns, last_ns, total_ns;
};

static struct level *last_level(const struct throttle_log *log)
{
	return &g_array_index(log->levels, struct level, log->levels->len - 1);
}

void throttle_log_clear(struct throttle_log *log)
{
	g_clear_pointer(&log->levels, g_array_unref);
}

void throttle_log_add(struct throttle_log *log, int64_t time_ns, int64_t total_ns)
{
	struct level level = { time_ns, time_ns, total_ns };

	if (log->levels && last_level(log)->total_ns == total_ns) {
		last_level(log)->last_ns = time_ns;
		return;
	}
	/* A lower total is that of a new cgroup with the same name. */
	if (log->levels && last_level(log)->total_ns > total_ns)
		throttle_log_clear(log);
	log->levels = log->levels ?: g_array_new(FALSE, FALSE, sizeof(level));
	if (log->levels->len == MAX_LEVELS)
		g_array_remove_index(log->levels, 0);
	g_array_append_val(log->levels, level);
}

enum throttling throttle_log_ask(const struct throttle_log *log,
				 const struct throttle_question *question)
{
	const struct level *before, *after;

	if (!log->levels)
		return THROTTLING_NONE;
	before = after = &g_array_index(log->levels, struct level, 0);
	array_for_each(const struct level, level, log->levels) {
		if (level->first_ns <= question->from_ns)
			before = level;
		after = level;
		if (level->last_ns >= question->to_ns)
			break;
	}
	if (after->total_ns - before->total_ns >= MAX(question->least_ns, 1))
		return THROTTLING_SEEN;
	if (before->first_ns <= question->from_ns && after->last_ns >= question->to_ns &&
	    !question->is_open)
		return THROTTLING_NONE;
	return after->total_ns ? THROTTLING_LIKELY : THROTTLING_POSSIBLE;
}
