// SPDX-License-Identifier: GPL-2.0
/*
 * Work for benchmarks. Each kind warms up, and then prints how many operations it did and for how
 * long the machine was not idle meanwhile, whoever kept it busy.
 *
 *   load ping-pong [--idle=THREADS] [--ms=N]   two processes pass a byte; an operation is a switch
 *                  [--warm=0]                  ... and is measured from the start
 *                  [--pairs=N]                 ... on each of the first N CPUs
 *   load sleepers [--ms=N]                     200 threads sleep 5 ms at a time
 *   load idle [--ms=N]                         nothing; an operation is a second
 *   load calls [--kind=0|1] [--ms=N]           malloc() and free(), or an empty span
 *   load signals [--ms=N]                      sends itself SIGUSR1, which it handles
 *   load mappings [--file=0|1] [--ms=N]        maps and unmaps an executable page
 *   load spawns [--ms=N]                       creates a thread and joins it
 *   load packets [--ms=N]                      sends itself a datagram on the loopback device
 *   load locks [--ms=N]                        two readers take turns at a terminal's mutex
 *   load retransmits [--ms=N]                  TCP sends again what a filter has dropped
 *   load polls [--ms=N]                        epoll_wait() with no timeout and no event
 *   load disk DEVICE [--dirty=0|1] [--ms=N]    reads a page directly; or dirties one and syncs it
 *   load cgroups DIR [--move=0|1] [--ms=N]     makes and removes DIR/a; or moves to DIR/a or DIR/b
 *   load command PROGRAM...                    runs it, and waits for a tracer to catch up
 *
 * "load stalls" runs beside any of them. It waits 60 ms for a mutex twice a second, or once in
 * --every=MS, until it is killed, and prints the thread, start and end of each such stall.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pty.h>
#include <signal.h>
#include <stallsnoop/span.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define SLEEPERS 200
#define LOSSY_CONNECTIONS 400
#ifdef __aarch64__
#define LIBRARY "/lib/aarch64-linux-gnu/libm.so.6"
#else
#define LIBRARY "/lib/x86_64-linux-gnu/libm.so.6"
#endif

static atomic_llong operations;
static char **arguments;

static long long busy_ns(void)
{
	long long now = now_ns(), idle = 0, cpus = 0;
	FILE *timers = fopen("/proc/timer_list", "re");
	char line[256];

	/* Unlike /proc/stat, this has the idle time to the nanosecond. */
	while (timers && fgets(line, sizeof(line), timers)) {
		if (strstr(line, ".idle_sleeptime")) {
			idle += strtoll(strchr(line, ':') + 1, NULL, 10);
			cpus++;
		}
	}
	if (!cpus)
		errx(1, "/proc/timer_list gives no idle time: run this as root");
	fclose(timers);
	return now * cpus - idle;
}

static void measure(void (*work)(int ms), bool warms_up)
{
	int ms = option(arguments, "--ms=", 2000);
	long long before, start;

	/* The rest lets a tracer finish reading symbols; the work after it fills its rate limit. */
	if (warms_up) {
		work(ms / 10);
		sleep(1);
		work(ms / 4);
	}
	start = busy_ns();
	before = operations;
	work(ms);
	before = operations - before;
	printf("{\"operations\": %lld, \"busy_ns\": %lld, \"all_operations\": %lld}\n", before,
	       busy_ns() - start, (long long)operations);
}

static int there[2], back[2];
static atomic_llong *switches; /* of all pairs */

static void start_pair(int cpu)
{
	char byte;

	pin(0, cpu);
	if (pipe(there) || pipe(back))
		err(1, "pipe");
	if (fork())
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		;
	_exit(0);
}

static void rally(void)
{
	char byte = 0;

	for (int i = 0; i < 100; i++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "pipe");
	*switches += 200;
}

static void serve_and_return(int ms)
{
	*switches = 0;
	for (long long end = now_ns() + ms * NS_PER_MS; now_ns() < end;)
		rally();
	operations += *switches;
}

static void *rest(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *sleep_often(void *unused)
{
	for (;; operations++)
		usleep(5000);
	return unused;
}

static void start_threads(int count, void *(*work)(void *))
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	while (count--)
		if (pthread_create(&thread, &small, work, NULL))
			errx(1, "cannot start so many threads");
}

static void ping_pong(void)
{
	switches = mmap(NULL, sizeof(*switches), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (switches == MAP_FAILED)
		err(1, "mmap");
	for (int cpu = 1; cpu < option(arguments, "--pairs=", 1); cpu++) {
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (start_pair(cpu);;)
			rally();
	}
	start_pair(0);
	start_threads(option(arguments, "--idle=", 0), rest);
	measure(serve_and_return, option(arguments, "--warm=", 1));
	fflush(stdout);
	while (option(arguments, "--gated=", 0) && await_step())
		;
}

static void let_time_pass(int ms)
{
	usleep(ms * 1000);
}

static void count_seconds(int ms)
{
	let_time_pass(ms);
	operations += ms / 1000;
}

static void call(int ms)
{
	bool is_span = option(arguments, "--kind=", 0);
	static void *volatile block;

	for (long long end = now_ns() + ms * NS_PER_MS; now_ns() < end; operations += 100) {
		for (int i = 0; i < 100 && is_span; i++) {
			STALLSNOOP_SPAN("empty", NULL);
		}
		for (int i = 0; i < 100 && !is_span; i++) {
			block = malloc(64);
			free(block);
		}
	}
	/* A tracer may be seconds behind, and that work is part of the cost. */
	sleep(4);
}

static void (*operation)(void);
static int mapped_file = -1;

static void repeat(int ms)
{
	for (long long end = now_ns() + ms * NS_PER_MS; now_ns() < end; operations += 100) {
		for (int i = 0; i < 100; i++)
			operation();
	}
}

/* The rest before and after has a tracer do all of the work for this stretch, and no other. */
static void repeat_and_rest(int ms)
{
	repeat(ms);
	sleep(1);
}

static void measure_loop(void (*once)(void))
{
	operation = once;
	measure(repeat_and_rest, true);
}

static void on_signal(int signal)
{
}

static void signal_self(void)
{
	raise(SIGUSR1);
}

static void map_and_unmap(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_EXEC,
			  MAP_PRIVATE | (mapped_file < 0 ? MAP_ANONYMOUS : 0), mapped_file, 0);

	if (page == MAP_FAILED || munmap(page, 4096))
		err(1, "mmap");
}

static int channel, terminal;
static sem_t is_read;

static void send_to_self(void)
{
	char byte = 0;

	if (write(channel, &byte, 1) != 1 || read(channel, &byte, 1) != 1)
		err(1, "datagram");
}

static void send_packets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	channel = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(channel, (struct sockaddr *)&address, size) ||
	    getsockname(channel, (struct sockaddr *)&address, &size) ||
	    connect(channel, (struct sockaddr *)&address, size))
		err(1, "socket");
	measure_loop(send_to_self);
}

/* One reader sleeps with the mutex held. After its line it yields, so that the other gets it. */
static void *read_lines(void *unused)
{
	for (char byte; read(terminal, &byte, 1) == 1; sched_yield())
		sem_post(&is_read);
	return unused;
}

static void type_line(void)
{
	if (write(channel, "\n", 1) != 1)
		err(1, "terminal");
	await(&is_read);
}

static void contend(void)
{
	struct termios mode;

	pin(0, 0);
	if (openpty(&channel, &terminal, NULL, NULL, NULL) || tcgetattr(terminal, &mode))
		err(1, "openpty");
	mode.c_lflag &= ~ECHO;
	tcsetattr(terminal, TCSANOW, &mode);
	sem_init(&is_read, 0, 0);
	start_threads(2, read_lines);
	measure_loop(type_line);
}

static void *return_at_once(void *unused)
{
	return unused;
}

static void create_and_join(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, return_at_once, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void lose_packets(int ms)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sock_fprog drop = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), ends[LOSSY_CONNECTIONS][2];
	socklen_t size = sizeof(address);
	struct tcp_info info;

	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size))
		err(1, "listen");
	for (int i = 0; i < LOSSY_CONNECTIONS; i++) {
		ends[i][0] = socket(AF_INET, SOCK_STREAM, 0);
		if (connect(ends[i][0], (void *)&address, sizeof(address)) ||
		    (ends[i][1] = accept(listener, NULL, NULL)) < 0 ||
		    setsockopt(ends[i][1], SOL_SOCKET, SO_ATTACH_FILTER, &drop, sizeof(drop)) ||
		    write(ends[i][0], "", 1) != 1)
			err(1, "a connection to itself");
	}
	let_time_pass(ms);
	for (int i = 0; i < LOSSY_CONNECTIONS; i++) {
		size = sizeof(info);
		if (!getsockopt(ends[i][0], IPPROTO_TCP, TCP_INFO, &info, &size))
			operations += info.tcpi_total_retrans;
		setsockopt(ends[i][0], SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
		close(ends[i][0]);
		close(ends[i][1]);
	}
	close(listener);
}

static int descriptor;

static void poll_once(void)
{
	if (epoll_wait(descriptor, &(struct epoll_event){}, 1, 0))
		err(1, "epoll_wait");
}

static void read_page(void)
{
	static char page[4096] __attribute__((aligned(4096)));

	if (pread(descriptor, page, sizeof(page), 0) < 0)
		err(1, "pread");
}

static void write_page(void)
{
	static const char page[4096];

	if (pwrite(descriptor, page, sizeof(page), 0) < 0 ||
	    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE))
		err(1, "pwrite");
}

static void use_disk(const char *path, bool dirties)
{
	descriptor = open(path, dirties ? O_WRONLY : O_RDONLY | O_DIRECT);
	if (descriptor < 0)
		err(1, "%s", path);
	measure_loop(dirties ? write_page : read_page);
}

static void make_and_remove(void)
{
	if (mkdir("a", 0755) || rmdir("a"))
		err(1, "a cgroup");
}

static void move_self(void)
{
	static bool is_in_a;
	int members = open(is_in_a ? "b/cgroup.procs" : "a/cgroup.procs", O_WRONLY);

	if (write(members, "0", 1) != 1)
		err(1, "cgroup.procs");
	close(members);
	is_in_a = !is_in_a;
}

static void use_cgroups(const char *parent, bool moves)
{
	if (chdir(parent))
		err(1, "%s", parent);
	measure_loop(moves ? move_self : make_and_remove);
}

static void run_command(int unused)
{
	int status;

	if (!fork()) {
		if (freopen("/dev/null", "w", stdout))
			execvp(arguments[2], arguments + 2);
		err(1, "%s", arguments[2]);
	}
	if (wait(&status) < 0 || status)
		errx(1, "%s failed", arguments[2]);
	operations++;
	sleep(1);
}

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_wanted;

static void *stall(void *unused)
{
	long long start_ns = now_ns();

	sem_post(&is_wanted);
	pthread_mutex_lock(&contended);
	pthread_mutex_unlock(&contended);
	printf("%d, %lld, %lld\n", gettid(), start_ns, now_ns());
	fflush(stdout);
	return unused;
}

static void plant_stalls(void)
{
	for (pthread_t victim;; let_time_pass(option(arguments, "--every=", 500) - 60)) {
		pthread_mutex_lock(&contended);
		if (pthread_create(&victim, NULL, stall, NULL))
			errx(1, "cannot start a thread");
		await(&is_wanted);
		/* On a busy CPU, the victim may be slow to mark the mutex as contended. */
		while (__atomic_load_n(&contended.__data.__lock, __ATOMIC_RELAXED) == 1)
			usleep(1000);
		let_time_pass(60);
		pthread_mutex_unlock(&contended);
		pthread_join(victim, NULL);
	}
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";

	arguments = argv;
	if (!strcmp(kind, "ping-pong")) {
		ping_pong();
	} else if (!strcmp(kind, "sleepers")) {
		start_threads(SLEEPERS, sleep_often);
		measure(let_time_pass, true);
	} else if (!strcmp(kind, "idle")) {
		measure(count_seconds, false);
	} else if (!strcmp(kind, "calls")) {
		measure(call, true);
	} else if (!strcmp(kind, "signals")) {
		signal(SIGUSR1, on_signal);
		measure_loop(signal_self);
	} else if (!strcmp(kind, "mappings")) {
		if (option(argv, "--file=", 0) && (mapped_file = open(LIBRARY, O_RDONLY)) < 0)
			err(1, LIBRARY);
		measure_loop(map_and_unmap);
	} else if (!strcmp(kind, "packets")) {
		send_packets();
	} else if (!strcmp(kind, "locks")) {
		contend();
	} else if (!strcmp(kind, "spawns")) {
		measure_loop(create_and_join);
	} else if (!strcmp(kind, "retransmits")) {
		measure(lose_packets, true);
	} else if (!strcmp(kind, "polls")) {
		descriptor = epoll_create1(0);
		measure_loop(poll_once);
	} else if (!strcmp(kind, "disk") && argc > 2) {
		use_disk(argv[2], option(argv, "--dirty=", 0));
	} else if (!strcmp(kind, "cgroups") && argc > 2) {
		use_cgroups(argv[2], option(argv, "--move=", 0));
	} else if (!strcmp(kind, "stalls")) {
		plant_stalls();
	} else if (!strcmp(kind, "command") && argc > 2) {
		measure(run_command, false);
	} else {
		errx(2, "which kind of work?");
	}
	return 0;
}
