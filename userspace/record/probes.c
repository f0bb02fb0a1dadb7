// SPDX-License-Identifier: GPL-2.0
#include "record/probes.h"

#include <string.h>

#include "util/array.h"
#include "util/clock.h"

/* A program that is run again and again keeps its probes; a deleted one is not held for ever. */
#define KEEP_UNMAPPED_NS (300 * NS_PER_S)
#define MAX_UNMAPPED_FILES 128

G_STATIC_ASSERT(sizeof(struct probe_plan) <= INSPECT_MAX_BYTES);
G_STATIC_ASSERT(sizeof(struct plan_request) <= INSPECT_MAX_BYTES);

struct known_file {
	struct mapped_file *file;
	struct file_facts facts;
	bool has_probes, is_named;
	int64_t mapped_ns, refreshed_ns;
};

struct planned_span {
	struct mapped_file *file;
	struct probe_plan plan;
};

struct probes {
	struct control *control;
	struct symbolizer *symbolizer;
	const struct record_options *options;
	GHashTable *files; /* by ID */
	int64_t now;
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
static int place(struct probes *probes, struct known_file *known, const struct planned_probe *probe,
		 struct error *error)
{
	struct probe_request request = {
		.offset = probe->offset,
		.semaphore_offset = probe->semaphore_offset,
		.cookie = probe->role | probe->owner << 8,
		.argument_count = MIN(probe->argument_count, STALLSNOOP_ARGUMENTS),
	};

	if (probe->role >= PROBE_ROLE_COUNT)
		return error_set(error, "the plan for it makes no sense");
	for (unsigned int i = 0; i < request.argument_count; i++) {
		request.arguments[i] = probe->arguments[i];
		if (probe->arguments[i].flags & STALLSNOOP_ARGUMENT_TEXT)
			request.cookie |= 1 << (16 + i);
	}
	if (probe->role == PROBE_PAUSE_BEGIN || probe->role == PROBE_ALLOCATION)
		request.flags = STALLSNOOP_PROBE_STACK;
	if (probe->role == PROBE_SPAN_CALL)
		request.flags = STALLSNOOP_PROBE_RETURN;
	if (probe->role == PROBE_ALLOCATION)
		request.period = probes->options->alloc_period_bytes;
	return control_add_probe(probes->control, mapped_file_fd(known->file), &request, error);
}

static int carry_out(struct probes *probes, struct known_file *known, const struct probe_plan *plan,
		     struct error *error)
{
	struct file_facts *facts = &known->facts;

	if (plan->has_coroutines) {
		if (control_add_coroutines(probes->control, mapped_file_fd(known->file),
					   &plan->coroutines, error))
			return -1;
		facts->has_coroutines = true;
		facts->coroutines = plan->coroutines;
	}
	for (uint32_t i = 0; i < plan->count; i++) {
		if (plan->probes[i].role == PROBE_SPAN_CALL)
			return error_set(error, "the plan for it makes no sense");
		known->has_probes = true;
		if (place(probes, known, &plan->probes[i], error))
			return -1;
		facts->sees_pauses |= plan->probes[i].role == PROBE_PAUSE_BEGIN;
	}
	return 0;
}

static bool has_role(const struct probe_plan *plan, enum probe_role role)
{
	for (uint32_t i = 0; i < plan->count; i++) {
		if (plan->probes[i].role == role)
			return true;
	}
	return false;
}

static void inspect(struct probes *probes, struct known_file *known)
{
	struct plan_request request = {
		.pauses = !probes->options->no_probes,
		.allocations = probes->options->alloc_period_bytes,
		.header_spans = probes->options->header_spans,
		.header_keys = probes->options->header_keys,
	};
	g_autofree struct probe_plan *plan = g_new(struct probe_plan, 1);
	const char *path = mapped_file_path(known->file);
	struct error error;

	if (!ask_for_plan(probes, known->file, &request, plan))
		return;
	if (runtime_at(plan->runtime) && runtime_at(plan->runtime)->name)
		known->facts.runtime = plan->runtime;
	if (plan->left_out)
		log_warning("%s has more than %d places to probe; the rest go unseen", path,
			    PLAN_MAX_PROBES);
	if (probes->is_frozen) {
		known->facts.probing_failed = plan->count;
	} else if (carry_out(probes, known, plan, &error)) {
		log_warning("cannot probe %s: %s", path, error.message);
		known->facts.probing_failed = true;
	}
	if (probes->is_live && has_role(plan, PROBE_SPAN_BEGIN))
		log_warning(
			"%s was loaded during the recording, so its first spans may be missing; "
			"--probe-file prevents that",
			path);
	known->facts.probed_since_ns = clock_now_ns();
	known->refreshed_ns = known->facts.probed_since_ns;
}

static struct known_file *know(struct probes *probes, struct mapped_file *file)
{
	struct known_file *known = g_hash_table_lookup(probes->files, ID_KEY(mapped_file_id(file)));

	if (!known) {
		known = g_new0(struct known_file, 1);
		known->file = mapped_file_get(file);
		g_hash_table_insert(probes->files, ID_KEY(mapped_file_id(file)), known);
		inspect(probes, known);
	}
	known->mapped_ns = clock_now_ns();
	return known;
}

static int add_path(struct probes *probes, const char *path, struct error *error)
{
	struct mapped_file *file = symbolizer_open_path(probes->symbolizer, path, error);

	if (!file)
		return -1;
	know(probes, file)->is_named = true;
	mapped_file_put(file);
	return 0;
}

/* The file is to be put even after a failure. */
static int prepare_span(struct probes *probes, const struct span_spec *spec,
			struct planned_span *span, struct error *error)
{
	struct plan_request request = { .site = spec->site };
	struct probe_plan *plan = &span->plan;

	span->file = symbolizer_open_path(probes->symbolizer, spec->path, error);
	if (!span->file)
		return -1;
	if (!ask_for_plan(probes, span->file, &request, plan))
		return error_set(error, "span %s: %s is not an x86-64 program or library",
				 spec->label, spec->path);
	if (plan->left_out)
		return error_set(error, "span %s: it has more than %d sites, which is the most",
				 spec->label, PLAN_MAX_PROBES);
	return plan->span_fault ? span_explain_fault(spec, plan->span_fault, error) : 0;
}

static int place_span(struct probes *probes, struct planned_span *span, unsigned int index,
		      struct error *error)
{
	const struct span_spec *spec = probes->options->spans[index];
	struct known_file *known = know(probes, span->file);

	if (!spec->site.provider[0])
		log_warning(
			"span %s: a func: span replaces the function's return address, which can crash "
			"a program that throws an exception through it or switches stacks",
			spec->label);
	known->is_named = known->has_probes = true;
	for (uint32_t i = 0; i < span->plan.count; i++) {
		span->plan.probes[i].owner = index + 1;
		if (place(probes, known, &span->plan.probes[i], error))
			return -1;
	}
	return 0;
}

/* All are planned before any is placed, since the kernel is slow to place and remove probes. */
static int add_spans(struct probes *probes, struct error *error)
{
	unsigned int count = probes->options->span_count, sites = 0;
	g_autofree struct planned_span *spans = g_new0(struct planned_span, count);
	int result = 0;

	for (unsigned int i = 0; !result && i < count; i++) {
		result = prepare_span(probes, probes->options->spans[i], &spans[i], error);
		sites += spans[i].plan.count;
	}
	if (!result && sites > STALLSNOOP_MAX_PROBES)
		result = error_set(error,
				   "the spans have %u sites, and a recording's maximum of probes "
				   "is %d (trace fewer spans)",
				   sites, STALLSNOOP_MAX_PROBES);
	for (unsigned int i = 0; !result && i < count; i++)
		result = place_span(probes, &spans[i], i, error);
	for (unsigned int i = 0; i < count; i++)
		mapped_file_put(spans[i].file);
	return result;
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
	struct file_facts facts = known->facts;
	struct error error;

	if (known->has_probes && joined_ns > known->refreshed_ns) {
		known->refreshed_ns = clock_now_ns();
		facts.probing_failed |=
			control_refresh_file(probes->control, mapped_file_fd(file), &error) != 0;
	}
	if (joined_ns)
		facts.probed_since_ns = known->refreshed_ns;
	return facts;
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
	    ++probes->unmapped <= MAX_UNMAPPED_FILES)
		return FALSE;
	if (known->has_probes || known->facts.has_coroutines)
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
