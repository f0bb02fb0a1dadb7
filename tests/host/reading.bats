#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Where captures are read from, and where exports go.

bats_require_minimum_version 1.8.0

PATH=$BUILD:$PATH

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_TEST_DIRNAME/../captures/format-1.db" a.db
	gzip -k a.db
}

@test "every reader takes a gzipped capture, a pipe and standard input" {
	for command in report summarize 'diff a.db' 'export --format '{jsonl,trace}; do
		read -ra words <<<"$command"
		stallctl "${words[@]}" a.db >expected
		stallctl "${words[@]}" a.db.gz | cmp - expected
		stallctl "${words[@]}" - <a.db | cmp - expected
		stallctl "${words[@]}" - <a.db.gz | cmp - expected
		zcat a.db.gz | stallctl "${words[@]}" - | cmp - expected
		stallctl "${words[@]}" <(gzip <a.db) | cmp - expected
	done
}

@test "a stream that is no capture, or is cut short, is a clear error" {
	run -1 stallctl report - < <(yes)
	[[ $output == 'stallctl: standard input is not a capture'* ]]
	run -1 stallctl report - < <(:)
	[[ $output == 'stallctl: standard input is not a capture'* ]]
	run -1 stallctl report - < <(head -c -4 a.db.gz)
	[[ $output == *'standard input is damaged (its gzip data is cut short)'* ]]
	run -1 script -qec 'stallctl report -' /dev/null
	[[ $output == *'standard input is a terminal'* ]]
	run -2 stallctl diff - - <a.db
	[[ $output == *'only one of the two'* ]]
}

@test "a killed capture that has been parted from its journal says so" {
	tar -xf "$BATS_TEST_DIRNAME/../captures/window-1.tar.gz"
	killed=state/window/00000002.db
	stallctl report - <$killed >whole
	grep -q 'GC pause' whole
	gzip $killed
	run -1 stallctl report $killed.gz
	[[ $output == *'has no rows: those of a killed recorder are in the -wal file'* ]]
}

@test "a locked capture is locked, not damaged" {
	run sqlite3 a.db 'BEGIN EXCLUSIVE' '.shell stallctl report a.db'
	[[ $output == *'cannot read a.db: it is locked'* ]]
}

@test "with no room anywhere for temporary files, that is what is said" {
	"$BUILD/tools/synthesize" --spans 60000 large.db
	for capture in large.db a.db.gz; do
		run -1 bash -c "trap '' XFSZ; ulimit -f 8; stallctl export --format trace $capture >/dev/null"
		[[ $output == "stallctl: cannot read $capture: no room for temporary files"* ]]
	done
}

@test "an export is private, whatever was there before" {
	stallctl export --format jsonl a.db >expected
	install -m 666 /dev/null public
	exec {earlier}<public
	stallctl export --format jsonl -o public a.db
	[[ $(stat -c %a public) == 600 && -z $(cat <&"$earlier") ]]
	cmp public expected

	cat expected expected >target
	chmod 644 target
	ln -s target link
	stallctl export --format jsonl -o link a.db
	[[ -L link && $(stat -c %a target) == 600 ]]
	cmp target expected

	stallctl export --format jsonl -o /dev/stdout a.db | cmp - expected
	run -2 stallctl export --format jsonl -o a.db.gz a.db
	[[ $output == *'would overwrite a capture'* ]]
}
