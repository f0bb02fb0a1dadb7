// SPDX-License-Identifier: GPL-2.0
#include "diagnose/roster.h"

#include <string.h>

#include "util/array.h"

#define MAX_ENDED 16384

struct member {
	int64_t pid, since_ns;
	int64_t parent_pid, forked_ns;
	struct process_names names;
	int64_t described_until_ns; /* by a row of processes; 0 if there is none */
	bool has_ended;
	int64_t ended_ns; /* at the earliest */
	struct member *earlier; /* with the same ID */
};

struct roster {
	GHashTable *latest; /* by ID */
	GQueue ended;
};

static void free_member(struct member *member)
{
	process_names_release(&member->names);
	g_free(member);
}

struct roster *roster_create(void)
{
	struct roster *roster = g_new0(struct roster, 1);

	roster->latest = g_hash_table_new(NULL, NULL);
	return roster;
}

static void free_members(void *pid, void *latest, void *unused)
{
	for (struct member *member = latest, *earlier; member; member = earlier) {
		earlier = member->earlier;
		free_member(member);
	}
}

void roster_destroy(struct roster *roster)
{
	g_hash_table_foreach(roster->latest, free_members, NULL);
	g_hash_table_destroy(roster->latest);
	g_queue_clear(&roster->ended);
	g_free(roster);
}

static void set_latest(struct roster *roster, int64_t pid, struct member *latest)
{
	if (latest)
		g_hash_table_insert(roster->latest, ID_KEY(pid), latest);
	else
		g_hash_table_remove(roster->latest, ID_KEY(pid));
}

static void forget_oldest(struct roster *roster)
{
	struct member *oldest = g_queue_pop_head(&roster->ended);
	struct member *latest = g_hash_table_lookup(roster->latest, ID_KEY(oldest->pid));
	struct member **link = &latest;

	while (*link != oldest)
		link = &(*link)->earlier;
	*link = oldest->earlier;
	set_latest(roster, oldest->pid, latest);
	free_member(oldest);
}

static void end_member(struct roster *roster, struct member *member, int64_t time_ns)
{
	if (member && !member->has_ended) {
		member->has_ended = true;
		member->ended_ns = MAX(time_ns, member->since_ns);
		g_queue_push_tail(&roster->ended, member);
	}
}

static struct member *enrol(struct roster *roster, int64_t pid, const char *comm, int64_t since_ns,
			    int64_t end_ns)
{
	struct member *latest, **link = &latest, *member;

	while (roster->ended.length > MAX_ENDED)
		forget_oldest(roster);
	latest = g_hash_table_lookup(roster->latest, ID_KEY(pid));
	while (*link && (*link)->since_ns > since_ns)
		link = &(*link)->earlier;
	if (!*link || (*link)->since_ns != since_ns) {
		member = g_new(struct member, 1);
		*member =
			(struct member){ pid, since_ns, .names.is_traced = true, .earlier = *link };
		end_member(roster, member->earlier, since_ns);
		*link = member;
	}
	member = *link;
	g_strlcpy(member->names.comm, comm, COMM_SIZE);
	if (end_ns != UNKNOWN || member != latest)
		end_member(roster, member, end_ns);
	set_latest(roster, pid, latest);
	return member;
}

void roster_forget_before(struct roster *roster, int64_t time_ns)
{
	while (roster->ended.head &&
	       ((struct member *)roster->ended.head->data)->ended_ns < time_ns)
		forget_oldest(roster);
}

bool roster_has_gone(const struct roster *roster, int64_t pid)
{
	const struct member *member = g_hash_table_lookup(roster->latest, ID_KEY(pid));

	return member && member->has_ended && !member->names.is_followed;
}

static const struct member *member_at(const struct roster *roster, int64_t pid, int64_t time_ns)
{
	const struct member *member = g_hash_table_lookup(roster->latest, ID_KEY(pid));

	while (member && member->earlier && member->since_ns > time_ns)
		member = member->earlier;
	return member;
}

/* One program may have several rows of coverage. */
void roster_add_coverage(struct roster *roster, const struct coverage *coverage)
{
	const struct member *member = member_at(roster, coverage->pid, coverage->start_ns);

	if (!member || member->since_ns > coverage->start_ns ||
	    member->described_until_ns <= coverage->start_ns)
		enrol(roster, coverage->pid, coverage->comm, coverage->start_ns, coverage->end_ns);
}

/*
 * For a capture that does not say: the innermost service. A scope is a login or a container, whose
 * name says little.
 */
static const char *unit_of(const char *cgroup)
{
	g_auto(GStrv) names = g_strsplit(cgroup, "/", -1);

	for (unsigned int i = g_strv_length(names); i--;) {
		if (g_str_has_suffix(names[i], ".service"))
			return g_str_has_prefix(names[i], "user@") ? NULL : text_hold(names[i]);
	}
	return NULL;
}

void roster_add_program(struct roster *roster, const struct program *program)
{
	struct member *member =
		enrol(roster, program->pid, program->comm, program->since_ns, program->end_ns);
	struct process_names *names = &member->names;
	struct process_names known = *names;
	const char *unit = program->cgroup && !program->unit && !program->container ?
				   unit_of(program->cgroup) :
				   NULL;

	member->described_until_ns = program->end_ns == UNKNOWN ? INT64_MAX : program->end_ns;
	member->parent_pid = program->parent_pid;
	member->forked_ns = program->start_ns;
	names->is_followed = program->followed;
	names->cgroup = program->cgroup ?: known.cgroup;
	names->unit = program->unit ?: unit;
	names->container = program->container;
	names->container_id = program->container_id;
	names->pod = program->pod;
	names->script = program->script;
	process_names_hold(names);
	process_names_release(&known);
	text_release(unit);
}

int64_t roster_forked_by(const struct roster *roster, int64_t pid, struct period period)
{
	for (const struct member *member = g_hash_table_lookup(roster->latest, ID_KEY(pid)); member;
	     member = member->earlier) {
		if (period_has(period, member->forked_ns, member->forked_ns))
			return member->parent_pid;
	}
	return 0;
}

struct process_names roster_find(const struct roster *roster, const struct task *task,
				 int64_t time_ns)
{
	const struct member *member = member_at(roster, task->pid, time_ns);
	struct process_names names = {};

	if (member)
		return member->names;
	g_strlcpy(names.comm, task->comm, COMM_SIZE);
	return names;
}
