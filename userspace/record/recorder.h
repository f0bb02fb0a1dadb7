/* SPDX-License-Identifier: GPL-2.0 */
/* One recording, from the module's rings to rows. */
#ifndef STALLCTL_RECORD_RECORDER_H
#define STALLCTL_RECORD_RECORDER_H

#include <poll.h>

#include "record/options.h"

#define RECORDER_POLL_FDS 2

struct recorder;

/* Returns once tracing is live. No row goes to @sink before the first step. */
struct recorder *recorder_start(const struct record_options *options, const struct row_sink *sink,
				struct error *error);

/* Writes all that is left, the statistics last, and frees the recorder. */
int recorder_finish(struct recorder *recorder, struct error *error);

/* Frees it, and writes nothing more. */
void recorder_abort(struct recorder *recorder);

/* What to wait on between steps. */
void recorder_poll_fds(const struct recorder *recorder, struct pollfd *fds);

/* Works for a bounded time. Returns whether there is more to do at once. */
bool recorder_step(struct recorder *recorder);

/*
 * Writes every row up to now, and each thread's account so far. What is still in progress goes to
 * @in_progress, if there is one, since it will be written again when it ends.
 */
int recorder_checkpoint(struct recorder *recorder, const struct row_sink *in_progress,
			struct error *error);

/* Writes the coverage of every process again, for a capture that has just begun. */
void recorder_restate(struct recorder *recorder);

/* That of the main thread, if it is known. */
const char *recorder_process_name(const struct recorder *recorder, const struct task *task);

/* Up to the time that the rows have reached. */
const struct stats *recorder_stats(struct recorder *recorder);

/* How many processes are being traced, as of that time. */
unsigned int recorder_processes(const struct recorder *recorder);

#endif
