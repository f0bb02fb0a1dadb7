/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the stacks of threads that are off their CPUs, which the module never sees resume. */
#ifndef STALLCTL_RECORD_PEEK_H
#define STALLCTL_RECORD_PEEK_H

#include <glib.h>
#include <stallsnoop/netlink.h>
#include <stdbool.h>
#include <stdint.h>

struct peek_request {
	struct stallsnoop_snapshot snapshot;
	bool has_coroutines;
	struct stallsnoop_coroutines coroutines;
};

/* It is of one moment only if the thread's switch count has stayed the same. */
struct peek {
	uint64_t serial, switches;
	struct stallsnoop_stack *user; /* NULL if it has none */
	bool is_over_limit; /* it has one, but those before it took all the room */
	char **kernel; /* function names, innermost first */
	uint32_t mutex_owner; /* what it would be, if the thread is waiting for a glibc mutex */
};

/*
 * Takes an array of struct peek_request, and returns struct peek by serial. A process whose memory
 * does not answer in time is left out. Warns if the user stacks are too large to read them all.
 */
GHashTable *peek_threads(GArray *requests, uint32_t stack_bytes);

#endif
