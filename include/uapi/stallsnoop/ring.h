/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/stallsnoop. Each open file is one recording, with a ring for every online CPU. Opening
 * needs CAP_SYS_ADMIN in the initial user namespace, and fails with ENOMEM if the recording would
 * take more than STALLSNOOP_A_SPARE_BYTES. The recording is controlled over netlink, and ends with
 * the last descriptor or mapping.
 *
 * All mappings are MAP_SHARED and of exactly these sizes, given the ring size R and the CPU count
 * N from STALLSNOOP_CMD_INFO. Offsets are in pages, and sizes are rounded up to whole pages.
 *
 *   STALLSNOOP_MAP_CURSORS         read-write   N struct stallsnoop_cursor
 *   STALLSNOOP_MAP_HEADS           read-only    N struct stallsnoop_ring
 *   STALLSNOOP_MAP_RECORDS + cpu   read-only    R bytes of records; ENXIO if it has no ring
 *
 * A CPU gets its ring before it comes online. If memory is short then, its records count as lost,
 * and each attempt to map the ring tries again or fails with ENOMEM. Unmapping the ring of an
 * offline CPU frees it, provided that all of it has been read. Its head and counters go on.
 *
 * Head and tail count bytes and only grow; a record lies at (position % R) and never wraps. To
 * read, load head with acquire order, copy the records from tail to head, and store tail with
 * release order. A full ring drops new records. So does a tail that makes no sense.
 *
 * poll() reports POLLIN while some ring is a quarter full, so give it a timeout.
 */
#ifndef _UAPI_STALLSNOOP_RING_H
#define _UAPI_STALLSNOOP_RING_H

#include <linux/types.h>

#include "records.h"

#define STALLSNOOP_DEVICE "stallsnoop"

#define STALLSNOOP_MAP_CURSORS 0
#define STALLSNOOP_MAP_HEADS 1
#define STALLSNOOP_MAP_RECORDS 2

struct stallsnoop_cursor {
	__u64 tail;
	__u64 reserved[7];
};

struct stallsnoop_ring {
	__u64 head;
	__u64 produced; /* records written or lost, without padding and gaps */
	__u64 pending_ns; /* the time of a stack that is still to be written, or 0 */
	__u64 gap_first_ns; /* a gap whose record has had no room yet, or 0 */
	__u64 gap_last_ns;
	__u64 reserved[2];
	__u64 online; /* 0: the CPU writes nothing */
	__u64 lost[STALLSNOOP_RECORD_TYPES];
};

#endif
