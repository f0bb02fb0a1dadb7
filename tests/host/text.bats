#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Names of threads, functions and files, and labels and keys, that hold quotes, newlines,
# semicolons, escape codes, markup and broken UTF-8. page.bats has the same for the browser.

setup_file() {
	export CAPTURE=$BATS_FILE_TMPDIR/odd.db
	"$BUILD/tools/synthesize" --odd --threads 13 --spans 1500 "$CAPTURE"
}

check() {
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/text.py" "$1" "$CAPTURE"
}

@test "odd text: JSON Lines, the trace and the JSON summaries keep it" {
	check json
}

@test "odd text: a name is one frame of a folded stack" {
	check folded
}

@test "odd text: pprof prints it escaped" {
	check pprof
}

@test "odd text: the totals of all formats still agree" {
	check totals
}

@test "odd text: report, summarize and diff print nothing that a terminal acts on" {
	check terminal
}
