#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What cannot work gets one clear message and the right exit status.

load helpers

# bats file_tags=one-kernel

@test "no module" {
	guest unload_module
	refused 1 'module.*not loaded|load.*module' 'stallctl record -a -d 1'
}

@test "no root" {
	# The build directory may be closed to other users.
	guest 'cp "$BUILD/stallctl" . && chmod 777 . stallctl'
	refused 1 'root|sudo' \
		'setpriv --reuid=65534 --regid=65534 --clear-groups ./stallctl record -a -d 1'
}

@test "no such process or cgroup" {
	refused 1 '[Nn]o (such )?process.*999999|999999.*[Nn]o such process' \
		'stallctl record -p 999999 -d 1'
	refused 1 'absent' 'stallctl record --cgroup /sys/fs/cgroup/absent -d 1'
}

@test "inside a PID namespace" {
	refused 1 'namespace' 'unshare --pid --fork --mount-proc stallctl record -- sleeper'
}

@test "bad flag values" {
	refused 2 'soon' 'stallctl record -a -d soon'
	refused 2 'init' 'stallctl record -p init'
	refused 2 'gc-signals' 'stallctl record -a -d 1 --gc-signals 10'
	refused 2 'gc-signals' 'stallctl record -a -d 1 --gc-signals 10,99'
	refused 2 'lots' 'stallctl record -a -d 1 --symbol-cache lots'
	refused 2 'colourful' 'stallctl record --colourful'
	refused 2 'init' 'gcsnoop -p init'
}

# bad_parameter NAME VALUE MINIMUM MAXIMUM
bad_parameter() {
	run ! guest "dmesg --clear; load_module $1=$2"
	run -0 guest 'test ! -d /sys/module/stallsnoop; dmesg'
	contains "$output" "$1.*\\b$3\\b.*\\b$4\\b"
}

@test "bad module parameters" {
	bad_parameter ring_kb 32 64 1048576
	bad_parameter ring_kb 100 64 1048576
	bad_parameter max_tasks 1048577 16 1048576
	bad_parameter max_recordings 0 1 64
	bad_parameter stack_bytes 511 512 262144
	guest 'load_module ring_kb=64 max_tasks=16 max_recordings=64 stack_bytes=512'
}

@test "more recordings than max_recordings" {
	guest 'load_module max_recordings=1; start_recording first -n absent'
	refused 1 'max_recordings' 'stallctl record -a -d 1'
}

@test "a file that is not a capture, and a capture of a newer version" {
	record -- true
	echo "not a database" >text.db
	sqlite3 other.db 'CREATE TABLE t (x)'
	cp capture.db newer.db
	sqlite3 newer.db 'PRAGMA user_version = 99'

	for command in report 'export --format jsonl'; do
		guest "stallctl $command \"\$OUT/capture.db\" >/dev/null"
		refused 1 'absent\.db' "stallctl $command absent.db"
		refused 1 'text\.db.* not a .*capture' "stallctl $command \"\$OUT/text.db\""
		refused 1 'other\.db.* not a .*capture' "stallctl $command \"\$OUT/other.db\""
		refused 1 'newer\.db.*(newer|[Uu]pgrade)' "stallctl $command \"\$OUT/newer.db\""
	done
}
