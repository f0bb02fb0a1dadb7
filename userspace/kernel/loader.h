/* SPDX-License-Identifier: GPL-2.0 */
/* Loads and unloads the module, and replaces one that an upgrade has left behind. */
#ifndef STALLCTL_KERNEL_LOADER_H
#define STALLCTL_KERNEL_LOADER_H

#include "kernel/control.h"

#define ENROLMENT_STEPS \
	"run \"mokutil --import /var/lib/dkms/mok.pub\", reboot, and choose \"Enroll MOK\" at the console"

/* What modinfo says of the module that is installed, to g_free(); NULL if there is none. */
char *loader_installed(const char *field);

/* Runs modprobe unless the module is loaded. */
int loader_load(struct error *error);

/* Leaves a module that is recording alone, and says who uses it. */
int loader_unload(struct error *error);

/*
 * Replaces the loaded module with the installed one, if they differ, the installed one suits this
 * tool and nothing is recording. Fails unless the module that is loaded afterwards suits it.
 */
int loader_update(struct error *error);

/* Connects to a module that suits this tool, loading or replacing it if need be. */
struct control *loader_connect(struct module_info *info, struct error *error);

#endif
