// SPDX-License-Identifier: GPL-2.0
/*
 * Provokes the signals whose "info" in the tracepoints is a sentinel, not a pointer: the SIGKILL
 * passed to a dying process's other threads, a timer's SIGALRM, and SIGPIPE. Prints counts as JSON.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define ROUNDS 20
#define THREADS 4

static sem_t delivered;

static void acknowledge(int number __attribute__((unused)))
{
	sem_post(&delivered);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void open_pipe(int ends[2])
{
	if (pipe(ends))
		err(1, "pipe");
}

static int kill_threaded_child(void)
{
	int ready[2], status;
	pid_t child;
	char byte;

	open_pipe(ready);
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		for (int i = 0; i < THREADS; i++)
			spawn("victim", idle, NULL);
		close(ready[1]);
		idle(NULL);
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		err(1, "read");
	close(ready[0]);
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

static int break_pipe(void)
{
	int ends[2], broken;

	open_pipe(ends);
	close(ends[0]);
	broken = write(ends[1], "", 1) < 0 && errno == EPIPE;
	close(ends[1]);
	await(&delivered);
	return broken;
}

int main(void)
{
	int killed = 0, alarms = 0, broken = 0;

	sem_init(&delivered, 0, 0);
	signal(SIGALRM, acknowledge);
	signal(SIGPIPE, acknowledge);
	for (int i = 0; i < ROUNDS; i++) {
		killed += kill_threaded_child();
		broken += break_pipe();
		ualarm(1000, 0);
		await(&delivered);
		alarms++;
	}
	printf("{\"pid\": %d, \"killed\": %d, \"alarms\": %d, \"broken_pipes\": %d}\n", getpid(),
	       killed, alarms, broken);
	return 0;
}
