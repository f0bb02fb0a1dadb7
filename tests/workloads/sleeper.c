// SPDX-License-Identifier: GPL-2.0
/*
 * Sleeps in libc, below main > outer > inner, and prints its own account as JSON.
 *
 *   --sleeps=N  how often (3)
 *   --ms=N      for how long each time (50)
 *   --gated=1   stay afterwards, until the input ends
 */
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

KEEP_FRAME static void inner(int ms)
{
	usleep_off_cpu(ms * 1000);
}

KEEP_FRAME static void outer(int ms)
{
	inner(ms);
}

int main(int argc __attribute__((unused)), char **argv)
{
	int sleeps = option(argv, "--sleeps=", 3), ms = option(argv, "--ms=", 50);
	long long longest_ns = 0;

	for (int i = 0; i < sleeps; i++) {
		long long began_ns = now_ns(), took_ns;

		outer(ms);
		took_ns = now_ns() - began_ns;
		if (took_ns > longest_ns)
			longest_ns = took_ns;
	}
	printf("{\"pid\": %d, \"sleeps\": %d, \"longest_ns\": %lld}\n", getpid(), sleeps,
	       longest_ns);
	fflush(stdout);
	while (option(argv, "--gated=", 0) && await_step())
		;
	return 0;
}
