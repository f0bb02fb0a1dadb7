#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The HTML export in headless Chromium. Screenshots are left in $BUILD/page/.

# drive CHECK SYNTHESIZE_OPTION...
drive() {
	"$BUILD/tools/synthesize" "${@:2}" "$BATS_TEST_TMPDIR/capture.db"
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/page.py" "$1" "$BATS_TEST_TMPDIR/capture.db"
}

@test "page: zoom, search and click a pause, by mouse and by keyboard" {
	drive use --spans 600 --tangles 3
}

@test "page: odd names stay text" {
	drive odd --odd --threads 13 --spans 600
}

@test "page: a verdict and its event have the time of day from after a step of the clock" {
	"$BUILD/tools/synthesize" --spans 600 "$BATS_TEST_TMPDIR/capture.db"
	sqlite3 "$BATS_TEST_TMPDIR/capture.db" 'INSERT INTO clock_steps
		SELECT start_ns, start_epoch_ns + 5 * 3600 * 1000000000 FROM stats'
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/page.py" stepped "$BATS_TEST_TMPDIR/capture.db"
}

@test "page: a capture with no events" {
	drive empty --spans 0
}

@test "page: 500 threads and 200,000 events, of which it keeps the longest spans" {
	drive large --threads 500 --spans 120000
}
