// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "kernel/host.h"
#include "record/convert.h"
#include "record/feed.h"
#include "record/snapshot.h"
#include "util/array.h"
#include "util/clock.h"

/* A record gets its time a moment before it is written, and a virtual CPU can stop in between. */
#define LATENESS_NS (50 * NS_PER_MS)
#define STEP_NS (200 * NS_PER_MS)
#define YIELD_NS (500 * NS_PER_MS)
#define HOUSEKEEPING_NS (500 * NS_PER_MS)

struct recorder {
	const struct record_options *options;
	struct row_sink sink;
	struct module_info module;
	struct control *control;
	int device;
	struct feed feed;
	struct interpreter interpreter;
	struct utsname system;
	struct stats stats;
	int64_t reached_ns, tidied_ns;
};

static void put_row(void *context, enum table table, const void *row)
{
	const struct recorder *recorder = context;

	if (recorder->sink.put)
		recorder->sink.put(recorder->sink.context, table, row);
}

static void on_file(void *context, pid_t pid, struct mapped_file *file, int64_t since_ns)
{
	feed_note_file(&((struct recorder *)context)->feed, pid, file, since_ns);
}

static void on_wait(void *context)
{
	struct recorder *recorder = context;

	if (recorder->feed.symbolizer)
		feed_fill(&recorder->feed);
}

static void on_child(void *context, pid_t child)
{
	struct error error;

	if (control_set_helper(((struct recorder *)context)->control, child, &error))
		log_warning("the process that reads symbols may be traced too: %s", error.message);
}

static int open_parts(struct recorder *recorder, struct error *error)
{
	struct symbolizer_options symbols = {
		.cache_bytes = recorder->options->symbol_cache_bytes,
		.use_debuginfod = recorder->options->use_debuginfod,
		.inspect = runtime_inspect,
		.on_file = on_file,
		.on_wait = on_wait,
		.on_child = on_child,
		.context = recorder,
	};
	struct feed *feed = &recorder->feed;

	recorder->control = host_connect(&recorder->module, error);
	if (!recorder->control)
		return -1;
	recorder->device = host_open_device(&recorder->module, error);
	if (recorder->device < 0)
		return -1;
	control_select(recorder->control, recorder->device);
	feed->rings = rings_map(recorder->device, &recorder->module, error);
	if (!feed->rings)
		return -1;
	feed->symbolizer = symbolizer_create(&symbols, error);
	if (!feed->symbolizer)
		return -1;
	feed->probes = probes_create(recorder->control, feed->symbolizer, recorder->options);
	recorder->interpreter.stacks =
		stacks_create(recorder->control, feed->symbolizer, &recorder->stats.counters);
	return 0;
}

static void begin_stats(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	uname(&recorder->system);
	recorder->stats = (struct stats){
		.host = recorder->system.nodename,
		.kernel = recorder->system.release,
		.version = STALLSNOOP_VERSION,
		.target = options->target_text,
		.start_ns = clock_now_ns(),
		.start_epoch_ns = clock_read_ns(CLOCK_REALTIME),
		.wait_period_ns = options->settings.wait_period_ns,
		.runqueue_period_ns = options->settings.runqueue_period_ns,
		.sample_period_ns = options->settings.sample_period_ns,
		.span_min_ns = options->span_min_ns,
		.alloc_period_bytes = options->alloc_period_bytes,
		/* The module gives one stack at most an eighth of a ring. */
		.stack_bytes = MIN(recorder->module.stack_bytes, recorder->module.ring_bytes / 8),
	};
	recorder->reached_ns = recorder->stats.start_ns;
}

static int take_snapshot(struct recorder *recorder, struct snapshot *snapshot, bool with_stacks,
			 struct error *error)
{
	with_stacks &= recorder->options->settings.wait_period_ns != 0;
	if (snapshot_take(snapshot, recorder->control, recorder->interpreter.processes,
			  with_stacks ? recorder->stats.stack_bytes : 0, error))
		return -1;
	recorder->stats.counters.missed_threads = snapshot->missed_threads;
	return 0;
}

static void queue_snapshot(struct recorder *recorder, const struct snapshot *snapshot)
{
	feed_fill(&recorder->feed);
	array_for_each(struct stallsnoop_snapshot, thread, snapshot->threads)
		feed_add_thread(&recorder->feed, &thread->thread);
}

/* They are known from the start, so that their first records find them. */
static void queue_first_threads(struct recorder *recorder, const struct snapshot *snapshot)
{
	array_for_each(struct stallsnoop_snapshot, thread, snapshot->threads) {
		struct stallsnoop_thread record = { thread->thread.header, thread->thread.task,
						    .serial = thread->thread.serial,
						    .event = STALLSNOOP_THREAD_SNAPSHOT };

		record.header.time_ns -= thread->thread.totals.running_ns +
					 thread->thread.totals.runqueue_ns +
					 thread->thread.totals.blocked_ns;
		feed_add_thread(&recorder->feed, &record);
	}
}

static int begin_tracing(struct recorder *recorder, struct error *error)
{
	struct trace_settings settings = recorder->options->settings;
	struct snapshot snapshot;
	int result;

	interpreter_choose_signals(&recorder->interpreter, &settings);
	begin_stats(recorder);
	if (control_start(recorder->control, &recorder->options->target, &settings, error))
		return -1;
	result = take_snapshot(recorder, &snapshot, false, error);
	if (!result)
		queue_first_threads(recorder, &snapshot);
	snapshot_release(&snapshot);
	if (result || probes_add_named(recorder->feed.probes, error))
		return -1;
	feed_fill(&recorder->feed);
	feed_inspect_files(&recorder->feed);
	probes_go_live(recorder->feed.probes);
	return 0;
}

struct recorder *recorder_start(const struct record_options *options, const struct row_sink *sink,
				struct error *error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->options = options;
	recorder->sink = *sink;
	recorder->device = -1;
	feed_init(&recorder->feed);
	interpreter_init(&recorder->interpreter, options, &(struct row_sink){ put_row, recorder });
	if (open_parts(recorder, error) || begin_tracing(recorder, error)) {
		recorder_abort(recorder);
		return NULL;
	}
	return recorder;
}

static void release(struct recorder *recorder)
{
	stacks_destroy(recorder->interpreter.stacks);
	feed_deinit(&recorder->feed);
	probes_destroy(recorder->feed.probes);
	symbolizer_destroy(recorder->feed.symbolizer);
	rings_unmap(recorder->feed.rings);
	if (recorder->device >= 0)
		close(recorder->device);
	control_close(recorder->control);
	g_free(recorder);
}

void recorder_abort(struct recorder *recorder)
{
	recorder->sink.put = NULL;
	interpreter_deinit(&recorder->interpreter, recorder->reached_ns);
	release(recorder);
}

void recorder_poll_fds(const struct recorder *recorder, struct pollfd *fds)
{
	fds[0] = (struct pollfd){ recorder->device, POLLIN };
	fds[1] = (struct pollfd){ symbolizer_fd(recorder->feed.symbolizer), POLLIN };
}

/* Returns whether it got as far as @until_ns before the deadline. */
static bool advance(struct recorder *recorder, int64_t until_ns, int64_t deadline_ns)
{
	struct stallsnoop_header *record;

	while ((record = feed_next(&recorder->feed, until_ns))) {
		recorder->reached_ns = MAX(recorder->reached_ns, time_of(record));
		interpret(&recorder->interpreter, record);
		g_free(record);
		if (recorder->feed.filled_ns > deadline_ns)
			return false;
	}
	recorder->reached_ns = MAX(recorder->reached_ns, until_ns);
	return true;
}

/* A full queue makes way even if that breaks the order, or nothing would ever move again. */
static int64_t safe_time(const struct feed *feed)
{
	return queue_is_full(&feed->queue) ?
		       MAX(feed->whole_until_ns, queue_first_ns(&feed->queue)) :
		       feed->whole_until_ns - LATENESS_NS;
}

static void tidy(struct recorder *recorder)
{
	if (recorder->reached_ns - recorder->tidied_ns < HOUSEKEEPING_NS)
		return;
	recorder->tidied_ns = recorder->reached_ns;
	processes_tick(recorder->interpreter.processes, recorder->reached_ns, false);
	spans_flush(recorder->interpreter.spans);
	symbolizer_expire(recorder->feed.symbolizer, recorder->reached_ns - NS_PER_S);
	probes_expire(recorder->feed.probes, recorder->reached_ns);
}

/* Where CPUs are short, working now would take one from the collector and lengthen its pause. */
static bool should_yield(const struct recorder *recorder)
{
	const struct feed *feed = &recorder->feed;

	return feed->filled_ns - feed->pause.since_ns < YIELD_NS &&
	       feed->filled_ns - recorder->reached_ns < YIELD_NS;
}

bool recorder_step(struct recorder *recorder)
{
	struct feed *feed = &recorder->feed;
	bool is_behind;

	feed_fill(feed);
	is_behind = queue_is_full(&feed->queue);
	if (!is_behind && should_yield(recorder)) {
		feed_inspect_files(feed);
		return false;
	}
	is_behind |= !advance(recorder, safe_time(feed), feed->filled_ns + STEP_NS);
	tidy(recorder);
	return is_behind;
}

static void catch_up(struct recorder *recorder, const struct snapshot *snapshot)
{
	struct feed *feed = &recorder->feed;
	bool was_full;

	queue_snapshot(recorder, snapshot);
	do {
		feed_fill(feed);
		was_full = queue_is_full(&feed->queue) &&
			   queue_first_ns(&feed->queue) <= snapshot->end_ns;
		advance(recorder,
			was_full ? MIN(safe_time(feed), snapshot->end_ns) : snapshot->end_ns,
			INT64_MAX);
	} while (was_full);
	processes_forget_missing(recorder->interpreter.processes, snapshot->start_ns);
}

int recorder_checkpoint(struct recorder *recorder, const struct row_sink *in_progress,
			struct error *error)
{
	struct processes *processes = recorder->interpreter.processes;
	struct snapshot snapshot;
	int result = take_snapshot(recorder, &snapshot, in_progress, error);

	if (!result) {
		catch_up(recorder, &snapshot);
		processes_tick(processes, recorder->reached_ns, true);
		spans_flush(recorder->interpreter.spans);
	}
	if (!result && in_progress) {
		snapshot_write_waits(&snapshot, &recorder->interpreter, in_progress);
		processes_peek_pauses(processes, recorder->reached_ns, in_progress);
		spans_peek(recorder->interpreter.spans, in_progress);
	}
	snapshot_release(&snapshot);
	return result;
}

/* What came after the snapshot is outside the recording, but must be counted as received. */
static void discard_rest(struct feed *feed)
{
	struct stallsnoop_header *record;

	do {
		while ((record = queue_pop(&feed->queue, INT64_MAX)))
			g_free(record);
		feed_fill(feed);
	} while (feed->queue.bytes && queue_is_full(&feed->queue));
}

int recorder_finish(struct recorder *recorder, struct error *error)
{
	struct snapshot snapshot;
	int result;

	/* Goroutines are found by what is known of their programs, so that must be current. */
	recorder->feed.pause.since_ns = 0;
	if (recorder->reached_ns == recorder->stats.start_ns)
		recorder_step(recorder);
	result = take_snapshot(recorder, &snapshot, true, error);
	result = result ?: control_stop(recorder->control, error);
	probes_freeze(recorder->feed.probes);
	recorder->interpreter.final_snapshot_ns = snapshot.start_ns;
	catch_up(recorder, &snapshot);
	snapshot_write_waits(&snapshot, &recorder->interpreter, &recorder->sink);
	snapshot_release(&snapshot);
	discard_rest(&recorder->feed);

	interpreter_deinit(&recorder->interpreter, recorder->reached_ns);
	recorder->stats.finished = !result;
	put_row(recorder, TABLE_STATS, recorder_stats(recorder));
	release(recorder);
	return result;
}

const struct stats *recorder_stats(struct recorder *recorder)
{
	struct stats *stats = &recorder->stats;
	struct symbol_usage usage;

	stats->duration_ns = recorder->reached_ns - stats->start_ns;
	rings_count(recorder->feed.rings, stats);
	stats->counters.lost_mappings = (int64_t)symbolizer_lost(recorder->feed.symbolizer);
	symbolizer_usage(recorder->feed.symbolizer, &usage);
#define COPY(member) stats->cache.member = (int64_t)usage.member
	COPY(bytes), COPY(peak_bytes), COPY(mapped_bytes), COPY(files), COPY(loads);
	COPY(evictions), COPY(entry_bytes), COPY(name_bytes), COPY(unwind_bytes);
	COPY(line_bytes), COPY(build_id_bytes), COPY(elfutils_bytes);
#undef COPY
	return stats;
}

void recorder_restate(struct recorder *recorder)
{
	processes_tick(recorder->interpreter.processes, recorder->reached_ns, true);
}

const char *recorder_process_name(const struct recorder *recorder, const struct task *task)
{
	const struct process *process = processes_find(recorder->interpreter.processes, task->pid);

	return process ? process->comm : task->comm;
}

unsigned int recorder_processes(const struct recorder *recorder)
{
	return processes_count(recorder->interpreter.processes);
}
