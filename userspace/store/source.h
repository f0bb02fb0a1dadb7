/* SPDX-License-Identifier: GPL-2.0 */
/* Opens a capture's database for reading, wherever it is: a file, a gzipped file or a stream. */
#ifndef STALLCTL_STORE_SOURCE_H
#define STALLCTL_STORE_SOURCE_H

#include <sqlite3.h>

#include "util/error.h"

/* What messages call @path, of which "-" is standard input. */
const char *source_name(const char *path);

sqlite3 *source_open(const char *path, struct error *error);

/* Why SQLite's last call failed, to g_free(); or NULL if the capture itself is at fault. */
char *source_obstacle(sqlite3 *db);

#endif
