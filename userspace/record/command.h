/* SPDX-License-Identifier: GPL-2.0 */
/* A program to run under a recording. It is forked early, and held back until tracing is live. */
#ifndef STALLCTL_RECORD_COMMAND_H
#define STALLCTL_RECORD_COMMAND_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"

/* The shell's statuses for a program that cannot be run. */
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

struct command {
	pid_t pid; /* 0 before it is forked, and once it is reaped */
	int gate;
	int status;
};

/* Appends the paths of the program and its libraries to @files. On failure, sets the status. */
int command_prepare(struct command *command, char *const *arguments, GPtrArray *files,
		    struct error *error);

void command_release(struct command *command);

/* Returns whether it has ended. One that was never released ends without running. */
bool command_reap(struct command *command, bool wait);

#endif
