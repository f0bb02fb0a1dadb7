/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a capture. After the first failure nothing more is written, and commits report it. */
#ifndef STALLCTL_STORE_STORE_H
#define STALLCTL_STORE_STORE_H

#include "model/rows.h"
#include "store/capture.h"
#include "util/error.h"

struct store;

/* Before any other use of a store or a capture, and only if one thread alone will use them. */
void store_setup(void);

/* A file that is already at @path becomes PATH.old. With no path, the store is in memory. */
struct store *store_create(const char *path, struct error *error);

/* Leaves one self-contained file if it can, and what was committed if it cannot. */
int store_close(struct store *store, struct error *error);

/* Closes it, and removes its files. */
void store_discard(struct store *store);

void store_put(struct store *store, enum table table, const void *row);

/*
 * For a wait that is still going on, at most one for each thread. Ending it takes its row away
 * again. Readers take one that was never ended to last until the end of the capture.
 */
void store_put_open_wait(struct store *store, const struct wait *wait);
void store_end_open_wait(struct store *store, int64_t tid);
bool store_has_open_waits(const struct store *store);

/* What is committed survives the end of this process. */
int store_commit(struct store *store, struct error *error);

int64_t store_size(struct store *store);

/* Reads the rows put so far. Close it before the store. */
struct capture *store_view(struct store *store);

/* Both include SQLite's files beside the capture. */
int64_t store_file_size(const char *path);
void store_remove(const char *path);

#endif
