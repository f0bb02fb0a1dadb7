#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# For scripts/test-packages. The tests follow on from each other, in one guest that runs systemd.

load ../guest/helpers

export GUEST_SECONDS=3600

# server: like "guest", with nothing of the build on the path.
server() {
	guest "indexer=\$BUILD/workloads/indexer-ldc; unset BUILD STALLSNOOP_KO
		PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
		PACKAGES=${PACKAGES@Q}; $(cat)"
}

setup_file() {
	# depmod would take minutes over Debian's modules, and a container's policy starts no service.
	OUT=$GUEST/share guest <<-'EOF'
		modules=/lib/modules/$(uname -r)
		headers=$(realpath $modules/build)
		mount -t tmpfs none $modules
		ln -s "$headers" $modules/build
		rm -f /usr/sbin/policy-rc.d /var/lib/man-db/auto-update /etc/dpkg/dpkg.cfg.d/docker*
		await systemctl --quiet is-active sysinit.target
	EOF
}

setup() {
	OUT=$GUEST/share/$BATS_TEST_NUMBER
	mkdir -p "$OUT"
	cd "$OUT" || return
	guest 'mkdir -p "$WORK"'
}

teardown() {
	[[ ${BATS_TEST_COMPLETED-} ]] || echo "the test's files are in $OUT"
}

# does_the_main_job PREFIX: and leaves the service running, with one automatic dump.
does_the_main_job() {
	server <<-EOF
		[[ \$(command -v stallctl) == $1/bin/stallctl ]]
		[[ \$(systemctl is-enabled stallsnoop) == disabled ]]
		[[ \$(systemctl is-active stallsnoop) == inactive ]]
		[[ \$(man -w gcsnoop) == $1/*man/man8/gcsnoop.8* ]]
	EOF
	server <<-'EOF'
		unload_module
		record -- "$indexer" --straggler=80
		stallctl report capture.db >"$OUT/report"
		stallctl doctor >"$OUT/doctor"

		unload_module
		systemctl start stallsnoop
		"$indexer" --pauses=2 --heap=0 >/dev/null
		stallctl dump -o service.db
		systemctl stop stallsnoop
		stallctl export --format jsonl -o "$OUT/service.jsonl" service.db

		# Not in the options file, which would then count as edited.
		mkdir -p /etc/systemd/system/stallsnoop.service.d
		printf '%s\n' [Service] 'ExecStart=' \
			"ExecStart=$(command -v stallctl) start --foreground -n indexer-ldc --dump-on 300ms" \
			>/etc/systemd/system/stallsnoop.service.d/test.conf
		systemctl --quiet enable --now stallsnoop
		"$indexer" --pauses=1 --heap=0 --straggler=400 >/dev/null
		await compgen -G '/var/lib/stallsnoop/dumps/stall-*Z.db' >/dev/null
		rm -r /etc/systemd/system/stallsnoop.service.d
	EOF
	contains "$(<report)" 'cause: loader'
	contains "$(<report)" 'indexer\.load_batch'
	jq -se 'map(select(.type == "pause")) | length == 2' service.jsonl
	contains "$(<doctor)" '^ok +self-test'
}

leaves_only_captures() {
	server >left <<-'EOF'
		shopt -s nullglob
		find /etc/{default,modprobe.d,systemd} /lib/modules /usr/src /var/lib/{dkms,systemd} \
			{/run,/sys/module,/var/lib,/var/lib/dpkg/info,/lib/systemd/system}/*stallsnoop* \
			/usr{,/local}/{bin,include,share/{doc,man/man8,bash-completion/completions}}/{stallctl,stallsnoop,gcsnoop}* \
			/usr/local/lib/systemd \( -path '*stallsnoop*' -o -name 'stallctl*' -o -name 'gcsnoop*' \) -print 2>/dev/null || true
		pgrep -l stallctl || true
		rm -rf /var/lib/stallsnoop
	EOF
	diff <(sed 's/stall-.*Z\.db$/CAPTURE/' left | uniq) <(printf '/var/lib/stallsnoop%s\n' '' /dumps /dumps/CAPTURE)
}

@test "lintian finds no error" {
	lintian --fail-on error "$PACKAGES"/*.changes >&3
}

@test "the packages install, and do the main job" {
	server <<<'dpkg -i "$PACKAGES"/stallsnoop{,-dkms}_*.deb; [[ ! -d /sys/module/stallsnoop ]]'
	does_the_main_job /usr
}

@test "scripts/install keeps away from the packages" {
	run -1 server <<<'"$PACKAGES/clone/scripts/install" --uninstall'
	contains "$output" 'apt purge'
}

@test "an upgrade of the tool leaves the recorder running" {
	server <<-'EOF'
		before=$(systemctl show -P MainPID stallsnoop)
		dpkg -i "$PACKAGES"/stallsnoop_*.deb
		((before > 0 && $(systemctl show -P MainPID stallsnoop) == before))
		stallctl dump
	EOF
}

@test "purging leaves only the captures" {
	server <<<'dpkg --purge stallsnoop-dkms stallsnoop'
	leaves_only_captures
}

# The packages have compiled the same source in this guest, and once is slow enough. So when DKMS
# calls make, it is handed the module that the host built from the clone.
@test "scripts/install works from a fresh clone, with no network" {
	cat >./make <<-'EOF'
		#!/bin/bash
		[[ $* =~ M=(/var/lib/dkms/[^ ]*).*\ modules$ ]] || exec /usr/bin/make "$@"
		cp "$MODULE" "${BASH_REMATCH[1]}"
	EOF
	chmod +x make
	server <<-'EOF'
		MODULE=$PACKAGES/clone/build/$(uname -r)/stallsnoop.ko PATH=$OUT:$PATH "$PACKAGES/clone/scripts/install"
		[[ ! -d /sys/module/stallsnoop ]]
		mv "$PACKAGES/clone/build/stallctl" built
	EOF
	does_the_main_job /usr/local
	server <<<'mv built "$PACKAGES/clone/build/stallctl"'
}

@test "a service that cannot start leaves another recorder alone, and does not retry bad options" {
	server <<-'EOF'
		systemctl stop stallsnoop
		stallctl start -n absent
		if systemctl start stallsnoop; then exit 1; fi
		systemctl stop stallsnoop
		stallctl stop

		cp /etc/default/stallsnoop options
		echo 'STALLSNOOP_OPTIONS="--keep forever"' >/etc/default/stallsnoop
		systemctl daemon-reload
		if systemctl start stallsnoop; then exit 1; fi
		systemctl show -p SubState -p ExecMainStatus stallsnoop >"$OUT/state"
		cp options /etc/default/stallsnoop
	EOF
	[[ $(sort state | xargs) == 'ExecMainStatus=2 SubState=failed' ]]
}

@test "a second scripts/install compiles nothing" {
	run -0 server <<<'"$PACKAGES/clone/scripts/install"'
	[[ $output != *'building the module'* ]]
}

# The guest can load no module of ours after this.
@test "where DKMS's key is not enrolled, the service says how to enrol it" {
	server <<-'EOF'
		[[ $(modinfo -F signer stallsnoop) == DKMS* && -s /var/lib/dkms/mok.pub ]]
		systemctl stop stallsnoop
		unload_module
		echo 1 >/sys/module/module/parameters/sig_enforce
		mkdir /etc/systemd/system/stallsnoop.service.d
		printf '[Service]\nStandardOutput=append:%s\n' "$OUT/log" >/etc/systemd/system/stallsnoop.service.d/log.conf
		systemctl daemon-reload
		if systemctl start stallsnoop; then exit 1; fi
		rm -r /etc/systemd/system/stallsnoop.service.d
	EOF
	contains "$(<log)" '^FAILED .*mokutil --import /var/lib/dkms/mok.pub'
}

@test "scripts/install --uninstall leaves only the captures" {
	server <<<'"$PACKAGES/clone/scripts/install" --uninstall'
	leaves_only_captures
}
