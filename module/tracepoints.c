// SPDX-License-Identifier: GPL-2.0
#include <linux/printk.h>
#include <linux/string.h>

#include "tracepoints.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare_name(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

int ss_hook_by_name(struct ss_hooks *hooks, const char *name, void *probe)
{
	struct search search = { .name = name };
	int err;

	if (WARN_ON_ONCE(hooks->count == SS_MAX_HOOKS))
		return -ENOSPC;
	for_each_kernel_tracepoint(compare_name, &search);
	if (!search.found) {
		pr_err("stallsnoop: this kernel has no tracepoint %s\n", name);
		return -ENOENT;
	}
	err = tracepoint_probe_register(search.found, probe, hooks->data);
	if (err)
		return err;
	hooks->attached[hooks->count].tracepoint = search.found;
	hooks->attached[hooks->count++].probe = probe;
	return 0;
}

void ss_unhook_all(struct ss_hooks *hooks)
{
	if (!hooks->count)
		return;
	while (hooks->count) {
		hooks->count--;
		tracepoint_probe_unregister(hooks->attached[hooks->count].tracepoint,
					    hooks->attached[hooks->count].probe, hooks->data);
	}
	tracepoint_synchronize_unregister();
}
