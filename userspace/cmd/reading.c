// SPDX-License-Identifier: GPL-2.0
#include "cmd/reading.h"

#include <stdio.h>
#include <stdlib.h>

#include "cmd/subcommands.h"

struct capture *reading_open(const char *path, const char *activity)
{
	struct error error;
	struct capture *capture = capture_open(path ?: DEFAULT_CAPTURE, &error);

	if (!capture)
		exit(fail(&error));
	capture_show_progress(capture, activity);
	return capture;
}

int reading_close(struct capture *capture)
{
	struct error error;
	int result = capture_check(capture, &error);

	capture_close(capture);
	log_progress(NULL);
	fflush(stdout);
	return result ? fail(&error) : 0;
}
