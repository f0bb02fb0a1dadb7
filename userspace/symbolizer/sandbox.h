/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes that handle what traced programs control. */
#ifndef STALLCTL_SYMBOLIZER_SANDBOX_H
#define STALLCTL_SYMBOLIZER_SANDBOX_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sandbox {
	pid_t pid; /* 0 in the child */
	int socket; /* to the other side; in the parent, a receive gives up after SANDBOX_TICK_MS */
};

#define SANDBOX_TICK_MS 20

/*
 * Forks. The child has no privileges, no descriptor but its socket, no shared memory but
 * @shared, and at most @max_bytes of new heap. It dies with its parent, and must end with _exit().
 */
bool sandbox_fork(struct sandbox *sandbox, const void *shared, uint64_t max_bytes);

/* In the child: from here on it can only compute, read what it is given, and use its socket. */
bool sandbox_seal(const struct sandbox *sandbox);

/* In the parent: kills and reaps the child, and returns its wait status. */
int sandbox_end(struct sandbox *sandbox);

#endif
