// SPDX-License-Identifier: GPL-2.0
#include "record/probes.h"

#include <errno.h>
#include <string.h>

#include "util/array.h"
#include "util/clock.h"

/* A program that is run again and again keeps its probes; a deleted one is not held for ever. */
#define KEEP_UNMAPPED_NS (300 * NS_PER_S)
#define MAX_UNMAPPED_FILES 128

G_STATIC_ASSERT(sizeof(struct probe_plan) <= INSPECT_MAX_BYTES);
G_STATIC_ASSERT(sizeof(struct plan_request) <= INSPECT_MAX_BYTES);

/* Planting normally takes milliseconds. Beyond these, it goes on without us. */
#define PATIENCE_NS (10 * NS_PER_S)
#define NAMED_PATIENCE_NS (120 * NS_PER_S)
#define HASTY_PATIENCE_NS (50 * NS_PER_MS)
#define RETRY_NS NS_PER_S
#define LONGEST_SWEEP_GAP_NS (256 * NS_PER_S)

#define WHY_STUCK \
	"probing its runtime has to wait for a process that is stuck with its memory map locked"
#define WHY_SILENT "its runtime's file does not answer"
#define WHY_WRITTEN "its runtime's file is being written"
#define WHY_LATE "its runtime's file could not be probed in time"
#define WHY_FAILED "its runtime's file could not be probed"

enum file_state {
	FILE_UNREAD,
	FILE_UNSTAMPED, /* it calls for probes, but may have changed since it was read */
	FILE_UNPLANTED,
	FILE_PLANTED,
	FILE_LEFT_ALONE,
};

struct known_file {
	struct mapped_file *file;
	struct file_facts facts;
	enum file_state state;
	uint64_t spans; /* a bit for each --span in it */
	bool is_in_module, is_named, has_warned, has_semaphores;
	bool is_untold; /* some process was told that probing had been put off */
	bool may_be_unplanted; /* in a fork of a process that rests */
	int64_t mapped_ns;
	int64_t rested_ns; /* when the latest rest from it began */
	int64_t swept_ns, sweep_gap_ns; /* of the latest sweep that replanted */
};

G_STATIC_ASSERT(MAX_SPAN_SPECS <= 64);

struct probes {
	struct control *control;
	struct symbolizer *symbolizer;
	const struct record_options *options;
	GHashTable *files; /* by ID */
	int64_t now, retry_ns;
	bool is_held_up; /* some file waits for a stuck process, as others may have to */
	unsigned int unmapped;
	bool is_live, is_frozen;
};

static void free_file(void *data)
{
	mapped_file_put(((struct known_file *)data)->file);
	g_free(data);
}

struct probes *probes_create(struct control *control, struct symbolizer *symbolizer,
			     const struct record_options *options)
{
	struct probes *probes = g_new0(struct probes, 1);

	probes->control = control;
	probes->symbolizer = symbolizer;
	probes->options = options;
	probes->files = g_hash_table_new_full(NULL, NULL, NULL, free_file);
	return probes;
}

void probes_destroy(struct probes *probes)
{
	if (!probes)
		return;
	g_hash_table_destroy(probes->files);
	g_free(probes);
}

/* False if @file is no program or library. */
static bool ask_for_plan(struct probes *probes, struct mapped_file *file,
			 const struct plan_request *request, struct probe_plan *plan)
{
	if (!symbolizer_inspect(probes->symbolizer, file, request, sizeof(*request), plan,
				sizeof(*plan)))
		return false;
	plan->count = MIN(plan->count, PLAN_MAX_PROBES);
	return true;
}

/* The plan is the child's word. What a probe may do is decided here, from its role. */
static int add_probe(struct probes *probes, struct known_file *known, uint64_t stamp,
		     const struct planned_probe *probe, struct error *error)
{
	struct probe_request request = {
		.stamp = stamp,
		.offset = probe->offset,
		.semaphore_offset = probe->semaphore_offset,
		.cookie = probe->role | probe->owner << 8,
		.argument_count = MIN(probe->argument_count, STALLSNOOP_ARGUMENTS),
	};

	for (unsigned int i = 0; i < request.argument_count; i++) {
		request.arguments[i] = probe->arguments[i];
		if (probe->arguments[i].flags & STALLSNOOP_ARGUMENT_TEXT)
			request.cookie |= 1 << (16 + i);
	}
	if (probe->role == PROBE_PAUSE_BEGIN || probe->role == PROBE_ALLOCATION)
		request.flags = STALLSNOOP_PROBE_STACK;
	if (probe->role == PROBE_PAUSE_END)
		request.flags = STALLSNOOP_PROBE_LATE_STACK;
	if (probe->role == PROBE_SPAN_CALL)
		request.flags = STALLSNOOP_PROBE_RETURN;
	if (probe->role == PROBE_ALLOCATION)
		request.period = probes->options->alloc_period_bytes;
	if (probe->role <= PROBE_PAUSE_END)
		request.flags |= STALLSNOOP_PROBE_MAY_REST;
	return control_add_probe(probes->control, mapped_file_fd(known->file), &request, error);
}

static bool has_role(const struct probe_plan *plan, enum probe_role role)
{
	for (uint32_t i = 0; i < plan->count; i++) {
		if (plan->probes[i].role == role)
			return true;
	}
	return false;
}

static bool makes_sense(const struct probe_plan *plan, bool is_span)
{
	for (uint32_t i = 0; i < plan->count; i++) {
		if (plan->probes[i].role >= PROBE_ROLE_COUNT ||
		    (plan->probes[i].role == PROBE_SPAN_CALL && !is_span))
			return false;
	}
	return true;
}

static int add_plan(struct probes *probes, struct known_file *known, uint64_t stamp,
		    const struct probe_plan *plan, bool is_span, struct error *error)
{
	errno = EINVAL;
	if (!makes_sense(plan, is_span))
		return error_set(error, "the plan for it makes no sense");
	for (uint32_t i = 0; i < plan->count; i++) {
		known->is_in_module = true;
		known->has_semaphores |= plan->probes[i].semaphore_offset != 0;
		if (add_probe(probes, known, stamp, &plan->probes[i], error))
			return -1;
	}
	return 0;
}

static int plan_span_in(struct probes *probes, const struct span_spec *spec,
			struct mapped_file *file, struct probe_plan *plan, struct error *error)
{
	struct plan_request request = { .site = spec->site };

	if (!ask_for_plan(probes, file, &request, plan))
		return error_set(error,
				 "span %s: %s is not an " PROCESSOR_NAME " program or library",
				 spec->label, spec->path);
	errno = EINVAL;
	if (plan->left_out)
		return error_set(error, "span %s: it has more than %d sites, which is the most",
				 spec->label, PLAN_MAX_PROBES);
	return plan->span_fault ? span_explain_fault(spec, plan->span_fault, error) : 0;
}

static int add_spans_in(struct probes *probes, struct known_file *known, uint64_t stamp,
			struct probe_plan *plan, struct error *error)
{
	for (unsigned int i = 0; i < probes->options->span_count; i++) {
		if (!(known->spans >> i & 1))
			continue;
		if (plan_span_in(probes, probes->options->spans[i], known->file, plan, error))
			return -1;
		for (uint32_t j = 0; j < plan->count; j++)
			plan->probes[j].owner = i + 1;
		if (add_plan(probes, known, stamp, plan, true, error))
			return -1;
	}
	return 0;
}

static void set_state(struct known_file *known, enum file_state state, const char *why)
{
	known->state = state;
	known->facts.why_unprobed = why;
	known->is_untold |= why && state != FILE_LEFT_ALONE;
}

/* By errno. Returns -1 only where trying again would not help. */
static int take_failure(struct known_file *known)
{
	if (errno == ESTALE || errno == ETIMEDOUT) {
		set_state(known, FILE_UNSTAMPED, errno == ESTALE ? WHY_WRITTEN : WHY_SILENT);
		return 0;
	}
	set_state(known, FILE_LEFT_ALONE, errno == ESHUTDOWN ? WHY_LATE : WHY_FAILED);
	return errno == ESHUTDOWN ? 0 : -1;
}

static void note_plan(struct probes *probes, struct known_file *known,
		      const struct probe_plan *plan)
{
	const char *path = mapped_file_path(known->file);

	if (runtime_at(plan->runtime) && runtime_at(plan->runtime)->name) {
		known->facts.runtime = plan->runtime;
		known->facts.path = g_intern_string(path);
		known->facts.uses_musl = plan->uses_musl;
	}
	known->facts.sees_pauses = has_role(plan, PROBE_PAUSE_BEGIN);
	if (known->state != FILE_UNREAD)
		return;
	if (plan->left_out)
		log_warning("%s has more than %d places to probe; the rest go unseen", path,
			    PLAN_MAX_PROBES);
	if (probes->is_live && has_role(plan, PROBE_SPAN_BEGIN))
		log_warning(
			"%s was loaded during the recording, so its first spans may be missing; "
			"--probe-file prevents that",
			path);
}

/* The stamp comes first, so that it vouches for what the child reads. */
static int plan_file(struct probes *probes, struct known_file *known, struct error *error)
{
	struct plan_request request = {
		.pauses = !probes->options->no_probes,
		.allocations = probes->options->alloc_period_bytes,
		.header_spans = probes->options->header_spans,
		.header_keys = probes->options->header_keys,
	};
	g_autofree struct probe_plan *plan = g_new(struct probe_plan, 1);
	int fd = mapped_file_fd(known->file);
	uint64_t stamp = 0;

	if (!probes->is_frozen && control_stamp_file(probes->control, fd, &stamp, error) &&
	    known->state == FILE_UNSTAMPED)
		return 0;
	if (!ask_for_plan(probes, known->file, &request, plan)) {
		set_state(known, errno == ETIMEDOUT ? known->state : FILE_LEFT_ALONE, WHY_FAILED);
		return 0;
	}
	note_plan(probes, known, plan);
	set_state(known, FILE_LEFT_ALONE, probes->is_frozen && plan->count ? WHY_LATE : NULL);
	if (probes->is_frozen)
		return 0;
	known->is_in_module |= plan->has_coroutines;
	if (plan->has_coroutines &&
	    control_add_coroutines(probes->control, fd, &plan->coroutines, error))
		return take_failure(known);
	if (!plan->count && !known->spans)
		return 0;
	if (add_plan(probes, known, stamp, plan, false, error) ||
	    add_spans_in(probes, known, stamp, plan, error))
		return take_failure(known);
	set_state(known, FILE_UNPLANTED, WHY_LATE);
	return 0;
}

static void warn_of_delay(struct known_file *known, const struct stallsnoop_planting *planting)
{
	g_autofree char *who = planting->stuck_pid ?
				       g_strdup_printf("process %u", planting->stuck_pid) :
				       g_strdup("a process");

	if (!known->has_warned)
		log_warning("%s is not probed yet, so its pauses and spans go unseen: %s is stuck "
			    "with its memory map locked, and every fork would wait behind it",
			    mapped_file_path(known->file), who);
	known->has_warned = true;
}

static int plant_file(struct probes *probes, struct known_file *known, bool again,
		      int64_t patience_ns, struct error *error)
{
	int64_t deadline_ns = clock_now_ns() + patience_ns;
	struct stallsnoop_planting planting;

	do {
		int wait_ms = MIN(ms_until(deadline_ns, clock_now_ns()), STALLSNOOP_MAX_WAIT_MS);

		if (control_plant_file(probes->control, mapped_file_fd(known->file), again, wait_ms,
				       &planting, error))
			return take_failure(known);
		again = false;
	} while (planting.error == EINPROGRESS && clock_now_ns() < deadline_ns);

	switch (planting.error) {
	case 0:
		set_state(known, FILE_PLANTED, NULL);
		known->facts.probed_since_ns = (int64_t)planting.since_ns;
		return 0;
	case EINPROGRESS:
		set_state(known, FILE_UNPLANTED, known->facts.why_unprobed ?: WHY_LATE);
		return 0;
	case ETIMEDOUT:
		set_state(known, FILE_UNPLANTED, WHY_SILENT);
		return 0;
	case EAGAIN:
		set_state(known, FILE_UNPLANTED, WHY_STUCK);
		warn_of_delay(known, &planting);
		probes->is_held_up = true;
		return 0;
	default:
		error_set(error, "the kernel cannot place a probe there (%s)",
			  strerror(planting.error));
		errno = planting.error;
		return take_failure(known);
	}
}

static bool needs_plan(const struct known_file *known)
{
	return known->state == FILE_UNREAD || known->state == FILE_UNSTAMPED;
}

/*
 * Takes a file as far as it will go. Even one that is planted may lack a breakpoint in a new
 * mapping, or turn out to have changed, which takes a second round.
 */
static int settle(struct probes *probes, struct known_file *known, bool again, int64_t patience_ns,
		  struct error *error)
{
	for (int round = 0; round < 2; round++) {
		if (needs_plan(known) && plan_file(probes, known, error))
			return -1;
		if (probes->is_frozen ||
		    (known->state != FILE_UNPLANTED && known->state != FILE_PLANTED))
			break;
		if (plant_file(probes, known, again, patience_ns, error))
			return -1;
		if (!needs_plan(known))
			break;
		control_remove_file(probes->control, mapped_file_fd(known->file), error);
	}
	return 0;
}

static void settle_or_warn(struct probes *probes, struct known_file *known, bool again,
			   int64_t patience_ns)
{
	struct error error;

	if (settle(probes, known, again, patience_ns, &error))
		log_warning("cannot probe %s: %s", mapped_file_path(known->file), error.message);
}

static struct known_file *know(struct probes *probes, struct mapped_file *file)
{
	struct known_file *known = g_hash_table_lookup(probes->files, ID_KEY(mapped_file_id(file)));

	if (!known) {
		known = g_new0(struct known_file, 1);
		known->file = mapped_file_get(file);
		known->facts.file = mapped_file_id(file);
		g_hash_table_insert(probes->files, ID_KEY(mapped_file_id(file)), known);
	}
	known->mapped_ns = clock_now_ns();
	return known;
}

/* NULL after a failure. */
static struct known_file *know_path(struct probes *probes, const char *path, struct error *error)
{
	struct mapped_file *file = symbolizer_open_path(probes->symbolizer, path, error);
	struct known_file *known = file ? know(probes, file) : NULL;

	if (known)
		known->is_named = true;
	mapped_file_put(file);
	return known;
}

static int add_path(struct probes *probes, const char *path, struct error *error)
{
	struct known_file *known = know_path(probes, path, error);

	if (known)
		settle_or_warn(probes, known, false, NAMED_PATIENCE_NS);
	return known ? 0 : -1;
}

/* All are checked before any is placed, since the kernel is slow to place and remove probes. */
static int add_spans(struct probes *probes, struct error *error)
{
	const struct record_options *options = probes->options;
	g_autofree struct probe_plan *plan = g_new(struct probe_plan, 1);
	struct known_file *files[MAX_SPAN_SPECS];
	unsigned int count = options->span_count, sites = 0;

	for (unsigned int i = 0; i < count; i++) {
		files[i] = know_path(probes, options->spans[i]->path, error);
		if (!files[i] ||
		    plan_span_in(probes, options->spans[i], files[i]->file, plan, error))
			return -1;
		files[i]->spans |= UINT64_C(1) << i;
		sites += plan->count;
	}
	if (sites > STALLSNOOP_MAX_PROBES)
		return error_set(error,
				 "the spans have %u sites, and a recording's maximum of probes "
				 "is %d (trace fewer spans)",
				 sites, STALLSNOOP_MAX_PROBES);
	for (unsigned int i = 0; i < count; i++) {
		if (!options->spans[i]->site.provider[0])
			log_warning(
				"span %s: a func: span replaces the function's return address, which can crash "
				"a program that throws an exception through it or switches stacks",
				options->spans[i]->label);
		if (files[i]->state == FILE_UNREAD &&
		    settle(probes, files[i], false, NAMED_PATIENCE_NS, error))
			return -1;
		if (files[i]->state == FILE_UNSTAMPED)
			log_warning("span %s goes unseen while %s is being written",
				    options->spans[i]->label, options->spans[i]->path);
	}
	return 0;
}

int probes_add_named(struct probes *probes, struct error *error)
{
	const struct record_options *options = probes->options;
	struct error ignored;

	if (add_spans(probes, error))
		return -1;
	for (unsigned int i = 0; i < options->probe_files->len; i++) {
		if (add_path(probes, options->probe_files->pdata[i], error))
			return -1;
	}
	for (unsigned int i = 0; i < options->command_files->len; i++)
		add_path(probes, options->command_files->pdata[i], &ignored);
	return 0;
}

struct file_facts probes_add_file(struct probes *probes, struct mapped_file *file,
				  int64_t joined_ns)
{
	struct known_file *known = know(probes, file);
	bool again = known->state != FILE_UNREAD && joined_ns > known->facts.probed_since_ns;
	bool is_put_off = known->state == FILE_UNPLANTED;

	known->may_be_unplanted |=
		known->rested_ns && clock_now_ns() < known->rested_ns + 2 * REST_NS;
	if (again && probes->is_frozen && known->state == FILE_PLANTED)
		return (struct file_facts){ known->facts.file, known->facts.runtime,
					    known->facts.path, known->facts.uses_musl,
					    .why_unprobed = WHY_LATE };
	settle_or_warn(probes, known, again,
		       is_put_off	  ? 0 :
		       probes->is_held_up ? HASTY_PATIENCE_NS :
					    PATIENCE_NS);
	return known->facts;
}

/* Puts breakpoints into the processes that should have them, and takes them out of the others. */
static void replant(struct probes *probes, struct known_file *known)
{
	settle_or_warn(probes, known, true, probes->is_held_up ? HASTY_PATIENCE_NS : PATIENCE_NS);
}

/*
 * A probe with a semaphore cannot take itself out of a process with threads that has left the
 * target or was forked from it. The module notes such a hit, and replants only if there was one.
 * That holds up forks, and is in vain where another tracer wants the probe, so it is done ever more
 * seldom.
 */
static void sweep(struct probes *probes, struct known_file *known)
{
	int64_t now = clock_now_ns(), since_ns = now - known->swept_ns;
	struct stallsnoop_planting planting;
	struct error ignored;

	if (!known->has_semaphores || known->state != FILE_PLANTED || probes->is_frozen ||
	    since_ns < known->sweep_gap_ns ||
	    control_plant_file(probes->control, mapped_file_fd(known->file), false, 0, &planting,
			       &ignored) ||
	    !planting.error)
		return;
	if (planting.error != EINPROGRESS)
		replant(probes, known);
	known->swept_ns = now;
	known->sweep_gap_ns =
		since_ns > 2 * LONGEST_SWEEP_GAP_NS ?
			RETRY_NS :
			CLAMP(2 * known->sweep_gap_ns, RETRY_NS, LONGEST_SWEEP_GAP_NS);
}

void probes_retry(struct probes *probes,
		  void (*tell)(void *context, const struct file_facts *facts), void *context)
{
	struct known_file *known;
	GHashTableIter iterator;

	if (clock_now_ns() < probes->retry_ns)
		return;
	probes->is_held_up = false;
	g_hash_table_iter_init(&iterator, probes->files);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&known)) {
		if (known->may_be_unplanted)
			settle_or_warn(probes, known, true, 0);
		known->may_be_unplanted = false;
		sweep(probes, known);
		if (!known->is_untold)
			continue;
		settle_or_warn(probes, known, false, 0);
		probes->is_held_up |= known->state == FILE_UNPLANTED;
		known->is_untold = needs_plan(known) || known->state == FILE_UNPLANTED;
		tell(context, &known->facts);
	}
	probes->retry_ns = clock_now_ns() + RETRY_NS;
}

bool probes_begin_rest(struct probes *probes, int64_t pid, uint32_t file)
{
	struct known_file *known = g_hash_table_lookup(probes->files, ID_KEY(file));
	struct error ignored;

	if (!known || probes->is_frozen || control_rest(probes->control, pid, false, &ignored))
		return false;
	known->rested_ns = clock_now_ns();
	if (known->has_semaphores)
		replant(probes, known);
	return true;
}

bool probes_end_rest(struct probes *probes, int64_t pid, uint32_t file)
{
	struct known_file *known = g_hash_table_lookup(probes->files, ID_KEY(file));
	struct error ignored;

	if (!known || probes->is_frozen || control_rest(probes->control, pid, true, &ignored))
		return false;
	replant(probes, known);
	return known->state == FILE_PLANTED;
}

void probes_go_live(struct probes *probes)
{
	probes->is_live = true;
}

void probes_freeze(struct probes *probes)
{
	probes->is_frozen = true;
}

static gboolean expire_file(void *id, void *value, void *context)
{
	struct known_file *known = value;
	struct probes *probes = context;
	struct error ignored;

	if (known->is_named || mapped_file_is_mapped(known->file)) {
		known->mapped_ns = probes->now;
		return FALSE;
	}
	if (probes->now - known->mapped_ns < KEEP_UNMAPPED_NS &&
	    !mapped_file_pins_mount(known->file) && ++probes->unmapped <= MAX_UNMAPPED_FILES)
		return FALSE;
	if (known->is_in_module)
		control_remove_file(probes->control, mapped_file_fd(known->file), &ignored);
	return TRUE;
}

void probes_expire(struct probes *probes, int64_t now)
{
	probes->now = now;
	probes->unmapped = 0;
	g_hash_table_foreach_remove(probes->files, expire_file, probes);
}

const char *hit_text(const struct stallsnoop_hit *hit, unsigned int argument)
{
	const char *text = hit->text, *end = (const char *)hit + hit->header.size;

	for (unsigned int i = 0; i < argument && text < end; i++)
		text += cookie_has_text(hit->cookie, i) ? strlen(text) + 1 : 0;
	return text < end && cookie_has_text(hit->cookie, argument) &&
			       hit->header.flags & STALLSNOOP_HIT_FETCHED(argument) ?
		       text :
		       NULL;
}
