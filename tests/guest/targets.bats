#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Each way of choosing processes takes those and no others.

load helpers

# pauses_by_program JSON [CAPTURE]
pauses_by_program() {
	expect "pauses | group_by(.comm) | map({(.[0].comm): length}) | add | equals($1)" "${2-}"
}

@test "-p attaches to a running process and its threads" {
	guest <<-'EOF'
		start_gated indexer-ldc --gated=1 --pauses=4 --heap=0
		collect 1
		start_recording capture -p $WORKLOAD --no-follow
		indexer-ldc --pauses=1 --heap=0
		collect 2
		stop_tracer capture
		collect 1
		finish_gated
	EOF
	expect 'pauses | map(.pid) | equals([$account.pid, $account.pid])'
	expect 'pauses | each((.threads | length | equals(3)), (.stack | has_frames(["D main", "_start"])))'
	expect 'records("thread") | each(.pid | equals($account.pid))'
}

# bats test_tags=one-kernel
@test "-p takes a list, and leaves out children" {
	guest <<-'EOF'
		mkfifo go
		(read -r <go; indexer-gdc --pauses=1 --heap=0; exec indexer-ldc --pauses=2 --heap=0) &
		shell=$!
		start_gated indexer-ldc --gated=1 --pauses=1 --heap=0
		start_recording capture -p $WORKLOAD,$shell
		echo >go
		wait $shell
		collect 1
		stop_tracer capture
		finish_gated
	EOF
	pauses_by_program '{"indexer-ldc": 3}'
}

# bats test_tags=one-kernel
@test "-p takes what pidof prints, with or without a command, and a thread for its process" {
	guest <<-'EOF'
		start_gated indexer-ldc --gated=1 --pauses=1 --heap=0
		threads=(/proc/$WORKLOAD/task/*)
		threads=($(printf '%s\n' "${threads[@]##*/}" | grep -vx $WORKLOAD))
		sleep 1000 {GATE}>&- &
		echo "$! $WORKLOAD" >"$OUT/processes"
		start_recording capture -p $! ${threads[@]} --frequency 0 --no-follow
		start_recording command -p $(pidof sleep indexer-ldc) --no-follow -- sh -c 'while [ ! -e done ]; do sleep 0.1; done'
		collect 1
		: >done
		wait "$(<command.pid)"
		publish command.db
		stop_tracer capture
	EOF
	read -r sleep workload <processes
	for capture in capture command; do
		contains "$(<$capture.err)" "^Tracing processes $sleep, $workload into"
		expect "records(\"thread\") | map(.pid) | unique | equals([$workload, $sleep])" $capture
		pauses_by_program '{"indexer-ldc": 1}' $capture
	done
}

@test "-n takes processes of that name, old and new, with their renamed threads" {
	guest <<-'EOF'
		start_gated indexer-ldc --gated=1 --pauses=1 --heap=0
		start_recording capture -n indexer-ldc
		collect 1
		indexer-gdc --pauses=1 --heap=0
		indexer-ldc --pauses=2 --heap=0
		stop_tracer capture TERM
		finish_gated
	EOF
	pauses_by_program '{"indexer-ldc": 3}'
	expect 'pauses | each(.threads | map(.comm) | equals(["worker", "worker", "worker"]))'
}

# bats test_tags=one-kernel
@test "-n takes a list and may be repeated, in gcsnoop too" {
	guest <<-'EOF'
		for name in one two three four a,b; do ln -s "$BUILD/workloads/indexer-ldc" $name; done
		start_recording capture -n 'one, two' -n a,b
		start_tracer live gcsnoop -n one,three
		for name in one two three four a,b; do ./$name --pauses=1 --heap=0; done
		stop_tracer capture
		stop_tracer live
	EOF
	pauses_by_program '{"one": 1, "two": 1, "a,b": 1}'
	[[ $(sed -n 's/-[0-9]* .*//p' live.out | uniq | xargs) == 'one three' ]]
}

# bats test_tags=not-rt
@test "-n tells long names apart, however and whenever the process got its name" {
	guest <<-'EOF'
		namesake=$BUILD/workloads/namesake
		mkdir program link script
		# Each process says its ID, and so does the child that it forks when the gate opens.
		start_all() {
			for name in payment-service-{worker,backup,worker2}; do
				for command in {program,link,script}/$name "program/$name wipe" "$namesake title $name"; do
					$command >>$name <gate 2>/dev/null &
					jobs+=($!)
				done
			done
		}
		for name in payment-service-{worker,backup,worker2}; do
			cp "$namesake" program/$name
			ln -s ../program/payment-service-worker link/$name
			echo "#!$namesake" >script/$name
		done
		chmod +x script/*
		mkfifo gate
		exec {gate}<>gate
		start_all {gate}>&-
		for name in payment-service-*; do await has_line $name . 5; done
		start_recording capture -n payment-service-worker --no-follow {gate}>&-
		start_recording cut -n payment-service --no-follow {gate}>&-
		start_all {gate}>&-
		for name in payment-service-*; do await has_line $name . 10; done
		exec {gate}>&-
		wait "${jobs[@]}"
		stop_tracer capture
		stop_tracer cut
		publish payment-service-*
	EOF
	(($(wc -l <payment-service-worker) == 20))
	expect "records(\"thread\") | map(.pid) | unique | equals($(jq -s sort payment-service-worker))"
	expect "records(\"thread\") | map(.pid) | unique | equals($(jq -s sort payment-service-*))" cut
}

@test "--cgroup takes the subtree, and a process from when it moves in" {
	guest <<-'EOF'
		group=/sys/fs/cgroup/traced
		mkdir -p $group/inner
		start_gated indexer-ldc --gated=1 --pauses=3 --heap=0
		start_recording capture --cgroup $group
		collect 1
		echo $WORKLOAD >$group/inner/cgroup.procs
		collect 2
		(echo $BASHPID >$group/inner/cgroup.procs; exec indexer-gdc --pauses=1 --heap=0)
		indexer-gdc --pauses=4 --heap=0
		stop_tracer capture
		finish_gated
		rmdir $group/inner $group
	EOF
	pauses_by_program '{"indexer-ldc": 2, "indexer-gdc": 1}'
}

@test "a process with threads loses its probes when it leaves the target, or is forked from it" {
	guest <<-'EOF'
		group=/sys/fs/cgroup/left
		mkdir $group
		start_gated /usr/bin/python3 "$WORKLOADS/collecting.py"
		has_semaphore() { [[ $(tail -n 1 "$OUT/account") == "$1 $2" ]]; }

		start_recording moved --cgroup $group
		echo $WORKLOAD >$group/cgroup.procs
		await has_semaphore parent 1
		echo $WORKLOAD >/sys/fs/cgroup/cgroup.procs
		await has_semaphore parent 0
		stop_tracer moved

		start_recording forked -p $WORKLOAD
		await has_semaphore parent 1
		echo >&$GATE
		await has_semaphore child 0
		stop_tracer forked
		finish_gated
		rmdir $group
	EOF
	[[ $(paste -s -d , account) == 'parent 0,parent 1,parent 0,parent 1,child 1,child 0'* ]]
}

# bats test_tags=one-kernel
@test "a command is traced with its descendants only, and its status is returned" {
	guest <<-'EOF'
		start_gated indexer-gdc --gated=1 --pauses=1 --heap=0
		mkfifo go
		start_recording capture -- sh -c 'read line <go; (indexer-ldc --pauses=2 --heap=0); exit 7'
		collect 1
		echo >go
		wait "$(<capture.pid)" || status=$?
		((status == 7))
		publish capture.db
	EOF
	pauses_by_program '{"indexer-ldc": 2}'
}

@test "two recordings at once each get their own targets, and -a leaves out recorders" {
	guest <<-'EOF'
		start_recording all -a
		start_recording named -n indexer-gdc
		stallctl status >"$OUT/status"
		indexer-ldc --pauses=1 --heap=0
		indexer-gdc --pauses=2 --heap=0
		stop_tracer named
		indexer-gdc --pauses=1 --heap=0
		stop_tracer all
	EOF
	pauses_by_program '{"indexer-gdc": 2}' named
	pauses_by_program '{"indexer-ldc": 1, "indexer-gdc": 3}' all
	expect 'records("thread") | of(1) | length | equals(1)' all
	expect "records(\"thread\") | of($(guest 'cat all.pid')) | equals([])" all
	expect 'records("thread") | map(.comm | select(test("^(exe|stallctl-)"))) | equals([])' all
	contains "$(<status)" "\\b$(guest 'cat all.pid')\\b"
	contains "$(<status)" "\\b$(guest 'cat named.pid')\\b"
}

# bats test_tags=one-kernel
@test "the recorder's helper has its own name where it takes a thread's CPU" {
	guest <<-'EOF'
		taskset -pc 0 $BASHPID >/dev/null
		record -- /usr/bin/python3 -c 'sum(range(20_000_000))'
	EOF
	expect 'waits | map(.preempted_by.comm) | (index("stallctl-helper") != null), (index("exe") | equals(null))'
}

# bats test_tags=one-kernel
@test "-d ends a recording by itself" {
	record -a -d 500ms
	expect 'stats.duration_ns | at_least(500e6), at_most(5e9 * patience)'
}
