# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Starts and stops each tracer. Stopping leaves what it delivered in $delivered, as JSON.

TRACING=/sys/kernel/tracing

await_text() {
	until grep -qs "$2" "$1"; do
		kill -0 "$tracer" || { cat "$1" >&2 && return 1; }
		sleep 0.1
	done
}

# Job control, so that a tracer in the background does not ignore SIGINT.
launch() {
	set -m
	"$@" >tracer.out 2>tracer.err &
	tracer=$!
	set +m
}

interrupt() {
	kill -INT "$tracer"
	wait "$tracer" || (($? == 130))
}

start_stallctl() {
	launch stallctl record -o capture.db "$@"
	await_text tracer.err ^Tracing
}

# SQL. A stall counts as kept only with its stack and its waker's.
with_stalls() {
	echo "WITH planted (tid, start_ns, end_ns) AS (VALUES $(sed 's/.*/(&)/' planted | paste -sd,)),
		stalls AS (SELECT *, EXISTS (SELECT 1 FROM waits w WHERE w.tid = s.tid AND
			w.blocked_ns >= 50e6 AND w.stack AND w.waker_stack) AS is_kept
		FROM planted s WHERE s.end_ns < (SELECT start_ns + duration_ns FROM stats))"
}

tell_of_missing_stalls() {
	sqlite3 -json capture.db "$(with_stalls) SELECT s.*, w.start_ns AS wait_ns, blocked_ns, runqueue_ns,
		stack, waker_stack FROM stalls s LEFT JOIN waits w USING (tid) WHERE NOT is_kept" >&2
}

# The most memory that the tracer and its children have had.
peak_kb() {
	local kb=0 pid

	for pid in "$tracer" $(cat "/proc/$tracer"/task/*/children); do
		kb=$((kb + $(awk '/^VmHWM/ { kb = $2 } END { print kb + 0 }' "/proc/$pid/status")))
	done
	echo $kb
}

stop_stallctl() {
	local kb

	kb=$(peak_kb)
	interrupt
	delivered=$(sqlite3 capture.db "SELECT json_object('events', records, 'lost', $(echo lost_{stack,thread,wait,cpu,signal,probe,other} | tr ' ' +),
		'stacks', stacks, 'cache_bytes', cache_bytes, 'bytes', $(stat -c %s capture.db), 'planted', planted,
		'kept', kept, 'peak_kb', $kb) FROM stats,
		($(with_stalls) SELECT count(*) AS planted, sum(is_kept) AS kept FROM stalls)")
	tell_of_missing_stalls
	rm capture.db
}

start_perf() {
	rm -f control answer
	mkfifo control answer
	launch perf record -a -e sched:sched_switch -e sched:sched_waking -o perf.data -m 16M \
		-D -1 --control fifo:control,answer "$@"
	echo enable >control
	read -r _ <answer
}

stop_perf() {
	local events lost

	interrupt
	events=$(sed -n 's/.*(\([0-9]*\) samples).*/\1/p' tracer.err)
	lost=$(sed -n 's/.*lost \([0-9]*\) chunks.*/\1/p' tracer.err)
	delivered="{\"events\": $events, \"lost\": ${lost:-0}, \"bytes\": $(stat -c %s perf.data)}"
	rm perf.data
}

# An instance of its own leaves anyone else's tracing alone.
start_ftrace() {
	mountpoint -q $TRACING || mount -t tracefs none $TRACING
	mkdir $TRACING/instances/stallsnoop-bench
	echo sched:sched_switch sched:sched_waking >$TRACING/instances/stallsnoop-bench/set_event
}

# Nothing reads it, so what was overwritten is lost.
stop_ftrace() {
	delivered=$(awk '/^entries/ { kept += $2 } /^overrun/ { lost += $2 }
		END { printf "{\"events\": %d, \"lost\": %d}", kept, lost }' \
		$TRACING/instances/stallsnoop-bench/per_cpu/*/stats)
	rmdir $TRACING/instances/stallsnoop-bench
}

start_offcputime() {
	launch stdbuf -oL offcputime
	until [[ $(readlink "/proc/$tracer"/fd/*) == *bpf_link* || $(readlink "/proc/$tracer"/fd/*) == *bpf-link* ]] &&
		grep -q '^State:.S' "/proc/$tracer/status"; do
		kill -0 "$tracer"
		sleep 0.2
	done
}

# It sums in the kernel, and gives one line for each stack and thread.
stop_offcputime() {
	interrupt
	delivered="{\"stacks\": $(grep -c '^ *- ' tracer.out)}"
}

# The usual script: the time off the CPU, summed by both stacks.
start_bpftrace() {
	mountpoint -q $TRACING || mount -t tracefs none $TRACING
	launch stdbuf -oL bpftrace -e '
		interval:ms:100 /!@told/ { @told = 1; printf("attached\n"); }
		tracepoint:sched:sched_switch /args->prev_pid/ { @since[args->prev_pid] = nsecs; }
		kprobe:finish_task_switch* /@since[tid]/ {
			@off[kstack, ustack, comm] = sum(nsecs - @since[tid]);
			delete(@since[tid]);
		}'
	await_text tracer.out ^attached
}

# It would take minutes to name the stacks, which is not part of the figure.
stop_bpftrace() {
	delivered="{\"peak_kb\": $(peak_kb)}"
	kill -KILL "$tracer"
	wait "$tracer" 2>/dev/null || (($? == 137))
}

start_background() {
	rm -rf window
	launch stallctl start --foreground --directory window
	await_text tracer.err ^Tracing
}

# At stallsnoop's rate of samples, and without stopping the program.
start_py-spy() {
	launch py-spy record --pid "$server" --subprocesses --nonblocking --rate 49 --format raw -o spied
	await_text tracer.out Sampling
}

stop_py-spy() {
	delivered="{\"peak_kb\": $(peak_kb)}"
	interrupt
}

start_tracer() {
	delivered='{}'
	case $1 in
	none) ;;
	loaded) [[ -d /sys/module/stallsnoop ]] || insmod "$STALLSNOOP_KO" ;;
	bystander) start_stallctl -n planter ;;
	stallsnoop) start_stallctl -a ;;
	alloc) start_stallctl -n load --alloc --probe-file /lib/x86_64-linux-gnu/libc.so.6 ;;
	spans) start_stallctl -n load --spans --probe-file "$(type -P load)" ;;
	span-min) start_stallctl -n load --spans --span-min 1ms --probe-file "$(type -P load)" ;;
	perf) start_perf ;;
	perf-g) start_perf -g ;;
	perf-dwarf) start_perf --call-graph dwarf ;;
	*) "start_$1" ;;
	esac
}

stop_tracer() {
	case $1 in
	none | loaded) ;;
	perf*) stop_perf ;;
	ftrace | offcputime | bpftrace | py-spy) "stop_$1" ;;
	*) stop_stallctl ;;
	esac
}
