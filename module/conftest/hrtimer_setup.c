// SPDX-License-Identifier: GPL-2.0
#include <linux/hrtimer.h>

void trial(struct hrtimer *timer)
{
	hrtimer_setup(timer, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}
