// SPDX-License-Identifier: GPL-2.0
#include <glib.h>

#include "record/stacks.h"
#include "unit.h"
#include "util/clock.h"

#define FUNCTION_SIZE 0x100
#define START(function) ((function) * FUNCTION_SIZE)

enum {
	NOWHERE,
	INTERRUPT,
	FAULT,
	EXIT,
	COPY
};

static const char *const functions[] = {
	[INTERRUPT] = "asm_sysvec_apic_timer_interrupt",
	[FAULT] = "asm_exc_page_fault",
	[EXIT] = "do_exit",
	[COPY] = "copy_page",
};

int __wrap_control_resolve(struct control *control, const uint64_t *addresses, unsigned int count,
			   GPtrArray *names, struct error *error);

/* As the module does, it takes each for a return address. */
int __wrap_control_resolve(struct control *control, const uint64_t *addresses, unsigned int count,
			   GPtrArray *names, struct error *error)
{
	for (unsigned int i = 0; i < count; i++)
		g_ptr_array_add(names, g_strdup(functions[(addresses[i] - 1) / FUNCTION_SIZE]));
	return 0;
}

const struct stack *symbolizer_unwind(struct symbolizer *symbolizer, pid_t pid, int64_t time_ns,
				      const struct raw_stack *raw)
{
	return NULL;
}

static void check_outermost(uint64_t inner, uint64_t outer, const char *expected)
{
	g_autofree struct stallsnoop_stack *record = g_malloc0(sizeof(*record) + 2 * sizeof(inner));
	struct stacks *stacks = stacks_create(NULL, NULL, NULL);
	const struct stack *stack;

	record->id = 1;
	record->kernel_depth = 2;
	record->data[0] = inner;
	record->data[1] = outer;
	stacks_add(stacks, record);
	stack = stacks_find(stacks, record->id)->kernel;
	assert_string_equal(stack->frames[stack->depth - 1].function, expected);
	stacks_destroy(stacks);
}

static void a_function_that_is_interrupted_at_its_first_byte_is_named(void **state)
{
	check_outermost(START(INTERRUPT) + 8, START(COPY), "copy_page");
	check_outermost(START(FAULT) + 8, START(COPY), "copy_page");
}

static void a_call_that_ends_a_function_belongs_to_it(void **state)
{
	check_outermost(START(COPY) + 8, START(EXIT) + FUNCTION_SIZE, "do_exit");
}

static void padding_has_the_name_of_its_function(void **state)
{
	char *names[] = { "__pfx_copy_page", "__cfi_ext4_read_folio [ext4]" };
	const struct stack *stack = kernel_stack_from_names(names, G_N_ELEMENTS(names));

	assert_string_equal(stack->frames[0].function, "copy_page");
	assert_string_equal(stack->frames[1].function, "ext4_read_folio [ext4]");
	stack_put(stack);
}

#define STAYS 7
#define GOES 8
#define SITE 100

static bool stays(void *unused, int64_t pid)
{
	return pid == STAYS;
}

static void a_process_that_has_gone_lends_for_a_while_and_no_longer(void **state)
{
	const struct stack *stack =
		stack_create(&(struct frame){ .function = "f" }, 1, STACK_COMPLETE);
	struct stacks *stacks = stacks_create(NULL, NULL, NULL);

	stacks_lend(stacks, STAYS, SITE, &(struct named_stack){ .user = stack });
	stacks_lend(stacks, GOES, SITE, &(struct named_stack){ .user = stack });
	for (int second = 100; second < 120; second++)
		stacks_expire(stacks, second * NS_PER_S, stays, NULL);
	assert_ptr_equal(stacks_borrow(stacks, GOES, SITE)->user, stack);
	stacks_expire(stacks, 160 * NS_PER_S, stays, NULL);
	assert_null(stacks_borrow(stacks, GOES, SITE)->user);
	assert_ptr_equal(stacks_borrow(stacks, STAYS, SITE)->user, stack);
	assert_int_equal(stack->references, 2);
	stacks_destroy(stacks);
	stack_put(stack);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_that_is_interrupted_at_its_first_byte_is_named),
		cmocka_unit_test(a_call_that_ends_a_function_belongs_to_it),
		cmocka_unit_test(padding_has_the_name_of_its_function),
		cmocka_unit_test(a_process_that_has_gone_lends_for_a_while_and_no_longer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
