#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# A killed recorder or child, a full disk, a closed pipe, a damaged capture, and limits.

# bats file_tags=one-kernel

load helpers

# The capture reaches to within a second of $OUT/ended, a time of day, and has waits up to there.
has_all_but_its_last_second() {
	local due

	due="($(<ended) - patience) * 1e9"
	expect "stats | .start_epoch_ns + .duration_ns | at_least($due)"
	expect "(stats | .start_epoch_ns - .start_ns) as \$epoch | waits |
		map(\$epoch + .start_ns + .blocked_ns + .runqueue_ns) | max | at_least($due)"
	expect 'stats.finished | equals(false)'
	run -0 stallctl report capture.db
	contains "$output" 'was cut off'
}

# For the guest. Reading a file's symbols puts the recorder seconds behind under emulation. So the
# workload has one stack, no CPU is sampled, and the fault comes well after that stack is named.
STEADY='
	has_slept() { [[ $(sqlite3 -readonly "$1" "SELECT cause FROM waits") == *sleep* ]]; }
	has_passed() { ((${EPOCHREALTIME/./} > $1)); }
	await_steady() { await has_slept "$1" && await has_passed $((${EPOCHREALTIME/./} + 1500000)); }
	sleeper --sleeps=10000 --ms=20 >/dev/null &
	WORKLOAD=$!
'

# on_full_disk FILE COMMAND...: traces into FILE, in the directory "disk", until that is filled.
on_full_disk() {
	guest "$STEADY
		mkdir disk
		mount -t tmpfs -o size=2M small disk
		start_tracer full ${*:2} --frequency 0 -p \$WORKLOAD
		await_steady $1"'
		echo $EPOCHREALTIME >"$OUT/ended"
		printf %2097152s "" >disk/filler 2>/dev/null || true
		status=0
		wait -f "$(<full.pid)" || status=$?
		echo $status >"$OUT/status"
		await module_is_idle
		if [[ -e disk/state ]]; then
			stallctl dump --directory disk/state -o capture.db
			publish capture.db
		else
			stallctl report disk/capture.db >/dev/null
			publish disk/capture.db*
		fi
		umount disk'
	[[ $(<status) == 1 && $(grep -vc ^Tracing full.err) == 1 ]]
	contains "$(<full.err)" 'the disk is full'
	has_all_but_its_last_second
}

@test "after kill -9 of the recorder, the capture has all but its last second" {
	guest "$STEADY"'
		start_recording capture --frequency 0 -p $WORKLOAD
		await_steady capture.db
		echo $EPOCHREALTIME >"$OUT/ended"
		kill -KILL "$(<capture.pid)"
		await module_is_idle
		publish capture.db*'
	has_all_but_its_last_second
}

@test "after kill -9 of the child that reads symbols, stacks still have names" {
	guest <<-'EOF'
		start_gated indexer-ldc --gated=1 --pauses=3 --heap=0
		start_recording capture -p $WORKLOAD
		collect 1
		pid=$(<capture.pid)
		kill -KILL $(helper_of $pid)
		collect 2
		stop_tracer capture
		finish_gated
	EOF
	[[ $(grep -c 'reads symbols failed.*starting another' capture.err) == 1 ]]
	expect 'pauses | (length | equals(3)),
		each(.threads | each(.stack | has_frames(["indexer.await_work"])))'
}

@test "a full disk ends record with status 1 and one message, and the capture opens" {
	on_full_disk disk/capture.db stallctl record -o disk/capture.db
}

@test "a full disk ends the background recorder the same way, and its window can be dumped" {
	on_full_disk disk/state/window/00000001.db stallctl start --foreground --directory disk/state
}

@test "a closed pipe ends gcsnoop quietly, although it has nothing more to print" {
	GUEST_SECONDS=20 guest <<-'EOF'
		gcsnoop -n absent 2>"$OUT/gcsnoop.err" | head -n 1 >"$OUT/first"
		module_is_idle
	EOF
	[[ $(<first) == Tracing* && ! -s gcsnoop.err ]]
}

@test "a closed pipe ends an export quietly" {
	"$BUILD/tools/synthesize" capture.db
	for format in jsonl trace html; do
		# More than a pipe holds, so it must meet the closed end.
		(($(stallctl export --format $format capture.db | wc -c) > 131072))
		env --default-signal=PIPE stallctl export --format $format capture.db 2>export.err |
			head -n 1 >first
		[[ -s first && ! -s export.err ]]
	done
}

messages_of() {
	stallctl "$@" >/dev/null
}

@test "a damaged capture is a clear error" {
	"$BUILD/tools/synthesize" capture.db
	head -c 20000 capture.db >cut.db
	cp capture.db scribbled.db
	page=$(sqlite3 capture.db "SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'spans'")
	dd if=/dev/zero of=scribbled.db bs=4096 seek="$page" count=1 conv=notrunc status=none
	cp capture.db nameless.db
	sqlite3 nameless.db 'DELETE FROM strings WHERE id IN (SELECT label FROM spans)'

	for file in cut.db scribbled.db nameless.db; do
		for command in report summarize 'export --format '{jsonl,trace,html}; do
			read -ra words <<<"$command"
			run -1 messages_of "${words[@]}" $file
			[[ ${#lines[@]} == 1 && $output == "stallctl: $file is damaged ("*".recover" ]]
		done
	done
}

@test "too many processes, spans and probes are refused" {
	local spans=()

	for i in {1..65}; do spans+=(--span "s$i=func:/bin/true:main"); done
	run -2 stallctl record "${spans[@]}"
	contains "$output" 'the most is 64 spans'
	run -2 stallctl record -p "$(seq -s, 257)"
	contains "$output" 'the most is 256 processes'

	{
		echo '#include <sys/sdt.h>'
		echo 'int main(void) { STAP_PROBE(many, end);'
		printf 'STAP_PROBE(many, begin);%.0s' {1..640}
		echo '}'
	} | gcc -x c -o many -
	refused 1 'more than 640 sites' 'stallctl record --span "all=usdt:$OUT/many:many:begin..end" -- true'
}
