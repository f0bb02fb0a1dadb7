/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * An interpreter keeps its frames outside the thread's stack, and they are gone by the time that a
 * stack is named. A walk is a list of steps that follows the process's pointers when a stack is
 * taken, and copies what it finds into the record. It can only read that process's own memory.
 */
#ifndef _UAPI_STALLSNOOP_WALKS_H
#define _UAPI_STALLSNOOP_WALKS_H

#include <linux/types.h>

#define STALLSNOOP_MAX_WALKS 4096
#define STALLSNOOP_WALK_STEPS 224
#define STALLSNOOP_WALK_REGISTERS 16

/* The most that one run may do. Reads that the stack's copy can serve are not counted. */
#define STALLSNOOP_WALK_FUEL 8192
#define STALLSNOOP_WALK_READS 1024
#define STALLSNOOP_WALK_BYTES 16384
#define STALLSNOOP_WALK_SCANNED 32768

/* What the registers hold at the start. The others hold 0. */
enum stallsnoop_walk_register {
	STALLSNOOP_WALK_ZERO = 0, /* and always */
	STALLSNOOP_WALK_THREAD_POINTER = 1,
	STALLSNOOP_WALK_STACK_POINTER = 2,
	STALLSNOOP_WALK_FIRST_FREE = 3,
};

/* Each has a register A, and the operand X, which is register B plus the step's value. */
enum stallsnoop_walk_operation {
	STALLSNOOP_WALK_SET = 0, /* A = X */
	STALLSNOOP_WALK_ADD = 1, /* A += X */
	STALLSNOOP_WALK_SUBTRACT = 2,
	STALLSNOOP_WALK_MASK = 3,
	STALLSNOOP_WALK_SHIFT_LEFT = 4,
	STALLSNOOP_WALK_SHIFT_RIGHT = 5,
	STALLSNOOP_WALK_LOAD = 6, /* A = the size bytes at X; jumps if they cannot be read */
	/*
	 * Finds the first word of the stack's copy, from address X up, that points to a higher word
	 * of that copy, as a saved frame pointer does, and has an odd word just below it, as a
	 * tagged pointer is. A = its address; jumps if there is none, or if X has no word below it.
	 */
	STALLSNOOP_WALK_SCAN = 7,
	STALLSNOOP_WALK_EMIT = 8, /* outputs X, in eight bytes */
	/* Outputs A bytes from X, padded with zeros to a multiple of eight; or jumps, with none. */
	STALLSNOOP_WALK_COPY = 9,
	STALLSNOOP_WALK_IF_EQUAL = 10, /* jumps if A == X */
	STALLSNOOP_WALK_IF_UNEQUAL = 11,
	STALLSNOOP_WALK_IF_BELOW = 12, /* without sign */
	STALLSNOOP_WALK_IF_NOT_BELOW = 13,
	STALLSNOOP_WALK_OPERATIONS
};

struct stallsnoop_walk_step {
	__u8 operation;
	__u8 a, b;
	__u8 size; /* 1, 2, 4 or 8 for a load; else 0 */
	__u32 target; /* the step to jump to; one past the last ends the walk */
	__u64 value;
};

struct stallsnoop_walk {
	__u32 id; /* comes back in each record; not 0 */
	__u32 count;
	struct stallsnoop_walk_step steps[STALLSNOOP_WALK_STEPS];
};

#endif
