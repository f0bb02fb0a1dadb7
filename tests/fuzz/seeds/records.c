// SPDX-License-Identifier: GPL-2.0
/* Prints the records of a process that waits, has two kinds of pause, serves a span and exits. */
#include <signal.h>
#include <stallsnoop/records.h>
#include <stdio.h>

#include "runtimes/plan.h"

/* The target takes times as steps. */
#define STEP_NS 3000000

#define PUT(kind, record_type, record_flags, ...)                                           \
	put(&(struct stallsnoop_##kind){ { sizeof(struct stallsnoop_##kind),                \
					   STALLSNOOP_RECORD_##record_type, record_flags }, \
					 __VA_ARGS__ })

static const struct stallsnoop_task leader = { 1, 1, "main" }, worker = { 1, 2, "worker" };

static void put(void *record)
{
	struct stallsnoop_header *header = record;

	header->time_ns = STEP_NS;
	fwrite(record, header->size, 1, stdout);
}

static void put_stack(void)
{
	struct {
		struct stallsnoop_stack stack;
		__u64 data[4];
	} record = { { { sizeof(record), STALLSNOOP_RECORD_STACK, STALLSNOOP_STACK_USER },
		       .id = 1,
		       .kernel_depth = 2,
		       .segments = { { .size = 16 } } },
		     { 0, 1 } };

	put(&record);
}

static void put_hit(enum probe_role role, unsigned int owner)
{
	struct {
		struct stallsnoop_hit hit;
		char text[16];
	} record = { { { sizeof(record), STALLSNOOP_RECORD_PROBE, 0x70 },
		       leader,
		       .cookie = role | owner << 8 | 6 << 16,
		       .stack_id = 1 },
		     "label\0key" };

	put(&record);
}

static void put_signal(int signal)
{
	PUT(signal, SIGNAL, 0, leader, worker, .stack_id = 1, .signal = signal);
	PUT(signal, SIGNAL, STALLSNOOP_SIGNAL_DELIVERED, worker, worker, .signal = signal);
}

int main(void)
{
	PUT(thread, THREAD, 0, leader, .serial = 1);
	PUT(thread, THREAD, 0, worker, .serial = 2);
	put_stack();
	put_hit(PROBE_SPAN_BEGIN, 0);
	put_signal(SIGPWR);
	PUT(wait, WAIT, 0, worker, leader, leader, .start_ns = STEP_NS, .blocked_ns = 1000,
	    .weight_ns = 1000, .stack_id = 1);
	PUT(sample, SAMPLE, 0, leader, STEP_NS, 1);
	put_signal(SIGXCPU);
	for (enum probe_role role = 0; role < PROBE_ROLE_COUNT; role++)
		put_hit(role, 1);
	put_hit(PROBE_SPAN_END, 0);
	PUT(gap, GAP, 0, 1);
	PUT(thread, THREAD, 0, worker, { STEP_NS }, 2, .event = STALLSNOOP_THREAD_EXITED);
	return 0;
}
