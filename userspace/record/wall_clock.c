// SPDX-License-Identifier: GPL-2.0
#include "record/wall_clock.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "util/clock.h"

#define READINGS 4

struct wall_clock {
	int timer;
	int64_t first_offset_ns, offset_ns;
	GAsyncQueue *steps;
};

/* The best of a few, since the thread can be preempted between the two clocks. */
static struct clock_step read_both(void)
{
	int64_t least_ns = INT64_MAX;
	struct clock_step best = {};

	for (int i = 0; i < READINGS; i++) {
		int64_t before_ns = clock_now_ns(), epoch_ns = clock_read_ns(CLOCK_REALTIME);
		int64_t taken_ns = clock_now_ns() - before_ns;

		if (taken_ns < least_ns)
			best = (struct clock_step){ before_ns + taken_ns / 2, epoch_ns };
		least_ns = MIN(least_ns, taken_ns);
	}
	return best;
}

/* The timer never expires. The kernel cancels it at a step, and arming it again clears that. */
static struct clock_step arm_and_read(const struct wall_clock *clock)
{
	const struct itimerspec never = { .it_value.tv_sec = INT64_MAX / NS_PER_S };

	timerfd_settime(clock->timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
	return read_both();
}

struct wall_clock *wall_clock_create(void)
{
	struct wall_clock *clock = g_new0(struct wall_clock, 1);
	struct clock_step now;

	clock->timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	clock->steps = g_async_queue_new_full(g_free);
	now = arm_and_read(clock);
	clock->first_offset_ns = clock->offset_ns = now.epoch_ns - now.time_ns;
	return clock;
}

void wall_clock_destroy(struct wall_clock *clock)
{
	if (clock->timer >= 0)
		close(clock->timer);
	g_async_queue_unref(clock->steps);
	g_free(clock);
}

int64_t wall_clock_first_offset(const struct wall_clock *clock)
{
	return clock->first_offset_ns;
}

int wall_clock_fd(const struct wall_clock *clock)
{
	return clock->timer;
}

void wall_clock_check(struct wall_clock *clock)
{
	struct clock_step now = arm_and_read(clock);

	if (llabs(now.epoch_ns - now.time_ns - clock->offset_ns) < LEAST_CLOCK_STEP_NS)
		return;
	clock->offset_ns = now.epoch_ns - now.time_ns;
	g_async_queue_push(clock->steps, g_memdup2(&now, sizeof(now)));
}

bool wall_clock_take_step(struct wall_clock *clock, struct clock_step *step)
{
	g_autofree struct clock_step *first = g_async_queue_try_pop(clock->steps);

	if (first)
		*step = *first;
	return first;
}
