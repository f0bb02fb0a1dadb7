/* SPDX-License-Identifier: GPL-2.0 */
/* Joins the segments of a window into one capture. */
#ifndef STALLCTL_BACKGROUND_MERGE_H
#define STALLCTL_BACKGROUND_MERGE_H

#include <stdint.h>

#include "util/error.h"

struct merge_request {
	const char *directory, *output;
	int64_t newest; /* a segment that has just ended, for its stalls in progress too; 0: all */
	int64_t last_ns; /* 0: the whole window */
};

/* Sets @duration_ns to the time that the capture covers. */
int merge_window(const struct merge_request *request, int64_t *duration_ns, struct error *error);

#endif
