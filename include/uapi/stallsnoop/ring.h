/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/stallsnoop. Each open file is one recording, with a ring for every possible CPU. Opening
 * needs CAP_SYS_ADMIN in the initial user namespace. The recording is controlled over netlink,
 * and ends with the last descriptor or mapping.
 *
 * All mappings are MAP_SHARED and of exactly these sizes, given the page size P, and the ring
 * size R and CPU count N from STALLSNOOP_CMD_INFO:
 *
 *   offset 0             read-write   N struct stallsnoop_cursor, rounded up to whole pages
 *   offset (cpu + 1) * P read-only    P + R bytes: struct stallsnoop_ring, and at P the records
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
	__u64 wait_shift; /* the rate limit has multiplied wait periods by up to 2^this */
	__u64 probe_shift; /* the same for sampled probes */
	__u64 reserved;
	__u64 lost[STALLSNOOP_RECORD_TYPES];
};

#endif
