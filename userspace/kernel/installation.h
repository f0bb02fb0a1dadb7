/* SPDX-License-Identifier: GPL-2.0 */
/* What is installed for the running kernel. Each check returns 0, -1 or CHECK_WARNING. */
#ifndef STALLCTL_KERNEL_INSTALLATION_H
#define STALLCTL_KERNEL_INSTALLATION_H

#include "util/error.h"

#define CHECK_WARNING 1

int installation_check_options(struct error *finding);
int installation_check_headers(struct error *finding);
int installation_check_module(struct error *finding);
int installation_check_signature(struct error *finding);
int installation_check_version(const char *loaded, struct error *finding);

#endif
