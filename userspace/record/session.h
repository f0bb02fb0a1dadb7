/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a recording until a signal, its time, its command or its targets end it. */
#ifndef STALLCTL_RECORD_SESSION_H
#define STALLCTL_RECORD_SESSION_H

#include "record/recorder.h"

/* What is done with the rows. Every function gets sink.context, and may fail the session. */
struct consumer {
	struct row_sink sink;
	int64_t tick_ns;
	int wake_fd; /* if above 0, brings on a tick when it is readable */
	/* Tracing is live, and no row has come yet. */
	int (*begin)(void *context, struct recorder *recorder, struct error *error);
	/* Returns SESSION_STOP to end the recording. */
	int (*tick)(void *context, struct recorder *recorder, struct error *error);
	/* After the last row, whenever begin has succeeded. */
	int (*end)(void *context, struct error *error);
};

#define SESSION_STOP 1

/* Reports its own failures. Returns the exit status. */
int session_run(struct record_options *options, const struct consumer *consumer);

#endif
