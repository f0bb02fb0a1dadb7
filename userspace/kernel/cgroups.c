// SPDX-License-Identifier: GPL-2.0
#include "kernel/cgroups.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/array.h"
#include "util/clock.h"

/* Answers are reused for this long, since a throttled group asks many times a second. */
#define FRESH_NS (500 * NS_PER_MS)
#define MAX_REMEMBERED 1024

/* A cgroup's file handle is its ID. */
#define FILEID_KERNFS 0xfe

struct known_quota {
	struct cpu_quota quota;
	int64_t read_ns;
};

struct cgroups {
	const char *root;
	int root_fd;
	GHashTable *quotas; /* by cgroup ID */
	GHashTable *throttle_counts; /* by path, as last read */
	GHashTable *threads; /* paths by thread ID, since threads_ns */
	int64_t threads_ns;
};

static bool is_cgroup2(const char *path)
{
	struct statfs status;

	return !statfs(path, &status) && status.f_type == CGROUP2_SUPER_MAGIC;
}

static const char *find_root(void)
{
	return is_cgroup2("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
}

static void free_quota(void *data)
{
	struct known_quota *known = data;

	g_free((char *)known->quota.cgroup);
	g_free(known);
}

struct cgroups *cgroups_create(void)
{
	struct cgroups *cgroups = g_new0(struct cgroups, 1);

	cgroups->root = find_root();
	cgroups->root_fd = open(cgroups->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	cgroups->quotas = g_hash_table_new_full(NULL, NULL, NULL, free_quota);
	cgroups->throttle_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	cgroups->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return cgroups;
}

void cgroups_destroy(struct cgroups *cgroups)
{
	if (cgroups->root_fd >= 0)
		close(cgroups->root_fd);
	g_hash_table_destroy(cgroups->quotas);
	g_hash_table_destroy(cgroups->throttle_counts);
	g_hash_table_destroy(cgroups->threads);
	g_free(cgroups);
}

static char *directory_of(const struct cgroups *cgroups, uint64_t cgroup_id)
{
	g_autofree struct file_handle *handle = g_malloc(sizeof(*handle) + sizeof(cgroup_id));
	g_autofree char *link = NULL;
	char *path;
	int fd;

	handle->handle_bytes = sizeof(cgroup_id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &cgroup_id, sizeof(cgroup_id));
	fd = open_by_handle_at(cgroups->root_fd, handle, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	link = g_strdup_printf("/proc/self/fd/%d", fd);
	path = g_file_read_link(link, NULL);
	close(fd);
	return path;
}

static char *read_file(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static bool read_quota(struct cgroups *cgroups, const char *directory, struct cpu_quota *quota)
{
	g_autofree char *limit = read_file(directory, "cpu.max");
	g_autofree char *stat = NULL;
	const char *line;
	size_t count, before;
	char *end;

	if (!limit || !g_ascii_isdigit(*limit))
		return false;
	quota->quota_ns = g_ascii_strtoll(limit, &end, 10) * NS_PER_US;
	quota->period_ns = g_ascii_strtoll(end, NULL, 10) * NS_PER_US;
	stat = read_file(directory, "cpu.stat");
	line = stat ? strstr(stat, "nr_throttled ") : NULL;
	count = line ? g_ascii_strtoull(line + strlen("nr_throttled "), NULL, 10) : 0;
	before = GPOINTER_TO_SIZE(g_hash_table_lookup(cgroups->throttle_counts, directory));
	g_hash_table_insert(cgroups->throttle_counts, g_strdup(directory), GSIZE_TO_POINTER(count));
	quota->ran_out_lately = count != before;
	return count;
}

/* Of nested quotas, the nearest whose count of throttled periods is rising. */
static void search_ancestors(struct cgroups *cgroups, uint64_t cgroup_id, struct cpu_quota *best)
{
	g_autofree char *directory = directory_of(cgroups, cgroup_id);
	size_t root_length = strlen(cgroups->root);

	/* One that has been removed since keeps what was last known of it. */
	if (!directory || !g_str_has_prefix(directory, cgroups->root))
		return;
	g_free((char *)best->cgroup);
	*best = (struct cpu_quota){};
	for (; directory[root_length] == '/'; *strrchr(directory, '/') = '\0') {
		struct cpu_quota quota;

		if (!read_quota(cgroups, directory, &quota) ||
		    (best->cgroup && (best->ran_out_lately || !quota.ran_out_lately)))
			continue;
		g_free((char *)best->cgroup);
		*best = quota;
		best->cgroup = g_strdup(directory + root_length);
	}
}

const struct cpu_quota *cgroups_find_quota(struct cgroups *cgroups, uint64_t cgroup_id)
{
	struct known_quota *known = g_hash_table_lookup(cgroups->quotas, ID_KEY(cgroup_id));
	int64_t now = clock_now_ns();

	if (!known) {
		if (g_hash_table_size(cgroups->quotas) >= MAX_REMEMBERED) {
			g_hash_table_remove_all(cgroups->quotas);
			g_hash_table_remove_all(cgroups->throttle_counts);
		}
		known = g_new0(struct known_quota, 1);
		g_hash_table_insert(cgroups->quotas, ID_KEY(cgroup_id), known);
	}
	if (!known->quota.cgroup || now - known->read_ns > FRESH_NS) {
		search_ancestors(cgroups, cgroup_id, &known->quota);
		known->read_ns = now;
	}
	return &known->quota;
}

const char *cgroups_of_thread(struct cgroups *cgroups, int64_t tid)
{
	g_autofree char *directory = NULL, *text = NULL;
	int64_t now = clock_now_ns();
	char *path;

	if (now - cgroups->threads_ns > FRESH_NS) {
		g_hash_table_remove_all(cgroups->threads);
		cgroups->threads_ns = now;
	}
	if (g_hash_table_lookup_extended(cgroups->threads, ID_KEY(tid), NULL, (void **)&path))
		return path;
	directory = g_strdup_printf("/proc/%" PRId64, tid);
	text = read_file(directory, "cgroup");
	path = text ? strstr(text, "0::/") : NULL;
	if (path)
		path = g_strndup(path + strlen("0::"), strcspn(path, "\n") - strlen("0::"));
	g_hash_table_insert(cgroups->threads, ID_KEY(tid), path);
	return path;
}

int cgroup_open(const char *path, struct error *error)
{
	g_autofree char *under_root = g_build_filename(find_root(), path, NULL);
	const char *directory = is_cgroup2(path) ? path : under_root;
	int fd = is_cgroup2(directory) ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd >= 0)
		return fd;
	return error_set(error,
			 "%s is no cgroup of version 2: give a directory under %s, or the "
			 "path that /proc/PID/cgroup shows after \"0::\"",
			 path, find_root());
}
