// SPDX-License-Identifier: GPL-2.0
/*
 * A row is judged once the rows that follow it have shown its thread's habits. It is told a little
 * later still, since a stall that ends after it may have it on its chain.
 */
#include "diagnose/judge.h"

#include "diagnose/episodes.h"
#include "diagnose/deadlocks.h"
#include "diagnose/parked.h"
#include "diagnose/weighing.h"
#include "diagnose/work_pools.h"
#include "util/array.h"

#define FOLD_NS (300 * NS_PER_MS)
#define MAX_SLOWEST 8
#define LONGEST_SAMPLE_NS (40 * NS_PER_MS)
/* An open turn with no row for this long has ended unseen. */
#define STALE_TURN_NS (5 * NS_PER_S)
#define SWEEP_NS (10 * NS_PER_S)

struct limits {
	int64_t hindsight_ns, bytes;
	unsigned int threads;
};

static const struct limits live_limits = { 500 * NS_PER_MS, 6 << 20, 8192 };
static const struct limits replay_limits = { 30 * NS_PER_S, 48 << 20, 131072 };

struct judge {
	struct judge_options options;
	struct judge_sink sink;
	const struct limits *limits;
	struct history history;
	struct scales scales;
	struct episodes *episodes;
	struct work_pools *pools;
	struct entry *unjudged, *untold; /* the oldest of each; NULL if there is none */
	int64_t now_ns, told_ns, swept_ns;
	GPtrArray *open_stalls;
	GHashTable *open_turns; /* their occurrences, by thread */
	int64_t slowest_ns[2][MAX_SLOWEST]; /* of finished spans, and of unfinished ones */
};

static void tell(const struct judge *judge, const struct occurrence *occurrence)
{
	if (judge->sink.on_occurrence)
		judge->sink.on_occurrence(judge->sink.context, occurrence);
}

struct judge *judge_create(const struct judge_options *options, const struct stats *stats,
			   const struct judge_sink *sink)
{
	static const struct selection everything;
	struct judge *judge = g_new0(struct judge, 1);

	judge->options = *options;
	judge->options.selection = options->selection ?: &everything;
	judge->options.slowest_spans = MIN(options->slowest_spans, MAX_SLOWEST);
	judge->options.enough_ns = options->enough_ns ?: INT64_MAX;
	judge->sink = *sink;
	judge->limits = options->is_live ? &live_limits : &replay_limits;
	history_init(&judge->history, judge->limits->threads);
	judge->history.stats.wait_period_ns = stats->wait_period_ns;
	judge->history.stats.runqueue_period_ns = stats->runqueue_period_ns;
	judge->scales = (struct scales){ &judge->history, &judge->options, sink->on_occurrence };
	judge->episodes = episodes_create(&judge->history, &judge->options, &judge->sink);
	judge->pools = work_pools_create(&judge->scales, &judge->sink);
	judge->open_stalls = g_ptr_array_new_with_free_func(occurrence_put);
	judge->open_turns = g_hash_table_new_full(NULL, NULL, NULL, occurrence_put);
	return judge;
}

void judge_destroy(struct judge *judge)
{
	if (!judge)
		return;
	g_ptr_array_unref(judge->open_stalls);
	g_hash_table_destroy(judge->open_turns);
	work_pools_destroy(judge->pools);
	episodes_destroy(judge->episodes);
	history_deinit(&judge->history);
	g_free(judge);
}

static void judge_entry(struct judge *judge, struct entry *entry)
{
	if (entry->table == TABLE_WAITS)
		weigh_wait(&judge->scales, entry);
	else if (entry->table == TABLE_PAUSES && judge->sink.on_occurrence)
		weigh_pause(&judge->scales, entry);
	else if (entry->table == TABLE_TURNS && judge->sink.on_occurrence)
		weigh_turn(&judge->scales, entry);
	else if (entry->table == TABLE_SPANS)
		judge->sink.on_span(judge->sink.context,
				    chain_of_span(&(struct chain){ &judge->history }, entry));
}

static bool is_wanted(const struct judge *judge, const struct occurrence *occurrence)
{
	return occurrence && (occurrence_counts(occurrence) || judge->options.tells_hidden);
}

static void tell_part(struct judge *judge, struct entry *entry, const struct wait_part *part)
{
	bool is_queued = cause_is_queued(part->cause);
	struct occurrence *occurrence = g_steal_pointer(&entry->occurrences[is_queued]);
	struct ruling ruling = entry->rulings[is_queued];
	enum verdict verdict;

	if (occurrence && occurrence->verdict != VERDICT_SHORT)
		ruling = (struct ruling){ occurrence->verdict, occurrence->because,
					  occurrence->kind };
	/* A client that is answered quickly spends its time waiting, and is not held up. */
	else if (ruling.because == BECAUSE_REPLY)
		ruling.verdict = VERDICT_IDLE;
	verdict = occurrence			    ? occurrence->verdict :
		  ruling.verdict <= VERDICT_UNKNOWN ? VERDICT_SHORT :
						      ruling.verdict;
	if (entry->is_folded[is_queued])
		verdict = VERDICT_FOLDED;
	if (occurrence)
		occurrence->verdict = verdict;
	if (judge->sink.on_wait && !entry->is_sampled)
		judge->sink.on_wait(judge->sink.context, &entry->wait, part, verdict,
				    ruling.verdict == VERDICT_STALL);
	if (judge->sink.on_occurrence && ruling.verdict == VERDICT_STALL &&
	    verdict != VERDICT_FOLDED && part->duration_ns < longest_in_episode(part->cause) &&
	    entry->wait.weight_ns && !entry->wait.open_end)
		episodes_add(judge->episodes, entry, part, ruling,
			     is_wanted(judge, occurrence) ? occurrence : NULL);
	else if (is_wanted(judge, occurrence))
		tell(judge, occurrence);
	occurrence_put(occurrence);
}

/* One that goes on has a row each second. */
static void tell_turn(struct judge *judge, struct entry *entry)
{
	struct occurrence *occurrence = g_steal_pointer(&entry->occurrences[0]);
	void *tid = ID_KEY(entry->turn.task.tid);

	g_hash_table_remove(judge->open_turns, tid);
	if (occurrence && entry->is_folded[0])
		occurrence->verdict = VERDICT_FOLDED;
	if (occurrence && occurrence_counts(occurrence)) {
		occurrence->was_told = entry->log->told_turn_ns == occurrence->start_ns;
		entry->log->told_turn_ns = occurrence->start_ns;
		if (occurrence->open && judge->options.is_live)
			g_hash_table_insert(judge->open_turns, tid, occurrence_get(occurrence));
	}
	if (is_wanted(judge, occurrence))
		tell(judge, occurrence);
	occurrence_put(occurrence);
}

static void tell_entry(struct judge *judge, struct entry *entry)
{
	struct wait_part parts[2];
	unsigned int count;

	if (entry->table == TABLE_PAUSES && entry->occurrences[0]) {
		tell(judge, entry->occurrences[0]);
		occurrence_put(g_steal_pointer(&entry->occurrences[0]));
	}
	if (entry->table == TABLE_TURNS)
		tell_turn(judge, entry);
	if (entry->table != TABLE_WAITS)
		return;
	count = wait_split(&entry->wait, entry->need.cause, parts);
	for (const struct wait_part *part = parts; part < parts + count; part++) {
		if (is_selected(&judge->scales, &entry->wait.task, part->start_ns,
				part->duration_ns))
			tell_part(judge, entry, part);
	}
}

/* Habits and open waits keep stacks too, which must not leave the chains with no rows at all. */
static bool is_full(const struct judge *judge)
{
	return history_bytes(&judge->history) > judge->limits->bytes &&
	       judge->history.entry_bytes > judge->limits->bytes / 6;
}

/* The older part of the history is what the chains of the newer run through. */
static bool is_crowded(const struct judge *judge, const struct entry *entry, int64_t eighths)
{
	const struct history *history = &judge->history;

	return is_full(judge) && entry->id - history->oldest->id <=
					 (history->last_id - history->oldest->id) / 8 * eighths;
}

static void judge_until(struct judge *judge, int64_t until_ns)
{
	while (judge->unjudged &&
	       (judge->unjudged->end_ns <= until_ns || is_crowded(judge, judge->unjudged, 4))) {
		judge_entry(judge, judge->unjudged);
		judge->unjudged = judge->unjudged->next;
	}
}

static void tell_until(struct judge *judge, int64_t until_ns)
{
	while (judge->untold != judge->unjudged &&
	       (judge->untold->end_ns <= until_ns || is_crowded(judge, judge->untold, 3))) {
		judge->told_ns = MAX(judge->told_ns, judge->untold->end_ns);
		tell_entry(judge, judge->untold);
		judge->untold = judge->untold->next;
	}
	judge->told_ns = MAX(judge->told_ns, until_ns);
	episodes_expire(judge->episodes, judge->told_ns);
}

static void catch_up(struct judge *judge)
{
	struct history *history = &judge->history;
	int64_t judged_ns = judge->now_ns - judge->limits->hindsight_ns;

	work_pools_look(judge->pools, judge->now_ns - judge->limits->hindsight_ns / 2);
	judge_until(judge, judged_ns);
	tell_until(judge, judged_ns - FOLD_NS);
	while (history->oldest != judge->untold && is_full(judge))
		history_forget_oldest(history);
}

static struct entry *add(struct judge *judge, enum table table, const void *row)
{
	struct entry *entry = history_add(&judge->history, table, row);

	judge->unjudged = judge->unjudged ?: entry;
	judge->untold = judge->untold ?: entry;
	judge->now_ns = MAX(judge->now_ns, entry->end_ns);
	if (table == TABLE_WAITS || table == TABLE_SAMPLES)
		work_pools_note(judge->pools, entry);
	return entry;
}

static void take_mark(struct entry *entry)
{
	const struct thread_log *log = entry->log;
	int64_t start_ns =
		entry->table == TABLE_TURNS ? entry->turn.start_ns : entry->wait.start_ns;

	if (log->marked_ns >= start_ns && log->marked_ns < entry->end_ns)
		entry->mark = log->mark;
}

static void learn_wait(struct judge *judge, struct entry *entry)
{
	if (task_is_parked(&entry->wait.task))
		parked_learn(&judge->history, entry);
	else
		rules_learn_wait(&judge->history, entry);
}

static void add_wait(struct judge *judge, const struct wait *wait)
{
	struct entry *entry = add(judge, TABLE_WAITS, wait);

	entry->was_told = entry->log->told_open_ns > wait->start_ns;
	take_mark(entry);
	learn_wait(judge, entry);
}

/* Reclaim often runs without sleeping, and the thread is no less held up. */
static void add_sample(struct judge *judge, const struct sample *sample)
{
	int64_t length_ns = MIN(sample->weight_ns, MIN(sample->time_ns, LONGEST_SAMPLE_NS));
	struct entry *entry;

	if (!sample->short_of_memory || !length_ns) {
		rules_learn_sample(&judge->history, add(judge, TABLE_SAMPLES, sample));
		return;
	}
	entry = add(judge, TABLE_WAITS,
		    &(struct wait){ sample->task, sample->stack, sample->kernel_stack,
				    sample->time_ns - length_ns, length_ns, .weight_ns = length_ns,
				    .cause = CAUSE_MEMORY, .state = "reclaiming",
				    .call.timeout_ns = UNKNOWN });
	entry->need = (struct need){ PURPOSE_MEMORY, CAUSE_MEMORY };
	entry->is_sampled = true;
}

static bool is_among_slowest(struct judge *judge, const struct span *span)
{
	int64_t *slowest_ns = judge->slowest_ns[span->unfinished], *least_ns = slowest_ns;

	for (unsigned int i = 0; i < judge->options.slowest_spans; i++) {
		if (slowest_ns[i] < *least_ns)
			least_ns = &slowest_ns[i];
	}
	if (!judge->options.slowest_spans || span->duration_ns < *least_ns)
		return false;
	*least_ns = span->duration_ns + 1;
	return true;
}

static void note_in_span(struct entry *entry, const struct span *span)
{
	const struct wait *wait = &entry->wait;

	if (overlap(wait->start_ns, entry->end_ns, span->start_ns,
		    span->start_ns + span->duration_ns) > wait_duration(wait) / 2 &&
	    (!wait->task.goid || !span->task.goid || wait->task.goid == span->task.goid))
		entry->is_in_span = true;
}

/* A span that never ends, or that moves to another thread, may well have idle time in it. */
static void add_span(struct judge *judge, const struct span *span)
{
	const struct thread_log *log =
		span->duration_ns >= judge->options.min_ns && !span->end_tid && !span->unfinished ?
			history_find(&judge->history, &span->task) :
			NULL;
	struct entry **first = log ? track_after(&log->waits, span->start_ns) : NULL;
	int left = 1024;

	for (struct entry **at = log ? track_end(&log->waits) : NULL; at > first && left--;)
		note_in_span(*--at, span);
	if (is_selected(&judge->scales, &span->task, span->start_ns, span->duration_ns) &&
	    is_among_slowest(judge, span))
		add(judge, TABLE_SPANS, span);
}

static void add_account(struct judge *judge, const struct thread *thread)
{
	struct thread_log *log = history_find(&judge->history, &thread->task);

	if (!log || thread->estimated)
		return;
	if (!time_split_total(&log->time))
		log->accounted_from_ns = thread->start_ns;
	time_split_add(&log->time, &thread->time);
}

static void add_mark(struct judge *judge, const struct mark *mark)
{
	struct thread_log *log = history_log(&judge->history, &mark->task);

	log->marked_ns = mark->time_ns;
	log->mark = because_from_name(mark->because);
	if (log->open)
		take_mark(log->open);
}

void judge_put_open_wait(struct judge *judge, const struct wait *wait)
{
	struct thread_log *log = history_find(&judge->history, &wait->task);
	struct entry *entry;

	/* A dump has those of an earlier recorder too. */
	if (log && log->open && !judge->options.is_live) {
		weigh_wait(&judge->scales, log->open);
		tell_entry(judge, log->open);
	}
	entry = history_open(&judge->history, wait);
	work_pools_note(judge->pools, entry);
	entry->was_told = entry->log->told_open_ns > wait->start_ns;
	take_mark(entry);
	learn_wait(judge, entry);
}

void judge_end_open_wait(struct judge *judge, int64_t tid)
{
	struct thread_log *log = history_find(&judge->history, &(struct task){ .tid = tid });

	if (log)
		history_close(&judge->history, log);
}

void judge_put(void *context, enum table table, const void *row)
{
	struct judge *judge = context;

	switch (table) {
	case TABLE_WAITS:
		if (((const struct wait *)row)->open_end)
			judge_put_open_wait(judge, row);
		else
			add_wait(judge, row);
		break;
	case TABLE_SAMPLES:
		add_sample(judge, row);
		break;
	case TABLE_TURNS:
		take_mark(add(judge, table, row));
		break;
	case TABLE_DISK_LOADS:
	case TABLE_INTERRUPTIONS:
	case TABLE_NEIGHBOURS:
	case TABLE_PAUSES:
		add(judge, table, row);
		break;
	case TABLE_SPANS:
		add_span(judge, row);
		break;
	case TABLE_THREADS:
		add_account(judge, row);
		break;
	case TABLE_COVERAGE:
		roster_add_coverage(judge->history.roster, row);
		break;
	case TABLE_PROCESSES:
		roster_add_program(judge->history.roster, row);
		break;
	case TABLE_MARKS:
		add_mark(judge, row);
		break;
	default:
		return;
	}
	catch_up(judge);
}

/* Leaves each open wait's verdict in its entry, and returns the entries. */
static GPtrArray *judge_open_waits(struct judge *judge)
{
	GPtrArray *entries = history_open_waits(&judge->history);

	for (unsigned int i = 0; i < entries->len; i++) {
		struct entry *entry = entries->pdata[i];

		if (judge->options.is_live) {
			/* It may have outlasted the stall that it was part of. */
			entry->is_folded[0] = entry->is_folded[1] = false;
			wait_extend(&entry->wait, judge->now_ns);
			entry->end_ns = entry->wait.start_ns + wait_duration(&entry->wait);
		}
	}
	for (unsigned int i = 0; i < entries->len; i++)
		weigh_wait(&judge->scales, entries->pdata[i]);
	deadlocks_find(&judge->history, entries);
	return entries;
}

static gboolean list_unless_stale(void *tid, void *turn, void *context)
{
	struct judge *judge = context;

	if (((const struct occurrence *)turn)->end_ns < judge->now_ns - STALE_TURN_NS)
		return true;
	g_ptr_array_add(judge->open_stalls, occurrence_get(turn));
	return false;
}

void judge_look(struct judge *judge)
{
	g_autoptr(GPtrArray) entries = judge_open_waits(judge);

	g_ptr_array_set_size(judge->open_stalls, 0);
	g_hash_table_foreach_remove(judge->open_turns, list_unless_stale, judge);
	for (unsigned int i = 0; i < entries->len; i++) {
		struct entry *entry = entries->pdata[i];
		bool is_queued = entry->wait.runqueue_ns;
		struct occurrence *occurrence = entry->occurrences[is_queued];

		if (!is_wanted(judge, occurrence) || entry->is_folded[is_queued])
			continue;
		if (occurrence_counts(occurrence))
			g_ptr_array_add(judge->open_stalls, occurrence_get(occurrence));
		/* A lock that was only slow may since have become part of a deadlock. */
		if (entry->was_told && entry->told_kind == occurrence->kind)
			continue;
		occurrence->was_told = false;
		tell(judge, occurrence);
		entry->was_told = true;
		entry->told_kind = occurrence->kind;
		entry->log->told_open_ns = entry->wait.start_ns + wait_duration(&entry->wait) / 2;
	}
}

void judge_advance(struct judge *judge, int64_t now_ns)
{
	judge->now_ns = MAX(judge->now_ns, now_ns);
	catch_up(judge);
	/* Their habits hold stacks, which would crowd the rows out. */
	if (judge->options.is_live && now_ns - judge->swept_ns >= SWEEP_NS) {
		judge->swept_ns = now_ns;
		history_forget_gone(&judge->history);
	}
}

void judge_finish(struct judge *judge)
{
	g_autoptr(GPtrArray) open = NULL;

	judge_until(judge, INT64_MAX);
	open = judge_open_waits(judge);
	work_pools_look(judge->pools, INT64_MAX);
	tell_until(judge, INT64_MAX);
	for (unsigned int i = 0; i < open->len; i++)
		tell_entry(judge, open->pdata[i]);
	g_ptr_array_set_size(judge->open_stalls, 0);
}

const GPtrArray *judge_open_stalls(const struct judge *judge)
{
	return judge->open_stalls;
}

int64_t judge_told_until(const struct judge *judge)
{
	return judge->told_ns;
}

void judge_explain(const struct judge *judge, struct step *step, const struct task *task,
		   bool was_just_asked)
{
	chain_at_other_end(&(struct chain){ &judge->history }, step, task, was_just_asked);
}

struct process_names judge_process(const struct judge *judge, const struct task *task,
				   int64_t time_ns)
{
	return roster_find(judge->history.roster, task, time_ns);
}
