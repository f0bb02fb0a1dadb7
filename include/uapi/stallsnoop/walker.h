/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Checks and runs a walk. The module runs it for a thread that is on a CPU, and the tool for one
 * that stays asleep.
 */
#ifndef _UAPI_STALLSNOOP_WALKER_H
#define _UAPI_STALLSNOOP_WALKER_H

#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <stdbool.h>
#include <string.h>
#endif

#include "walks.h"

#define STALLSNOOP_WORD 8

struct stallsnoop_walker {
	__u64 registers[STALLSNOOP_WALK_REGISTERS];
	const char *stack; /* a copy of stack_size bytes from stack_address */
	__u64 stack_address;
	__u32 stack_size;
	char *output;
	__u32 room, size; /* of the output, in multiples of eight */
	__u32 reads, scanned;
	bool is_cut; /* it reached one of its limits */
	void *context;
};

/* Reads all of @size bytes of the process's memory, or fails. */
typedef bool stallsnoop_walk_reader(void *context, void *to, __u64 from, __u32 size);

static inline bool stallsnoop_walk_step_is_valid(const struct stallsnoop_walk_step *step,
						 __u32 count)
{
	bool is_load = step->operation == STALLSNOOP_WALK_LOAD;

	if (step->operation >= STALLSNOOP_WALK_OPERATIONS || step->target > count ||
	    step->a >= STALLSNOOP_WALK_REGISTERS || step->b >= STALLSNOOP_WALK_REGISTERS ||
	    (step->operation <= STALLSNOOP_WALK_SCAN && step->a == STALLSNOOP_WALK_ZERO))
		return false;
	return is_load ? step->size == 1 || step->size == 2 || step->size == 4 || step->size == 8 :
			 !step->size;
}

static inline bool stallsnoop_walk_is_valid(const struct stallsnoop_walk *walk)
{
	if (!walk->id || walk->count > STALLSNOOP_WALK_STEPS)
		return false;
	for (__u32 i = 0; i < walk->count; i++) {
		if (!stallsnoop_walk_step_is_valid(&walk->steps[i], walk->count))
			return false;
	}
	return true;
}

static inline bool stallsnoop_walk_read(struct stallsnoop_walker *walker,
					stallsnoop_walk_reader *read, void *to, __u64 from,
					__u32 size)
{
	__u64 at = from - walker->stack_address;

	if (at < walker->stack_size && size <= walker->stack_size - at) {
		memcpy(to, walker->stack + at, size);
		return true;
	}
	walker->is_cut |= walker->reads++ >= STALLSNOOP_WALK_READS;
	return !walker->is_cut && read(walker->context, to, from, size);
}

/* Most words point outside the stack, and cost one comparison. */
static inline bool stallsnoop_walk_scan(struct stallsnoop_walker *walker, __u64 from, __u64 *found)
{
	const __u64 base = walker->stack_address, size = walker->stack_size, first = from - base;
	__u64 words, end, word;

	if (first < STALLSNOOP_WORD || first >= size)
		return false;
	words = (size - first) / STALLSNOOP_WORD;
	if (words > STALLSNOOP_WALK_SCANNED - walker->scanned)
		words = STALLSNOOP_WALK_SCANNED - walker->scanned;
	end = first + words * STALLSNOOP_WORD;
	for (__u64 at = first; at != end; at += STALLSNOOP_WORD) {
		memcpy(&word, walker->stack + at, sizeof(word));
		word -= base;
		if (__builtin_expect(word < size, 0) && word > at && !(word % STALLSNOOP_WORD) &&
		    walker->stack[at - STALLSNOOP_WORD] & 1) {
			walker->scanned += (at - first) / STALLSNOOP_WORD + 1;
			*found = base + at;
			return true;
		}
	}
	walker->scanned += words;
	walker->is_cut |= size - end >= STALLSNOOP_WORD;
	return false;
}

static inline bool stallsnoop_walk_copy(struct stallsnoop_walker *walker,
					stallsnoop_walk_reader *read, __u64 from, __u64 size)
{
	char *to = walker->output + walker->size;
	__u32 padding = -size % STALLSNOOP_WORD;

	walker->is_cut |= size > walker->room - walker->size;
	if (walker->is_cut || (size && !stallsnoop_walk_read(walker, read, to, from, size)))
		return false;
	memset(to + size, 0, padding);
	walker->size += size + padding;
	return true;
}

static inline void stallsnoop_walk_emit(struct stallsnoop_walker *walker, __u64 word)
{
	walker->is_cut |= walker->size == walker->room;
	if (walker->is_cut)
		return;
	memcpy(walker->output + walker->size, &word, sizeof(word));
	walker->size += sizeof(word);
}

/* Returns whether to jump. */
static inline bool stallsnoop_walk_take(struct stallsnoop_walker *walker,
					stallsnoop_walk_reader *read,
					const struct stallsnoop_walk_step *step)
{
	__u64 *a = &walker->registers[step->a], x = walker->registers[step->b] + step->value;
	__u64 loaded = 0;

	switch (step->operation) {
	case STALLSNOOP_WALK_SET:
		*a = x;
		break;
	case STALLSNOOP_WALK_ADD:
		*a += x;
		break;
	case STALLSNOOP_WALK_SUBTRACT:
		*a -= x;
		break;
	case STALLSNOOP_WALK_MASK:
		*a &= x;
		break;
	case STALLSNOOP_WALK_SHIFT_LEFT:
		*a <<= x % 64;
		break;
	case STALLSNOOP_WALK_SHIFT_RIGHT:
		*a >>= x % 64;
		break;
	case STALLSNOOP_WALK_LOAD:
		if (!stallsnoop_walk_read(walker, read, &loaded, x, step->size))
			return true;
		*a = loaded;
		break;
	case STALLSNOOP_WALK_SCAN:
		return !stallsnoop_walk_scan(walker, x, a);
	case STALLSNOOP_WALK_EMIT:
		stallsnoop_walk_emit(walker, x);
		break;
	case STALLSNOOP_WALK_COPY:
		return !stallsnoop_walk_copy(walker, read, x, *a);
	case STALLSNOOP_WALK_IF_EQUAL:
		return *a == x;
	case STALLSNOOP_WALK_IF_UNEQUAL:
		return *a != x;
	case STALLSNOOP_WALK_IF_BELOW:
		return *a < x;
	case STALLSNOOP_WALK_IF_NOT_BELOW:
		return *a >= x;
	}
	return false;
}

/* @walk must be valid. */
static inline void stallsnoop_walk_run(struct stallsnoop_walker *walker,
				       stallsnoop_walk_reader *read,
				       const struct stallsnoop_walk *walk)
{
	__u32 fuel = STALLSNOOP_WALK_FUEL, next = 0;

	while (next < walk->count && !walker->is_cut) {
		const struct stallsnoop_walk_step *step = &walk->steps[next++];

		if (stallsnoop_walk_take(walker, read, step))
			next = step->target;
		walker->is_cut |= !--fuel;
	}
}

#endif
