// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD. Takes the first and third signals that Mono would, which leaves it 36 and 38, and
 * keeps sending them from one thread to another, as a collector would.
 */
#include <signal.h>
#include <unistd.h>

#include "../workload.h"

static sem_t delivered;

static void acknowledge(int number)
{
	sem_post(&delivered);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *chatter(void *unused)
{
	pthread_t listener = spawn("listener", idle, NULL);

	for (;;) {
		for (int number = SIGRTMIN + 1; number <= SIGRTMIN + 3; number += 2) {
			pthread_kill(listener, number);
			await(&delivered);
		}
		usleep(20000);
	}
	return unused;
}

static __attribute__((constructor)) void squat(void)
{
	sem_init(&delivered, 0, 0);
	signal(SIGRTMIN + 1, acknowledge);
	signal(SIGRTMIN + 3, acknowledge);
	spawn("chatter", chatter, NULL);
}
