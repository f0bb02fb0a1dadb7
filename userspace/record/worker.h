/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that turns records into rows and hands them to the consumer. */
#ifndef STALLCTL_RECORD_WORKER_H
#define STALLCTL_RECORD_WORKER_H

#include "record/session.h"

/* In order. A failure goes straight to the last. */
enum worker_phase {
	WORKER_STARTING,
	WORKER_LIVE,
	WORKER_AWAITS_STOP,
	WORKER_DONE,
};

struct worker;

struct worker *worker_start(struct recorder *recorder, const struct record_options *options,
			    const struct consumer *consumer, struct error *error);

/* Once it is done. Frees it, and returns what became of the recording. */
int worker_join(struct worker *worker, struct error *error);

/* Readable when its phase has changed, until that is next asked for. */
int worker_fd(const struct worker *worker);
enum worker_phase worker_phase(struct worker *worker);

/* When it went live. */
int64_t worker_live_ns(const struct worker *worker);

/* There are records for it, or the recording is ending. */
void worker_wake(struct worker *worker);

/* Brings on the consumer's next tick. Until that is over, worker_owes_tick() holds. */
void worker_ask_for_tick(struct worker *worker);
bool worker_owes_tick(const struct worker *worker);

/* After recorder_stop(). */
void worker_let_finish(struct worker *worker);

/* While it is favoured, it and its helpers get a CPU even on a saturated machine. */
void worker_favour(struct worker *worker, bool is_favoured);

#endif
