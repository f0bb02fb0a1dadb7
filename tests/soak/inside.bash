# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's side of scripts/soak. Each planted stall is one of tests/incidents, and is named so.

source "${BASH_SOURCE[0]%/*}/../incidents/inside.bash"

PLANTS=(postgres-row-lock java-synchronized python-in-container)
PLANTING_SECONDS=150
CONTAINER_SECONDS=20
containers=0

# run_container PROGRAM ARGUMENT...: with a cgroup and an interpreter that were never seen before.
run_container() {
	local name status=0

	printf -v name 'docker-%064x.scope' $((++containers))
	mkdir -p container/image
	cp /usr/bin/python3 "$PROGRAMS/pyshop.py" container/image
	(
		cd container
		enter_cgroup "$name" "$BASHPID"
		contained "$PWD/image" /app/python3 "$@" &>log <<<''
	) &
	await test ! -e "/proc/$!/exe"
	wait $! || status=$?
	await rmdir "$CGROUPS/$name" 2>/dev/null
	rm -r container
	return "$status"
}

plant_postgres-row-lock() {
	collect 1
}

plant_java-synchronized() {
	echo >&"$SHOP"
}

plant_python-in-container() {
	run_container /app/pyshop.py lock
}

set_up_servers() {
	set_up_all postgres-row-lock healthy-java
	echo 'SELECT count(*) FROM pg_class' >query.sql
	service pgbench ^progress pgbench --no-vacuum --file query.sql --rate 5 --time 999999 --progress 5
	mkfifo shop-gate
	exec {SHOP}<>shop-gate
	service shop ^ready sh -c 'exec Shop monitor <shop-gate'
	# The first of each reads its files from the host, which is a stall too.
	for name in "${PLANTS[@]}"; do "plant_$name"; done
	await_line "$SERVICE" shop.log '^collected 1$'
	stallctl record -o first.db -- true
	echo $$ >recorder.pid
	mkdir state
	measure
}

# Prints the seconds so far, the recorder's KiB and descriptors, its window's KiB, and the kernel's.
measure() {
	local recorder processes kib files=() statuses=() pid

	recorder=$(<recorder.pid)
	read -ra processes <<<"$recorder $(cat "/proc/$recorder"/task/*/children)"
	for pid in "${processes[@]}"; do
		files+=("/proc/$pid"/fd/*)
		statuses+=("/proc/$pid/status")
	done
	# A child may have gone by now.
	kib=$({ cat "${statuses[@]}" 2>/dev/null || true; } | awk '/^RssAnon/ { kb += $2 } END { print kb }')
	echo "$SECONDS $kib ${#files[@]} $(du -sk --exclude=dumps state | cut -f1)" \
		"$(awk '/^(SUnreclaim|VmallocUsed)/ { kb += $2 } END { print kb }' /proc/meminfo)"
}

has_dump() {
	compgen -G 'state/dumps/stall-*.db' >/dev/null
}

# keep_dumps DIRECTORY
keep_dumps() {
	mkdir -p "kept/$1"
	! has_dump || mv state/dumps/stall-*.db "kept/$1"
}

soak() {
	local planted=0 name pid

	begin_test
	cd "$WORK"
	# Only at the end, since to wait for the host's files is a stall.
	mkdir kept
	trap 'cp -r kept/* events.jsonl ./*.err ./*.log "$KEPT"' EXIT
	set_up_servers
	start_tracer recorder stallctl start --foreground --directory state --metrics final.prom \
		--events events.jsonl --dump-on "${DUMP_ON_MS}ms"
	for ((SECONDS = 0; SECONDS < SOAK_SECONDS; )); do
		nap "$CONTAINER_SECONDS"
		run_container -c 'import gc, time; gc.collect(); time.sleep(0.2)'
		measure >>kept/usage
		((SECONDS >= (planted + 1) * PLANTING_SECONDS - 60)) || continue
		keep_dumps unplanted
		name=${PLANTS[planted++ % ${#PLANTS[@]}]}
		"plant_$name"
		await has_dump || true
		keep_dumps "planted/$planted/$name"
	done
	keep_dumps unplanted
	stallctl status --json >kept/status.json
	aside stallctl stop
	for pid in "${SERVICES[@]}"; do
		kill -0 "$pid"
	done
}
