/* SPDX-License-Identifier: GPL-2.0 */
/* A recorder is never traced, so the ABI tests have a child that calls functions on request. */
#ifndef ABI_ACTOR_H
#define ABI_ACTOR_H

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "abi.h"

#define MARKER 0x5ca1ab1e0ddba11ULL

struct actor {
	uint32_t pid;
	int orders, acks; /* the parent's ends */
	int reads_from; /* the child's */
};

static inline void begin(const struct actor *actor, void (*action)(void))
{
	check(write(actor->orders, &action, sizeof(action)) == sizeof(action));
}

static inline void finish(const struct actor *actor)
{
	check(read(actor->acks, &(char){ 0 }, 1) == 1);
}

static inline void act(const struct actor *actor, void (*action)(void))
{
	begin(actor, action);
	finish(actor);
}

static inline struct actor hire(void)
{
	int orders[2], acks[2];
	pid_t pid;

	check(!pipe(orders) && !pipe(acks));
	pid = fork();
	check(pid >= 0);
	if (!pid) {
		volatile uint64_t marker = MARKER; /* for a copy of the stack to contain */
		void (*action)(void);

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (write(acks[1], "", 1) > 0 && read(orders[0], &action, sizeof(action)) > 0)
			action();
		_exit(marker != MARKER);
	}
	close(orders[0]);
	close(acks[1]);
	check(read(acks[0], &(char){ 0 }, 1) == 1);
	return (struct actor){ pid, orders[1], acks[0], orders[0] };
}

static inline void await_success(pid_t pid)
{
	int status;

	check_equal(waitpid(pid, &status, 0), pid);
	check_equal(status, 0);
}

/* The linker lays code out at the same offsets in the file as in memory. */
static inline uint64_t file_offset(const void *function)
{
	extern const char __ehdr_start[];

	return (const char *)function - __ehdr_start;
}

static inline int open_program(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	check(fd >= 0);
	return fd;
}

struct test {
	const char *name;
	void (*run)(void);
};

/* Runs each test that is named, or all, in a process of its own. */
static inline int run_tests(char **names, const struct test *tests, size_t total)
{
	int ran = 0;

	for (const struct test *test = tests; test < tests + total; test++) {
		bool wanted = !*names;
		pid_t pid;

		for (char **name = names; *name; name++)
			wanted |= !strcmp(*name, test->name);
		if (!wanted)
			continue;
		pid = fork();
		if (!pid) {
			program_invocation_short_name = (char *)test->name;
			connect_to_module();
			test->run();
			exit(0);
		}
		await_success(pid);
		ran++;
	}
	return !ran;
}

#endif
