/* SPDX-License-Identifier: GPL-2.0 */
/* Every traced thread at one moment, with the stacks of those that are waiting. */
#ifndef STALLCTL_RECORD_SNAPSHOT_H
#define STALLCTL_RECORD_SNAPSHOT_H

#include "record/interpreter.h"

struct snapshot {
	int64_t start_ns, end_ns;
	int64_t missed_threads;
	GArray *threads; /* of struct stallsnoop_snapshot */
	GHashTable *peeks; /* NULL if no stacks were asked for */
};

/* With @stack_bytes of 0, it reads no stacks. Release it even after a failure. */
int snapshot_take(struct snapshot *snapshot, struct control *control,
		  const struct processes *processes, uint32_t stack_bytes, struct error *error);
void snapshot_release(struct snapshot *snapshot);

/* Once the records up to it have been interpreted: writes the waits that were in progress. */
void snapshot_write_waits(const struct snapshot *snapshot, struct interpreter *interpreter,
			  const struct row_sink *sink);

#endif
