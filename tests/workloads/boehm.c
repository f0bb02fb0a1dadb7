// SPDX-License-Identifier: GPL-2.0
/*
 * Collects garbage with the Boehm collector, and prints the collector's own account as JSON.
 *
 *   --pauses=N  collections (5)
 *   --ignore=N  add a thread that discards this many stop signals in each, so that they are resent
 */
#define GC_THREADS
#include <gc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

#define WORKERS 3
#define HEAP_MS 400

struct entry {
	struct entry *next;
	long key;
};

static struct entry *volatile entries;
static sem_t started, never, wanted, blocked;
static long long stop_began_ns, pause_ns;
static int pauses, ignore, ignored;

static void account(GC_EventType event)
{
	if (event == GC_EVENT_PRE_STOP_WORLD) {
		stop_began_ns = now_ns();
	} else if (event == GC_EVENT_POST_START_WORLD) {
		pause_ns += now_ns() - stop_began_ns;
		pauses++;
	}
}

/* Sized by time, so that marking takes tens of milliseconds on fast and slow machines alike. */
static void build_heap(void)
{
	long long end = now_ns() + HEAP_MS * NS_PER_MS;

	GC_disable();
	for (long key = 0; key < HEAP_MS * 2000 || key % 1000 || now_ns() < end; key++) {
		struct entry *entry = GC_NEW(struct entry);

		*entry = (struct entry){ entries, key };
		entries = entry;
	}
	GC_enable();
}

KEEP_FRAME static void *await_work(void *unused)
{
	sem_post(&started);
	await(&never);
	return unused;
}

KEEP_FRAME static void ignore_stop_signals(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, GC_get_suspend_signal());
	/* The collector's wrapper for pthread_sigmask would keep its signal out of the mask. */
	sigprocmask(SIG_BLOCK, &stop, NULL);
	sem_post(&blocked);
	for (int i = 0; i < ignore; i++)
		ignored += sigwaitinfo(&stop, NULL) > 0;
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
}

static void *be_deaf(void *unused)
{
	sem_post(&started);
	for (;;) {
		await(&wanted);
		ignore_stop_signals();
	}
	return unused;
}

KEEP_FRAME static void collect(void)
{
	if (ignore) {
		sem_post(&wanted);
		await(&blocked);
	}
	GC_gcollect();
}

int main(int argc __attribute__((unused)), char **argv)
{
	int threads = WORKERS;

	GC_INIT();
	build_heap();
	sem_init(&started, 0, 0);
	sem_init(&never, 0, 0);
	sem_init(&wanted, 0, 0);
	sem_init(&blocked, 0, 0);
	GC_set_on_collection_event(account);

	ignore = option(argv, "--ignore=", 0);
	for (int i = 0; i < WORKERS; i++)
		spawn("worker", await_work, NULL);
	if (ignore) {
		spawn("deaf", be_deaf, NULL);
		threads++;
	}
	for (int i = 0; i < threads; i++)
		await(&started);

	for (int i = option(argv, "--pauses=", 5); i > 0; i--)
		collect();
	printf("{\"pid\": %d, \"threads\": %d, \"pauses\": %d, \"pause_ns\": %lld, \"ignored\": %d}\n",
	       getpid(), threads, pauses, pause_ns, ignored);
	return 0;
}
