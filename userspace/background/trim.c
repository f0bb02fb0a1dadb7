// SPDX-License-Identifier: GPL-2.0
#include "background/trim.h"

#include "util/array.h"
#include "util/clock.h"

/* A checkpoint takes about this long, so even a whole segment's accounts begin a little early. */
#define NEGLIGIBLE_NS NS_PER_MS

struct account {
	struct thread whole;
	struct time_split before, after; /* the waits that are certain, on each side of the cut */
};

static int64_t end_of(const struct thread *thread)
{
	return add_capped(thread->start_ns, time_split_total(&thread->time));
}

void trim_init(struct trim *trim, int64_t from_ns)
{
	*trim = (struct trim){ from_ns, from_ns, g_hash_table_new_full(NULL, NULL, NULL, g_free) };
}

void trim_offer_account(struct trim *trim, const struct thread *thread)
{
	struct account account = { *thread };

	if (thread->start_ns >= trim->from_ns || end_of(thread) <= trim->from_ns ||
	    g_hash_table_contains(trim->accounts, ID_KEY(thread->task.tid)))
		return;
	g_hash_table_insert(trim->accounts, ID_KEY(thread->task.tid),
			    g_memdup2(&account, sizeof(account)));
	trim->earliest_ns = MIN(trim->earliest_ns, thread->start_ns);
}

bool trim_has_account(const struct trim *trim, const struct thread *thread)
{
	const struct account *account =
		g_hash_table_lookup(trim->accounts, ID_KEY(thread->task.tid));

	return account && account->whole.serial == thread->serial &&
	       account->whole.start_ns == thread->start_ns;
}

static void add_overlap(struct time_split *sum, const struct wait *wait, int64_t from_ns,
			int64_t to_ns)
{
	int64_t woken_ns = wait->start_ns + wait->blocked_ns;
	struct time_split part = {
		.blocked_ns = overlap(wait->start_ns, woken_ns, from_ns, to_ns),
		.runqueue_ns = overlap(woken_ns, woken_ns + wait->runqueue_ns, from_ns, to_ns),
	};

	part.throttled_ns = MIN(wait->throttled_ns, part.runqueue_ns);
	time_split_add(sum, &part);
}

void trim_note_wait(struct trim *trim, const struct wait *wait)
{
	struct account *account = g_hash_table_lookup(trim->accounts, ID_KEY(wait->task.tid));

	if (!account || wait->weight_ns != wait_duration(wait))
		return;
	add_overlap(&account->before, wait, account->whole.start_ns, trim->from_ns);
	add_overlap(&account->after, wait, trim->from_ns, end_of(&account->whole));
}

static int64_t share_of(int64_t amount, int64_t part, int64_t whole)
{
	return part >= whole ? amount : (int64_t)((double)amount * (double)part / (double)whole);
}

/* The most by which sharing out @loose can be wrong, when @room_ns of it lies after the cut. */
static int64_t doubt_of(const struct time_split *loose, int64_t room_ns)
{
	int64_t total_ns = time_split_total(loose);
	int64_t largest_ns = MAX(loose->running_ns, MAX(loose->runqueue_ns, loose->blocked_ns));

	return MIN(total_ns - largest_ns, MIN(room_ns, total_ns - room_ns));
}

static struct thread cut(const struct account *account, int64_t from_ns)
{
	const struct thread *whole = &account->whole;
	struct time_split rest = time_split_between(&account->before, &whole->time);
	struct time_split loose = time_split_between(&account->after, &rest);
	int64_t length_ns = end_of(whole) - from_ns, loose_ns = time_split_total(&loose);
	int64_t room_ns = MAX(length_ns - time_split_total(&account->after), 0);
	struct thread part = *whole;
	struct time_split *time = &part.time;

	time->running_ns = MIN(share_of(loose.running_ns, room_ns, loose_ns), length_ns);
	time->runqueue_ns = MIN(add_capped(account->after.runqueue_ns,
					   share_of(loose.runqueue_ns, room_ns, loose_ns)),
				length_ns - time->running_ns);
	time->blocked_ns = length_ns - time->running_ns - time->runqueue_ns;
	time->throttled_ns = MIN(add_capped(account->after.throttled_ns,
					    share_of(loose.throttled_ns, room_ns, loose_ns)),
				 time->runqueue_ns);
	part.start_ns = from_ns;
	part.switches = share_of(whole->switches, length_ns, time_split_total(&whole->time));
	part.estimated |= doubt_of(&loose, room_ns) > NEGLIGIBLE_NS;
	return part;
}

void trim_finish(struct trim *trim, struct store *store)
{
	const struct account *account;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, trim->accounts);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&account)) {
		struct thread part = cut(account, trim->from_ns);

		store_put(store, TABLE_THREADS, &part);
	}
	g_hash_table_destroy(trim->accounts);
}
