/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A temporary file that needs no particular directory. It takes the first place that can hold it,
 * and moves on to the next when that fills up. The last place is memory.
 */
#ifndef STALLCTL_STORE_SCRATCH_H
#define STALLCTL_STORE_SCRATCH_H

#include <stddef.h>
#include <stdint.h>

#define SCRATCH_ADVICE "no room for temporary files; set TMPDIR to a directory that has some"

struct scratch {
	int fd; /* changes when it moves */
	int place;
};

/* Until the next call, @directory is the first place. It may be NULL. */
void scratch_prefer(const char *directory);

/* Both return -1 if no place is left. The caller closes the descriptor. */
int scratch_open(struct scratch *scratch);
int scratch_write(struct scratch *scratch, const void *data, size_t size, int64_t offset);

/* As pwrite(), but writes everything and returns 0, or fails. */
int write_all_at(int fd, const void *data, size_t size, int64_t offset);

#endif
