/* SPDX-License-Identifier: GPL-2.0 */
/* The one word of a command line that a capture may hold. The others can be secrets. */
#ifndef STALLCTL_RECORD_SCRIPTS_H
#define STALLCTL_RECORD_SCRIPTS_H

#include <stddef.h>

/*
 * The script, module or main class that an interpreter was given, within @line; NULL if there is
 * none, or any doubt. @line is as in /proc/PID/cmdline, and may be cut short.
 */
const char *script_of(const char *line, size_t size);

#endif
