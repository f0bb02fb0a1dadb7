/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probes in user space. probed_files.c keeps them and takes the commands, placement.c plants and
 * removes them from a worker, and probe_uprobe.c handles their hits.
 *
 * No command waits long for a worker, so a file's probes can outlive their recording. They are
 * silent by then, and hold the module until they are gone.
 */
#ifndef STALLSNOOP_UPROBE_H
#define STALLSNOOP_UPROBE_H

#include "arch.h"
#include "code_pages.h"
#include "compat.h"
#include "probes.h"

/* One recording's probes in one version of one inode. Only its worker frees it. */
struct ss_probed_file {
	struct ss_recording __rcu *recording; /* NULL once it is retired */
	struct inode *inode; /* held by the claims: the kernel's uprobe does not hold it */
	u64 stamp;
	bool needs_replanting; /* a process lacks a breakpoint, or has one that it should not */
	struct delayed_work work;

	/* Under ss_files_lock. The list of probes only grows. */
	struct list_head link, probes, claims;
	unsigned int probe_count, claim_count;
	const struct ss_recording *owner; /* only compared */
	bool has_unplanted, is_busy;
	unsigned long deadline; /* while it is busy: after this, the worker is taken to be stuck */
	struct stallsnoop_planting outcome;
};

/* One inode can be reached as several files, such as through two overlay mounts. */
struct ss_claim {
	struct list_head link;
	struct file *file;
};

struct ss_probe {
	struct ss_uprobe uprobe;
	struct ss_probed_file *file;
	struct ss_probe_spec spec;
	u32 text_bytes;
	struct list_head link;

	/* Written by the worker. */
	struct ss_code_pages code;
	bool is_reserved; /* under ss_files_lock: the kernel may have a copy of its instruction */
	bool is_registering, is_planted;
};

/* Every recording's files. The lock is never held across anything that a program can hold up. */
extern struct list_head ss_files;
extern struct mutex ss_files_lock;

/* These three need that lock. */
void ss_placement_init_file(struct ss_probed_file *file);
void ss_placement_kick(struct ss_probed_file *file);
void ss_placement_retire(struct ss_probed_file *file);

/* With that lock, which it drops meanwhile: waits until some worker is done, or for @timeout. */
void ss_placement_await(long timeout);

/* Either one, before registering. A silent probe plants breakpoints but reports nothing. */
void ss_probe_set_handlers(struct ss_probe *probe);
void ss_probe_set_silent(struct ss_probe *probe);

#endif
