#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Stacks that other tracers get wrong.

load helpers

# bats test_tags=one-kernel
@test "stacks pass through a libc that has no frame pointers" {
	for program in sleeper sleeper-fp; do
		record -- "$program" --sleeps=3
		expect 'waits | map(select(.cause == "sleep")) | (length | equals(3)),
			each((.stack | has_frames(["inner", "outer", "main"])), (.stack_truncated | not))'
	done
}

# The frame that marks the signal lies between the handler and what it interrupted.
handler_stacks_are_whole() {
	expect '$account.handled | equals(2)'
	expect 'waits | map(select(.cause == "sleep").stack) |
		(length | equals(2)),
		(.[0] | has_frames(["handler", "raise_signal", "caller", "main"])),
		(.[1] | .[index("handler") + 2:][:3] | equals(["trap_at_entry", "caller", "main"]))'
}

@test "stacks pass through signal frames, even for a trap at a function's entry" {
	record -- signal_frames
	handler_stacks_are_whole
}

@test "stacks pass from an alternate signal stack to the interrupted one" {
	record -- signal_frames --altstack=1
	handler_stacks_are_whole
}

# bats test_tags=one-kernel
@test "200 processes that live for 5 ms are all named" {
	record --wait-period 1us --max-rate 0 -- sh -c 'for i in $(seq 200); do sleeper --sleeps=1 --ms=5; done'
	expect '[waits[] | select(.comm == "sleeper" and (.stack | in_order(["inner", "outer", "main"])))
		| .pid] | unique | (length | equals(200)), equals($accounts | map(.pid) | sort)'
}

@test "a pause is named although its program ended before the recorder read anything of it" {
	guest <<-'EOF'
		start_recording capture -n indexer-ldc
		signal_tracer capture STOP
		indexer-ldc --pauses=2 --heap=0 >"$OUT/account"
		signal_tracer capture CONT
		stop_tracer capture
	EOF
	expect 'pauses | (length | equals(2)), each(.stack | has_frames(["D main", "_start"]))'
}

# bats test_tags=stock-kernel
@test "a return probe on a sleeping kernel function spoils neither the kernel nor the cause" {
	guest <<-'EOF'
		tracing=/sys/kernel/tracing
		echo 'r:slept do_nanosleep' >$tracing/kprobe_events
		trap 'echo 0 >$tracing/events/kprobes/enable; echo >$tracing/kprobe_events' EXIT
		echo 1 >$tracing/events/kprobes/enable
		record -- sleeper --sleeps=3 --ms=30
	EOF
	expect 'waits | map(select(.blocked_ns > 10e6 and (.kernel_stack // [] | index(["hrtimer_nanosleep"])))) |
		(length | equals(3)), each(.kernel_stack[0] | must(test("schedule|spin_"); "the scheduler"))'
	expect 'waits | caused("sleep") | length | at_least(1)'
}
