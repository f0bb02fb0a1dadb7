// SPDX-License-Identifier: GPL-2.0
/* DWARF expressions, as far as PLTs, signal frames and realigned stacks use them. */
#include "symbols/cfi.h"

#include <dwarf.h>

#define MAX_VALUES 32
#define MAX_STEPS 256 /* branches can loop */

struct evaluation {
	struct cursor code;
	struct machine *machine;
	uint64_t values[MAX_VALUES];
	unsigned int count;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->count < MAX_VALUES)
		evaluation->values[evaluation->count++] = value;
	else
		evaluation->code.failed = true;
}

static uint64_t peek(struct evaluation *evaluation, unsigned int depth)
{
	if (depth < evaluation->count)
		return evaluation->values[evaluation->count - 1 - depth];
	evaluation->code.failed = true;
	return 0;
}

static uint64_t pop(struct evaluation *evaluation)
{
	uint64_t value = peek(evaluation, 0);

	evaluation->count -= evaluation->count > 0;
	return value;
}

static void push_register(struct evaluation *evaluation, uint64_t reg)
{
	uint64_t offset = cursor_sleb(&evaluation->code);

	if (machine_knows(evaluation->machine, reg))
		push(evaluation, evaluation->machine->registers[reg] + offset);
	else
		evaluation->code.failed = true;
}

/* Operations that take nothing from the stack. False if @opcode is none of them. */
static bool run_source(struct evaluation *evaluation, uint8_t opcode)
{
	struct cursor *code = &evaluation->code;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		push(evaluation, opcode - DW_OP_lit0);
	} else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
		push_register(evaluation, opcode - DW_OP_breg0);
	} else if (opcode == DW_OP_bregx) {
		push_register(evaluation, cursor_uleb(code));
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		size_t size = 1U << (opcode - DW_OP_const1u) / 2;
		bool is_signed = (opcode - DW_OP_const1u) % 2;

		push(evaluation, is_signed ? cursor_signed(code, size) : cursor_number(code, size));
	} else if (opcode == DW_OP_constu || opcode == DW_OP_consts) {
		push(evaluation, cursor_leb128(code, opcode == DW_OP_consts));
	} else if (opcode == DW_OP_dup || opcode == DW_OP_over) {
		push(evaluation, peek(evaluation, opcode == DW_OP_over));
	} else if (opcode == DW_OP_pick) {
		push(evaluation, peek(evaluation, cursor_number(code, 1)));
	} else {
		return opcode == DW_OP_nop;
	}
	return true;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t opcode, uint64_t a, uint64_t b)
{
	switch (opcode) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_swap:
		push(evaluation, b);
		return a;
	default:
		evaluation->code.failed = true;
		return 0;
	}
}

static void branch(struct cursor *code, bool taken)
{
	uint64_t distance = cursor_signed(code, 2);

	if (taken)
		code->at += distance;
	code->failed |= code->at > code->bytes.size;
}

static void run_consumer(struct evaluation *evaluation, uint8_t opcode)
{
	uint64_t top = pop(evaluation);

	switch (opcode) {
	case DW_OP_drop:
		return;
	case DW_OP_bra:
		branch(&evaluation->code, top);
		return;
	case DW_OP_deref:
		evaluation->code.failed |= !machine_read(evaluation->machine, top, &top);
		break;
	case DW_OP_plus_uconst:
		top += cursor_uleb(&evaluation->code);
		break;
	case DW_OP_neg:
		top = -top;
		break;
	case DW_OP_not:
		top = ~top;
		break;
	default:
		top = combine(evaluation, opcode, pop(evaluation), top);
	}
	push(evaluation, top);
}

bool cfi_evaluate(struct bytes expression, struct machine *machine, const uint64_t *cfa,
		  uint64_t *result)
{
	struct evaluation evaluation = { .code = { expression }, .machine = machine };

	if (cfa)
		push(&evaluation, *cfa);
	for (unsigned int steps = 0; cursor_more(&evaluation.code); steps++) {
		uint8_t opcode = cursor_number(&evaluation.code, 1);

		if (steps == MAX_STEPS)
			return false;
		if (opcode == DW_OP_skip)
			branch(&evaluation.code, true);
		else if (!run_source(&evaluation, opcode))
			run_consumer(&evaluation, opcode);
	}
	*result = pop(&evaluation);
	return !evaluation.code.failed;
}
