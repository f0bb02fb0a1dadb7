/* SPDX-License-Identifier: GPL-2.0 */
/* Whether this process can trace on this machine. Each failure names its cause and the fix. */
#ifndef STALLCTL_KERNEL_HOST_H
#define STALLCTL_KERNEL_HOST_H

#include "kernel/control.h"

int host_check_privilege(struct error *error);
int host_check_namespaces(struct error *error);
int host_check_network_namespace(struct error *error);
int host_check_lockdown(struct error *error);

/* Gives the process that @id, or the thread with that ID, belongs to. */
int host_find_process(uint32_t id, uint32_t *process, struct error *error);

/* Checks this process and the kernel, loads or replaces the module if need be, and connects. */
struct control *host_connect(struct module_info *info, struct error *error);

/* The same for whatever module is loaded, which may be good only for its @info. */
struct control *host_inspect(struct module_info *info, struct error *error);

/* Opens a new recording. Returns its descriptor, or -1. */
int host_open_device(const struct module_info *info, struct error *error);

#endif
