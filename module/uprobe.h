/* SPDX-License-Identifier: GPL-2.0 */
/* A probe in user space: placement.c owns it, and probe_uprobe.c handles its hits. */
#ifndef STALLSNOOP_UPROBE_H
#define STALLSNOOP_UPROBE_H

#include "arch.h"
#include "compat.h"
#include "probes.h"

struct ss_probe {
	struct ss_uprobe uprobe;
	struct ss_recording *recording;
	struct ss_probe_spec spec;
	u32 text_bytes;

	/* Written under the recording's lock. */
	u64 file_stamp; /* when the probe was last added */
	u8 code[SS_MAX_INSTRUCTION]; /* what the file held at the offset */
	struct list_head link;
	struct list_head claims; /* never empty: the kernel's uprobe does not hold its inode */
	unsigned int claim_count;

	struct list_head all_link; /* among all recordings' probes, under that list's lock */
};

/* Either one, before registering. A silent probe plants breakpoints but reports nothing. */
void ss_probe_set_handlers(struct ss_probe *probe);
void ss_probe_set_silent(struct ss_probe *probe);

/* Changes when the file is written. Not ctime, which an unlink or a chmod moves too. */
static inline u64 ss_file_stamp(const struct inode *inode)
{
	return ss_random(ss_mtime_ns(inode), i_size_read(inode));
}

static inline bool ss_probe_is_stale(const struct ss_probe *probe)
{
	return READ_ONCE(probe->file_stamp) != ss_file_stamp(probe->uprobe.inode);
}

#endif
