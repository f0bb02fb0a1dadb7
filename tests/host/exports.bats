#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The exports against each other and against pprof itself, and the queries in docs/capture.md.

bats_require_minimum_version 1.8.0

setup_file() {
	export CAPTURE=$BATS_FILE_TMPDIR/capture.db
	"$BUILD/tools/synthesize" --spans 3000 --tangles 40 "$CAPTURE"
}

check() {
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/exports.py" "$1" "${2:-$CAPTURE}"
}

@test "exports: pprof, folded and JSON Lines have equal totals for every event" {
	check totals
}

@test "exports: totals are equal without spans too" {
	sqlite3 "$CAPTURE" ".backup '$BATS_TEST_TMPDIR/plain.db'"
	sqlite3 "$BATS_TEST_TMPDIR/plain.db" 'DELETE FROM spans'
	check totals "$BATS_TEST_TMPDIR/plain.db"
}

@test "exports: folded and pprof have the stacks of JSON Lines" {
	check stacks
}

@test "exports: pprof's labels name the thread, goroutine, cause and innermost span" {
	check labels
}

@test "exports: the trace has every event, and its slices nest on every track" {
	check trace
}

@test "exports: each arrow in the trace joins a waker's slice to a sleeper's" {
	check arrows
}

@test "exports: folded and pprof are of waits unless told otherwise" {
	for format in folded pprof; do
		cmp <("$BUILD/stallctl" export --format $format "$CAPTURE") \
			<("$BUILD/stallctl" export --format $format --event wait "$CAPTURE")
	done
}

@test "exports: --event is refused where all are shown" {
	for format in trace html; do
		run -2 "$BUILD/stallctl" export --format $format --event cpu "$CAPTURE"
		[[ $output == *"does not apply to $format"* ]]
	done
}

@test "exports: a full disk and a damaged capture are failures" {
	sqlite3 "$CAPTURE" ".backup '$BATS_TEST_TMPDIR/damaged.db'"
	sqlite3 "$BATS_TEST_TMPDIR/damaged.db" 'UPDATE waits SET stack = 999999 WHERE rowid = 500'
	for format in jsonl folded pprof trace html; do
		run -1 "$BUILD/stallctl" export --format $format -o /dev/full "$CAPTURE"
		[[ $output == *"cannot write /dev/full"* ]]
		run -1 "$BUILD/stallctl" export --format $format -o "$BATS_TEST_TMPDIR/out" \
			"$BATS_TEST_TMPDIR/damaged.db"
		[[ $output == *"is damaged"* ]]
	done
}

@test "schema: docs/capture.md names every table and column, and its queries find rows" {
	check schema
}
