/* SPDX-License-Identifier: GPL-2.0 */
/* Debug files from the servers in $DEBUGINFOD_URLS, fetched by a child without privileges. */
#ifndef STALLCTL_SYMBOLIZER_DEBUGINFOD_H
#define STALLCTL_SYMBOLIZER_DEBUGINFOD_H

#include "symbolizer/symbolizer.h"

struct debuginfod;

/* NULL, with a warning, if no server is named. */
struct debuginfod *debuginfod_create(const struct symbolizer_options *options);
void debuginfod_destroy(struct debuginfod *debuginfod);

/* A descriptor of unknown kind, or -1. Answers are remembered, bad ones too. */
int debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id);

#endif
