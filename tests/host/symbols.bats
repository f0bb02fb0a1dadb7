#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The symbol cache's account of its memory, against glibc's allocator.

bats_require_minimum_version 1.8.0

setup_file() {
	make -s BUILD="$BUILD" "$BUILD/bench/symbols"
}

# load_libraries CAP_BYTES: unwinds in 200 system libraries, and checks the account afterwards.
load_libraries() {
	local files

	mapfile -t files < <(find /usr/lib/x86_64-linux-gnu -maxdepth 1 -type f -name 'lib*.so.*' |
		LC_ALL=C sort | head -200)
	((${#files[@]} == 200))
	# Freed chunks in the per-thread cache would count as in use.
	GLIBC_TUNABLES=glibc.malloc.tcache_count=0 run -0 --separate-stderr \
		"$BUILD/bench/symbols" memory "$1" "${files[@]}"
	read -r reported allocated _ loads evictions <<<"$output"
	echo "reported $reported, allocated $allocated, $loads loads, $evictions evictions"
	((loads >= 200 && reported * 100 >= allocated * 98 && reported * 100 <= allocated * 102))
}

@test "symbol cache: its size is within 2% after 200 libraries" {
	load_libraries 0
	((evictions == 0))
}

@test "symbol cache: its size is within 2% after eviction" {
	load_libraries 0
	cap=$((reported * 3 / 4))
	load_libraries "$cap"
	((evictions > 0 && reported <= cap))
}

@test "symbol cache: its size is within 2% under a cap of 1 MiB" {
	load_libraries $((1 << 20))
	((evictions > 0 && reported <= 1 << 20))
}
