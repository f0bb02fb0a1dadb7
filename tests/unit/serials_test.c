// SPDX-License-Identifier: GPL-2.0
#include "record/serials.h"
#include "unit.h"
#include "util/clock.h"

#define PID 7

static struct serials *serials;

static void note(enum stallsnoop_thread_event event, int64_t time_ns, int tid, int serial)
{
	struct stallsnoop_thread record = {
		.header.time_ns = time_ns, .task = { PID, tid }, .serial = serial, .event = event
	};

	serials_on_thread(serials, &record);
}

static void keep_wait(void *wait, enum table table, const void *row)
{
	*(struct wait *)wait = *(const struct wait *)row;
}

/* Of thread PID, which is woken at @woken_ns and runs 50 later. */
static struct wait woken_by(int tid, int64_t woken_ns)
{
	struct wait wait = { { PID, PID },
			     .start_ns = woken_ns - 1,
			     .blocked_ns = 1,
			     .runqueue_ns = 50,
			     .waker = { PID, tid } };

	serials_put(serials, &(struct row_sink){ keep_wait, &wait }, TABLE_WAITS, &wait);
	return wait;
}

static void a_reused_id_is_another_thread(void **state)
{
	serials = serials_create();
	note(STALLSNOOP_THREAD_SNAPSHOT, 10, PID, 1);
	note(STALLSNOOP_THREAD_BORN, 20, 8, 2);
	note(STALLSNOOP_THREAD_EXITED, 110, 8, 2);
	note(STALLSNOOP_THREAD_BORN, 120, 8, 3);
	note(STALLSNOOP_THREAD_EXITED, 210, 8, 3);
	assert_int_equal(woken_by(8, 100).task.serial, 1);
	assert_int_equal(woken_by(8, 100).waker.serial, 2);
	assert_int_equal(woken_by(8, 200).waker.serial, 3);
	/* These two are not traced. */
	assert_int_equal(woken_by(8, 300).waker.serial, 0);
	assert_int_equal(woken_by(9, 100).waker.serial, 0);
	serials_destroy(serials);
}

static void exits_may_be_late_or_lost(void **state)
{
	serials = serials_create();
	note(STALLSNOOP_THREAD_BORN, 20, 8, 2);
	note(STALLSNOOP_THREAD_BORN, 120, 8, 3);
	note(STALLSNOOP_THREAD_EXITED, 121, 8, 2);
	assert_int_equal(woken_by(8, 100).waker.serial, 2);
	assert_int_equal(woken_by(8, 200).waker.serial, 3);
	serials_forget_missing(serials, 250);
	assert_int_equal(woken_by(8, 300).waker.serial, 0);
	serials_destroy(serials);
}

static void a_thread_that_execs_keeps_its_serial(void **state)
{
	serials = serials_create();
	note(STALLSNOOP_THREAD_BORN, 10, PID, 1);
	note(STALLSNOOP_THREAD_BORN, 20, 8, 2);
	note(STALLSNOOP_THREAD_EXEC, 200, PID, 2);
	assert_int_equal(woken_by(8, 100).task.serial, 1);
	assert_int_equal(woken_by(0, 300).task.serial, 2);
	serials_destroy(serials);
}

static void only_recent_exits_are_remembered(void **state)
{
	const int threads = 40000;

	serials = serials_create();
	note(STALLSNOOP_THREAD_BORN, 1, 8, 1);
	note(STALLSNOOP_THREAD_EXITED, 9, 8, 1);
	for (int64_t i = 2; i <= threads; i++) {
		note(STALLSNOOP_THREAD_BORN, 10 * i, 9, (int)i);
		note(STALLSNOOP_THREAD_EXITED, 10 * i + 9, 9, (int)i);
	}
	assert_int_equal(woken_by(8, 5).waker.serial, 0);
	assert_int_equal(woken_by(9, 25).waker.serial, 0);
	assert_int_equal(woken_by(9, 10 * threads - 5).waker.serial, threads - 1);
	serials_destroy(serials);
}

static void an_exit_is_forgotten_after_ten_minutes(void **state)
{
	serials = serials_create();
	note(STALLSNOOP_THREAD_BORN, 20, 8, 2);
	note(STALLSNOOP_THREAD_EXITED, 110, 8, 2);
	note(STALLSNOOP_THREAD_BORN, 599 * NS_PER_S, 9, 3);
	assert_int_equal(woken_by(8, 100).waker.serial, 2);
	note(STALLSNOOP_THREAD_BORN, 601 * NS_PER_S, 10, 4);
	assert_int_equal(woken_by(8, 100).waker.serial, 0);
	serials_destroy(serials);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reused_id_is_another_thread),
		cmocka_unit_test(exits_may_be_late_or_lost),
		cmocka_unit_test(a_thread_that_execs_keeps_its_serial),
		cmocka_unit_test(only_recent_exits_are_remembered),
		cmocka_unit_test(an_exit_is_forgotten_after_ten_minutes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
