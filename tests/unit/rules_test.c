// SPDX-License-Identifier: GPL-2.0
/* What counts as a stall: a few rows for each rule, with no name that only debug symbols have. */
#include "judge_rig.h"

#define API thread("api", 11)
#define OTHER thread("other", 12)

static void a_mutex_is_known_by_its_futex_call(void **state)
{
	put(on_mutex(API, 0, 2000, "? ? read_account main"));
	says_first("Blocked 2.00 s  api\\[11\\] was waiting for a lock in read_account$");
}

static void so_is_one_whose_stacks_were_lost(void **state)
{
	struct wait wait = on_mutex(API, 0, 2000, NULL);

	wait.kernel_stack = NULL;
	wait.cause = CAUSE_OTHER;
	put(wait);
	says_first("Blocked 2.00 s  api\\[11\\] was waiting for a lock$");
	says("its stack was not recorded");
}

static void a_wait_with_no_facts_is_unknown(void **state)
{
	put(blocked(API, 0, 2000, NULL, NULL));
	put(on_mutex(OTHER, 0, 20, "? take main"));
	says("^[0-9:.]+  Unknown 2.00 s  api\\[11\\] .*cannot be told");
	says_first("Blocked 20.0 ms");
}

static void unless_it_is_open_and_like_its_threads_others(void **state)
{
	struct wait last = blocked(API, 3000, 600, NULL, NULL);

	for (int i = 0; i < 3; i++)
		put(blocked(API, 1000 * i, 999, "nanosleep main", "do_nanosleep"));
	last.open_end = true;
	put(last);
	says_nothing();
}

static void conditions_and_joins_are_idle(void **state)
{
	put(by(OTHER, on_condition(API, 0, 2000, "? ? next_job main")));
	put(with_call(blocked(OTHER, 0, 2000, "? ? main", "futex_wait"), "futex", 0x3000,
		      FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 11));
	says_nothing();
}

static void a_conditions_own_mutex_is_a_lock(void **state)
{
	put(on_mutex(API, 0, 300, "? pthread_cond_wait next_job main"));
	says_first("Blocked 300.0 ms .* a lock");
}

static void a_counter_that_is_2_is_no_mutex(void **state)
{
	put(on_mutex(API, 0, 300, "syscall g_cond_wait next_job main"));
	says_nothing();
}

/* musl linked into a stripped program: its first three frames have no names and no tables. */
static struct wait in_musl(struct task task, uint32_t expected)
{
	const uint32_t bare = FRAME_UNNAMED | FRAME_NO_TABLE;
	const struct frame frames[] = { { "api+0x42a9", .flags = bare },
					{ "api+0x33e9", .flags = bare },
					{ "api+0x2400", .flags = bare },
					{ "api+0x1200", .flags = FRAME_UNNAMED } };
	struct wait wait = with_call(blocked(task, 0, 300, NULL, "futex_wait"), "futex", 0x1000,
				     FUTEX_WAIT_PRIVATE, expected);

	wait.stack = stack_create(frames, G_N_ELEMENTS(frames), STACK_COMPLETE);
	g_ptr_array_add(rig.stacks, (void *)wait.stack);
	return wait;
}

static void musl_has_2_for_a_condition(void **state)
{
	put(in_musl(API, 2));
	put(on_mutex(OTHER, 0, 300, "__syscall_cp_c __timedwait_cp pthread_cond_timedwait a main"));
	says_nothing();
}

static void musl_has_the_highest_bit_for_a_mutex(void **state)
{
	put(in_musl(API, FUTEX_WAITERS | EBUSY));
	says_first("Blocked 300.0 ms .* a lock");
	says("a lock, in api\\+0x1200");
}

static void a_32_bit_sleep_is_idle(void **state)
{
	struct wait wait = blocked(API, 0, 2000, NULL, "futex_wait");

	wait.call.name = "32-bit";
	wait.woken_by_timer = true;
	put(wait);
	put(with_call(asleep(OTHER, 0, 2000, NULL), "32-bit", 0, 0, 0));
	says_nothing();
}

static void javas_sleep_and_a_timer_are_named(void **state)
{
	put(in_epoll(API, 0, 100));
	put(on_condition(API, 100, 500, "pthread_cond_timedwait JVM_Sleep a b loop main"));
	put(blocked(API, 600, 400, "read a b loop main", "do_wait_intr_irq timerfd_read"));
	says("Loop 500.0 ms .* was asleep");
	says("Loop 400.0 ms .* was waiting for a timer");
}

static void waits_to_write_or_connect_are_stalls(void **state)
{
	put(blocked(thread("a", 10), 0, 500, "write log main", "wait_woken n_tty_write"));
	put(blocked(thread("b", 20), 0, 500, "write log main",
		    "unix_wait_for_peer unix_dgram_sendmsg"));
	put(blocked(thread("c", 30), 0, 500, "splice log main", "pipe_wait_writable do_splice"));
	put(blocked(thread("d", 40), 0, 500, "connect log main",
		    "unix_wait_for_peer unix_stream_connect"));
	put(blocked(thread("e", 50), 0, 500, "read log main",
		    "request_wait_answer fuse_send_read"));
	put(blocked(thread("daemon", 60), 0, 500, "read main", "fuse_dev_do_read"));
	says("a\\[10\\] was waiting for room to write to a terminal");
	says("b\\[20\\] was waiting for room to write to a socket");
	says("c\\[30\\] was waiting for room to write to a pipe");
	says("d\\[40\\] was waiting for a connection");
	says("e\\[50\\] was waiting for a FUSE file system");
	never_says("daemon");
}

static void each_kind_of_stop_is_named(void **state)
{
	static const char *const states[] = { "signal", "debugger", "frozen" };

	for (int i = 0; i < 3; i++) {
		struct wait wait = blocked(thread(states[i], 10 * i + 10), 0, 500, "main", NULL);

		wait.state = states[i];
		put(wait);
	}
	put(blocked(thread("parent", 50), 0, 900, "posix_spawn main",
		    "wait_for_completion kernel_clone"));
	says("Stopped 500.0 ms  signal\\[10\\] was stopped by a signal");
	says("Stopped 500.0 ms  debugger\\[20\\] was stopped by a debugger");
	says("Frozen 500.0 ms  frozen\\[30\\] was frozen with its cgroup");
	says("Blocked 900.0 ms  parent\\[50\\] was waiting for its new child");
}

static void a_shell_would_wait_for_its_child_anyway(void **state)
{
	put(blocked(API, 0, 900, "vfork main", "wait_for_completion kernel_clone"));
	put(blocked(API, 900, 900, "wait4 main", "do_wait"));
	says_nothing();
}

static void a_sigsuspend_before_a_long_queue_is_no_pause(void **state)
{
	struct wait wait = queued(API, 0, 300, OTHER);
	struct wait_part parts[2];

	wait.blocked_ns = 100 * NS_PER_MS;
	wait.kernel_stack = stack("sigsuspend");
	assert_int_equal(wait_parts(&wait, parts), 2);
	assert_int_equal(parts[0].cause, CAUSE_SLEEP);
}

static void an_event_loop_must_not_sleep(void **state)
{
	put(in_epoll(API, 0, 1000));
	put(asleep(API, 1000, 300, "usleep handle loop main"));
	put(asleep(OTHER, 1000, 300, "usleep handle main"));
	says_first("Loop 300.0 ms  the event loop of api\\[11\\] was asleep in handle$");
	says_nothing_else();
}

static void nor_poll_for_one_answer(void **state)
{
	put(in_epoll(API, 0, 1000));
	put(with_call(blocked(API, 1000, 2000, "poll resolve loop main", "do_sys_poll"), "poll", 0,
		      1, 0));
	says_first("Loop 2.00 s .* in resolve");
}

static void what_came_before_its_first_turn_was_its_start(void **state)
{
	put(asleep(API, 0, 300, "usleep connect_all start main"));
	put(in_epoll(API, 300, 1000));
	says_nothing();
}

static void a_sleep_in_every_turn_paces_the_loop(void **state)
{
	for (int i = 0; i < 5; i++) {
		put(in_epoll(API, 1000 * i, 100));
		put(asleep(API, 1000 * i + 100, 900, "usleep loop main"));
	}
	says_nothing();
}

static void a_loop_that_is_stuck_throughout_is_known_by_its_frames(void **state)
{
	struct wait wait = blocked(API, 0, 9000, "read handle uv_run main", "pipe_read");

	wait.open_start = wait.open_end = true;
	put(wait);
	says_first("Loop 9.00 s so far  the event loop of api\\[11\\] has been waiting");
}

static void a_condition_in_the_middle_of_a_task_is_a_stall(void **state)
{
	for (int i = 0; i < 3; i++)
		put(by(OTHER, on_condition(API, 1000 * i, 900, "pthread_cond_wait next_job work")));
	put(by(OTHER,
	       on_condition(API, 3000, 800, "pthread_cond_wait take_connection handle work")));
	put(by(OTHER, on_condition(API, 3800, 5000, "pthread_cond_wait next_job work")));
	says_first("Blocked 800.0 ms .* in take_connection");
	says("\"because\":\"mid_task\"");
	says_nothing_else();
}

static void many_waits_within_a_job_do_not_make_its_queue_a_stall(void **state)
{
	for (int job = 0; job < 3; job++) {
		put(by(OTHER,
		       on_condition(API, 5000 * job, 4000, "pthread_cond_wait next_job work")));
		for (int i = 0; i < 20; i++)
			put(asleep(API, 5000 * job + 4000 + 50 * i, 40,
				   "usleep retry handle work"));
	}
	says_nothing();
}

static void retries_deep_in_a_rare_task_are_one_stall(void **state)
{
	for (int i = 0; i < 6; i++)
		put(by(OTHER, blocked(API, 200 * i, 190, "read next_line main", "pipe_read")));
	for (int i = 0; i < 20; i++)
		put(asleep(API, 1200 + 101 * i, 100, "usleep back_off lock step run main"));
	says_first("Blocked 2.00 s in all  api\\[11\\] was asleep in back_off$");
	says_nothing_else();
}

static void retries_for_a_known_lock_need_no_habits(void **state)
{
	for (int i = 0; i < 20; i++)
		put(asleep(API, 101 * i, 100, "usleep sqlite3InvokeBusyHandler save main"));
	says_first("Blocked 2.00 s in all  api.* was waiting for a lock on an SQLite database");
	says_nothing_else();
}

static void a_pool_that_is_always_short_is_known_by_its_handing_over(void **state)
{
	for (int i = 0; i < 8; i++)
		put(by(i % 2 ? API : OTHER,
		       on_condition(i % 2 ? OTHER : API, 300 * i, 290,
				    "pthread_cond_wait take_connection work")));
	says("\"because\":\"handed_over\"");
}

static void workers_that_take_turns_to_accept_are_idle(void **state)
{
	struct task first = thread("worker-1", 11), second = thread("worker-2", 12);

	put(blocked(first, 0, 3000, "accept work", "inet_csk_accept"));
	put(by(first, on_mutex(second, 0, 3001, "pthread_mutex_lock work")));
	says_nothing();
}

static void a_pipeline_goes_at_its_readers_pace(void **state)
{
	for (int i = 0; i < 50; i++)
		put(by(OTHER, blocked(API, 100 * i, 90, "write main", "pipe_write")));
	says_nothing();
}

static void until_the_reader_stops(void **state)
{
	for (int i = 0; i < 50; i++)
		put(by(OTHER, blocked(API, 100 * i, 90, "write main", "pipe_write")));
	put(by(OTHER, blocked(API, 5000, 4000, "write main", "pipe_write")));
	says_first("Blocked 4.00 s");
}

static void a_wait_that_was_seen_open_is_no_precedent_for_itself(void **state)
{
	struct wait wait = blocked(API, 1000, 4000, "write main", "pipe_write");

	judge_with((struct judge_options){ .is_live = true });
	for (int i = 0; i < 10; i++)
		put(by(OTHER, blocked(API, 100 * i, 90, "write main", "pipe_write")));
	wait.open_end = true;
	put(wait);
	judge_end_open_wait(rig.judge, 11);
	put(by(OTHER, blocked(API, 1000, 4500, "write main", "pipe_write")));
	says_first("Blocked 4.50 s");
}

static void a_poll_for_a_closed_window_is_a_wait_to_write(void **state)
{
	struct wait wait =
		on_socket(blocked(API, 0, 3000, "poll send_rows main", "do_sys_poll"), SIDE_SERVER);

	wait.resource.zero_window = true;
	put(with_call(wait, "poll", 0x1000, 1, 60000));
	wait.task = OTHER;
	put(with_call(wait, "poll", 0x1000, 20, 60000));
	says_first("Blocked 3.00 s  api.* room to write to its client .*zero window");
	never_says("other\\[");
}

static void so_is_a_servers_poll_to_write_whatever_the_window(void **state)
{
	struct wait wait =
		on_socket(blocked(API, 0, 3000, "poll send_rows main", "do_sys_poll"), SIDE_SERVER);

	wait.resource.writing = true;
	put(with_call(wait, "poll", 0x1000, 1, 60000));
	says_first("Blocked 3.00 s  api.* room to write to its client");
	never_says("zero window");
}

static void any_wait_in_a_span_counts(void **state)
{
	put(asleep(API, 10, 300, "usleep main"));
	judge_put(rig.judge, TABLE_SPANS,
		  &(struct span){ API, "request", NULL, AT(0), 320 * NS_PER_MS });
	says("\"because\":\"span\"");
}

static void the_recorders_mark_stands_in_for_habits(void **state)
{
	judge_put(rig.judge, TABLE_MARKS, &(struct mark){ API, AT(299), "event_loop" });
	put(asleep(API, 0, 300, "usleep handle loop main"));
	put(asleep(API, 400, 900, "usleep handle loop main"));
	says_first("Loop 300.0 ms");
	never_says("worst of");
}

static void and_for_a_low_dump_on(void **state)
{
	judge_put(rig.judge, TABLE_MARKS, &(struct mark){ API, AT(4), "no_cpu" });
	put(queued(API, 0, 5, OTHER));
	says_first("No CPU 5.0 ms");
}

static void a_kernel_thread_is_no_victim(void **state)
{
	put(blocked(thread("jbd2", 20), 0, 900, NULL, "io_schedule kjournald2 kthread"));
	says_nothing();
}

static void nor_is_a_followed_process(void **state)
{
	judge_put(rig.judge, TABLE_PROCESSES,
		  &(struct program){ 10, .comm = "api", .since_ns = AT(0), .end_ns = UNKNOWN,
				     .followed = true });
	put(on_mutex(API, 0, 900, "take main"));
	says_nothing();
}

static void what_any_machine_has_takes_longer_to_count(void **state)
{
	put(queued(API, 0, 30, OTHER));
	put(blocked(API, 1000, 30, "fsync main", "io_schedule"));
	says_nothing();
}

static void unless_a_length_is_given(void **state)
{
	judge_with((struct judge_options){ 20 * NS_PER_MS, .min_is_exact = true });
	put(queued(API, 0, 30, OTHER));
	says_first("No CPU 30.0 ms");
}

static void many_short_waits_are_one_episode(void **state)
{
	for (int i = 0; i < 400; i++)
		put(blocked(API, 1000 + 10 * i, 8, "fsync commit main", "io_schedule"));
	says("\\A00:00:01.000  Blocked 3.20 s in all  api\\[11\\] was waiting for the disk in commit$");
	says("an episode of 400 short waits until 00:00:04.998");
	says_nothing_else();
}

static void as_many_spread_thin_are_none(void **state)
{
	for (int i = 0; i < 400; i++)
		put(blocked(API, 100 * i, 8, "fsync commit main", "io_schedule"));
	says_nothing();
}

static void reclaim_that_never_sleeps_is_an_episode(void **state)
{
	for (int i = 1; i <= 50; i++)
		judge_put(rig.judge, TABLE_SAMPLES,
			  &(struct sample){ API, stack("fill main"), NULL, AT(20 * i),
					    20 * NS_PER_MS, .short_of_memory = true });
	says_first("Blocked 1.00 s in all  api\\[11\\] was reclaiming memory in fill");
}

static void one_long_stall_outranks_a_drizzle(void **state)
{
	for (int i = 0; i < 100; i++)
		put(queued(OTHER, 1000 * i, 60, thread("hog", 30)));
	put(on_mutex(API, 100000, 2000, "take main"));
	says_first("Blocked 2.00 s");
}

static void the_victim_comes_before_the_offenders(void **state)
{
	put(queued(thread("hog", 20), 0, 900, thread("hog", 30)));
	put(queued(API, 1000, 200, thread("hog", 20)));
	says_first("No CPU 200.0 ms  api\\[11\\] .* because hog\\[20\\] had the CPU");
}

static const struct stack *jitted(const char *function)
{
	struct frame frames[] = { { "park" }, { function, .flags = FRAME_JIT }, { "main" } };

	g_ptr_array_add(rig.stacks, (void *)stack_create(frames, 3, STACK_COMPLETE));
	return rig.stacks->pdata[rig.stacks->len - 1];
}

static void a_pool_whose_code_was_compiled_anew_is_still_idle(void **state)
{
	struct wait wait;

	for (int i = 0; i < 12; i++) {
		put(for_request(API, 1000 * i, 20));
		wait = on_condition(API, 1000 * i + 50, 900, NULL);
		wait.stack = jitted(i < 11 ? "interpreted" : "compiled");
		put(by(OTHER, wait));
	}
	says_nothing();
}

static struct wait parked(int64_t at, int64_t ms)
{
	struct wait wait = by(OTHER, on_condition(API, at, ms, NULL));

	wait.stack = jitted("interpreted");
	return wait;
}

static void a_worker_that_once_had_to_wait_for_its_request_is_still_idle(void **state)
{
	judge_with((struct judge_options){ .is_live = true });
	put(for_request(API, 0, 20));
	put(parked(30, 825));
	for (int i = 1; i < 6; i++)
		put(parked(1000 * i, 900));
	put(parked(6000, 60000));
	says_nothing();
}

static void but_not_between_two_reads_of_one_connection(void **state)
{
	put(for_request(API, 0, 20));
	put(parked(30, 825));
	put(for_request(API, 860, 20));
	says_first("Blocked 825.0 ms");
}

static void a_queue_that_an_acceptor_fills_is_idle_however_deep(void **state)
{
	const char *queue = "pthread_cond_wait park pop next_job work main";
	struct wait lull = on_condition(API, 1000, 60000, queue);

	put(for_request(API, 0, 20));
	put(blocked(OTHER, 0, 850, "accept main", "inet_csk_accept"));
	put(by(OTHER, on_condition(API, 30, 825, queue)));
	lull.open_end = true;
	put(lull);
	says_nothing();
}

static void a_lock_that_another_session_keeps_is_no_queue(void **state)
{
	put(for_request(API, 0, 20));
	put(for_request(OTHER, 0, 850));
	put(by(OTHER, on_condition(API, 30, 825, "pthread_cond_wait lock_row update serve main")));
	says_first("Blocked 825.0 ms .* in lock_row");
}

static void put_turn(int64_t at, int64_t ms, int64_t waiting, bool is_open)
{
	judge_put(rig.judge, TABLE_TURNS,
		  &(struct turn){ API,
				  AT(at),
				  ms * NS_PER_MS,
				  { ms * NS_PER_MS },
				  waiting,
				  waiting ? ms * NS_PER_MS / 2 : 0,
				  is_open });
}

static void a_long_turn_is_a_stall_while_input_waits(void **state)
{
	put(in_epoll(API, 0, 100));
	runs(API, 100, 200, "hash sort render loop main");
	runs(API, 300, 200, "compare sort render loop main");
	put_turn(100, 400, 2, false);
	put_turn(1000, 450, 0, false);
	says_first(
		"Loop 400.0 ms  the event loop of api\\[11\\] was running in sort, while 2 conn");
	never_says("worst of");
}

static void an_open_stall_is_told_once_and_ages(void **state)
{
	struct wait wait = on_mutex(API, 0, 4000, "take main");

	judge_with((struct judge_options){ .is_live = true });
	wait.open_end = true;
	judge_put_open_wait(rig.judge, &wait);
	for (int second = 5; second <= 40; second++) {
		judge_advance(rig.judge, AT(1000 * second));
		judge_look(rig.judge);
	}
	assert_int_equal(judge_open_stalls(rig.judge)->len, 1);
	assert_int_equal(((struct occurrence *)judge_open_stalls(rig.judge)->pdata[0])->duration_ns,
			 40 * NS_PER_S);
	judge_end_open_wait(rig.judge, 11);
	put(on_mutex(API, 0, 41000, "take main"));
	finish();
	assert_int_equal(rig.told, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(a_mutex_is_known_by_its_futex_call),
		test(so_is_one_whose_stacks_were_lost),
		test(a_wait_with_no_facts_is_unknown),
		test(unless_it_is_open_and_like_its_threads_others),
		test(conditions_and_joins_are_idle),
		test(a_conditions_own_mutex_is_a_lock),
		test(a_counter_that_is_2_is_no_mutex),
		test(musl_has_2_for_a_condition),
		test(musl_has_the_highest_bit_for_a_mutex),
		test(a_32_bit_sleep_is_idle),
		test(javas_sleep_and_a_timer_are_named),
		test(waits_to_write_or_connect_are_stalls),
		test(each_kind_of_stop_is_named),
		test(a_shell_would_wait_for_its_child_anyway),
		test(a_sigsuspend_before_a_long_queue_is_no_pause),
		test(an_event_loop_must_not_sleep),
		test(nor_poll_for_one_answer),
		test(what_came_before_its_first_turn_was_its_start),
		test(a_sleep_in_every_turn_paces_the_loop),
		test(a_loop_that_is_stuck_throughout_is_known_by_its_frames),
		test(a_condition_in_the_middle_of_a_task_is_a_stall),
		test(many_waits_within_a_job_do_not_make_its_queue_a_stall),
		test(retries_deep_in_a_rare_task_are_one_stall),
		test(retries_for_a_known_lock_need_no_habits),
		test(a_pool_that_is_always_short_is_known_by_its_handing_over),
		test(workers_that_take_turns_to_accept_are_idle),
		test(a_pipeline_goes_at_its_readers_pace),
		test(until_the_reader_stops),
		test(a_wait_that_was_seen_open_is_no_precedent_for_itself),
		test(a_poll_for_a_closed_window_is_a_wait_to_write),
		test(so_is_a_servers_poll_to_write_whatever_the_window),
		test(any_wait_in_a_span_counts),
		test(the_recorders_mark_stands_in_for_habits),
		test(and_for_a_low_dump_on),
		test(a_kernel_thread_is_no_victim),
		test(nor_is_a_followed_process),
		test(what_any_machine_has_takes_longer_to_count),
		test(unless_a_length_is_given),
		test(many_short_waits_are_one_episode),
		test(as_many_spread_thin_are_none),
		test(reclaim_that_never_sleeps_is_an_episode),
		test(one_long_stall_outranks_a_drizzle),
		test(the_victim_comes_before_the_offenders),
		test(a_pool_whose_code_was_compiled_anew_is_still_idle),
		test(a_worker_that_once_had_to_wait_for_its_request_is_still_idle),
		test(but_not_between_two_reads_of_one_connection),
		test(a_queue_that_an_acceptor_fills_is_idle_however_deep),
		test(a_lock_that_another_session_keeps_is_no_queue),
		test(a_long_turn_is_a_stall_while_input_waits),
		test(an_open_stall_is_told_once_and_ages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
