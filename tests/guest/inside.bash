# SPDX-License-Identifier: GPL-2.0
#
# Functions for the text that a test runs in the guest. They keep to the shell's builtins where
# they can, since starting a program under emulation takes a tenth of a second.

set -e -o pipefail

# shellcheck source=../../scripts/lib/postgres.sh
source "${BASH_SOURCE[0]%/*}/../../scripts/lib/postgres.sh"

WORK=/run/work/${OUT##*/}
export WORKLOADS=${BASH_SOURCE[0]%/*}/../workloads
UNUSUAL_MODULE=/run/unusual-module
DEBUG_SYMBOLS_SHOWN=/run/debug-symbols-shown
[[ ! -d $WORK ]] || cd "$WORK"

# nap [SECONDS]
# shellcheck disable=SC2120 # Other files pass it.
nap() {
	local never

	# Another shell may make it first.
	[[ -p /run/never ]] || mkfifo /run/never 2>/dev/null || [[ -p /run/never ]]
	exec {never}<>/run/never
	read -r -t "${1:-0.05}" -u "$never" || true
	exec {never}<&-
}

# await COMMAND...: waits until it succeeds.
await() {
	local deadline=$((SECONDS + 60 * PATIENCE))

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		nap
	done
}

# has_line FILE REGEX [COUNT]: whether at least that many whole lines match.
has_line() {
	local line count=0

	[[ -e $1 ]] || return
	# Not to the end, which a busy writer could move as fast as this reads.
	while ((count < ${3:-1})) && IFS= read -r line; do
		[[ ! $line =~ $2 ]] || count=$((count + 1))
	done <"$1"
	((count >= ${3:-1}))
}

# await_line PID FILE REGEX [COUNT]: waits for a process to write it, for as long as it lives.
await_line() {
	await line_or_exit "$@"
	has_line "${@:2}" || {
		echo "process $1 ended without writing /$3/ to $2" >&2
		return 1
	}
}

line_or_exit() {
	has_line "${@:2}" || [[ ! -e /proc/$1/exe ]]
}

# Copies files to the host's side.
publish() {
	cp "$@" "$OUT"
}

record() {
	stallctl record -o capture.db "$@" >"$OUT/account" 2>"$OUT/capture.err"
	publish capture.db
}

# start_tracer NAME COMMAND...: returns once it is tracing. Its output is $OUT/NAME.out and .err.
start_tracer() {
	local output=$OUT/$1

	# Before the job starts, or an earlier one's lines would pass for its own.
	: >"$output.out" 2>"$output.err"
	"${@:2}" >"$output.out" 2>"$output.err" &
	echo $! >"$1.pid"
	if [[ $2 == gcsnoop ]]; then
		await_line $! "$output.out" ^Tracing
	else
		await_line $! "$output.err" ^Tracing
	fi
}

# start_recording NAME ARGUMENT...: "stallctl record" into NAME.db, in the background.
start_recording() {
	start_tracer "$1" stallctl record -o "$1.db" "${@:2}"
}

# helper_of PID: the recorder's child that reads symbols.
helper_of() {
	pgrep --parent "$1" --exact stallctl-helper
}

# signal_tracer NAME SIGNAL: signals its process group, as a terminal would.
signal_tracer() {
	kill -"$2" -- -"$(<"$1.pid")"
}

# stop_tracer NAME [SIGNAL]: presses Ctrl-C, expects status 0, and publishes any NAME.db.
# It has to be in the same call of "guest" as the start.
stop_tracer() {
	signal_tracer "$1" "${2:-INT}"
	wait -f "$(<"$1.pid")"
	[[ ! -e $1.db ]] || publish "$1.db"
}

# start_gated COMMAND...: starts a workload that takes one step for each line of its input, and
# waits until it is ready. WORKLOAD is its process ID.
start_gated() {
	mkfifo gate
	: >"$OUT/workload.err"
	"$@" <gate >"$OUT/account" 2>"$OUT/workload.err" &
	WORKLOAD=$! STEPS=0
	exec {GATE}>gate
	await_line "$WORKLOAD" "$OUT/workload.err" ^ready
}

# collect N: lets the gated workload collect N times, and waits until it has.
collect() {
	local i

	for ((i = 0; i < $1; i++)); do echo; done >&"$GATE"
	STEPS=$((STEPS + $1))
	await_line "$WORKLOAD" "$OUT/workload.err" "^collected $STEPS\$"
}

# Tracers started after the workload hold the gate open, so stop them first.
finish_gated() {
	exec {GATE}>&-
	wait -f "$WORKLOAD"
}

module_is_idle() {
	[[ ! -d /sys/module/stallsnoop ]] || (($(</sys/module/stallsnoop/refcnt) == 0))
}

unload_module() {
	[[ ! -d /sys/module/stallsnoop ]] || rmmod stallsnoop
}

# load_module [PARAMETER...]: replaces the loaded module, for this test only.
load_module() {
	unload_module
	: >"$UNUSUAL_MODULE"
	insmod "$STALLSNOOP_KO" "$@"
}

# Uncovers the host's /usr/lib/debug, for this test only.
show_debug_symbols() {
	umount /usr/lib/debug
	: >"$DEBUG_SYMBOLS_SHOWN"
}

begin_test() {
	local parameters=()

	mkdir -p "$WORK"
	# A slower recorder needs more room to lose nothing.
	((PATIENCE == 1)) || parameters=(ring_kb=4096)
	[[ -d /sys/module/stallsnoop ]] || insmod "$STALLSNOOP_KO" "${parameters[@]}"
}

# Kills every program but the agent and its job. Succeeds if there was none.
kill_strays() {
	local self=$BASHPID parent process found=0

	read -r _ _ _ parent _ <"/proc/$self/stat"
	for process in /proc/[0-9]*; do
		case ${process#/proc/} in
		1 | "$self" | "$parent") ;;
		*) [[ ! -e $process/exe ]] || { kill -KILL "${process#/proc/}" 2>/dev/null && found=1; } ;;
		esac
	done
	((found == 0))
}

# With no process left, nothing may still hold the module.
end_test() {
	cd /
	await kill_strays
	await module_is_idle
	[[ ! -e $UNUSUAL_MODULE ]] || unload_module
	[[ ! -e $DEBUG_SYMBOLS_SHOWN ]] || mount -t tmpfs -o mode=755 empty /usr/lib/debug
	rm -rf "$WORK" "$UNUSUAL_MODULE" "$DEBUG_SYMBOLS_SHOWN"
}

# record_steps N [ARGUMENT...]: records the gated workload while it takes N steps, and ends it.
record_steps() {
	start_recording capture -p "$WORKLOAD" "${@:2}"
	collect "$1"
	stop_tracer capture
	finish_gated
}

# record_both_ways MODE STEPS COMMAND...: a gated workload, under "-p" or as the "command".
record_both_ways() {
	local i

	if [[ $1 == -p ]]; then
		start_gated "${@:3}"
		record_steps "$2"
		rm gate
	else
		for ((i = 0; i < $2; i++)); do echo; done | record -- "${@:3}"
	fi
}

# After the host's make_cluster. It listens on a socket in the working directory only.
start_postgres() {
	export PGHOST=$PWD
	unpack_cluster "$OUT/cluster.tar"
	rm "$OUT/cluster.tar"
	chown -R nobody .
	"${POSTGRES[@]}" -k "$PWD" -h '' -c shared_buffers=16MB -c jit=off 2>"$OUT/postgres.err" &
	await_line $! "$OUT/postgres.err" 'ready to accept'
}
