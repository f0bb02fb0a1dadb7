# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Kernels for guests. A kernel is a directory that holds:
#
#   vmlinuz                 the image
#   build/                  what "make module KDIR=" takes
#   lib/modules/RELEASE/    its modules, unless everything is built in
#
# Debian's are unpacked into the cache, because installing one would change how the host boots.

KERNELS=(6.1 6.12 6.12-rt)

# Exact releases leave the archive; these names always lead to the current one.
kernel_metapackage() {
	case $1 in
	6.1) echo linux-headers-amd64 ;;
	6.12 | 6.12-rt) echo "linux-headers-$1-amd64" ;;
	*) return 1 ;;
	esac
}

# Debian's headers name each other by absolute path.
relocate_headers() {
	local dir=$1 headers=$2 link

	sed -i "s|/usr/src/|$dir/usr/src/|g" "$dir/usr/src/$headers/Makefile"
	while read -r link; do
		ln -sfn "$dir$(readlink "$link")" "$link"
	done < <(find "$dir" -type l \( -lname '/usr/src/*' -o -lname '/usr/lib/linux-*' \))
	ln -s "usr/src/$headers" "$dir/build"
}

# unpack_kernel DIR NAME
unpack_kernel() {
	local dir=$1 name=$2 headers release support

	headers=$(package_dependencies "$(kernel_metapackage "$name")" '^linux-headers-') ||
		die "apt knows no Linux $name: this needs Debian 12, after \"apt-get update\""
	release=${headers#linux-headers-}
	mapfile -t support < <(package_dependencies "$headers" '^linux-(headers|kbuild)-')

	say "unpacking Linux $release into $dir (nothing is installed)"
	unpack_packages "$dir" "linux-image-$release" "$headers" "${support[@]}"

	if [[ -d $dir/usr/lib/modules && ! -e $dir/lib ]]; then
		ln -s usr/lib "$dir/lib"
	fi
	relocate_headers "$dir" "$headers"
	depmod -b "$dir" "$release"
	ln -s "boot/vmlinuz-$release" "$dir/vmlinuz"
}

# Prints the directory of a kernel given by name or by path, fetching it if need be.
kernel_dir() {
	local dir=$STALLSNOOP_CACHE/kernels/$1

	if kernel_metapackage "$1" >/dev/null; then
		fill_cache "$dir" unpack_kernel "$1"
		echo "$dir"
	elif [[ -f $1/vmlinuz && -d $1/build ]]; then
		realpath "$1"
	else
		usage_error "$1 is neither one of ${KERNELS[*]} nor a directory with vmlinuz and build/"
	fi
}

# kernel_release DIR
kernel_release() {
	cut -d'"' -f2 "$1/build/include/generated/utsrelease.h"
}
