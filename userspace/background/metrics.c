// SPDX-License-Identifier: GPL-2.0
#include "background/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

/* Programs choose their own names, so only so many get a series. */
#define MAX_SERIES 32
#define OTHER_LABELS "process=\"(other)\",runtime=\"(other)\""

static const double bounds[] = {
	0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10
};

struct histogram {
	int64_t within[G_N_ELEMENTS(bounds)], count, sum_ns;
};

struct metrics {
	char *path;
	GHashTable *pauses; /* by the text of their labels */
	int64_t stall_ns[CAUSE_COUNT];
};

struct metrics *metrics_create(const char *path)
{
	struct metrics *metrics = g_new0(struct metrics, 1);

	metrics->path = g_strdup(path);
	metrics->pauses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
	if (!metrics)
		return;
	g_hash_table_destroy(metrics->pauses);
	g_free(metrics->path);
	g_free(metrics);
}

static double seconds(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static struct histogram *histogram_of(struct metrics *metrics, const char *process,
				      const char *runtime)
{
	g_autofree char *printable = text_printable(process);
	g_autoptr(GString) labels = g_string_new(printable);

	g_string_replace(labels, "\\", "\\\\", 0);
	g_string_replace(labels, "\"", "\\\"", 0);
	g_string_prepend(labels, "process=\"");
	g_string_append_printf(labels, "\",runtime=\"%s\"", runtime);
	if (!g_hash_table_contains(metrics->pauses, labels->str) &&
	    g_hash_table_size(metrics->pauses) >= MAX_SERIES)
		g_string_assign(labels, OTHER_LABELS);
	if (!g_hash_table_contains(metrics->pauses, labels->str))
		g_hash_table_insert(metrics->pauses, g_strdup(labels->str),
				    g_new0(struct histogram, 1));
	return g_hash_table_lookup(metrics->pauses, labels->str);
}

void metrics_add_pause(struct metrics *metrics, const struct pause *pause, const char *process)
{
	struct histogram *histogram = histogram_of(metrics, process, pause->runtime);

	for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
		histogram->within[i] += seconds(pause->duration_ns) <= bounds[i];
	histogram->count++;
	histogram->sum_ns += pause->duration_ns;
	metrics->stall_ns[CAUSE_PAUSE] += pause->duration_ns;
}

void metrics_add_stall(struct metrics *metrics, const struct wait_part *part)
{
	metrics->stall_ns[part->cause] += part->weight_ns;
}

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP stallsnoop_%s %s\n# TYPE stallsnoop_%s %s\n", name, help, name, type);
}

static void print_one(FILE *out, const char *name, const char *help, int64_t value)
{
	describe(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
	fprintf(out, "stallsnoop_%s %" PRId64 "\n", name, value);
}

static void print_histogram(void *key, void *value, void *out)
{
	const struct histogram *histogram = value;
	const char *labels = key;

	for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
		fprintf(out, "stallsnoop_pause_seconds_bucket{%s,le=\"%g\"} %" PRId64 "\n", labels,
			bounds[i], histogram->within[i]);
	fprintf(out, "stallsnoop_pause_seconds_bucket{%s,le=\"+Inf\"} %" PRId64 "\n", labels,
		histogram->count);
	fprintf(out, "stallsnoop_pause_seconds_sum{%s} %.9f\n", labels, seconds(histogram->sum_ns));
	fprintf(out, "stallsnoop_pause_seconds_count{%s} %" PRId64 "\n", labels, histogram->count);
}

static void print_thinning(FILE *out, const struct thinned *thinned, const struct stats *stats)
{
	describe(out, "thinning_factor", "gauge",
		 "The rate limit now keeps one in this many common events.");
	for (enum thinned_kind kind = 0; kind < THINNED_KINDS; kind++)
		fprintf(out, "stallsnoop_thinning_factor{kind=\"%s\"} %" PRId64 "\n",
			thinned_name(kind), thinned_factor_now(&thinned[kind], stats));
	describe(out, "thinned_seconds_total", "counter",
		 "Time during which the rate limit thinned common events.");
	for (enum thinned_kind kind = 0; kind < THINNED_KINDS; kind++)
		fprintf(out, "stallsnoop_thinned_seconds_total{kind=\"%s\"} %.9f\n",
			thinned_name(kind), seconds(thinned[kind].total_ns));
}

static void print_all(FILE *out, const struct metrics *metrics, const struct stats *stats,
		      int64_t window_bytes)
{
	describe(out, "pause_seconds", "histogram",
		 "Stop-the-world pauses, by the name of the process.");
	g_hash_table_foreach(metrics->pauses, print_histogram, out);
	describe(out, "stall_seconds_total", "counter",
		 "Time that threads waited, other than for work, and that processes were paused.");
	for (enum cause cause = CAUSE_RUNQUEUE; cause < CAUSE_COUNT; cause++)
		fprintf(out, "stallsnoop_stall_seconds_total{cause=\"%s\"} %.9f\n",
			cause_name(cause), seconds(metrics->stall_ns[cause]));
	describe(out, "lost_records_total", "counter", "Records that found no room in a ring.");
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
		fprintf(out, "stallsnoop_lost_records_total{kind=\"%s\"} %" PRId64 "\n",
			loss_name(loss), stats->counters.lost[loss]);
	print_one(out, "records_total", "Records read from the rings.", stats->counters.records);
	print_one(out, "missed_threads_total", "Threads that found no room in the module's table.",
		  stats->counters.missed_threads);
	print_one(out, "symbol_cache_bytes", "Memory that the symbol cache holds.",
		  stats->cache.bytes);
	print_one(out, "window_bytes", "Disk space that the rolling window takes.", window_bytes);
	print_one(out, "recording", "0 once the recorder has been stopped.", !stats->finished);
	print_one(out, "updated_timestamp_seconds", "When this file was written.",
		  clock_read_ns(CLOCK_REALTIME) / NS_PER_S);
}

/* The directory may be another user's, so the temporary name is new each time. */
int metrics_write(const struct metrics *metrics, const struct stats *stats,
		  const struct thinned thinned[THINNED_KINDS], int64_t window_bytes,
		  struct error *error)
{
	g_autofree char *temporary = g_strconcat(metrics->path, ".XXXXXX", NULL);
	int fd = mkostemp(temporary, O_CLOEXEC);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (out) {
		print_all(out, metrics, stats, window_bytes);
		print_thinning(out, thinned, stats);
		fchmod(fd, 0644);
		if (!(ferror(out) | fclose(out)) && !rename(temporary, metrics->path))
			return 0;
	}
	error_set(error, "cannot write the metrics to %s: %s", metrics->path, strerror(errno));
	if (fd >= 0)
		unlink(temporary);
	return -1;
}
