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

tally_aside() {
	PASSED=0 FAILURES=()
	"$@"
	printf '%s\n' "$PASSED" "${FAILURES[@]}" >"$ASIDE_LOG.results"
}

# start_aside LOG COMMAND...: runs it beside what follows, and keeps its output and results.
start_aside() {
	ASIDE_LOG=$1
	rm -f "$ASIDE_LOG.results"
	tally_aside "${@:2}" >"$ASIDE_LOG" 2>&1 &
	ASIDE=$!
	trap 'kill "$ASIDE"; exit 130' INT TERM
}

# Waits for what start_aside began, if anything, and shows and counts its results.
join_aside() {
	local results

	[[ ${ASIDE-} ]] || return 0
	wait "$ASIDE" || fail "the tests in $ASIDE_LOG ended early"
	trap - INT TERM
	cat "$ASIDE_LOG"
	[[ -e $ASIDE_LOG.results ]] || return 0
	mapfile -t results <"$ASIDE_LOG.results"
	PASSED=$((PASSED + results[0]))
	FAILURES+=("${results[@]:1}")
}

# Prints the closing lines, and fails unless something ran and all of it passed.
summarize() {
	echo
	((${#FAILURES[@]} == 0)) || printf 'FAILED %s\n' "${FAILURES[@]}"
	echo "$PASSED passed, ${#FAILURES[@]} failed"
	((PASSED > 0 && ${#FAILURES[@]} == 0))
}
