/* SPDX-License-Identifier: GPL-2.0 */
/* The unprivileged side: it parses files and unwinds stacks on request. */
#ifndef STALLCTL_SYMBOLIZER_CHILD_H
#define STALLCTL_SYMBOLIZER_CHILD_H

#include "symbolizer/protocol.h"

/* Returns when the parent hangs up. */
void symbolizer_child_serve(int socket, struct wire_memory *memory,
			    const struct symbolizer_options *options);

#endif
