// SPDX-License-Identifier: GPL-2.0
/*
 * A busy server, with stalls planted in it. Each kind prints its own account as JSON.
 *
 *   crowd stalls [--sites=N] [--woken=0|1]   beside 20,000 idle waits a second from N call sites,
 *                                            which timers end, or another thread
 *   crowd brief                              6,000 threads that each sleep 6 ms and end
 *   crowd buffers                            allocates at two sites in turn
 *   crowd calls                              waits once in each of several system calls
 */
#include <poll.h>
#include <stdatomic.h>
#include <sys/select.h>
#include <unistd.h>

#include "workload.h"

#define IDLERS 500
#define TICK_US 25000
#define MAX_STALLS 64
#define BRIEF_THREADS 6000
#define BRIEF_AT_ONCE 20
#define BUFFERS 40000

struct stall {
	const char *kind;
	pid_t tid, holder;
	long long start_ns, end_ns;
};

static struct stall stalls[MAX_STALLS];
static atomic_int stall_count;
static atomic_llong idle_waits;
static int sites;
static sem_t work[IDLERS];

static struct timespec in_ms(clockid_t clock, long long ms)
{
	long long ns = clock_ns(clock) + ms * NS_PER_MS;

	return (struct timespec){ ns / (1000 * NS_PER_MS), ns % (1000 * NS_PER_MS) };
}

static pthread_t spawn_small(void *(*run)(void *), void *argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	if (pthread_create(&thread, &small, run, argument))
		errx(1, "cannot start so many threads");
	return thread;
}

/* Each depth is a call site of its own. */
static KEEP_FRAME void idle_at(int depth, sem_t *semaphore)
{
	if (depth)
		idle_at(depth - 1, semaphore);
	else if (semaphore)
		await(semaphore);
	else
		usleep(TICK_US);
}

struct role {
	int depth;
	sem_t *semaphore;
	void (*before)(struct role *), (*after)(struct role *);
	int ticks;
	pid_t tid;
	pthread_mutex_t mutex;
	pthread_cond_t released;
	bool is_taken;
	long long asleep_since_ns; /* the waiter */
	sem_t go, taken;
};

/* Holders run this too, so that their waits are the commonest that there are. */
static void *tick(void *argument)
{
	struct role *role = argument;

	role->tid = gettid();
	for (;;) {
		if (role->before)
			role->before(role);
		for (int i = 0; i < role->ticks; i++, idle_waits++)
			idle_at(role->depth, role->semaphore);
		if (role->after)
			role->after(role);
	}
	return NULL;
}

static void *hand_out_work(void *unused)
{
	struct timespec next;

	for (long long due = now_ns(), i = 0;; due += TICK_US * 1000LL / (IDLERS / 10)) {
		next = (struct timespec){ due / (1000 * NS_PER_MS), due % (1000 * NS_PER_MS) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		for (int j = 0; j < 10; j++)
			sem_post(&work[i++ % IDLERS]);
	}
	return unused;
}

static void take_mutex(struct role *role)
{
	await(&role->go);
	pthread_mutex_lock(&role->mutex);
	sem_post(&role->taken);
}

static KEEP_FRAME void release_mutex(struct role *role)
{
	pthread_mutex_unlock(&role->mutex);
}

/* A lock like Python's: a flag, and a condition that is waited for 5 ms at a time. */
static void take_flag(struct role *role)
{
	await(&role->go);
	role->is_taken = true;
	sem_post(&role->taken);
}

static KEEP_FRAME void release_flag(struct role *role)
{
	/* Early in one of the waiter's pieces, so that this ends the wait, and not its timer. */
	for (;; usleep(700)) {
		pthread_mutex_lock(&role->mutex);
		if (now_ns() - role->asleep_since_ns < 2 * NS_PER_MS)
			break;
		pthread_mutex_unlock(&role->mutex);
	}
	role->is_taken = false;
	pthread_cond_signal(&role->released);
	pthread_mutex_unlock(&role->mutex);
}

static KEEP_FRAME void wait_for_mutex(struct role *holder)
{
	pthread_mutex_lock(&holder->mutex);
	pthread_mutex_unlock(&holder->mutex);
}

static KEEP_FRAME void wait_for_flag(struct role *holder)
{
	pthread_mutex_lock(&holder->mutex);
	while (holder->is_taken) {
		struct timespec deadline = in_ms(CLOCK_REALTIME, 5);

		holder->asleep_since_ns = now_ns();
		pthread_cond_timedwait(&holder->released, &holder->mutex, &deadline);
	}
	pthread_mutex_unlock(&holder->mutex);
}

struct victim {
	const char *kind;
	int stalls, idle_ms;
	void (*wait)(struct role *);
	struct role holder;
};

static void *suffer(void *argument)
{
	struct victim *victim = argument;

	spawn_small(tick, &victim->holder);
	for (int i = 0; i < victim->stalls; i++) {
		struct stall *stall = &stalls[stall_count++];

		poll(NULL, 0, victim->idle_ms);
		sem_post(&victim->holder.go);
		await(&victim->holder.taken);
		*stall = (struct stall){ victim->kind, gettid(), victim->holder.tid, now_ns(), 0 };
		victim->wait(&victim->holder);
		stall->end_ns = now_ns();
	}
	return NULL;
}

static void plant_stalls(bool are_woken)
{
	static struct victim victims[] = {
		{ "seldom",
		  2,
		  600,
		  wait_for_mutex,
		  { .before = take_mutex, .after = release_mutex, .ticks = 3 } },
		{ "repeated",
		  32,
		  0,
		  wait_for_mutex,
		  { .before = take_mutex, .after = release_mutex, .ticks = 2 } },
		{ "timed",
		  6,
		  200,
		  wait_for_flag,
		  { .before = take_flag, .after = release_flag, .ticks = 4 } },
	};
	static struct role idlers[IDLERS];
	pthread_t threads[3];
	long long start_ns;

	for (int i = 0; i < IDLERS; i++) {
		idlers[i] = (struct role){ i % sites, are_woken ? &work[i] : NULL, .ticks = 1 };
		spawn_small(tick, &idlers[i]);
	}
	if (are_woken)
		spawn_small(hand_out_work, NULL);
	start_ns = now_ns();
	idle_waits = 0;
	for (int i = 0; i < 3; i++)
		threads[i] = spawn_small(suffer, &victims[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	printf("{\"idle_rate\": %lld, \"stalls\": [",
	       idle_waits * 1000 * NS_PER_MS / (now_ns() - start_ns));
	for (int i = 0; i < stall_count; i++)
		printf("%s{\"kind\": \"%s\", \"tid\": %d, \"holder\": %d, \"start_ns\": %lld, \"end_ns\": %lld}",
		       i ? ", " : "", stalls[i].kind, stalls[i].tid, stalls[i].holder,
		       stalls[i].start_ns, stalls[i].end_ns);
	puts("]}");
}

static atomic_llong slept_ns;

static KEEP_FRAME void *sleep_briefly(void *unused)
{
	long long start_ns = now_ns();

	usleep(6000);
	slept_ns += now_ns() - start_ns;
	return unused;
}

static void run_brief_threads(void)
{
	pthread_t threads[BRIEF_AT_ONCE];

	for (int done = 0; done < BRIEF_THREADS; done += BRIEF_AT_ONCE) {
		for (int i = 0; i < BRIEF_AT_ONCE; i++)
			threads[i] = spawn_small(sleep_briefly, NULL);
		for (int i = 0; i < BRIEF_AT_ONCE; i++)
			pthread_join(threads[i], NULL);
	}
	printf("{\"slept_ns\": %lld}\n", (long long)slept_ns);
}

static void *volatile buffer;

static KEEP_FRAME void small_buffer(void)
{
	free(buffer = malloc(10000));
}

static KEEP_FRAME void large_buffer(void)
{
	free(buffer = malloc(40000));
}

static void allocate_buffers(void)
{
	for (int i = 0; i < BUFFERS; i++) {
		small_buffer();
		large_buffer();
	}
	printf("{\"small_buffer\": %d, \"large_buffer\": %d}\n", BUFFERS * 10000, BUFFERS * 40000);
}

static int keep_parent_waiting(void *unused)
{
	spin_ms(20);
	return 0;
}

static void wait_in_calls(void)
{
	static char child_stack[65536];
	struct timespec deadline;
	sem_t never;

	sem_init(&never, 0, 0);
	poll(NULL, 0, 20);
	usleep(30000);
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 40000 });
	deadline = in_ms(CLOCK_REALTIME, 50);
	sem_timedwait(&never, &deadline);
	deadline = in_ms(CLOCK_MONOTONIC, 60);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
	if (clone(keep_parent_waiting, child_stack + sizeof(child_stack), CLONE_VFORK, NULL) < 0)
		err(1, "clone");
	printf("{\"semaphore\": %llu}\n", (unsigned long long)&never);
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";

	sites = option(argv, "--sites=", 3);
	if (!strcmp(kind, "stalls"))
		plant_stalls(option(argv, "--woken=", 0));
	else if (!strcmp(kind, "brief"))
		run_brief_threads();
	else if (!strcmp(kind, "buffers"))
		allocate_buffers();
	else if (!strcmp(kind, "calls"))
		wait_in_calls();
	else
		errx(2, "which kind of work?");
	return 0;
}
