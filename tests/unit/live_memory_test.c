// SPDX-License-Identifier: GPL-2.0
/* A judge that runs for months. */
#include "judge_rig.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static void a_live_judges_memory_is_bounded(void **state)
{
	size_t before = __sanitizer_get_current_allocated_bytes(), most = 0;

	judge_with((struct judge_options){ .is_live = true });
	for (int i = 0; i < 60000; i++) {
		g_autofree char *functions = g_strdup_printf("usleep f%d main", i);

		put(asleep(thread("new", 10 + i), i / 100, 5, functions));
		g_ptr_array_set_size(rig.stacks, 0);
		if (i % 1000 == 0)
			most = MAX(most, __sanitizer_get_current_allocated_bytes());
	}
	assert_in_range(most - before, 1 << 20, 16 << 20);
}

static void run_process(int64_t pid, int64_t at, int64_t end_ns)
{
	struct program program = { pid, .comm = "job", .since_ns = AT(at), .end_ns = end_ns };
	g_autofree char *functions = g_strdup_printf("usleep f%d main", (int)pid);

	judge_put(rig.judge, TABLE_PROCESSES, &program);
	for (int i = 0; i < 20; i++)
		put(asleep(thread("job", pid), at + 5L * i, 5, functions));
	g_ptr_array_set_size(rig.stacks, 0);
	judge_advance(rig.judge, AT(at + 100));
}

static void processes_that_come_and_go_leave_nothing(void **state)
{
	struct task first = thread("unknown", 20), lasting = thread("unknown", 10);
	size_t settled = 0;

	judge_with((struct judge_options){ .is_live = true });
	run_process(lasting.pid, 0, UNKNOWN);
	for (int64_t i = 1; i <= 3000; i++) {
		run_process(10 + 10 * i, 1000 * i, AT(1000 * i + 100));
		if (i == 1000)
			settled = __sanitizer_get_current_allocated_bytes();
	}
	assert_in_range(__sanitizer_get_current_allocated_bytes(), 0, settled + (64 << 10));
	assert_string_equal(judge_process(rig.judge, &first, AT(1000)).comm, "unknown");
	assert_string_equal(judge_process(rig.judge, &lasting, AT(1000)).comm, "job");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(a_live_judges_memory_is_bounded),
		test(processes_that_come_and_go_leave_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
