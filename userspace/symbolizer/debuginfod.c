// SPDX-License-Identifier: GPL-2.0
#include "symbolizer/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer/protocol.h"
#include "symbolizer/sandbox.h"
#include "util/clock.h"

#define LIBRARY "libdebuginfod.so.1"
#define TIME_LIMIT_S 60
/* The library gets to give up first, and to remove what it has downloaded. */
#define GRACE_S 5
#define MAX_ANSWERS 256
#define HEAP_BYTES (UINT64_C(1) << 30)
#define EXIT_NO_LIBRARY 3

struct debuginfod {
	const struct symbolizer_options *options;
	GHashTable *answers; /* build ID to descriptor */
	bool is_given_up;
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

/* Loaded only here, so that no network code is ever part of the root process. */
static int download(const char *build_id)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	int (*find)(void *client, const char *id, int id_bytes, char **path) =
		library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	/* A lasting cache would be open to every process that runs as nobody. */
	char cache[] = "/var/tmp/stallctl-debuginfod-XXXXXX";
	void *client;
	int fd;

	if (!begin || !find)
		_exit(EXIT_NO_LIBRARY);
	if (!mkdtemp(cache))
		return -1;
	setenv("DEBUGINFOD_CACHE_PATH", cache, true);
	setenv("DEBUGINFOD_MAXTIME", G_STRINGIFY(TIME_LIMIT_S), true);
	setenv("DEBUGINFOD_TIMEOUT", G_STRINGIFY(TIME_LIMIT_S), true);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", true);
	client = begin();
	fd = client ? find(client, build_id, 0, NULL) : -1;
	nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return MAX(fd, -1);
}

static bool wait_for_answer(const struct symbolizer_options *options, int socket, int *fd)
{
	for (int ms = 0; ms < (TIME_LIMIT_S + GRACE_S) * 1000; ms += SANDBOX_TICK_MS) {
		errno = 0;
		if (wire_receive_fd(socket, fd) || errno != EAGAIN)
			return true;
		if (options->on_wait)
			options->on_wait(options->context);
	}
	return false;
}

static void give_up(struct debuginfod *debuginfod, const char *cause)
{
	log_warning("no more debug files will be fetched: %s", cause);
	debuginfod->is_given_up = true;
}

static int fetch(struct debuginfod *debuginfod, const char *build_id)
{
	int64_t deadline_ns = clock_now_ns() + TIME_LIMIT_S * NS_PER_S;
	struct sandbox child;
	bool has_answered;
	int fd, status;

	if (!sandbox_fork(&child, NULL, HEAP_BYTES))
		return -1;
	if (!child.pid)
		_exit(!wire_send_fd(child.socket, download(build_id)));
	has_answered = wait_for_answer(debuginfod->options, child.socket, &fd);
	status = sandbox_end(&child);
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NO_LIBRARY)
		give_up(debuginfod, LIBRARY " is not installed");
	else if (!has_answered || (fd < 0 && clock_now_ns() >= deadline_ns))
		give_up(debuginfod, "the debuginfod server is too slow");
	return fd;
}

int debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id)
{
	void *answer;

	if (!g_hash_table_lookup_extended(debuginfod->answers, build_id, NULL, &answer)) {
		if (debuginfod->is_given_up)
			return -1;
		if (g_hash_table_size(debuginfod->answers) >= MAX_ANSWERS)
			g_hash_table_remove_all(debuginfod->answers);
		answer = GINT_TO_POINTER(fetch(debuginfod, build_id));
		g_hash_table_insert(debuginfod->answers, g_strdup(build_id), answer);
	}
	if (GPOINTER_TO_INT(answer) < 0)
		return -1;
	return fcntl(GPOINTER_TO_INT(answer), F_DUPFD_CLOEXEC, 0);
}

static void close_answer(void *answer)
{
	if (GPOINTER_TO_INT(answer) >= 0)
		close(GPOINTER_TO_INT(answer));
}

struct debuginfod *debuginfod_create(const struct symbolizer_options *options)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct debuginfod *debuginfod;

	if (!servers || !servers[0]) {
		log_warning("no debug files will be fetched: DEBUGINFOD_URLS is not set");
		return NULL;
	}
	debuginfod = g_new0(struct debuginfod, 1);
	debuginfod->options = options;
	debuginfod->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_answer);
	return debuginfod;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	g_hash_table_unref(debuginfod->answers);
	g_free(debuginfod);
}
