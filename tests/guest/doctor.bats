#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Each fault is really present, and doctor must name it with its fix.

load helpers

# Gives the guest a writable copy of its modules' directory, with our module in it.
INSTALL='
	modules=/lib/modules/$(uname -r)
	mkdir -p $modules
	mount -t tmpfs none $modules
	install_module() { mkdir -p $modules/updates; cp "$1" $modules/updates/; depmod 2>/dev/null; }'

# diagnoses REGEX TEXT: in a mount namespace of its own, TEXT ends with doctor failing.
diagnoses() {
	printf '%s\n' "OUT=${OUT@Q}" "$INSTALL" "$2" >script
	run -1 guest 'unshare --mount bash -e "$OUT/script"'
	contains "$output" "^FAILED +$1"
	contains "$output" '^skipped +self-test'
}

@test "a working machine passes the self-test" {
	run -0 guest 'stallctl doctor'
	contains "$output" '^ok +self-test: traced'
}

# bats test_tags=one-kernel
@test "no privilege, a container, missing headers, module and options" {
	guest 'unload_module; cp "$BUILD/stallctl" . && chmod 777 . stallctl'
	diagnoses 'privilege.*sudo' 'setpriv --reuid=65534 --regid=65534 --clear-groups ./stallctl doctor'
	diagnoses 'container.*PID namespace' 'unshare --pid --fork --mount-proc stallctl doctor'
	diagnoses 'container.*network namespace' 'unshare --net stallctl doctor'
	diagnoses 'kernel headers.*install linux-headers-' 'stallctl doctor'
	contains "$output" '^FAILED +module installed.*dkms autoinstall'

	grep -v CONFIG_UPROBES= "$KDIR/.config" >config
	diagnoses 'kernel options.*lacks CONFIG_UPROBES=y:' \
		'[[ ! -e /proc/config.gz ]] || mount --bind "$OUT/config" /proc/config.gz
		mkdir $modules/build; cp "$OUT/config" $modules/build/.config; stallctl doctor'
}

# bats test_tags=one-kernel
@test "a module of a newer version" {
	make -s -C "$TREE" -j"$(nproc)" module BUILD="$OUT/newer" KDIR="$KDIR" \
		KCFLAGS=-DSTALLSNOOP_ABI_VERSION=99
	guest 'STALLSNOOP_KO=$OUT/newer/$(uname -r)/stallsnoop.ko load_module'
	refused 1 'ABI 99.*upgrade stallctl' 'stallctl record -a -d 1'
	diagnoses 'versions.*ABI 99.*upgrade stallctl' 'stallctl doctor'
}

# Neither can be undone, so the guest is replaced afterwards.
# bats test_tags=one-kernel,stock-kernel
@test "enforced signatures, and lockdown" {
	guest 'unload_module; echo 1 >/sys/module/module/parameters/sig_enforce'
	diagnoses 'module signature.*unsigned.*mokutil --import' 'install_module "$STALLSNOOP_KO"; stallctl doctor'
	printf '%s\n' "$INSTALL" 'install_module "$STALLSNOOP_KO"; stallctl record -a -d 1' >script
	refused 1 'Secure Boot.*mokutil --import' 'unshare --mount bash -e "$OUT/script"'

	"$TREE/scripts/vm" restart "$GUEST"
	guest begin_test
	guest 'mount -t securityfs none /sys/kernel/security; echo confidentiality >/sys/kernel/security/lockdown'
	diagnoses 'lockdown.*lockdown=integrity' 'stallctl doctor'
	refused 1 'Operation not permitted' 'true </dev/stallsnoop'
	"$TREE/scripts/vm" restart "$GUEST"
}
