// SPDX-License-Identifier: GPL-2.0
/* Uses signals in ways that resemble a collector's and are not, and prints how often as JSON. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define ROUNDS 5

static sem_t delivered;
static int deliveries;

static void acknowledge(int number __attribute__((unused)))
{
	sem_post(&delivered);
}

static void await_delivery(void)
{
	await(&delivered);
	deliveries++;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* glibc passes a change of credentials to every thread with signal 33. */
static int change_group(void)
{
	return setgid(getgid()) == 0;
}

/* glibc cancels a waiting thread with signal 32. */
static int cancel_thread(void)
{
	pthread_t thread = spawn("cancelled", idle, NULL);
	void *result;

	usleep(5000);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	return result == PTHREAD_CANCELED;
}

/* The old D pair, but sent to the process, by itself and by another, as servers do. */
static void kill_process(void)
{
	static const int pair[] = { SIGUSR1, SIGUSR2 };

	for (int i = 0; i < 2; i++) {
		kill(getpid(), pair[i]);
		await_delivery();
	}
	if (!fork()) {
		for (int i = 0; i < 2; i++)
			kill(getppid(), pair[i]);
		_exit(0);
	}
	wait(NULL);
	await_delivery();
	await_delivery();
}

/* Java Flight Recorder sends signal 12 twice, and .NET sends 34 with no reply. */
static void poke_thread(pthread_t thread)
{
	const int signals[] = { SIGUSR2, SIGUSR2, SIGRTMIN };

	for (int i = 0; i < 3; i++) {
		pthread_kill(thread, signals[i]);
		await_delivery();
	}
}

int main(void)
{
	int changed = 0, cancelled = 0;
	pthread_t worker;

	sem_init(&delivered, 0, 0);
	signal(SIGUSR1, acknowledge);
	signal(SIGUSR2, acknowledge);
	signal(SIGRTMIN, acknowledge);
	worker = spawn("worker", idle, NULL);
	spawn("worker", idle, NULL);

	for (int i = 0; i < ROUNDS; i++) {
		changed += change_group();
		cancelled += cancel_thread();
		kill_process();
		poke_thread(worker);
	}
	printf("{\"pid\": %d, \"setgid\": %d, \"cancelled\": %d, \"deliveries\": %d}\n", getpid(),
	       changed, cancelled, deliveries);
	return 0;
}
