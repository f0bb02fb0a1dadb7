# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Counts results. Whatever does not plainly pass has failed: a skip, a crash, a test that never ran.

PASSED=0
FAILURES=()

pass() {
	PASSED=$((PASSED + 1))
}

fail() {
	FAILURES+=("$1")
}

# tally_tap LABEL COMMAND...: runs a command that speaks TAP, showing its output.
tally_tap() {
	local label=$1 line planned=0 seen=0 status=0 before=${#FAILURES[@]}

	shift
	while IFS= read -r line; do
		printf '%s\n' "$line"
		if [[ $line =~ ^1\.\.([0-9]+) ]]; then
			planned=$((planned + BASH_REMATCH[1]))
		elif [[ $line =~ ^(not )?ok\ [0-9]+\ (- )?(.*) ]]; then
			seen=$((seen + 1))
			if [[ ${BASH_REMATCH[1]} || ${line,,} == *"# skip"* ]]; then
				fail "$label: ${BASH_REMATCH[3]}"
			else
				pass
			fi
		fi
	done < <("$@" </dev/null 2>&1)
	wait $! || status=$?

	if ((seen != planned)); then
		fail "$label: $seen of $planned tests ran"
	elif ((status != 0 && ${#FAILURES[@]} == before)); then
		fail "$label: exit status $status"
	fi
}

# Prints the closing lines, and fails unless something ran and all of it passed.
summarize() {
	echo
	((${#FAILURES[@]} == 0)) || printf 'FAILED %s\n' "${FAILURES[@]}"
	echo "$PASSED passed, ${#FAILURES[@]} failed"
	((PASSED > 0 && ${#FAILURES[@]} == 0))
}
