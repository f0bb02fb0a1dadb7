# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Where things are, and how scripts talk to the user. Sourced first by every script.

TREE=$(realpath "${BASH_SOURCE[0]%/*}/../..")
BUILD=$(realpath -m "${BUILD:-$TREE/build}")
STALLSNOOP_CACHE=$(realpath -m "${STALLSNOOP_CACHE:-$HOME/.cache/stallsnoop}")
export BUILD STALLSNOOP_CACHE

# Debian leaves depmod and modprobe off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

usage_error() {
	say "$* (try --help)"
	exit 2
}

# Runs make at the top of the tree, on every core, printing only what goes wrong.
build() {
	make -C "$TREE" -s --no-print-directory -j"$(nproc)" BUILD="$BUILD" "$@"
}
