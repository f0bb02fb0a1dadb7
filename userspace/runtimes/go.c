// SPDX-License-Identifier: GPL-2.0
/*
 * Go. Its signals do not bracket a pause, and it moves stacks, so return probes would crash it.
 * No function is called once the world has stopped: the last thread to arrive marks that moment.
 */
#include <glib.h>

#include "managed/go_reader.h"
#include "arch/arch.h"
#include "runtimes/runtime.h"

#define FIRST_VERSION_WITH_REASON 21
#define FIRST_VERSION_WITH_LATE_CLOCK 22
#define STOP "runtime.stopTheWorldWithSema"
#define START "runtime.startTheWorldWithSema"

static bool recognize(struct binary *binary)
{
	return binary_go_version(binary);
}

/*
 * Go stops its clock after it has woken every stopped thread, but before that if marking is over.
 */
static void plan_ends(struct binary *binary, struct probe_plan *plan)
{
	char closure[] = "runtime.gcMarkTermination.func?";
	uint64_t offset;

	if (binary_find_go_call(binary, START, "runtime.wakep", &offset))
		plan_offset(plan, PROBE_PAUSE_END, offset);
	if (binary_find_go_call(binary, "runtime.gcMarkTermination", "time.now", &offset)) {
		plan_offset(plan, PROBE_PAUSE_END, offset);
		return;
	}
	/* Where reading the clock is inlined, the restart is the next call to go by. */
	for (int digit = 1; digit <= 9; digit++) {
		closure[sizeof(closure) - 2] = (char)('0' + digit);
		if (binary_find_go_call(binary, closure, START, &offset)) {
			plan_offset(plan, PROBE_PAUSE_END, offset);
			break;
		}
	}
}

static void plan_pauses(struct binary *binary, struct probe_plan *plan)
{
	struct planned_probe *begin;
	uint64_t offset;

	if (!binary_has_function(binary, STOP))
		return;
	plan_ends(binary, plan);
	if (!plan_function(plan, binary, PROBE_PAUSE_RESTART, START))
		return;
	begin = plan_function(plan, binary, PROBE_PAUSE_BEGIN, STOP);
	if (!begin)
		return;
	if (binary_go_version(binary) >= FIRST_VERSION_WITH_REASON)
		probe_fetch_argument(begin, go_argument_registers, 1, sizeof(uint8_t), 0);
	/* These start their clocks only here, after the first probe has taken its stack. */
	if (binary_go_version(binary) >= FIRST_VERSION_WITH_LATE_CLOCK &&
	    binary_find_go_call(binary, STOP, "runtime.preemptall", &offset))
		plan_offset(plan, PROBE_PAUSE_STOPPING, offset);
	plan_function(plan, binary, PROBE_THREAD_STOPPED, "runtime.gcstopm");
	/* A thread on its way into a system call stops here; the name depends on the version. */
	plan_function(plan, binary, PROBE_THREAD_STOPPED, "runtime.entersyscall_gcwait");
	plan_function(plan, binary, PROBE_THREAD_STOPPED, "runtime.entersyscallHandleGCWait");
}

static bool find_coroutines(struct binary *binary, struct stallsnoop_coroutines *coroutines)
{
	struct go_layout go;

	if (!binary_go_layout(binary, &go))
		return false;
	*coroutines = (struct stallsnoop_coroutines){
		.tls = go.tls_g,
		.worker = go.g_m,
		.worker_tid = go.m_procid,
		.running = go.m_curg,
		.id = go.g_goid,
		.stack_low = go.g_stack_lo,
		.stack_high = go.g_stack_hi,
		.parked_ip = go.g_sched_pc,
		.parked_sp = go.g_sched_sp,
		.parked_fp = go.g_sched_bp,
	};
	return true;
}

/* The values of the runtime's stwReason. */
static const char *reason(int64_t number)
{
	static const char *const reasons[] = {
		NULL,
		"GC mark termination",
		"GC sweep termination",
		"write heap dump",
		"goroutine profile",
		"goroutine profile cleanup",
		"all goroutines stack trace",
		"read mem stats",
		"AllThreadsSyscall",
		"GOMAXPROCS",
		"start trace",
		"stop trace",
	};

	return (uint64_t)number < G_N_ELEMENTS(reasons) ? reasons[number] : NULL;
}

static const struct role_rule roles[] = {
	{ "runtime.lock2", ROLE_LOCK },	       { "runtime.notesleep", ROLE_IDLE },
	{ "runtime.notetsleep*", ROLE_IDLE },  { "runtime.netpoll", ROLE_IDLE },
	{ "runtime.sysmon", ROLE_IDLE },       { "runtime.usleep", ROLE_IDLE },
	{ "runtime.findRunnable", ROLE_IDLE }, {},
};

const struct runtime runtime_go = {
	.name = "go",
	.title = "Go",
	.pause_noun = "Stop-the-world",
	.recognize = recognize,
	.plan_pauses = plan_pauses,
	.probes_restart = true,
	.without_probes = "its table of functions lacks those that stop and start the world",
	.reason = reason,
	.find_coroutines = find_coroutines,
	.allocators = (const struct allocator[]){ { "runtime.mallocgc", 1 }, {} },
	.argument_registers = go_argument_registers,
	.moves_stacks = true,
	.reader = &go_reader,
	.frames.plumbing = PATTERNS("runtime.*", "runtime/*", "syscall.*", "internal/*", "sync.*",
				    "os.*", "os/*", "time.*", "net.*", "net/*", "crypto/tls.*",
				    "database/sql.*", "bufio.*", "io.*", "fmt.*", "log.*", "log/*"),
	.frames.roles = roles,
};
