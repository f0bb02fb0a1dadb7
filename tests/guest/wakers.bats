# SPDX-License-Identifier: GPL-2.0
#
# Who ended a wait or stood in its way, where the scheduler alone does not tell.

# bats file_tags=every-kernel

load helpers

# woken WAIT COMM SENDING: the longest wait under one function was ended by a packet from another.
woken() {
	expect "waits | under(\"$1\") | max_by(.blocked_ns) | .waker |
		(.comm | equals(\"$2\")), (.inferred | equals(true)), (.stack | has_frames([\"$3\"]))"
}

@test "a packet's sender is the waker: of accept, a reply, a datagram and a full socket" {
	# While ksoftirqd waits for a CPU, Linux 6.1 leaves packets to it, and senders have no stacks.
	guest <<-'EOF'
		threads=$(pgrep ksoftirqd)
		for thread in $threads; do chrt --fifo --pid 1 "$thread"; done
		record -- senders
		for thread in $threads; do chrt --other --pid 0 "$thread"; done
	EOF
	# The first packets of a handshake can take long enough to leave the last to ksoftirqd.
	expect 'waits | under("await_client") | max_by(.blocked_ns) | .waker |
		[.comm, .inferred] | equals(["senders", true])'
	woken await_request senders send_request
	woken await_reply server send_reply
	woken await_datagram server send_datagram
	# A full socket drops packets, so its longest wait may end with a retransmission's timer.
	expect 'waits | under("await_room") | map(.waker | select(.tid)) |
		(map(.comm) | unique | equals(["server"])),
		(map(.stack // [] | select(index("make_room"))) | length | at_least(1))'
	expect 'waits | under("await_reply") | max_by(.blocked_ns) | .start_ns as $start |
		.asked_ns | at_least($account.asked_ns), at_most($start)'
	expect 'waits | [under("await_reply"), under("await_datagram") | max_by(.blocked_ns).switches] |
		.[1] - .[0] | at_least(1), at_most($account.switches - 1)'
}

@test "kernel locks: a file's with its owner, and the memory map's, which a reader holds" {
	record -- obstacles --rounds="$((3 * ${STORM_ROUNDS:-6}))"
	expect 'waits | under("await_file") | max_by(.start_ns) | (.owner.tid | equals($account.holder)),
		(.resource | [.kind, .name, .inode] | equals(["kernel_lock", "inode lock", $account.inode]))'
	expect 'waits | under("await_map") | map(select(.resource.name == "mmap_lock")) |
		max_by(.blocked_ns) | (.waker.comm | equals("filler")), (.owner | equals(null))'
	expect 'waits | under("usleep") | each(.resource.name | must(. != "inode lock"; "no lock"))'
}

@test "a page fault has its file" {
	guest <<-'EOF'
		grep -qw ext4 /proc/filesystems || modprobe ext4
		mkdir data
		mkfs.ext4 -q -F -b 4096 -E nodiscard -O ^has_journal /dev/vda 4M
		mount -o noinit_itable /dev/vda data
		trap 'umount data' EXIT
		dd if=/dev/zero of=data/table bs=4096 count=32 oflag=direct status=none
		echo "{\"path\": \"$PWD/data/table\", \"inode\": $(stat -c %i data/table)}" >file.json
		record -- obstacles "$PWD/data/table"
		cp file.json "$OUT/account"
	EOF
	expect 'waits | under("await_pages") | map(select(.state == "io" and .syscall == null)) |
		each(.resource | [.kind, .name, .inode, .device] |
			equals(["file", $account.path, $account.inode, "vda"]))'
}

# bats test_tags=not-rt,long
@test "memory.high: the ancestor that is over it" {
	guest <<-'EOF'
		top=/sys/fs/cgroup/short
		echo +memory >/sys/fs/cgroup/cgroup.subtree_control
		mkdir -p $top/inner
		echo +memory >$top/cgroup.subtree_control
		echo 4M >$top/memory.high
		echo 64M >$top/inner/memory.high
		record -- sh -c "echo 0 >$top/inner/cgroup.procs && exec obstacles --grow=1"
		rmdir $top/inner $top
	EOF
	# On PREEMPT_RT, reclaim can also sleep on a spinlock.
	expect 'waits | under("grow") | caused("memory") |
		map(select(.kernel_stack | all(. != "schedule_rtlock"))) | each(.resource |
		[.kind, .name, .limit, .limit_bytes] | equals(["cgroup", "/short", "memory.high", 4194304]))'
}

# bats test_tags=one-kernel
@test "a machine that is stopped: an interruption of the CPU that a traced thread was on" {
	local machine stopped_ns

	machine=$(<"$GUEST/pid")
	guest <<-'EOF' &
		taskset -c 1 sh -c 'while :; do :; done' &
		# The recorder must not be what has that CPU when the machine stops.
		shell=$BASHPID && taskset -pc 0 $shell >/dev/null
		start_recording capture -p $!
		: >"$OUT/tracing"
		await test -e "$OUT/resumed"
		stop_tracer capture
	EOF
	until [[ -e tracing ]]; do kill -0 $! && sleep 0.05; done
	kill -STOP "$machine"
	until grep -q '^State:.T' "/proc/$machine/status"; do sleep 0.01; done
	stopped_ns=$(date +%s%N)
	sleep 0.5
	stopped_ns=$(($(date +%s%N) - stopped_ns))
	kill -CONT "$machine"
	sleep 0.1
	touch resumed
	wait $!
	expect "records(\"interruption\") | each(.cpu | equals(1)),
		(map(.duration_ns) | max | at_least($stopped_ns * 0.8))"
	expect 'records("cpu") | each([.cpu, .short_of_memory] | equals([1, null]))'
}

@test "among many senders that come and go, none is taken for another, or for a timer" {
	record -- senders --pairs=6 --rounds="${STORM_ROUNDS:-6}"
	expect 'waits | map(select(.waker.inferred and (.comm | test("-")))) | (length | at_least(20)),
		each((.comm | ltrimstr("client") | ltrimstr("server")) as $pair |
			.waker.comm | ltrimstr("client") | ltrimstr("server") | equals($pair))'
	expect 'waits | named("sleeper") | each(.waker.inferred | equals(null))'
}
