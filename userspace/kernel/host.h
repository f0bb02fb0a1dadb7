/* SPDX-License-Identifier: GPL-2.0 */
/* Whether this process can trace on this machine. Each failure names its cause and the fix. */
#ifndef STALLCTL_KERNEL_HOST_H
#define STALLCTL_KERNEL_HOST_H

#include "kernel/control.h"

#define ENROLMENT_STEPS \
	"run \"mokutil --import /var/lib/dkms/mok.pub\", reboot, and choose \"Enroll MOK\" at the console"

/* Runs a system program. Returns whether it succeeded. Both texts are optional, and to g_free(). */
bool host_run(char **arguments, char **output, char **complaint);

int host_check_privilege(struct error *error);
int host_check_namespaces(struct error *error);
int host_check_network_namespace(struct error *error);
int host_check_lockdown(struct error *error);

/* Gives the process that @id, or the thread with that ID, belongs to. */
int host_find_process(uint32_t id, uint32_t *process, struct error *error);

/* Runs modprobe unless the module is loaded. */
int host_load_module(struct error *error);

/* Checks this process and the kernel, loads the module, and connects. */
struct control *host_connect(struct module_info *info, struct error *error);

/* Opens a new recording. Returns its descriptor, or -1. */
int host_open_device(const struct module_info *info, struct error *error);

#endif
