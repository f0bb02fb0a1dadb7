// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <stdatomic.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/lacks.h"
#include "managed/go_reader.h"
#include "record/calls.h"
#include "record/convert.h"
#include "record/feed.h"
#include "record/goroutines.h"
#include "record/owner_target.h"
#include "record/programs.h"
#include "record/router.h"
#include "record/snapshot.h"
#include "util/array.h"
#include "util/clock.h"

/* A record gets its time a moment before it is written, and a virtual CPU can stop in between. */
#define LATENESS_NS (50 * NS_PER_MS)
#define STEP_NS (200 * NS_PER_MS)
#define YIELD_NS (500 * NS_PER_MS)
#define HOUSEKEEPING_NS (500 * NS_PER_MS)

struct recorder {
	/* Constant, or safe in both threads. */
	const struct record_options *options;
	struct module_info module;
	int device;
	struct intake *intake;
	struct wall_clock *wall_clock;
	_Atomic int64_t shown_ns; /* a recent reached_ns */
	_Atomic int64_t ending_ns; /* 0 until the end is near */
	_Atomic bool has_given_up_names;

	/*
	 * The control thread's. The worker gets the last three when that has stopped the tracing.
	 */
	struct control *stopper;
	struct snapshot last;
	int stop_result;
	struct error stop_error;

	/* The worker's. */
	struct router router;
	struct programs *programs;
	struct containers *containers;
	struct owner_target *owner_target; /* optional */
	struct goroutines *goroutines; /* optional */
	struct snapshot_source source;
	struct feed feed;
	struct transcriber transcriber;
	struct utsname system;
	struct stats stats;
	int64_t reached_ns, tidied_ns;
	bool is_transcribing;
};

/* The module gives one stack at most an eighth of a ring. */
static uint32_t stack_bytes(const struct recorder *recorder)
{
	return MIN(recorder->module.stack_bytes, recorder->module.ring_bytes / 8);
}

static struct snapshot_source source_for(const struct recorder *recorder, struct control *control,
					 struct errands *errands)
{
	return (struct snapshot_source){ control, errands,
					 recorder->options->settings.wait_period_ns ?
						 stack_bytes(recorder) :
						 0 };
}

static int open_device(struct recorder *recorder, struct error *error)
{
	struct rings *rings;

	recorder->stopper = host_connect(&recorder->module, error);
	if (!recorder->stopper)
		return -1;
	recorder->device = host_open_device(&recorder->module, error);
	if (recorder->device < 0)
		return -1;
	control_select(recorder->stopper, recorder->device);
	rings = rings_map(recorder->device, &recorder->module, error);
	if (!rings)
		return -1;
	recorder->intake = intake_create(rings);
	return control_exclude_children(recorder->stopper, error);
}

struct recorder *recorder_open(const struct record_options *options, struct error *error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->options = options;
	recorder->device = -1;
	recorder->wall_clock = wall_clock_create();
	if (!open_device(recorder, error))
		return recorder;
	recorder_close(recorder);
	return NULL;
}

void recorder_close(struct recorder *recorder)
{
	snapshot_release(&recorder->last);
	intake_destroy(recorder->intake);
	if (recorder->device >= 0)
		close(recorder->device);
	control_close(recorder->stopper);
	wall_clock_destroy(recorder->wall_clock);
	g_free(recorder);
}

int recorder_rings_fd(const struct recorder *recorder)
{
	return recorder->device;
}

struct wall_clock *recorder_wall_clock(const struct recorder *recorder)
{
	return recorder->wall_clock;
}

bool recorder_drain(struct recorder *recorder)
{
	return intake_drain(recorder->intake);
}

int64_t recorder_lag_ns(const struct recorder *recorder)
{
	return MAX((recorder->ending_ns ?: clock_now_ns()) - recorder->shown_ns, 0);
}

void recorder_end_soon(struct recorder *recorder)
{
	if (!recorder->ending_ns)
		recorder->ending_ns = clock_now_ns();
}

bool recorder_is_ending(const struct recorder *recorder)
{
	return recorder->ending_ns;
}

/* Here and not in the worker, so that it is on time, and finds the threads as they are then. */
void recorder_stop(struct recorder *recorder, bool (*keep_waiting)(void *context), void *context)
{
	struct errands *errands = errands_create(keep_waiting, context);
	struct snapshot_source source = source_for(recorder, recorder->stopper, errands);
	struct error *error = &recorder->stop_error;

	recorder->stop_result = snapshot_take(&recorder->last, &source, true, error) ?:
					control_stop(recorder->stopper, error);
	errands_destroy(errands);
}

void recorder_give_up_names(struct recorder *recorder)
{
	recorder->has_given_up_names = true;
}

static void on_file(void *context, pid_t pid, struct mapped_file *file, int64_t since_ns)
{
	feed_note_file(&((struct recorder *)context)->feed, pid, file, since_ns);
}

/* A process that is refused its walk still has its native frames. */
static void on_walk(void *context, pid_t pid, const struct stallsnoop_walk *walk)
{
	struct control *control = ((struct recorder *)context)->source.control;
	struct error ignored;

	if (pid)
		control_set_walk(control, pid, walk, &ignored);
	else
		control_remove_walk(control, walk->id, &ignored);
}

static void on_wait(void *context)
{
	struct recorder *recorder = context;

	if (recorder->feed.symbolizer)
		feed_fill(&recorder->feed);
}

static const char *name_while_it_runs(void *context, int64_t pid, uint32_t file)
{
	const struct process *process =
		processes_find(((struct recorder *)context)->transcriber.processes, pid);

	return process && process->runtime.file == file && !process->is_followed ? process->comm :
										   NULL;
}

static int open_parts(struct recorder *recorder, struct error *error)
{
	struct symbolizer_options symbols = {
		.cache_bytes = recorder->options->symbol_cache_bytes,
		.use_debuginfod = recorder->options->use_debuginfod,
		.inspect = runtime_inspect,
		.reader_at = runtime_reader_at,
		.on_walk = on_walk,
		.on_file = on_file,
		.on_wait = on_wait,
		.context = recorder,
		.is_given_up = &recorder->has_given_up_names,
	};
	struct cgroup_paths *paths = cgroups_paths(recorder->transcriber.cgroups);
	struct feed *feed = &recorder->feed;
	struct module_info unused;
	struct control *control;

	control = recorder->source.control = control_connect(&unused, error);
	if (!control)
		return -1;
	control_select(control, recorder->device);
	feed->intake = recorder->intake;
	feed->symbolizer = symbolizer_create(&symbols, error);
	if (!feed->symbolizer)
		return -1;
	recorder->source = source_for(recorder, control, symbolizer_errands(feed->symbolizer));
	feed->probes = probes_create(control, feed->symbolizer, recorder->options);
	recorder->transcriber.peers = peers_create(recorder->source.errands);
	recorder->transcriber.stacks =
		stacks_create(control, feed->symbolizer, &recorder->stats.counters);
	recorder->transcriber.jvms = jvms_create(feed->symbolizer, recorder->transcriber.processes);
	serials_use_names(recorder->router.serials, jvms_name_task, recorder->transcriber.jvms);
	recorder->containers = containers_create(feed->symbolizer);
	recorder->owner_target =
		owner_target_create(recorder->options, control, paths, recorder->containers);
	recorder->programs = programs_create(feed->symbolizer, paths, recorder->containers,
					     &recorder->transcriber.rules.sink);
	processes_keep_programs(recorder->transcriber.processes, recorder->programs);
	if (recorder->options->settings.wait_period_ns)
		recorder->goroutines = goroutines_create(&(struct goroutines_options){
			feed->symbolizer, recorder->transcriber.rules.sink,
			router_open_waits(&recorder->router), name_while_it_runs, recorder });
	return 0;
}

static void reach(struct recorder *recorder, int64_t time_ns)
{
	recorder->reached_ns = MAX(recorder->reached_ns, time_ns);
	atomic_store_explicit(&recorder->shown_ns, recorder->reached_ns, memory_order_relaxed);
}

static void begin_stats(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	int64_t now = clock_now_ns();

	uname(&recorder->system);
	recorder->stats = (struct stats){
		.host = recorder->system.nodename,
		.kernel = recorder->system.release,
		.kernel_lacks = lacks_words(recorder->module.lacks),
		.version = STALLSNOOP_VERSION,
		.target = options->target_text,
		.start_ns = now,
		.start_epoch_ns = now + wall_clock_first_offset(recorder->wall_clock),
		.wait_period_ns = options->settings.wait_period_ns,
		.runqueue_period_ns = options->settings.runqueue_period_ns,
		.sample_period_ns = options->settings.sample_period_ns,
		.span_min_ns = options->span_min_ns,
		.alloc_period_bytes = options->alloc_period_bytes,
		.stack_bytes = stack_bytes(recorder),
	};
	reach(recorder, recorder->stats.start_ns);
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

		memcpy(record.cgroup_ids, thread->thread.cgroup_ids, sizeof(record.cgroup_ids));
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

	transcriber_choose_signals(&recorder->transcriber, &settings);
	if (settings.wait_period_ns)
		cgroups_watch_all(recorder->transcriber.cgroups);
	calls_choose_traits(settings.calls);
	begin_stats(recorder);
	if (!recorder->options->no_follow && settings.wait_period_ns &&
	    recorder->options->target.kind != STALLSNOOP_TARGET_ALL)
		recorder->router.following =
			following_create(&recorder->stats, recorder->source.control,
					 recorder->transcriber.processes);
	if (control_start(recorder->source.control, &recorder->options->target, &settings, error))
		return -1;
	result = snapshot_take(&snapshot, &recorder->source, false, error);
	if (!result)
		queue_first_threads(recorder, &snapshot);
	snapshot_release(&snapshot);
	if (result || probes_add_named(recorder->feed.probes, error))
		return -1;
	owner_target_go_live(recorder->owner_target);
	feed_fill(&recorder->feed);
	feed_inspect_files(&recorder->feed, &recorder->ending_ns);
	probes_go_live(recorder->feed.probes);
	return 0;
}

int recorder_start(struct recorder *recorder, const struct row_sink *sink,
		   const struct open_wait_sink *open_waits, struct error *error)
{
	router_init(&recorder->router, sink, open_waits);
	feed_init(&recorder->feed);
	transcriber_init(&recorder->transcriber, recorder->options,
			 &(struct row_sink){ router_put, &recorder->router });
	recorder->is_transcribing = true;
	return open_parts(recorder, error) ?: begin_tracing(recorder, error);
}

static void end_transcribing(struct recorder *recorder)
{
	if (recorder->is_transcribing)
		transcriber_deinit(&recorder->transcriber, recorder->reached_ns);
	recorder->is_transcribing = false;
}

void recorder_release(struct recorder *recorder)
{
	router_close(&recorder->router);
	end_transcribing(recorder);
	goroutines_destroy(recorder->goroutines);
	router_deinit(&recorder->router);
	programs_destroy(recorder->programs);
	owner_target_destroy(recorder->owner_target);
	containers_destroy(recorder->containers);
	stacks_destroy(recorder->transcriber.stacks);
	peers_destroy(recorder->transcriber.peers);
	jvms_destroy(recorder->transcriber.jvms);
	feed_deinit(&recorder->feed);
	probes_destroy(recorder->feed.probes);
	symbolizer_destroy(recorder->feed.symbolizer);
	control_close(recorder->source.control);
}

int recorder_events_fd(const struct recorder *recorder)
{
	return symbolizer_fd(recorder->feed.symbolizer);
}

static void take(struct recorder *recorder, const struct stallsnoop_header *header)
{
	const void *record = header;
	const struct file_record *file = record;

	if (header->type == RECORD_CLOCK_STEP)
		router_put(&recorder->router, TABLE_CLOCK_STEPS,
			   &((const struct clock_record *)record)->step);
	else if (header->type == STALLSNOOP_RECORD_THREAD)
		serials_on_thread(recorder->router.serials, record);
	else if (header->type == RECORD_FILE && file->pid &&
		 runtime_at(file->facts.runtime)->reader == &go_reader)
		goroutines_watch(recorder->goroutines, file->pid, file->facts.file);
	owner_target_note(recorder->owner_target, header);
	transcribe(&recorder->transcriber, header);
}

/* Returns whether it got as far as @until_ns before the deadline. */
static bool advance(struct recorder *recorder, int64_t until_ns, int64_t deadline_ns)
{
	struct stallsnoop_header *record;
	struct clock_step step;

	while (wall_clock_take_step(recorder->wall_clock, &step))
		feed_add_clock_step(&recorder->feed, &step);
	while ((record = feed_next(&recorder->feed, until_ns))) {
		reach(recorder, time_of(record));
		take(recorder, record);
		g_free(record);
		if (recorder->feed.filled_ns > deadline_ns)
			return false;
	}
	reach(recorder, until_ns);
	return true;
}

static bool is_full(const struct feed *feed)
{
	return feed->queue.bytes && intake_is_full(feed->intake);
}

/* A full queue makes way even if that breaks the order, or nothing would ever move again. */
static int64_t safe_time(const struct feed *feed)
{
	return is_full(feed) ? MAX(feed->whole_until_ns, queue_first_ns(&feed->queue)) :
			       feed->whole_until_ns - LATENESS_NS;
}

static bool is_traced(void *processes, int64_t pid)
{
	return processes_find(processes, pid);
}

static void tidy(struct recorder *recorder)
{
	if (recorder->reached_ns - recorder->tidied_ns < HOUSEKEEPING_NS)
		return;
	recorder->tidied_ns = recorder->reached_ns;
	processes_tick(recorder->transcriber.processes, recorder->reached_ns, false);
	processes_rest(recorder->transcriber.processes, recorder->feed.probes,
		       recorder->reached_ns);
	spans_flush(recorder->transcriber.spans);
	thinnings_flush(&recorder->transcriber.thinnings, recorder->reached_ns, false);
	symbolizer_expire(recorder->feed.symbolizer, recorder->reached_ns - NS_PER_S);
	probes_expire(recorder->feed.probes, recorder->reached_ns);
	feed_retry_files(&recorder->feed);
	stacks_expire(recorder->transcriber.stacks, recorder->reached_ns, is_traced,
		      recorder->transcriber.processes);
	long_waits_tick(&recorder->router.long_waits, &recorder->source, &recorder->transcriber,
			recorder->reached_ns);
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
	cgroups_tick(recorder->transcriber.cgroups);
	is_behind = is_full(feed);
	if (!is_behind && should_yield(recorder)) {
		feed_inspect_files(feed, NULL);
		return false;
	}
	is_behind |= !advance(recorder, MIN(safe_time(feed), recorder->ending_ns ?: INT64_MAX),
			      feed->filled_ns + STEP_NS);
	disk_loads_flush(recorder->transcriber.disk_loads, recorder->reached_ns);
	goroutines_advance(recorder->goroutines, recorder->reached_ns);
	tidy(recorder);
	owner_target_tick(recorder->owner_target);
	following_advance(recorder->router.following, recorder->reached_ns, clock_now_ns());
	return is_behind;
}

int64_t recorder_scan(struct recorder *recorder)
{
	return recorder->ending_ns ? INT64_MAX : goroutines_scan(recorder->goroutines);
}

static void catch_up(struct recorder *recorder, const struct snapshot *snapshot)
{
	struct feed *feed = &recorder->feed;
	bool was_full;

	recorder->stats.counters.missed_threads = snapshot->missed_threads;
	queue_snapshot(recorder, snapshot);
	do {
		feed_fill(feed);
		was_full = is_full(feed) && queue_first_ns(&feed->queue) <= snapshot->end_ns;
		advance(recorder,
			was_full ? MIN(safe_time(feed), snapshot->end_ns) : snapshot->end_ns,
			INT64_MAX);
	} while (was_full);
	goroutines_advance(recorder->goroutines, recorder->reached_ns);
	processes_forget_missing(recorder->transcriber.processes, snapshot->start_ns);
	serials_forget_missing(recorder->router.serials, snapshot->start_ns);
}

int recorder_checkpoint(struct recorder *recorder, const struct row_sink *in_progress,
			struct error *error)
{
	struct processes *processes = recorder->transcriber.processes;
	struct row_sink aside = { siding_put, &(struct siding){ &recorder->router, in_progress } };
	struct snapshot snapshot;
	int result = snapshot_take(&snapshot, &recorder->source, in_progress, error);

	/* It may be later than the last one, or have come too late. */
	if (recorder_is_ending(recorder)) {
		snapshot_release(&snapshot);
		return 0;
	}
	if (!result) {
		catch_up(recorder, &snapshot);
		processes_tick(processes, recorder->reached_ns, true);
		spans_flush(recorder->transcriber.spans);
		thinnings_flush(&recorder->transcriber.thinnings, recorder->reached_ns, true);
		disk_loads_flush(recorder->transcriber.disk_loads, INT64_MAX);
	}
	if (!result && in_progress) {
		snapshot_write_waits(&snapshot, &recorder->transcriber, &aside);
		goroutines_peek(recorder->goroutines, &aside);
		processes_peek_pauses(processes, recorder->reached_ns, &aside);
		spans_peek(recorder->transcriber.spans, &aside);
	}
	snapshot_release(&snapshot);
	return result;
}

int recorder_finish(struct recorder *recorder, struct error *error)
{
	struct siding last = { &recorder->router, &recorder->router.sink };

	g_clear_pointer(&recorder->router.following, following_destroy);
	probes_freeze(recorder->feed.probes);
	recorder->transcriber.final_snapshot_ns = recorder->last.start_ns;
	catch_up(recorder, &recorder->last);
	long_waits_end_all(&recorder->router.long_waits);
	snapshot_write_waits(&recorder->last, &recorder->transcriber,
			     &(struct row_sink){ siding_put, &last });
	goroutines_end_open_waits(recorder->goroutines);
	goroutines_peek(recorder->goroutines, &recorder->router.sink);
	/* What came after the snapshot is outside the recording. */
	feed_discard(&recorder->feed);

	end_transcribing(recorder);
	recorder->stats.finished = !recorder->stop_result;
	router_put(&recorder->router, TABLE_STATS, recorder_stats(recorder));
	*error = recorder->stop_error;
	return recorder->stop_result;
}

const struct stats *recorder_stats(struct recorder *recorder)
{
	struct stats *stats = &recorder->stats;
	struct symbol_usage usage;

	stats->duration_ns = recorder->reached_ns - stats->start_ns;
	intake_count(recorder->intake, stats);
	stats->wait_period_factor = MAX(recorder->transcriber.thinnings.most[THINNED_WAITS], 1);
	stats->alloc_period_factor =
		MAX(recorder->transcriber.thinnings.most[THINNED_ALLOCATIONS], 1);
	stats->counters.lost_mappings = (int64_t)symbolizer_lost(recorder->feed.symbolizer);
	symbolizer_usage(recorder->feed.symbolizer, &usage);
#define COPY(member) stats->cache.member = (int64_t)usage.member
	COPY(bytes), COPY(peak_bytes), COPY(mapped_bytes), COPY(files), COPY(loads);
	COPY(evictions), COPY(entry_bytes), COPY(name_bytes), COPY(unwind_bytes);
	COPY(line_bytes), COPY(build_id_bytes), COPY(elfutils_bytes);
#undef COPY
	return stats;
}

void recorder_peek_pauses(struct recorder *recorder, const struct row_sink *sink)
{
	processes_peek_pauses(recorder->transcriber.processes, recorder->reached_ns, sink);
}

void recorder_restate(struct recorder *recorder)
{
	processes_tick(recorder->transcriber.processes, recorder->reached_ns, true);
}

const char *recorder_process_name(const struct recorder *recorder, const struct task *task)
{
	const struct process *process = processes_find(recorder->transcriber.processes, task->pid);

	return process ? process->comm : task->comm;
}

unsigned int recorder_processes(const struct recorder *recorder)
{
	return processes_count(recorder->transcriber.processes);
}
