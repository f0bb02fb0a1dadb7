/* SPDX-License-Identifier: GPL-2.0 */
/* Merges the records of all CPUs by time. A stack comes before the records that name it. */
#ifndef STALLCTL_RECORD_QUEUE_H
#define STALLCTL_RECORD_QUEUE_H

#include <glib.h>
#include <stallsnoop/records.h>
#include <stdbool.h>
#include <stdint.h>

struct queue {
	GArray *run; /* most records come in order, and need no sorting */
	unsigned int taken; /* from the run */
	GArray *heap; /* the rest */
	uint64_t arrivals;
	size_t bytes;
};

void queue_init(struct queue *queue);
void queue_deinit(struct queue *queue);

/* Takes over the record. */
void queue_push(struct queue *queue, struct stallsnoop_header *record);

/* The earliest record, to be freed with g_free(); NULL if none is as early as @until_ns. */
struct stallsnoop_header *queue_pop(struct queue *queue, int64_t until_ns);

/* The time of the earliest record. There must be one. */
int64_t queue_first_ns(const struct queue *queue);

#endif
