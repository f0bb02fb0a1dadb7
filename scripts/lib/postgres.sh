# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# Makes cluster.tar, an empty database for a guest. initdb is slow under emulation, and refuses root.
make_cluster() {
	local scratch as_user=() versions=(/usr/lib/postgresql/*/bin)

	scratch=$(mktemp -d)
	if ((EUID == 0)); then
		chown nobody "$scratch"
		as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
	fi
	(cd "$scratch" && "${as_user[@]}" "${versions[-1]}/initdb" --no-sync --no-locale \
		--wal-segsize=1 --auth=trust --username=postgres cluster >/dev/null)
	tar -C "$scratch" -cf cluster.tar cluster
	rm -rf "$scratch"
}

# unpack_cluster TAR: into the current directory. POSTGRES is then the command that serves it, and
# its clients are on the PATH.
unpack_cluster() {
	local versions=(/usr/lib/postgresql/*/bin)

	PATH=${versions[-1]}:$PATH
	export PGUSER=postgres
	tar -xmf "$1"
	chown -R nobody cluster
	# shellcheck disable=SC2034 # For the caller.
	POSTGRES=(setpriv --reuid=nobody --regid=nogroup --clear-groups postgres -D cluster -F
		-c dynamic_shared_memory_type=mmap)
}
