#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What only a debugging kernel can do. It comes last, so that the scan covers the whole boot.

load ../guest/helpers

@test "each allocation fails in turn" {
	GUEST_SECONDS=600 guest <<-'EOF'
		load_module ring_kb=64 max_tasks=16
		for kind in /sys/kernel/debug/fail{slab,_page_alloc}; do
			echo 0 >$kind/verbose
			echo N >$kind/ignore-gfp-wait
		done
		echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
		echo N >/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem
		# The allocator reports each failure with a trace. Errors still show, and warnings panic.
		dmesg --console-level err
		trap 'dmesg --console-level warn' EXIT
		storm allocations 0 >"$OUT/account"
	EOF
	echo "# $(<account)" >&3
	jq -e '.refusals >= 50' account
}

@test "nothing has leaked, and the checkers are still watching" {
	run -0 guest 'unload_module
		grep -q "debug_locks: *1" /proc/lockdep_stats
		[[ $(uname -r) != *kcsan ]] || grep -Eq "^setup_watchpoints: [0-9]{3}" /sys/kernel/debug/kcsan
		# An object counts as leaked once it is five seconds old, and unchanged between two scans.
		for scan in 1 2; do sleep 6; echo scan >/sys/kernel/debug/kmemleak; done
		cat /sys/kernel/debug/kmemleak'
	[[ ! $output ]]
}
