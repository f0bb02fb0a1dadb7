// SPDX-License-Identifier: GPL-2.0
/* Stacks of real programs, on the system's own libc. */
#include <fcntl.h>
#include <unistd.h>

#include "tracee.h"

#define TO_START "main (\\S+ )+_start complete$"
#define SIGNAL SIGNAL_FRAME_NAME " "

static struct tracee *stop_in(struct world *world, const char *program, const char *shape,
			      const char *function)
{
	struct tracee *tracee = tracee_start(world, fixture("%s", program), shape);

	tracee_run_to(tracee, "main");
	tracee_run_any_thread_to(tracee, function);
	return tracee;
}

static void check_stack(const char *program, const char *shape, const char *function,
			const char *expected)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, program, shape, function);

	assert_matches(tracee_stack(tracee), expected);
	assert_int_equal(world->warnings, 0);
}

static void callers_of_sleep_need_no_frame_pointers(void **state)
{
	static const char *const programs[] = { "stacks", "stacks-fp", "stacks-static",
						"stacks-debug-frame" };

	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
		check_stack(programs[i], "sleep", "clock_nanosleep",
			    "^clock_nanosleep nanosleep sleep inlined f g " TO_START);
}

static void a_program_may_have_only_frame_pointers(void **state)
{
	check_stack("stacks-only-fp", "sleep", "sleep", "^sleep f g " TO_START);
}

static void code_without_unwind_data_is_read(void **state)
{
	/* Following the frame pointer here would leave out main, and look complete. */
	check_stack("stacks-fp", "no-unwind-data", "reached", "^reached no_unwind_data " TO_START);
	check_stack("stacks-fp", "misleading", "reached", "^reached misleading cut-unwind$");
}

static void signal_at_a_first_instruction(void **state)
{
	static const char expected[] = "^reached handler " SIGNAL "trap_at_entry trap " TO_START;

	check_stack("stacks", "trap", "reached", expected);
	check_stack("stacks", "trap-on-signal-stack", "reached", expected);
	check_stack("stacks-static", "trap", "reached", expected);
}

static void threads_end_at_clone(void **state)
{
	check_stack("stacks-static", "thread", "reached",
		    "^reached thread_main start_thread (__)?clone3? complete$");
}

static void deep_stacks_say_why_they_are_cut(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, "stacks", "1000", "reached");

	assert_matches(tracee_stack(tracee), "^reached (recurse ){511}cut-depth$");
	tracee->copied_bytes = 1024;
	assert_matches(tracee_stack(tracee), "^reached (recurse ){50,60}cut-bytes$");
}

static void step_through(const char *program, const char *const *wanted, size_t count)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, program, "tour", "tour");
	g_autoptr(GString) all = g_string_new("\n");

	do {
		const char *stack = tracee_stack(tracee);

		if (!strstr(stack, "tour main ") || !g_str_has_suffix(stack, " _start complete"))
			fail_msg("%s: %s", program, stack);
		g_string_append_printf(all, "%s\n", stack);
	} while (tracee_step(tracee));
	for (size_t i = 0; i < count; i++)
		if (!g_regex_match_simple(wanted[i], all->str, G_REGEX_MULTILINE, 0))
			fail_msg("%s: no stack like %s", program, wanted[i]);
}

/* Prologues, epilogues, PLTs, lazy binding, the vDSO, signal return, clone and vfork. */
static void every_instruction_unwinds(void **state)
{
	static const char *const wanted[] = {
		"^keep realigned tour",
		"^clock_gettime@plt read_clock tour",
		"^\\S*clock_gettime clock_gettime read_clock tour",
		("^" SIGNAL ".*raise tour"),
		"^vfork tour",
	};

	step_through("stacks", wanted, G_N_ELEMENTS(wanted));
	step_through("stacks-ibt", wanted, G_N_ELEMENTS(wanted));
}

static void the_dynamic_linker_has_a_root(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = tracee_start(world, fixture("stacks"), "0");

	assert_matches(tracee_stack(tracee), "^\\S+ complete$");
	tracee_run_to(tracee, "_dl_debug_state");
	assert_matches(tracee_stack(tracee), "^_dl_debug_state (\\S+ ){2,}complete$");
}

static void a_second_run_parses_nothing_again(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	uint64_t loads = 0;

	for (int run = 0; run < 2; run++) {
		g_autoptr(Tracee) tracee = stop_in(world, "stacks", "sleep", "sleep");

		assert_matches(tracee_stack(tracee), "^sleep inlined f g " TO_START);
		loads = run ? loads : world_usage(world).loads;
		assert_int_equal(world_usage(world).loads, loads);
	}
	assert_int_equal(loads, 2);
}

/* The names of the first frames must outlive their files' entries. */
static void a_stack_may_not_fit_the_cache_at_once(void **state)
{
	g_autoptr(World) roomy = world_create(NO_CAP);
	g_autoptr(Tracee) first = stop_in(roomy, "stacks", "sleep", "clock_nanosleep");
	const char *expected = tracee_stack(first);
	uint64_t cap = world_usage(roomy).peak_bytes;

	for (;; cap -= 1024) {
		g_autoptr(World) world = world_create(cap);
		g_autoptr(Tracee) tracee = stop_in(world, "stacks", "sleep", "clock_nanosleep");

		assert_string_equal(tracee_stack(tracee), expected);
		if (world_usage(world).evictions)
			break;
	}
}

static void append(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_APPEND);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static void jit_code_is_named_as_its_map_grows(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, "stacks-fp", "jit", "reached");

	assert_matches(tracee_stack(tracee), "^reached \\? run_jit jit_thread .* complete$");
	world->jit_map = scratch_file("map", "70000000 8 first one\n", 21);
	assert_matches(tracee_stack(tracee), "^reached first one run_jit jit_thread .* complete$");
	assert_int_equal(world->frames[1].flags, FRAME_JIT);
	tracee_run_any_thread_to(tracee, "keep");
	tracee_run_any_thread_to(tracee, "reached");
	assert_matches(tracee_stack(tracee), "^reached \\? run_jit ");
	append(world->jit_map, "70000010 8 second\n");
	assert_matches(tracee_stack(tracee), "^reached second run_jit ");
	assert_int_equal(world->warnings, 0);
}

static void cxx_d_and_rust_are_demangled(void **state)
{
	static const char in_d[] = "indexer.load_batch D main .*_start complete$";

	check_stack("cart", NULL, "sleep", "^sleep shop::Cart<long>::wait .* complete$");
	check_stack("indexer-ldc", NULL, "gc_collect", in_d);
	check_stack("indexer-gdc", NULL, "gc_collect", in_d);
	if (getenv("NEWER_LDC") && *getenv("NEWER_LDC"))
		check_stack("indexer-newer-ldc", NULL, "gc_collect", in_d);
	check_stack("ledger", NULL, "clock_nanosleep",
		    "ledger::settle ledger::main .*_start complete$");
}

static void a_32_bit_task_is_marked_cut(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	struct mapping mapping = { 0x1000, 0x100000, 0, world_file(world, fixture("stacks")) };
	struct address_space space = { 1, &mapping, 1 };
	uint64_t stack[] = { 0x1000 + function_offset(fixture("stacks"), "g") + 1 };
	struct raw_stack raw = { .segments = { { 0x200000, sizeof(stack), stack } } };
	enum stack_end end;

	raw.registers[RAW_REGISTER_IP] = 0x1000 + function_offset(fixture("stacks"), "f");
	raw.registers[RAW_REGISTER_SP] = 0x200000;
	assert_int_equal(symbol_cache_unwind(world->cache, &space, &raw, world->frames, &end), 2);
	raw.is_32_bit = true;
	assert_int_equal(symbol_cache_unwind(world->cache, &space, &raw, world->frames, &end), 1);
	assert_int_equal(end, STACK_CUT_UNWIND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_of_sleep_need_no_frame_pointers),
		cmocka_unit_test(a_program_may_have_only_frame_pointers),
		cmocka_unit_test(code_without_unwind_data_is_read),
		cmocka_unit_test(signal_at_a_first_instruction),
		cmocka_unit_test(threads_end_at_clone),
		cmocka_unit_test(deep_stacks_say_why_they_are_cut),
		cmocka_unit_test(every_instruction_unwinds),
		cmocka_unit_test(the_dynamic_linker_has_a_root),
		cmocka_unit_test(a_second_run_parses_nothing_again),
		cmocka_unit_test(a_stack_may_not_fit_the_cache_at_once),
		cmocka_unit_test(jit_code_is_named_as_its_map_grows),
		cmocka_unit_test(cxx_d_and_rust_are_demangled),
		cmocka_unit_test(a_32_bit_task_is_marked_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
