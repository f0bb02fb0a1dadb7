/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the stacks of threads that are off their CPUs, which the module never sees resume. */
#ifndef STALLCTL_RECORD_PEEK_H
#define STALLCTL_RECORD_PEEK_H

#include <glib.h>
#include <stallsnoop/netlink.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbolizer/errands.h"

/* It is of one moment only if the thread's switch count has stayed the same. */
struct peek {
	uint64_t serial, switches;
	struct stallsnoop_stack *user; /* NULL if it has none, or that could not be read */
	char **kernel; /* function names, innermost first */
	uint32_t mutex_owner; /* what it would be, if the thread is waiting for a glibc mutex */
};

/*
 * Takes an array of struct stallsnoop_snapshot, and returns a struct peek for each that is waiting,
 * by serial. Warns if the user stacks are too large to read them all.
 */
GHashTable *peek_threads(struct errands *errands, const GArray *threads, uint32_t stack_bytes);

#endif
