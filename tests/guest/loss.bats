#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# A recorder that is killed or falls behind, and signals that have crashed other modules.

load helpers

@test "after kill -9 of the recorder, the module unloads and the program runs on" {
	guest <<-'EOF'
		start_gated indexer-ldc --gated=1 --pauses=3 --heap=0
		start_recording capture -p $WORKLOAD
		collect 1
		if rmmod stallsnoop 2>/dev/null; then
			echo "the module unloaded while it was in use"
			exit 1
		fi
		kill -KILL "$(<capture.pid)"
		await module_is_idle
		rmmod stallsnoop
		collect 2
		finish_gated
	EOF
	[[ $(jq .pauses account) == 3 ]]
}

every_record_is_counted() {
	expect 'stats | .produced as $produced | .records + .lost | equals($produced)'
	expect 'stats | (.lost | at_least(1)), (.lost as $lost | .lost_by_kind | add | equals($lost))'
	run -0 stallctl report capture.db
	contains "$output" '[Ll]ost records:? [1-9]|[1-9][0-9,]* (records )?(were )?lost'
}

# overflow_ring PAUSES WORKERS [PREFIX...]: they come while the recorder is stopped.
overflow_ring() {
	guest "
		load_module ring_kb=64
		start_gated ${*:3} indexer-ldc --gated=1 --pauses=$1 --heap=0 --workers=$2
		start_recording capture -p \$WORKLOAD
		signal_tracer capture STOP
		collect $1
		signal_tracer capture CONT
		stop_tracer capture
		finish_gated"
	every_record_is_counted
}

@test "with a full ring, every record is counted and no pause lacks threads without saying so" {
	overflow_ring 30 24
	expect 'pauses | (length | at_most($account.pauses)), each(.complete == false or
		(.threads | map(select(.stopped_ns and .resumed_ns)) | length | equals($account.threads)))'
}

# Smaller pauses may fill it just between two of them.
@test "a pause that is too big for the ring is incomplete" {
	overflow_ring 2 150 taskset -c 0
	expect 'pauses | map(.complete) | equals([false])'
}

@test "a loss is reported although silence follows, and no wait is invented across it" {
	guest <<-'EOF'
		load_module ring_kb=64
		start_recording capture -n sleeper --wait-period 100us
		signal_tracer capture STOP
		start_gated sleeper --sleeps=1000 --ms=1 --gated=1
		signal_tracer capture CONT
		stop_tracer capture
		finish_gated
	EOF
	every_record_is_counted
	expect 'waits | map(select(.cause == "sleep")) |
		(length | at_most(999)), each(.blocked_ns | at_most($account.longest_ns))'
	expect 'records("thread") | of($account.pid) | total(.switches) | at_least($account.sleeps)'
}

@test "signals that the kernel sends leave its log clean" {
	guest <<-'EOF'
		dmesg --clear
		# Naming them takes these signals through the probe's longest path.
		start_recording capture -a --gc-signals 14,13
		kernel_signals >"$OUT/account"
		stop_tracer capture
		dmesg --level=emerg,alert,crit,err >"$OUT/kernel.err"
	EOF
	[[ ! -s kernel.err ]]
	expect '$account | [.killed, .alarms, .broken_pipes] | equals([20, 20, 20])'
	expect 'records("thread") | of($account.pid) | length | equals(1)'
	expect 'pauses | equals([])'
}
