/* SPDX-License-Identifier: GPL-2.0 */
/* Names the module's stack records, and keeps the recent ones for the records that cite them. */
#ifndef STALLCTL_RECORD_STACKS_H
#define STALLCTL_RECORD_STACKS_H

#include "kernel/control.h"
#include "model/rows.h"
#include "mappings/symbolizer.h"

struct named_stack {
	uint64_t id;
	const struct stack *user, *kernel;
	int64_t goid;
	enum cause block_cause; /* what the kernel stack says */
	bool has_timeout;
	__s64 timeout[2];
	GBytes *resources; /* what its wait was for, or NULL; these are never lent */
};

struct stacks;

/* Counts stacks in @counters. */
struct stacks *stacks_create(struct control *control, struct symbolizer *symbolizer,
			     struct counters *counters);
void stacks_destroy(struct stacks *stacks);

void stacks_add(struct stacks *stacks, const struct stallsnoop_stack *record);

/* All zero if it was lost. Lasts until the next stacks_add() or stacks_forget(). */
const struct named_stack *stacks_find(const struct stacks *stacks, uint64_t id);

/* For one that no other record will refer to. Only a waker's may be shared. */
void stacks_forget(struct stacks *stacks, uint64_t id);

/* Keeps the stacks of a wait for others at its site, which may have none of their own. */
void stacks_lend(struct stacks *stacks, uint32_t pid, uint32_t site,
		 const struct named_stack *named);

/* Lets go of what processes that have gone had lent. */
void stacks_expire(struct stacks *stacks, int64_t now,
		   bool (*is_traced)(void *context, int64_t pid), void *context);

/* All zero if there are none. Lasts until the next stacks_lend() or stacks_expire(). */
const struct named_stack *stacks_borrow(const struct stacks *stacks, uint32_t pid, uint32_t site);

/* These two return a reference, or NULL. */
const struct stack *stacks_unwind(struct stacks *stacks, const struct stallsnoop_stack *record);

/* From names, innermost first; it drops those that only show how the stack was taken. */
const struct stack *kernel_stack_from_names(char *const *names, unsigned int count);

#endif
