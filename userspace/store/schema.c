// SPDX-License-Identifier: GPL-2.0
#include "store/schema.h"

#include <glib.h>

#include "store/reader.h"

/* clang-format off */
#define AS(kind, name, member) { name, COLUMN_##kind, offsetof(ROW, member) }
#define FIELD(kind, member) AS(kind, #member, member)
#define INSTANT(kind, member) { #member, COLUMN_##kind, offsetof(ROW, member), true }
#define ADDED(format, kind, name, member) { name, COLUMN_##kind, offsetof(ROW, member), false, format }
#define NEW(kind, member) ADDED(3, kind, #member, member)
#define NEW_INSTANT(kind, name, member) { name, COLUMN_##kind, offsetof(ROW, member), true, 3 }
#define NAMES(prefix, member) \
	AS(ID, prefix "pid", member.pid), AS(ID, prefix "tid", member.tid), \
	AS(ID, prefix "goid", member.goid), AS(COMM, prefix "comm", member.comm)
#define TASK(prefix, member) NAMES(prefix, member), \
	{ prefix "serial", COLUMN_ID, offsetof(ROW, member.serial), .since = 2, .is_serial = true }

#define ROW struct pause
static const struct column pause_columns[] = {
	TASK("", task), FIELD(STACK, stack),
	FIELD(STRING, runtime), FIELD(STRING, detected_by), FIELD(STRING, reason),
	INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns),
	FIELD(OPTIONAL, stop_ns), FIELD(OPTIONAL, work_ns), FIELD(OPTIONAL, restart_ns),
	FIELD(BOOLEAN, complete), FIELD(NUMBER, thread_count), FIELD(ID, resumed_tid),
	TASK("straggler_", straggler), FIELD(STACK, straggler_stack),
	FIELD(OPTIONAL, straggler_delay_ns), FIELD(CAUSE, straggler_cause),
	{},
};
#undef ROW

#define ROW struct pause_thread
static const struct column pause_thread_columns[] = {
	TASK("", task), FIELD(STACK, stack), INSTANT(NUMBER, pause_start_ns),
	INSTANT(OPTIONAL, stopped_ns), INSTANT(OPTIONAL, resumed_ns),
	{},
};
#undef ROW

#define ROW struct wait
#define PART(kind, member) ADDED(3, kind, "resource_" #member, resource.member)
#define LATE_PART(kind, member) ADDED(4, kind, "resource_" #member, resource.member)
#define ARGUMENT(index) ADDED(2, BITS, "argument_" #index, call.arguments[index])
static const struct column wait_columns[] = {
	TASK("", task), FIELD(STACK, stack), FIELD(STACK, kernel_stack),
	INSTANT(NUMBER, start_ns), FIELD(NUMBER, blocked_ns), FIELD(NUMBER, runqueue_ns),
	FIELD(NUMBER, weight_ns), FIELD(CAUSE, cause), FIELD(NUMBER, cpu),
	FIELD(BOOLEAN, open_start), FIELD(BOOLEAN, open_end), FIELD(BOOLEAN, uninterruptible),
	TASK("waker_", waker), FIELD(STACK, waker_stack), FIELD(STACK, waker_kernel_stack),
	FIELD(BOOLEAN, woken_by_interrupt),
	TASK("owner_", lock_owner),
	TASK("holder_", preemptor), FIELD(NUMBER, held_ns), FIELD(NUMBER, idle_ns),
	AS(STRING, "holder_policy", preemptor_policy), AS(NUMBER, "holder_priority", preemptor_priority), AS(STRING, "holder_cgroup", preemptor_cgroup),
	FIELD(NUMBER, throttled_ns), FIELD(STRING, quota_cgroup),
	FIELD(ID, quota_ns), FIELD(ID, quota_period_ns),
	ADDED(2, STRING, "syscall", call.name), ADDED(2, ID, "argument_count", call.argument_count),
	ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3), ARGUMENT(4), ARGUMENT(5),
	ADDED(2, OPTIONAL, "timeout_ns", call.timeout_ns), ADDED(2, STRING, "state", state),
	ADDED(2, NUMBER, "timeouts", timeouts), ADDED(2, BOOLEAN, "woken_by_timer", woken_by_timer),
	ADDED(2, BOOLEAN, "stack_borrowed", stack_borrowed),
	NEW(BOOLEAN, waker_inferred), NEW(ID, switches), NEW_INSTANT(ID, "asked_ns", asked_ns),
	ADDED(3, RESOURCE, "resource", resource.kind), PART(STRING, name), PART(STRING, device),
	PART(BITS, inode), PART(STRING, protocol), PART(STRING, local), PART(STRING, remote),
	PART(ID, side), NEW_INSTANT(ID, "resource_sent_ns", resource.sent_ns), PART(ID, retransmits),
	PART(ID, rtt_ns), PART(BOOLEAN, zero_window), PART(ID, backlog), PART(STRING, limit),
	PART(ID, limit_bytes), ADDED(3, ID, "peer_pid", peer.pid), ADDED(3, ID, "peer_tid", peer.tid),
	ADDED(3, COMM, "peer_comm", peer.comm),
	ADDED(4, ID, "margin_ns", margin_ns), ADDED(4, ID, "alike", alike),
	ADDED(4, STRING, "locked_in", locked_in), LATE_PART(BOOLEAN, writing),
	LATE_PART(ID, sent_bytes), LATE_PART(ID, received_bytes), LATE_PART(ID, resent_bytes), {},
};
#undef ROW

#define ROW struct sample
static const struct column sample_columns[] = {
	TASK("", task), FIELD(STACK, stack), FIELD(STACK, kernel_stack),
	INSTANT(NUMBER, time_ns), FIELD(NUMBER, weight_ns),
	NEW(OPTIONAL, cpu), NEW(BOOLEAN, short_of_memory), NEW(BOOLEAN, in_interrupt), {},
};
#undef ROW

#define ROW struct allocation
static const struct column allocation_columns[] = {
	TASK("", task), FIELD(STACK, stack),
	INSTANT(NUMBER, time_ns), FIELD(NUMBER, size), FIELD(NUMBER, weight_bytes),
	{},
};
#undef ROW

#define ROW struct span
#define SPAN_TIMES \
	INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns), FIELD(NUMBER, self_ns), \
	FIELD(OPTIONAL, running_ns), FIELD(OPTIONAL, runqueue_ns), FIELD(OPTIONAL, blocked_ns), \
	FIELD(OPTIONAL, paused_ns)
static const struct column span_columns[] = {
	TASK("", task), FIELD(STRING, label), FIELD(KEY, key), SPAN_TIMES,
	FIELD(NUMBER, depth), FIELD(ID, end_tid),
	FIELD(BOOLEAN, key_truncated), FIELD(BOOLEAN, unfinished),
	{},
};
static const struct column short_span_columns[] = {
	FIELD(STRING, label), FIELD(NUMBER, count), SPAN_TIMES,
	{},
};
#undef ROW

#define ROW struct thread
static const struct column thread_columns[] = {
	NAMES("", task), { "serial", COLUMN_NUMBER, offsetof(ROW, serial), .is_serial = true },
	INSTANT(NUMBER, start_ns), FIELD(NUMBER, switches),
	AS(NUMBER, "running_ns", time.running_ns), AS(NUMBER, "runqueue_ns", time.runqueue_ns),
	AS(NUMBER, "blocked_ns", time.blocked_ns), AS(NUMBER, "throttled_ns", time.throttled_ns),
	ADDED(2, BOOLEAN, "estimated", estimated),
	{},
};
#undef ROW

#define ROW struct coverage
static const struct column coverage_columns[] = {
	FIELD(ID, pid), FIELD(COMM, comm),
	FIELD(STRING, runtime), FIELD(STRING, detected_by), FIELD(STRING, reason),
	INSTANT(OPTIONAL, since_ns), INSTANT(NUMBER, start_ns), INSTANT(OPTIONAL, end_ns),
	ADDED(4, STRING, "runtime_version", runtime_version), ADDED(4, STRING, "runtime_state", runtime_state),
	{},
};
#undef ROW

#define ROW struct program
static const struct column process_columns[] = {
	FIELD(ID, pid), FIELD(COMM, comm), AS(STRING, "program", path), FIELD(STRING, script),
	FIELD(ID, parent_pid), FIELD(STRING, cgroup), FIELD(STRING, runtime),
	INSTANT(OPTIONAL, start_ns), INSTANT(NUMBER, since_ns), INSTANT(OPTIONAL, end_ns),
	NEW(STRING, unit), NEW(STRING, container), NEW(STRING, container_id), NEW(STRING, pod),
	NEW(BOOLEAN, followed), {},
};
#undef ROW

#define ROW struct clock_step
static const struct column clock_step_columns[] = {
	INSTANT(NUMBER, time_ns), FIELD(ID, epoch_ns),
	{},
};
#undef ROW

#define ROW struct gap
static const struct column gap_columns[] = {
	INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns), FIELD(BOOLEAN, rebooted),
	{},
};
#undef ROW

#define ROW struct thinning
static const struct column thinning_columns[] = {
	FIELD(STRING, kind), INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns),
	FIELD(NUMBER, factor),
	{},
};
#undef ROW

#define ROW struct turn
static const struct column turn_columns[] = {
	TASK("", task), INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns),
	AS(NUMBER, "running_ns", time.running_ns), AS(NUMBER, "runqueue_ns", time.runqueue_ns),
	AS(NUMBER, "blocked_ns", time.blocked_ns), FIELD(OPTIONAL, waiting),
	FIELD(OPTIONAL, waited_ns), FIELD(BOOLEAN, open), {},
};
#undef ROW

#define ROW struct disk_load
static const struct column disk_load_columns[] = {
	TASK("", task), FIELD(STRING, device), FIELD(STRING, cgroup), FIELD(STRING, file),
	INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns), FIELD(NUMBER, requests),
	FIELD(NUMBER, read_bytes), FIELD(NUMBER, written_bytes), FIELD(BOOLEAN, inferred), {},
};
#undef ROW

#define ROW struct interruption
static const struct column interruption_columns[] = {
	FIELD(NUMBER, cpu), INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns),
	FIELD(NUMBER, stolen_ns), {},
};
#undef ROW

#define ROW struct mark
static const struct column mark_columns[] = {
	TASK("", task), INSTANT(NUMBER, time_ns), FIELD(STRING, because), {},
};
#undef ROW

#define ROW struct dump_cause
static const struct column dump_cause_columns[] = {
	TASK("", task), INSTANT(NUMBER, start_ns), FIELD(NUMBER, duration_ns),
	FIELD(STRING, kind), FIELD(STRING, summary), INSTANT(NUMBER, due_ns), {},
};
#undef ROW

#define ROW struct finding
static const struct column finding_columns[] = {
	FIELD(STRING, kind), FIELD(STRING, verdict), FIELD(STRING, because),
	INSTANT(NUMBER, start_ns), INSTANT(NUMBER, end_ns), FIELD(NUMBER, duration_ns),
	FIELD(NUMBER, waits), FIELD(NUMBER, weight_ns), FIELD(BOOLEAN, sampled), FIELD(BOOLEAN, open),
	{},
};
#undef ROW

#define ROW struct finding_step
static const struct column step_columns[] = {
	FIELD(NUMBER, id), FIELD(NUMBER, depth), FIELD(STRING, actor), FIELD(STRING, name),
	TASK("", task), FIELD(COMM, process), FIELD(STRING, cgroup), FIELD(STRING, unit),
	FIELD(STRING, container), FIELD(STRING, container_id), FIELD(STRING, pod),
	FIELD(STRING, script), FIELD(BOOLEAN, traced), FIELD(BOOLEAN, followed),
	INSTANT(NUMBER, start_ns), INSTANT(NUMBER, end_ns), FIELD(NUMBER, duration_ns),
	FIELD(NUMBER, low_ns), FIELD(NUMBER, high_ns),
	FIELD(STRING, purpose), FIELD(STRING, noun), FIELD(CAUSE, cause), FIELD(RESOURCE, resource),
	FIELD(STACK, stack), FIELD(STACK, kernel_stack), FIELD(STACK, trunk_stack),
	FIELD(BOOLEAN, reply), FIELD(BOOLEAN, stack_borrowed), FIELD(BOOLEAN, event_loop),
	FIELD(BOOLEAN, multiplexing), FIELD(BOOLEAN, idle), FIELD(BOOLEAN, in_interrupts),
	FIELD(NUMBER, count), FIELD(NUMBER, threads), FIELD(ID, busy_workers),
	FIELD(STRING, link), FIELD(BOOLEAN, inferred), FIELD(BOOLEAN, aside), FIELD(NUMBER, percent),
	FIELD(ID, wait_row), FIELD(ID, pause_row), FIELD(ID, turn_row),
	FIELD(BOOLEAN, has_load), AS(STRING, "device", load.device), AS(STRING, "file", load.file),
	AS(NUMBER, "requests", load.requests), AS(NUMBER, "read_bytes", load.read_bytes),
	AS(NUMBER, "written_bytes", load.written_bytes),
	FIELD(BOOLEAN, has_interruption), AS(NUMBER, "interrupted_ns", interruption.duration_ns),
	AS(NUMBER, "stolen_ns", interruption.stolen_ns), {},
};
#undef ROW

#define ROW struct stats
#define COUNTER(member) AS(NUMBER, #member, counters.member)
#define LOST(name, kind) AS(NUMBER, "lost_" name, counters.lost[kind])
#define CACHE(member) AS(NUMBER, "cache_" #member, cache.member)
static const struct column stats_columns[] = {
	FIELD(STRING, host), FIELD(STRING, kernel), FIELD(STRING, version), FIELD(STRING, target),
	INSTANT(NUMBER, start_ns), FIELD(ID, start_epoch_ns), FIELD(NUMBER, duration_ns),
	FIELD(BOOLEAN, finished),
	FIELD(ID, wait_period_ns), FIELD(ID, runqueue_period_ns), FIELD(ID, sample_period_ns),
	FIELD(ID, alloc_period_bytes),
	FIELD(NUMBER, wait_period_factor), FIELD(NUMBER, alloc_period_factor),
	FIELD(NUMBER, span_min_ns), FIELD(NUMBER, stack_bytes),
	COUNTER(records), COUNTER(produced),
	LOST("stack", LOSS_STACK), LOST("thread", LOSS_THREAD), LOST("wait", LOSS_WAIT),
	LOST("cpu", LOSS_CPU), LOST("signal", LOSS_SIGNAL), LOST("probe", LOSS_PROBE),
	LOST("other", LOSS_OTHER), COUNTER(lost_mappings), COUNTER(missed_threads),
	COUNTER(stacks), COUNTER(cut_stacks), COUNTER(short_stacks),
	ADDED(4, NUMBER, "managed_frames", counters.managed_frames),
	ADDED(4, NUMBER, "unnamed_managed_frames", counters.unnamed_managed_frames),
	CACHE(bytes), CACHE(peak_bytes), CACHE(mapped_bytes), CACHE(files), CACHE(loads),
	CACHE(evictions), CACHE(entry_bytes), CACHE(name_bytes), CACHE(unwind_bytes),
	CACHE(line_bytes), CACHE(build_id_bytes), CACHE(elfutils_bytes),
	ADDED(4, STRING, "kernel_lacks", kernel_lacks),
	{},
};
#undef ROW

#define INTERVAL "start_ns", "start_ns + duration_ns"

static const struct table_schema tables[TABLE_COUNT] = {
	[TABLE_PAUSES] = { "pauses", pause_columns, INTERVAL, "pid, start_ns" },
	[TABLE_PAUSE_THREADS] = { "pause_threads", pause_thread_columns,
		"pause_start_ns", "pause_start_ns", "pause_start_ns, tid" },
	[TABLE_WAITS] = { "waits", wait_columns,
		"start_ns", "start_ns + blocked_ns + runqueue_ns" },
	[TABLE_SAMPLES] = { "samples", sample_columns, "time_ns", "time_ns" },
	[TABLE_NEIGHBOURS] = { "neighbours", sample_columns, "time_ns", "time_ns" },
	[TABLE_ALLOCATIONS] = { "allocations", allocation_columns, "time_ns", "time_ns" },
	[TABLE_SPANS] = { "spans", span_columns, INTERVAL },
	[TABLE_SHORT_SPANS] = { "short_spans", short_span_columns, "start_ns", "start_ns" },
	[TABLE_THREADS] = { "threads", thread_columns,
		"start_ns", "start_ns + running_ns + runqueue_ns + blocked_ns" },
	[TABLE_COVERAGE] = { "coverage", coverage_columns,
		"start_ns", "ifnull(end_ns, 1 << 62)", "pid, start_ns" },
	[TABLE_PROCESSES] = { "processes", process_columns,
		"since_ns", "ifnull(end_ns, 1 << 62)", "pid, since_ns", .since = 2 },
	[TABLE_CLOCK_STEPS] = { "clock_steps", clock_step_columns,
		"time_ns", "time_ns", "time_ns", .since = 2 },
	[TABLE_GAPS] = { "gaps", gap_columns, INTERVAL, .since = 2 },
	[TABLE_THINNING] = { "thinning", thinning_columns, INTERVAL, .since = 2 },
	[TABLE_TURNS] = { "turns", turn_columns, INTERVAL, "tid, start_ns", .since = 3 },
	[TABLE_DISK_LOADS] = { "disk_loads", disk_load_columns, INTERVAL, .since = 3 },
	[TABLE_INTERRUPTIONS] = { "interruptions", interruption_columns, INTERVAL, .since = 3 },
	[TABLE_MARKS] = { "marks", mark_columns, "time_ns", "time_ns", .since = 3 },
	[TABLE_DUMP_CAUSES] = { "dump_causes", dump_cause_columns, INTERVAL, .since = 4 },
	[TABLE_FINDINGS] = { "findings", finding_columns, "start_ns", "end_ns", .since = 4 },
	[TABLE_STEPS] = { "steps", step_columns, "start_ns", "end_ns", .since = 4 },
	[TABLE_STATS] = { "stats", stats_columns, INTERVAL, "start_ns" },
};

/* A stack is its innermost frame plus the stack of its caller, so shared callers are shared. */
static const char shared_tables[] =
	"PRAGMA application_id = " G_STRINGIFY(CAPTURE_APPLICATION_ID) ";"
	"PRAGMA user_version = " G_STRINGIFY(CAPTURE_FORMAT) ";"
	"CREATE TABLE strings (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);"
	"CREATE TABLE frames (id INTEGER PRIMARY KEY, function INTEGER, module INTEGER,"
	" source INTEGER, line INTEGER, flags INTEGER);"
	"CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, frame INTEGER, cut INTEGER);"
	"CREATE TABLE open_waits (tid INTEGER PRIMARY KEY, start_ns INTEGER);";

static const char indexes[] =
	"CREATE INDEX waits_by_thread ON waits (tid, start_ns);"
	"CREATE INDEX samples_by_thread ON samples (tid, time_ns);"
	"CREATE INDEX neighbours_by_thread ON neighbours (tid, time_ns);";
/* clang-format on */

const struct table_schema *schema_of(enum table table)
{
	return &tables[table];
}

static void append_create(GString *sql, const struct table_schema *table)
{
	g_string_append_printf(sql, "CREATE TABLE %s (", table->name);
	for (const struct column *column = table->columns; column->name; column++)
		g_string_append_printf(sql, "%s%s %s", column == table->columns ? "" : ", ",
				       column->name,
				       column_is_named(column->kind) ? "TEXT" : "INTEGER");
	if (table->key)
		g_string_append_printf(sql, ", UNIQUE (%s) ON CONFLICT REPLACE", table->key);
	g_string_append(sql, ");");
}

int schema_create(sqlite3 *db)
{
	g_autoptr(GString) sql = g_string_new(shared_tables);

	for (enum table table = 0; table < TABLE_COUNT; table++)
		append_create(sql, &tables[table]);
	return sqlite3_exec(db, sql->str, NULL, NULL, NULL);
}

int schema_create_indexes(sqlite3 *db)
{
	return sqlite3_exec(db, indexes, NULL, NULL, NULL);
}
