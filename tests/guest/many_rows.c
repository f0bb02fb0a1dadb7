// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into stallctl, adds 520,000 samples to the first capture that a process closes. It
 * stands for a few hundred busy processors; an emulated guest would take many minutes to record as
 * much.
 */
#include <dlfcn.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>

/* They lie before any recording, so a dump does not copy them. */
static const char fill[] =
	"WITH RECURSIVE rows (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM rows LIMIT 520000)"
	" INSERT INTO samples (pid, tid, time_ns, weight_ns)"
	" SELECT 1, 100000 + n * 7919 % 500, n, 1 FROM rows";

int sqlite3_exec(sqlite3 *db, const char *sql, sqlite3_callback visit, void *context, char **error)
{
	typeof(sqlite3_exec) *real = dlsym(RTLD_NEXT, "sqlite3_exec");
	static bool has_filled;

	if (!has_filled && strstr(sql, "CREATE INDEX")) {
		has_filled = true;
		real(db, fill, NULL, NULL, NULL);
	}
	return real(db, sql, visit, context, error);
}
