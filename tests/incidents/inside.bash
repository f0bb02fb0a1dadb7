# SPDX-License-Identifier: GPL-2.0
#
# The guest's side of scripts/incidents, and what the incidents share. OUT is on tmpfs, so that
# nothing that is recorded waits for the host's files.

source "${BASH_SOURCE[0]%/*}/../guest/inside.bash"
source "${BASH_SOURCE[0]%/*}/servers.bash"

PROGRAMS=${BASH_SOURCE[0]%/*}/programs
PATH=$BUILD/incidents/bin:$PATH
CGROUPS=/sys/fs/cgroup/incident.slice
HTTP_GET=$'GET / HTTP/1.0\r\n\r\n'
TARGET=() OPTIONS=() SERVICES=() STEPS_TO_TAKE=1

# What an incident does while it is recorded, unless it defines its own.
plant() {
	if [[ ${HEALTHY-} ]]; then
		nap "$HEALTHY_SECONDS"
	else
		collect "$STEPS_TO_TAKE"
	fi
}

# service NAME REGEX COMMAND...: starts what has to run to the end, and waits for a line of its
# output, NAME.log, to match, unless REGEX is empty. SERVICE is its process ID.
service() {
	"${@:3}" >"$1.log" 2>&1 &
	SERVICE=$!
	SERVICES+=("$SERVICE")
	[[ -z $2 ]] || await_line "$SERVICE" "$1.log" "$2"
}

# aside COMMAND...: runs it, but polls for its end. A shell that waits for a child could be taken
# for the incident.
aside() {
	"$@" &
	await test ! -e "/proc/$!/exe"
	wait $!
}

# visit PORT REQUEST [OPTION...]: a light load. The first answers are slow, and are waited for.
visit() {
	service "visitor-$1" '' visitor "$@"
	await_line "$SERVICE" "visitor-$1.log" ^answered 5
}

# enter_cgroup NAME PID
enter_cgroup() {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "$CGROUPS/$1"
	echo +cpu +memory >"$CGROUPS/cgroup.subtree_control"
	echo "$2" >"$CGROUPS/$1/cgroup.procs"
}

# contained DIRECTORY COMMAND...: with its own process IDs and root, where DIRECTORY is /app.
contained() {
	mkdir root
	# shellcheck disable=SC2016
	exec unshare --mount --pid --uts --ipc --fork --kill-child sh -ec '
		mount -t tmpfs root root
		cp -r "$0" root/app
		cd root
		mkdir dev etc proc tmp usr old
		for name in dev etc usr; do mount --rbind /$name $name; done
		for name in bin lib lib64; do ln -s usr/$name $name; done
		mount -t proc proc proc
		pivot_root . old
		umount --lazy /old
		exec "$@"' "$@"
}

serve_nginx() {
	service nginx 'start worker process ' nginx -e stderr -p "$PWD" -c "$PROGRAMS/nginx.conf"
}

serve_redis() {
	service redis 'Ready to accept' \
		redis-server --bind 127.0.0.1 --save '' --enable-debug-command yes
}

# The incident's "prepare" has to call make_cluster.
serve_postgres() {
	export PGHOST=127.0.0.1
	unpack_cluster "$KEPT/cluster.tar"
	rm "$KEPT/cluster.tar"
	service postgres 'ready to accept' "${POSTGRES[@]}" -k '' -h "$PGHOST" -c shared_buffers=16MB -c jit=off
}

# set_up_all NAME...: the set-ups of other incidents.
set_up_all() {
	local name

	for name; do
		# shellcheck source=/dev/null
		source "${BASH_SOURCE[0]%/*}/$name.sh"
		set_up
	done
}

# Copies the next metrics that the recorder writes to FILE.
save_next_metrics() {
	: >"$1"
	await test final.prom -nt "$1"
	cp final.prom "$1"
}

record_incident() {
	local pid now

	begin_test
	cd "$WORK"
	set_up
	start_tracer recorder stallctl start --foreground --directory state --metrics final.prom \
		--dump-on "${DUMP_ON_MS}ms" "${TARGET[@]}" "${OPTIONS[@]}"
	plant
	# It leaves out the start of stallctl itself, which does wait for the host's files.
	now=$EPOCHREALTIME
	printf -v now '%(%FT%T)T.%s' "${now%.*}" "${now#*.}"
	aside stallctl dump --directory state --to "$now" -o capture.db
	aside stallctl stop
	for pid in "${SERVICES[@]}"; do
		kill -0 "$pid"
	done
}

# Also after a failure.
keep_and_clear() {
	local mount

	shopt -s nullglob
	cp -r ./*.{db,prom,log,err} state/dump[s] "$KEPT"
	cd /
	await kill_strays
	while read -r _ mount _; do
		[[ $mount != "$WORK"/* ]] || umount "$mount"
	done <<<"$(</proc/mounts)"
	[[ ! -d $CGROUPS ]] || await rmdir "$CGROUPS"/*/ "$CGROUPS"
	end_test
}
