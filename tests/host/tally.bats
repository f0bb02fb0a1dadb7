#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The last line of scripts/test is only worth something if nothing can fail unnoticed.

bats_require_minimum_version 1.8.0

# tally TAP [STATUS]: what scripts/test concludes from a program with this output and status.
tally() {
	bash -euo pipefail -c '
		source scripts/lib/tally.sh
		tally_tap example sh -c "printf \"$1\"; exit $2"
		summarize' - "$1" "${2:-0}"
}

@test "passes and failures are counted" {
	run -0 tally '1..2\nok 1 - a\nok 2 - b\n'
	[[ ${lines[-1]} == "2 passed, 0 failed" ]]
	run -1 tally '1..2\nok 1 a\nnot ok 2 b\n' 1
	[[ ${lines[-1]} == "1 passed, 1 failed" ]]
}

@test "a skip, a test that never ran and a bad exit status are failures" {
	run -1 tally '1..2\nok 1 a\nok 2 b # skip no reason\n'
	[[ ${lines[-1]} == "1 passed, 1 failed" ]]
	run -1 tally '1..2\nok 1 a\n'
	[[ ${lines[-1]} == "1 passed, 1 failed" ]]
	run -1 tally '1..1\nok 1 a\n' 23
	[[ ${lines[-1]} == "1 passed, 1 failed" ]]
	run -1 tally ''
}
