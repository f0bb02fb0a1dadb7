// SPDX-License-Identifier: GPL-2.0
/* Go's stacks and runtime structures, in stripped programs linked in each of four ways. */
#include <fcntl.h>
#include <unistd.h>

#include "tracee.h"

#define TO_ROOT "main.main runtime.main runtime.goexit complete$"

static const char *const links[] = { "internal", "internal-pie", "cgo", "cgo-pie" };

static void for_each_program(void (*check)(const char *path), const char *suffix)
{
	for (const char *const *go = go_toolchains(); *go; go++)
		for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
			check(fixture("%s-%s%s", *go, links[i], suffix));
}

static struct tracee *stop_in(struct world *world, const char *path, const char *shape,
			      const char *function)
{
	struct tracee *tracee = tracee_start(world, path, shape);

	tracee_run_to(tracee, "main.outer");
	tracee_run_to(tracee, function);
	return tracee;
}

static void check_stack(const char *path, const char *shape, const char *function,
			const char *expected)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, path, shape, function);

	if (!g_regex_match_simple(expected, tracee_stack(tracee), 0, 0))
		fail_msg("%s: %s\ndoes not match %s", path, tracee->text, expected);
	assert_int_equal(world->warnings, 0);
}

static void check_inlining(const char *path)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, path, "spin", "main.reached");

	assert_matches(tracee_stack(tracee), "^main.reached main.inlined main.outer " TO_ROOT);
	assert_int_equal(world->frames[1].flags, FRAME_INLINED);
	assert_matches(world->frames[1].source, "goroutines/main.go$");
	assert_int_equal(world->frames[1].line, 25);
	assert_int_equal(world->frames[2].line, 30);
}

static void inlined_calls_have_lines(void **state)
{
	for_each_program(check_inlining, "-stripped");
}

static void check_switches(const char *path)
{
	check_stack(path, "stop-the-world", "runtime.stopTheWorldWithSema",
		    "^runtime.stopTheWorldWithSema \\S+ runtime.systemstack runtime.stopTheWorld "
		    "runtime.ReadMemStats " TO_ROOT);
	check_stack(path, "grow", "runtime.copystack",
		    "^runtime.copystack runtime.newstack runtime.morestack (main.grow )+" TO_ROOT);
	check_stack(path, "yield", "runtime.gosched_m",
		    "^runtime.gosched_m runtime.mcall runtime.Gosched " TO_ROOT);
	check_stack(path, "yield", "runtime.schedule",
		    "^runtime.schedule (\\S+ )+runtime.(mcall|morestack) complete$");
}

static void system_stack_leads_to_the_goroutine(void **state)
{
	for_each_program(check_switches, "-stripped");
}

static void check_missing_goroutine(const char *path)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee =
		stop_in(world, path, "stop-the-world", "runtime.stopTheWorldWithSema");

	tracee->hide_goroutine = true;
	assert_matches(tracee_stack(tracee), " runtime.systemstack cut-unwind$");
}

static void without_the_goroutine_it_is_cut(void **state)
{
	for_each_program(check_missing_goroutine, "-stripped");
}

static void check_signals(const char *path)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, path, "spin", "main.spin");

	while (!g_str_has_prefix(tracee_stack(tracee),
				 "runtime.asyncPreempt2 runtime.asyncPreempt "))
		tracee_run_to(tracee, "runtime.asyncPreempt2");
	assert_matches(tracee->text, "^\\S+ \\S+ main.spin " TO_ROOT);
	tracee_run_to(tracee, "runtime.doSigPreempt");
	assert_matches(tracee_stack(tracee),
		       " runtime.sigtramp " SIGNAL_FRAME_NAME " (\\S+ )+complete$");
}

static void signals_and_preemption_unwind(void **state)
{
	for_each_program(check_signals, "-stripped");
}

static void check_clock(const char *path)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, path, "clock", "__vdso_clock_gettime");

	/* The scheduler reads the clock too, and so does loading the time zone. */
	while (!strstr(tracee_stack(tracee), " time.Now ")) {
		tracee_run_to(tracee, "time.Now");
		tracee_run_to(tracee, "__vdso_clock_gettime");
	}
	assert_matches(tracee_stack(tracee),
		       "^\\S*clock_gettime time.now (time.runtimeNow )?time.Now " TO_ROOT);
	assert_int_equal(world->warnings, 0);
}

static void the_vdso_runs_on_a_borrowed_stack(void **state)
{
	for_each_program(check_clock, "-stripped");
}

static void check_c(const char *path)
{
	if (!strstr(path, "-cgo"))
		return;
	check_stack(path, "c", "c_inner",
		    "^c_inner c_outer (\\S+ )*runtime.asmcgocall runtime.cgocall \\S+ "
		    "main.callC " TO_ROOT);
	check_stack(path, "c", "main.calledBack",
		    "^main.calledBack (\\S+ )+runtime.cgocallback runtime.cgocall \\S+ "
		    "main.callC " TO_ROOT);
}

static void c_code_leads_to_the_goroutine(void **state)
{
	for_each_program(check_c, "");
}

static void check_goid(const char *path)
{
	const char *note = scratch_file("goid", "", 0);
	g_autoptr(World) world = world_create(NO_CAP);
	g_autoptr(Tracee) tracee = stop_in(world, path, note, "time.Sleep");
	g_autofree char *printed = NULL, *expected = NULL;

	assert_true(tracee->is_go);
	tracee_stack(tracee);
	assert_int_equal(tracee->goid, 1);
	tracee_run_any_thread_to(tracee, "main.reached");
	assert_matches(tracee_stack(tracee), "^main.reached main.identify .*goexit complete$");
	assert_true(g_file_get_contents(note, &printed, NULL, NULL));
	expected = g_strdup_printf("^goroutine %lu ", tracee->goid);
	assert_matches(printed, expected);
}

static void the_layout_finds_each_goroutines_id(void **state)
{
	for_each_program(check_goid, "");
	for_each_program(check_goid, "-stripped");
}

static void check_version(const char *path)
{
	g_autofree char *output = output_of("go version %s | sed 's/.*go1[.]//'", path);
	int fd = open(path, O_RDONLY);
	struct binary *binary = binary_open(fd);

	assert_int_equal(binary_go_version(binary), strtol(output, NULL, 10));
	binary_close(binary);
	close(fd);
}

static void the_version_survives_stripping(void **state)
{
	for_each_program(check_version, "-stripped");
}

/* Assembly calls runtime.newproc through a wrapper, which the table lists by the same name. */
static void check_wrapper(const char *path)
{
	g_autofree char *output = output_of("nm %s | grep ' runtime.newproc$'", path);
	struct text_section text = text_of(path);

	/* This fails if there is no wrapper to be mistaken for it. */
	g_free(output_of("nm %s | grep ' runtime.newproc.abi0$'", path));
	assert_int_equal(function_offset(path, "runtime.newproc") - text.offset + text.address,
			 strtoull(output, NULL, 16));
}

static void a_function_is_not_its_wrapper(void **state)
{
	for_each_program(check_wrapper, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inlined_calls_have_lines),
		cmocka_unit_test(system_stack_leads_to_the_goroutine),
		cmocka_unit_test(without_the_goroutine_it_is_cut),
		cmocka_unit_test(signals_and_preemption_unwind),
		cmocka_unit_test(the_vdso_runs_on_a_borrowed_stack),
		cmocka_unit_test(c_code_leads_to_the_goroutine),
		cmocka_unit_test(the_layout_finds_each_goroutines_id),
		cmocka_unit_test(the_version_survives_stripping),
		cmocka_unit_test(a_function_is_not_its_wrapper),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
