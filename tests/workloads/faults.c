// SPDX-License-Identifier: GPL-2.0
/* Plants the fault that its argument names, once a step, and measures the time that it cost. */
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define POOL_THREADS 8
#define DISK_BLOCKS 20

static pthread_mutex_t account_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t write_now, read_now, done;
static pthread_barrier_t both_locked;
static long long lost_ns;
static int to_child[2];

static long long off_cpu_ns(void)
{
	return now_ns() - clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void *idle_in_pool(void *unused)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&lock);
	for (;;)
		pthread_cond_wait(&work, &lock);
	return unused;
}

static KEEP_FRAME void save_account(void)
{
	pthread_mutex_lock(&account_lock);
	sem_post(&read_now);
	usleep(100000);
	pthread_mutex_unlock(&account_lock);
}

static KEEP_FRAME void read_account(void)
{
	long long start = now_ns();

	pthread_mutex_lock(&account_lock);
	lost_ns += now_ns() - start;
	pthread_mutex_unlock(&account_lock);
}

static void *run_writer(void *unused)
{
	for (;;) {
		await(&write_now);
		save_account();
	}
	return unused;
}

static void *run_api(void *unused)
{
	for (;;) {
		await(&read_now);
		read_account();
		sem_post(&done);
	}
	return unused;
}

static void prepare_lock(void)
{
	spawn("writer", run_writer, NULL);
	spawn("api", run_api, NULL);
}

static void contend(void)
{
	sem_post(&write_now);
	await(&done);
}

static KEEP_FRAME void crunch_numbers(void)
{
	long long start = off_cpu_ns();

	spin_ms(500);
	lost_ns += off_cpu_ns() - start;
}

/* A process of its own, which is therefore not traced, that acts whenever it is told to. */
static void fork_helper(const char *name, void (*act)(void), int priority)
{
	struct sched_param parameters = { priority };
	char byte;

	if (pipe(to_child))
		err(1, "pipe");
	if (fork())
		return;
	close(to_child[1]);
	prctl(PR_SET_NAME, name);
	if (priority && sched_setscheduler(0, SCHED_FIFO, &parameters))
		err(1, "sched_setscheduler");
	while (read(to_child[0], &byte, 1) == 1)
		act();
	_exit(0);
}

static KEEP_FRAME void encode_frame(void)
{
	spin_ms(60);
}

static void prepare_hog(void)
{
	pin(0, 0);
	fork_helper("encoder", encode_frame, 10);
}

/* Runs until it finds that it has been held up for longer than noise would explain. */
static KEEP_FRAME void serve_requests(void)
{
	long long start = off_cpu_ns();

	if (write(to_child[1], "", 1) != 1)
		err(1, "write");
	while (off_cpu_ns() - start < 50 * NS_PER_MS)
		;
	lost_ns += off_cpu_ns() - start;
}

static void stop_parent(void)
{
	kill(getppid(), SIGSTOP);
	usleep(400000);
	kill(getppid(), SIGCONT);
}

static void prepare_stop(void)
{
	fork_helper("operator", stop_parent, 0);
}

static KEEP_FRAME void *transfer(void *unused)
{
	pthread_mutex_lock(&account_lock);
	pthread_barrier_wait(&both_locked);
	pthread_mutex_lock(&ledger_lock);
	return unused;
}

static KEEP_FRAME void *audit(void *unused)
{
	pthread_mutex_lock(&ledger_lock);
	pthread_barrier_wait(&both_locked);
	pthread_mutex_lock(&account_lock);
	return unused;
}

static void deadlock(void)
{
	pthread_barrier_init(&both_locked, NULL, 3);
	spawn("teller", transfer, NULL);
	spawn("auditor", audit, NULL);
	pthread_barrier_wait(&both_locked);
	lost_ns = -now_ns();
	usleep(500000);
}

/* Far apart, so that each block is a request of its own. */
static KEEP_FRAME void commit_journal(void)
{
	static char block[4096];
	int disk = open("/dev/vda", O_WRONLY);
	long long start;

	for (off_t i = 0; i < DISK_BLOCKS; i++)
		if (pwrite(disk, block, sizeof(block), i << 20) < 0)
			err(1, "/dev/vda");
	start = off_cpu_ns();
	if (fsync(disk))
		err(1, "fsync");
	lost_ns += off_cpu_ns() - start;
	close(disk);
}

/* Too busy ever to block in its poll, so only CPU samples show that it is an event loop. */
static KEEP_FRAME void sleep_in_busy_loop(void)
{
	long long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 1500 * NS_PER_MS;
	struct epoll_event event;
	int events = epoll_create1(0);

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 100; i++)
			epoll_wait(events, &event, 1, 0);
	usleep(200000);
}

static void work_and_rest(void)
{
	for (int i = 0; i < 10; i++) {
		spin_ms(1);
		usleep(30000);
	}
}

int main(int argc, char **argv)
{
	static const struct fault {
		const char *name;
		void (*step)(void), (*prepare)(void);
	} faults[] = {
		{ "lock", contend, prepare_lock },
		{ "quota", crunch_numbers, NULL },
		{ "hog", serve_requests, prepare_hog },
		{ "stop", serve_requests, prepare_stop },
		{ "deadlock", deadlock, NULL },
		{ "fsync", commit_journal, NULL },
		{ "none", work_and_rest, prepare_lock },
		{ "loop", sleep_in_busy_loop, NULL },
		{ NULL, NULL, NULL },
	};
	const struct fault *fault = faults;

	while (fault->name && (argc != 2 || strcmp(fault->name, argv[1]) != 0))
		fault++;
	if (!fault->name)
		errx(2, "which fault?");
	sem_init(&write_now, 0, 0);
	sem_init(&read_now, 0, 0);
	sem_init(&done, 0, 0);
	if (fault->prepare)
		fault->prepare();
	for (int i = 0; i < POOL_THREADS; i++)
		spawn("pool", idle_in_pool, NULL);
	while (await_step())
		fault->step();
	/* A deadlock has no end, so its beginning is given instead. */
	printf("{\"pid\": %d, \"%s\": %lld}\n", getpid(), lost_ns < 0 ? "since_ns" : "lost_ns",
	       llabs(lost_ns));
	return 0;
}
