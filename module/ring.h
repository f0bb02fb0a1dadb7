/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's ring. Only that CPU writes, with interrupts off from reserve to commit. */
#ifndef STALLSNOOP_RING_H
#define STALLSNOOP_RING_H

#include <linux/irq_work.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <stallsnoop/ring.h>

struct ss_ring {
	struct stallsnoop_ring *shared; /* user space maps it read-only, so it can be trusted */
	const u64 *tail; /* user space writes it, so it cannot */
	char *data; /* NULL, and size is 0, while it has no memory: every record is then lost */
	u64 head; /* ahead of shared->head by any padding before an open record */
	u32 size;
	struct irq_work wakeup;
	struct work_struct threaded_wakeup;
	wait_queue_head_t *readers;
};

void ss_ring_init(struct ss_ring *ring, struct stallsnoop_ring *shared, const u64 *tail,
		  wait_queue_head_t *readers);
void ss_ring_destroy(struct ss_ring *ring);

/* Both may sleep. The ring's CPU may be writing during the first, but not the second. */
int ss_ring_allocate(struct ss_ring *ring, u32 size);
void ss_ring_free(struct ss_ring *ring);

/* Room for a record, with only its header filled in; or NULL, and the loss is counted. */
void *ss_ring_reserve(struct ss_ring *ring, u16 type, u32 size, u64 time_ns);

/* The same for a record that others can do without: it leaves a quarter of the ring free. */
void *ss_ring_reserve_optional(struct ss_ring *ring, u16 type, u32 size, u64 time_ns);

/* Counts an optional record that could not even be attempted. */
void ss_ring_count_miss(struct ss_ring *ring, u16 type);

/* The caller may have lowered header->size. */
void ss_ring_commit(struct ss_ring *ring, const struct stallsnoop_header *header);

/* Any CPU. */
bool ss_ring_is_empty(const struct ss_ring *ring);
bool ss_ring_wants_reader(const struct ss_ring *ring);
u64 ss_ring_lost(const struct ss_ring *ring);

#endif
