// SPDX-License-Identifier: GPL-2.0
#include "cmd/tracing.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "kernel/cgroups.h"
#include "kernel/host.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

#define MAX_PID 4194304
#define MAX_FREQUENCY (NS_PER_S / STALLSNOOP_MIN_SAMPLE_PERIOD_NS)
#define LONGEST_PERIOD_NS (3600 * NS_PER_S)

struct record_options tracing = {
	.settings = { .wait_period_ns = 10 * NS_PER_MS,
		      .runqueue_period_ns = NS_PER_MS,
		      .max_rate = 50 },
	.symbol_cache_bytes = 128 << 20,
};

static int64_t frequency = 49;
static GString *names_text;
static char *cgroup_path;
static GPtrArray *owners[OWNER_KINDS];
static bool traces_all;

static bool parse_in_range(const char *text, int64_t most, int64_t *value)
{
	return parse_count(text, value) && *value >= 1 && *value <= most;
}

int tracing_parse_pids(const char *text, struct error *error)
{
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\n", 0);
	struct target *target = &tracing.target;
	unsigned int before = target->pid_count;
	int64_t pid;

	if (*text == '-')
		return error_set(error,
				 "a process ID should come before \"%s\"; if pidof or pgrep "
				 "found none, -n waits for a process by its name",
				 text);
	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		if (!parse_in_range(*word, MAX_PID, &pid))
			return error_set(error, "\"%s\" is not a process ID; for a name, use -n",
					 *word);
		if (target->pid_count == STALLSNOOP_MAX_PIDS)
			return error_set(error,
					 "the most is %d processes; for more, use -n or --cgroup",
					 STALLSNOOP_MAX_PIDS);
		target->pids[target->pid_count++] = pid;
	}
	return target->pid_count > before ? 0 : error_set(error, "\"%s\" has no process ID", text);
}

static int add_name(const char *name, struct error *error)
{
	struct target *target = &tracing.target;
	size_t size = strlen(name) + 1;

	if (*name == '/' || g_str_has_prefix(name, "./") || g_str_has_prefix(name, "../"))
		return error_set(error, "\"%s\" is a path; give the name, as in \"%s\"", name,
				 strrchr(name, '/') + 1);
	if (size > NAME_MAX + 1)
		return error_set(error, "no program has a name of more than %d bytes", NAME_MAX);
	if (size > sizeof(target->names) - target->names_size)
		return error_set(error, "the names take more than %d bytes; for more, use --cgroup",
				 STALLSNOOP_NAMES_BYTES);
	memcpy(target->names + target->names_size, name, size);
	target->names_size += size;
	return 0;
}

/* Spaces do not divide the list, since names such as "tmux: server" have them. */
int tracing_parse_names(const char *text, struct error *error)
{
	g_auto(GStrv) words = g_strsplit_set(text, ",\n", 0);
	bool is_list = words[1];
	struct error ignored;

	names_text = names_text ?: g_string_new(NULL);
	for (char **word = words; *word; word++) {
		/* In "-n nginx, postgres", the second name would be run as a command. */
		if (is_list && !*g_strstrip(*word))
			return error_set(error,
					 "\"%s\" has an empty name; write a list with no spaces, "
					 "as in nginx,postgres",
					 text);
		if (add_name(*word, error))
			return -1;
		g_string_append_printf(names_text, "%s%s", names_text->len ? " or " : "", *word);
	}
	/* A comma may be part of a name, too. Those that processes give themselves are short. */
	if (is_list && strlen(text) < STALLSNOOP_COMM_SIZE)
		add_name(text, &ignored);
	return 0;
}

static int parse_cgroup(const char *text, struct error *error)
{
	if (cgroup_path)
		return error_set(error, "give one cgroup only; for several, name one above them");
	cgroup_path = g_strdup(text);
	return 0;
}

static int parse_owners(enum owner_kind kind, const char *text, struct error *error)
{
	tracing.owner_kind = kind;
	tracing.owners = owners[kind] = owners[kind] ?: g_ptr_array_new();
	return owners_parse(kind, text, owners[kind], error);
}

static int parse_units(const char *text, struct error *error)
{
	return parse_owners(OWNER_UNIT, text, error);
}

static int parse_containers(const char *text, struct error *error)
{
	return parse_owners(OWNER_CONTAINER, text, error);
}

static int parse_pods(const char *text, struct error *error)
{
	return parse_owners(OWNER_POD, text, error);
}

/* A number, or a name as kill takes it: USR1, SIGUSR1, SIGRTMIN+6. */
static bool parse_signal(const char *text, int64_t *number)
{
	g_autofree char *upper = g_strstrip(g_ascii_strup(text, -1));
	const char *name = upper + (g_str_has_prefix(upper, "SIG") ? strlen("SIG") : 0);

	for (int known = 1; known < NSIG; known++) {
		g_autofree char *above = g_strdup_printf("RTMIN+%d", known - SIGRTMIN);
		g_autofree char *below = g_strdup_printf("RTMAX%.0d", known - SIGRTMAX);

		*number = known;
		if (known < SIGRTMIN ? !g_strcmp0(name, sigabbrev_np(known)) :
				       !strcmp(name, known == SIGRTMIN ? "RTMIN" : above) ||
					       !strcmp(name, below))
			return true;
	}
	return parse_in_range(text, NSIG - 1, number);
}

static int parse_signals(const char *text, struct error *error)
{
	g_auto(GStrv) words = g_strsplit(text, ",", 0);
	int64_t stop, resume;

	if (tracing.gc_signals.stop)
		return error_set(error, "give one pair only");
	if (g_strv_length(words) != 2 || !parse_signal(words[0], &stop) ||
	    !parse_signal(words[1], &resume) || stop == resume)
		return error_set(
			error,
			"\"%s\" is not two different signals from 1 to %d, as in 40,41 or USR1,USR2",
			text, NSIG - 1);
	tracing.gc_signals = (struct signal_pair){ (int)stop, (int)resume };
	return 0;
}

static GPtrArray *path_list(GPtrArray **list)
{
	return *list = *list ?: g_ptr_array_new_with_free_func(g_free);
}

static int add_probe_file(const char *text, struct error *error)
{
	g_ptr_array_add(path_list(&tracing.probe_files), g_canonicalize_filename(text, NULL));
	return 0;
}

static int add_span(const char *text, struct error *error)
{
	if (tracing.span_count == MAX_SPAN_SPECS)
		return error_set(error, "the most is %d spans", MAX_SPAN_SPECS);
	tracing.spans[tracing.span_count] = span_parse(text, error);
	return tracing.spans[tracing.span_count++] ? 0 : -1;
}

/* clang-format off */
const struct flag_group target_flags = { "Target (one at most; else any COMMAND, or else the whole system)",
	(const struct flag[]){
	{ "pid", 'p', FLAG_CUSTOM, NULL, "PID[,PID]", "these processes, with all their threads",
	  .parse = tracing_parse_pids, .takes_more_numbers = true },
	{ "name", 'n', FLAG_CUSTOM, NULL, "NAME[,NAME]", "processes with these names, now or later",
	  .parse = tracing_parse_names },
	{ "cgroup", 0, FLAG_CUSTOM, NULL, "PATH", "this version 2 cgroup and those below it",
	  .parse = parse_cgroup },
	{ "unit", 0, FLAG_CUSTOM, NULL, "UNIT", "this systemd unit, now or later", .parse = parse_units },
	{ "container", 0, FLAG_CUSTOM, NULL, "CONTAINER", "the container with this name or ID, now or later",
	  .parse = parse_containers },
	{ "pod", 0, FLAG_CUSTOM, NULL, "POD", "this Kubernetes pod, as [NAMESPACE/]NAME, now or later",
	  .parse = parse_pods },
	{ "all", 'a', FLAG_SWITCH, &traces_all, NULL, "every process" },
	{},
} };

const struct flag_group pause_flags = { "Pauses and symbols", (const struct flag[]){
	{ "gc-signals", 0, FLAG_CUSTOM, NULL, "STOP,RESUME",
	  "a further pair of signals that makes a pause", .parse = parse_signals },
	{ "probe-file", 0, FLAG_CUSTOM, NULL, "PATH",
	  "probe a runtime's file before any process maps it", .parse = add_probe_file },
	{ "no-probes", 0, FLAG_SWITCH, &tracing.no_probes, NULL,
	  "see pauses by signals alone, with no breakpoints" },
	{ "symbol-cache", 0, FLAG_SIZE, &tracing.symbol_cache_bytes, "SIZE",
	  "the most memory for symbols (128M)", .least = 64 << 10 },
	{ "debuginfod", 0, FLAG_SWITCH, &tracing.use_debuginfod, NULL,
	  "fetch debug files from $DEBUGINFOD_URLS" },
	{},
} };

const struct flag_group sampling_flags = { "Sampling", (const struct flag[]){
	{ "wait-period", 0, FLAG_TIME, &tracing.settings.wait_period_ns, "TIME",
	  "keep all waits this long, and sample the rest (10ms)", NS_PER_US, LONGEST_PERIOD_NS },
	{ "runqueue-period", 0, FLAG_TIME, &tracing.settings.runqueue_period_ns, "TIME",
	  "the same for run-queue delays (1ms)", NS_PER_US, LONGEST_PERIOD_NS },
	{ "frequency", 0, FLAG_COUNT, &frequency, "HZ",
	  "CPU samples a second; 0 for none (49)", .most = MAX_FREQUENCY },
	{ "max-rate", 0, FLAG_COUNT, &tracing.settings.max_rate, "N",
	  "sampled stacks a second on each CPU; 0 for no limit (50)", .most = STALLSNOOP_MAX_RATE },
	{ "no-follow", 0, FLAG_SWITCH, &tracing.no_follow, NULL,
	  "do not also trace the processes that hold the target up" },
	{},
} };

const struct flag_group probe_flags = { "Off unless asked for", (const struct flag[]){
	{ "alloc", 0, FLAG_SIZE, &tracing.alloc_period_bytes, "SIZE",
	  "sample allocations, one in SIZE bytes (512K); slows every call", 1, 1LL << 40, "512K" },
	{ "spans", 0, FLAG_SWITCH, &tracing.header_spans, NULL, "spans marked with <stallsnoop/span.h>" },
	{ "span-keys", 0, FLAG_SWITCH, &tracing.header_keys, NULL,
	  "the same with their keys, which may be private" },
	{ "span", 0, FLAG_CUSTOM, NULL, "SPEC", "LABEL=usdt:PATH:PROVIDER:BEGIN..END or LABEL=func:PATH:SYMBOL,\n"
	  "then perhaps ,key=str:argN or ,key=int:argN; may be repeated", .parse = add_span },
	{ "span-min", 0, FLAG_TIME, &tracing.span_min_ns, "TIME", "spans shorter than this are counted, not kept" },
	{},
} };
/* clang-format on */

static char *describe_pids(const struct target *target)
{
	GString *text = g_string_new(target->pid_count == 1 ? "process" : "processes");

	for (unsigned int i = 0; i < target->pid_count; i++)
		g_string_append_printf(text, "%s %u", i ? "," : "", target->pids[i]);
	return g_string_free(text, FALSE);
}

static bool is_listed(const struct target *target, uint32_t pid)
{
	for (unsigned int i = 0; i < target->pid_count; i++) {
		if (target->pids[i] == pid)
			return true;
	}
	return false;
}

/* Puts each thread's process in its place, once. */
static int find_processes(struct target *target, struct error *error)
{
	unsigned int given = target->pid_count;

	/* Inside a container the IDs would be its own, so that comes first. */
	if (host_check_privilege(error) || host_check_namespaces(error))
		return -1;
	target->pid_count = 0;
	for (unsigned int i = 0; i < given; i++) {
		uint32_t pid;

		if (host_find_process(target->pids[i], &pid, error))
			return -1;
		if (!is_listed(target, pid))
			target->pids[target->pid_count++] = pid;
	}
	return 0;
}

/* systemd puts an underscore before some names of cgroups. */
static void add_unit(const char *unit)
{
	g_autofree char *escaped = g_strconcat("_", unit, NULL);
	struct error error;

	if (add_name(unit, &error) || add_name(escaped, &error))
		usage_error("the units' names are too long: name a slice above them");
}

static void aim_at_owners(struct target *target)
{
	GString *text = g_string_new(owner_kind_name(tracing.owner_kind));
	bool are_units = tracing.owner_kind == OWNER_UNIT;

	target->kind = are_units ? STALLSNOOP_TARGET_UNIT : STALLSNOOP_TARGET_CONTAINER;
	g_string_append(text, tracing.owners->len > 1 ? "s" : "");
	for (unsigned int i = 0; i < tracing.owners->len; i++) {
		g_string_append_printf(text, "%s %s", i ? "," : "",
				       (char *)tracing.owners->pdata[i]);
		if (are_units)
			add_unit(tracing.owners->pdata[i]);
	}
	tracing.target_text = g_string_free(text, FALSE);
}

void check_capture_path(const char *path)
{
	if (!strcmp(path, "-"))
		usage_error(
			"a capture is a database, and cannot go to standard output: name a file");
}

int tracing_prepare(char **command, struct error *error)
{
	struct target *target = &tracing.target;
	int targets = !!target->pid_count + !!target->names_size + !!cgroup_path + traces_all;

	for (enum owner_kind kind = 0; kind < OWNER_KINDS; kind++)
		targets += !!owners[kind];
	if (targets > 1)
		usage_error("give only one of -p, -n, --cgroup, --unit, --container, --pod and -a");
	tracing.header_spans |= tracing.header_keys;
	if (tracing.span_min_ns && !tracing.header_spans && !tracing.span_count)
		usage_error("--span-min needs --spans or --span");
	path_list(&tracing.probe_files);
	path_list(&tracing.command_files);
	tracing.settings.sample_period_ns = frequency ? NS_PER_S / frequency : 0;
	tracing.command = *command ? command : NULL;
	if (target->pid_count) {
		target->kind = STALLSNOOP_TARGET_PIDS;
		if (find_processes(target, error))
			return -1;
		tracing.target_text = describe_pids(target);
	} else if (target->names_size) {
		target->kind = STALLSNOOP_TARGET_NAME;
		tracing.target_text = g_strdup_printf("processes named %s", names_text->str);
	} else if (cgroup_path) {
		target->kind = STALLSNOOP_TARGET_CGROUP;
		tracing.target_text = g_strdup_printf("cgroup %s", cgroup_path);
		target->cgroup_fd = cgroup_open(cgroup_path, error);
		return target->cgroup_fd < 0 ? -1 : 0;
	} else if (tracing.owners) {
		aim_at_owners(target);
	} else if (*command && !traces_all) {
		/* Its arguments may be private. */
		target->kind = STALLSNOOP_TARGET_COMMAND;
		tracing.target_text = g_strdup_printf("the command %s", *command);
	} else {
		tracing.target_text = g_strdup("the whole system");
	}
	return 0;
}

void tracing_announce(const char *into, const char *ended_by)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *line = NULL;

	g_string_printf(text, "Tracing %s%s%s", tracing.target_text, into ? " into " : "",
			into ?: "");
	if (tracing.duration_ns)
		g_string_append_printf(text, " for %s", TIME_TEXT(tracing.duration_ns));
	line = text_printable(text->str);
	fprintf(stderr, "%s. %s ends it.\n", line, ended_by);
}
