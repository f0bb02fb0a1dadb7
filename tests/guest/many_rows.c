// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into stallctl, adds the samples of the capture at ROWS to the first capture that a
 * process closes. An emulated guest would take many minutes to record as many.
 */
#include <dlfcn.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>

#define ROWS "file:/run/many_rows.db?vfs=unix"

static const char fill[] = "ATTACH '" ROWS "' AS many;"
			   "INSERT INTO main.samples SELECT * FROM many.samples; DETACH many";

int sqlite3_exec(sqlite3 *db, const char *sql, sqlite3_callback visit, void *context, char **error)
{
	typeof(sqlite3_exec) *real = dlsym(RTLD_NEXT, "sqlite3_exec");
	static bool has_filled;

	/* The stalls in progress are closed before their piece. */
	if (!has_filled && strstr(sql, "CREATE INDEX") &&
	    !strstr(sqlite3_db_filename(db, "main"), ".open.db")) {
		has_filled = true;
		real(db, fill, NULL, NULL, NULL);
	}
	return real(db, sql, visit, context, error);
}
