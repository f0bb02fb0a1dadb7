#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What the host's noise would spoil. One further guest, whose clock counts instructions, makes all
# the recordings.

load helpers

# bats file_tags=one-kernel

setup_file() {
	local exact=$GUEST-icount status=0

	rm -rf "$exact/share"
	"$TREE/scripts/vm" --kernel "$KERNEL" --icount start "$exact"
	GUEST=$exact GUEST_SECONDS=600 OUT=none guest <<-'EOF' || status=$?
		in_directory() { OUT=$STALLSNOOP_SHARE/$1 && mkdir "$OUT" "/run/work/$1" && cd "/run/work/$1"; }
		insmod "$STALLSNOOP_KO"
		in_directory healthy
		start_gated faults none
		record_steps 3
		in_directory naps
		record --wait-period 2ms --max-rate 0 -- schedules nap
		in_directory periodic
		record --frequency 100 -- schedules periodic
	EOF
	"$TREE/scripts/vm" stop "$exact"
	return "$status"
}

setup() {
	cd "$GUEST-icount/share" || return
}

teardown() {
	:
}

@test "a healthy program is told that nothing stalled" {
	cd healthy
	expect 'waits | caused("sleep") | length | equals(30)'
	first_screen '^Nothing stalled'
}

@test "sampled waits add up to the exact totals" {
	cd naps
	expect '(records("thread") | named("napper") | total(.blocked_ns + .runqueue_ns)) as $exact |
		waits | named("napper") | (length | at_most($account.naps * 0.8)),
		(total(.weight_ns) | near($exact; 5))'
}

@test "CPU samples do not fall into step with periodic work" {
	cd periodic
	expect 'records("cpu") | (under("first_half"), under("second_half")) | length | at_least(25)'
}
