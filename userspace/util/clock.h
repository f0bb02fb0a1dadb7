/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLCTL_UTIL_CLOCK_H
#define STALLCTL_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* The clock of every record. */
static inline int64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

/* For poll(). Rounded up, so that the time has come when it returns. */
static inline int ms_until(int64_t time_ns, int64_t now_ns)
{
	return time_ns > now_ns ? (int)((time_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS) : 0;
}

#endif
