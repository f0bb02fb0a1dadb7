#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Tracepoints are found by name, so only the build can notice that one has changed its arguments.

bats_require_minimum_version 1.8.0

# Builds a copy of the module that is cut down to the scheduler's probes.
build_probes() {
	make -s -C "$BATS_TEST_TMPDIR" module BUILD=build KDIR="$(scripts/vm kdir 6.1)" \
		stallsnoop-y=module/probe_sched.o
}

@test "a probe with the wrong prototype fails the build" {
	cp -r Makefile Kbuild VERSION module include "$BATS_TEST_TMPDIR"
	probes=$BATS_TEST_TMPDIR/module/probe_sched.c

	# As it was before Linux 4.4 added the argument.
	sed -i 's/^\(static void on_switch(void \*data,\) bool preempt,/static bool preempt;\n\1/' "$probes"
	run ! cmp -s module/probe_sched.c "$probes"

	run ! build_probes
	[[ $output == *"error: passing argument 1 of "*check_trace_callback_type_sched_switch* ]]
}
