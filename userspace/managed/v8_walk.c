// SPDX-License-Identifier: GPL-2.0
/*
 * The frame pointer may be lost in native code when a stack is taken, so the walk notes whatever in
 * the stack's copy has the shape of a JavaScript frame, and unwinding later picks the real ones.
 * Only such a frame costs reads of the process's memory: three, and one more if its script is not
 * that of the last.
 */
#include "managed/v8.h"
#include "symbols/walk_plan.h"

#define ZERO STALLSNOOP_WALK_ZERO
#define NO_FUNCTION_ID UINT32_MAX /* a built-in function */

enum {
	FP = STALLSNOOP_WALK_FIRST_FREE,
	ROOM,
	SCRATCH,
	OBJECT,
	FUNCTION_ID,
	SCRIPT,
	SCRIPT_ID
};
enum {
	NEXT = WALK_END + 1,
	NOTE
};

static void load_object(struct walk_plan *plan, unsigned int base, uint64_t offset)
{
	walk_load(plan, OBJECT, base, offset, V8_WORD, NEXT);
	walk_step(plan, STALLSNOOP_WALK_SET, SCRATCH, OBJECT, 0, 0);
	walk_step(plan, STALLSNOOP_WALK_MASK, SCRATCH, ZERO, V8_TAG_MASK, 0);
	walk_step(plan, STALLSNOOP_WALK_IF_UNEQUAL, SCRATCH, ZERO, V8_STRONG_TAG, NEXT);
}

/* The scan looks for an odd word there. */
G_STATIC_ASSERT(V8_FRAME_CONTEXT == V8_WORD && V8_STRONG_TAG & 1);

static void find_frame(struct walk_plan *plan)
{
	walk_label(plan, NEXT);
	walk_step(plan, STALLSNOOP_WALK_SCAN, FP, FP, V8_WORD, WALK_END);
	walk_load(plan, SCRATCH, FP, -V8_FRAME_ARGUMENT_COUNT, sizeof(uint32_t), NEXT);
	walk_step(plan, STALLSNOOP_WALK_IF_NOT_BELOW, SCRATCH, ZERO, V8_MAX_ARGUMENTS, NEXT);
	load_object(plan, FP, -V8_FRAME_CONTEXT);
	load_object(plan, FP, -V8_FRAME_FUNCTION);
}

static void identify_function(struct walk_plan *plan, const struct v8_layout *layout)
{
	load_object(plan, OBJECT, layout->at[V8_FUNCTION_SHARED] - V8_STRONG_TAG);
	walk_load(plan, FUNCTION_ID, OBJECT, layout->shared_id - V8_STRONG_TAG, sizeof(uint32_t),
		  NEXT);
	walk_step(plan, STALLSNOOP_WALK_IF_EQUAL, FUNCTION_ID, ZERO, NO_FUNCTION_ID, NEXT);
	load_object(plan, OBJECT, layout->at[V8_SHARED_SCRIPT] - V8_STRONG_TAG);
	walk_step(plan, STALLSNOOP_WALK_IF_EQUAL, OBJECT, SCRIPT, 0, NOTE);
	walk_load(plan, SCRIPT_ID, OBJECT, layout->script_id - V8_STRONG_TAG, V8_WORD, NEXT);
	walk_step(plan, STALLSNOOP_WALK_SET, SCRIPT, OBJECT, 0, 0);
}

void v8_plan_walk(const struct v8_layout *layout, struct stallsnoop_walk *walk)
{
	static const unsigned int call[] = { FP, SCRIPT, SCRIPT_ID, FUNCTION_ID };
	struct walk_plan plan = { walk };

	walk_step(&plan, STALLSNOOP_WALK_EMIT, ZERO, STALLSNOOP_WALK_THREAD_POINTER, 0, 0);
	walk_step(&plan, STALLSNOOP_WALK_SET, ROOM, ZERO, V8_MAX_CALLS, 0);
	/* What lies below the stack pointer is left from earlier calls. */
	walk_step(&plan, STALLSNOOP_WALK_SET, FP, STALLSNOOP_WALK_STACK_POINTER,
		  V8_FRAME_ARGUMENT_COUNT - V8_WORD, 0);
	find_frame(&plan);
	identify_function(&plan, layout);
	walk_label(&plan, NOTE);
	for (size_t i = 0; i < G_N_ELEMENTS(call); i++)
		walk_step(&plan, STALLSNOOP_WALK_EMIT, ZERO, call[i], 0, 0);
	walk_step(&plan, STALLSNOOP_WALK_SUBTRACT, ROOM, ZERO, 1, 0);
	walk_step(&plan, STALLSNOOP_WALK_IF_UNEQUAL, ROOM, ZERO, 0, NEXT);
	walk_finish(&plan);
}
