# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Small kernels with every check turned on, built from Debian's source and kept in the cache.

KERNEL_SOURCE=linux-source-6.12

unpack_kernel_source() {
	say "unpacking $KERNEL_SOURCE into $1"
	unpack_packages "$1" "$KERNEL_SOURCE"
	tar -C "$1" -xf "$1/usr/src/$KERNEL_SOURCE.tar.xz"
	rm -r "${1:?}/usr"
}

# build_debug_kernel DIR NAME
build_debug_kernel() {
	local dir=$1 name=$2 source=$STALLSNOOP_CACHE/source make missing

	fill_cache "$source" unpack_kernel_source
	make=(make -s -C "$source/$KERNEL_SOURCE" O="$dir/build" -j"$(nproc)")
	say "building the $name kernel in $dir"
	mkdir -p "$dir/build"
	cat "$TREE"/tests/torture/{common,"$name"}.config - >"$dir/wanted" <<<"CONFIG_LOCALVERSION=\"-$name\""
	"${make[@]}" KCONFIG_ALLCONFIG="$dir/wanted" alldefconfig >&2
	# Kconfig drops an option without a word if it lacks something.
	if missing=$(grep '=y$' "$dir/wanted" | grep -vxFf "$dir/build/.config"); then
		die "the $name kernel would lack $missing"
	fi
	# The kernel has races of its own, and a report of any would end the guest.
	"${make[@]}" KCSAN_SANITIZE=n bzImage modules >&2
	ln -s build/arch/x86/boot/bzImage "$dir/vmlinuz"
}

# Prints the kernel's directory, whose name changes with its options.
debug_kernel_dir() {
	local sum dir

	read -r sum _ < <(cat "$TREE"/tests/torture/{common,"$1"}.config | cksum)
	dir=$STALLSNOOP_CACHE/kernels/$1-$sum
	fill_cache "$dir" build_debug_kernel "$1"
	echo "$dir"
}
