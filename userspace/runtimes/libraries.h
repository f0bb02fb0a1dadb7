/* SPDX-License-Identifier: GPL-2.0 */
/* The libraries that a program will start with, so that they can be probed before it runs. */
#ifndef STALLCTL_RUNTIMES_LIBRARIES_H
#define STALLCTL_RUNTIMES_LIBRARIES_H

#include <glib.h>

/*
 * Appends their paths, to g_free(). None of the program's code or its libraries' runs, and only a
 * child process reads them. Call it before any thread is started.
 */
void libraries_list(const char *program, GPtrArray *paths);

#endif
