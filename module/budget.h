/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The second stage of sampling: one CPU's budget for one kind of stack. While few events come, it
 * keeps them all. Past its rate, it keeps the rare and samples the common.
 *
 * Rarity is counted by class, which is a call site together with a rough size, and by the broader
 * kind, such as a system call. Events are admitted rarest first, and then stand for themselves.
 *
 * Of the others, each site's are cut into blocks of "factor" events, and one is drawn from each
 * block to stand for it. A site's total is then off by one block at most, where independent draws
 * would scatter it. Neither admission nor the factor depends on any draw, so totals are unbiased.
 *
 * The unit tests compile this same file.
 */
#ifndef STALLSNOOP_BUDGET_H
#define STALLSNOOP_BUDGET_H

#include "sampler.h"

#define SS_BUDGET_WINDOW_NS 500000000ULL
#define SS_BUDGET_WINDOWS_A_SECOND 2
#define SS_COMMON_BURST 100
#define SS_FINE_BURST 200
#define SS_RARE_BURST 200
#define SS_TICK_EVENTS 4 /* a tick is the time in which the rate allows so many rare events */
#define SS_MAX_FACTOR 4096
#define SS_MAX_SKIM 16
#define SS_LEAST_SKIMMED_BLOCK 64

#define SS_CLASS_SETS 256
#define SS_CLASS_WAYS 8 /* a cache line */
#define SS_CLASS_HALF_LIFE_SHIFT 31 /* about two seconds */
#define SS_BLOCKS 128

#define SS_MAX_SITE_LEVEL 19
#define SS_MAX_KIND_LEVEL 12
#define SS_LEVELS (SS_MAX_SITE_LEVEL + 2 * SS_MAX_KIND_LEVEL + 1)
#define SS_FIRST_FEW 4
#define SS_REGULAR_COUNT 32

/* How often each class has come lately. A CPU's budgets share one table. */
struct ss_classes {
	struct ss_class {
		__u32 tag;
		__u16 count, epoch;
	} sets[SS_CLASS_SETS][SS_CLASS_WAYS];
};

struct ss_budget {
	__u64 window_ns; /* when the current window began */
	__u64 tick_ns, ticked_ns, random;
	__u32 rate; /* events a second; 0: no limit */
	__u32 offered, last_offered, admitted; /* in this window, and in the last */
	__u32 share; /* of common events, in a window */
	__u32 credit; /* for a burst of them */
	__u32 fine_credit; /* for short blocks */
	__u32 skim_mask;

	/* By level of commonness. From full_level on there is no room. */
	__u32 full_level;
	struct ss_level {
		__u32 debt; /* admissions not yet paid off */
		__u32 offered, last_offered; /* in this tick, and in the last */
	} levels[SS_LEVELS];

	struct ss_block {
		__u16 factor, left, drawn;
		__u16 total; /* since all were last kept */
	} blocks[SS_BLOCKS];
};

struct ss_offer {
	__u32 site;
	__u32 kind;
	__u64 size; /* 0: too small to be kept for being rare */
	bool is_timer; /* if it is regular too, it is no news */
	__u32 skimmed; /* for how many more it stands, after ss_budget_skim() */
};

static inline __u32 ss_log2(__u64 value)
{
	return 63 - __builtin_clzll(value | 1);
}

static inline __u64 ss_least(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static inline __u32 ss_mix(__u64 a, __u64 b)
{
	return ((a ^ (a >> 29)) * 0xbf58476d1ce4e5b9ULL + b * 0x9e3779b97f4a7c15ULL) >> 32;
}

static inline __u32 ss_class_decay(struct ss_class *entry, __u16 epoch)
{
	__u16 age = epoch - entry->epoch;

	if (age) {
		entry->count = age < 16 ? entry->count >> age : 0;
		entry->epoch = epoch;
	}
	return entry->count;
}

/*
 * Counts one more, and returns the count. A new class takes the place of the least used, and its
 * count: two common ones that kept evicting each other would otherwise both look rare.
 */
static inline __u32 ss_class_count(struct ss_classes *classes, __u32 tag, __u64 now)
{
	struct ss_class *set = classes->sets[tag % SS_CLASS_SETS], *entry = set;
	__u16 epoch = now >> SS_CLASS_HALF_LIFE_SHIFT;

	while (entry < set + SS_CLASS_WAYS && entry->tag != tag)
		entry++;
	if (entry == set + SS_CLASS_WAYS) {
		entry = set;
		for (int way = 1; way < SS_CLASS_WAYS; way++) {
			if (ss_class_decay(&set[way], epoch) < ss_class_decay(entry, epoch))
				entry = &set[way];
		}
		entry->tag = tag;
	}
	if (ss_class_decay(entry, epoch) < 0xffff)
		entry->count++;
	return entry->count;
}

/*
 * From 0 for the rarest. The kind counts too, since a flood may come from more sites than the table
 * holds; but less against the first few of a class, which may be a stall in a common call.
 */
static inline __u32 ss_offer_level(struct ss_classes *classes, const struct ss_offer *offer,
				   __u64 now)
{
	__u32 count = ss_class_count(classes, ss_mix(offer->site, ss_log2(offer->size)), now);
	__u32 kind = ss_log2(ss_class_count(classes, ss_mix(offer->kind, 64), now));
	__u32 site = ss_log2((__u64)count * count);

	kind = ss_least(kind, SS_MAX_KIND_LEVEL);
	site = ss_least(site, SS_MAX_SITE_LEVEL);
	if (offer->is_timer && count >= SS_REGULAR_COUNT && kind >= SS_MAX_KIND_LEVEL - 2)
		return SS_LEVELS;
	return site + (count <= SS_FIRST_FEW ? kind : 2 * kind);
}

static inline void ss_budget_init(struct ss_budget *budget, __u32 rate, __u64 seed, __u64 now)
{
	budget->window_ns = now;
	budget->ticked_ns = now;
	/* Rare events get three quarters of the rate. */
	budget->tick_ns = SS_TICK_EVENTS * 1333333333ULL / (rate ?: 1);
	budget->random = seed;
	budget->rate = rate;
	budget->share = (rate + 1) / SS_BUDGET_WINDOWS_A_SECOND;
	budget->credit = SS_COMMON_BURST;
	budget->fine_credit = SS_FINE_BURST;
	budget->full_level = SS_LEVELS;
}

/*
 * A level has room while it and those below it owe less than a burst. A flood looks rare while it
 * begins, and runs up debts at low levels. So whatever is rare now has room too, and for one more
 * burst that is judged leniently.
 */
static inline void ss_budget_find_room(struct ss_budget *budget)
{
	__u32 burst = SS_RARE_BURST + budget->rate, owed = 0, recent = 0, level;

	for (level = 0; level < SS_LEVELS; level++) {
		owed += budget->levels[level].debt;
		recent += budget->levels[level].offered + budget->levels[level].last_offered;
		if (owed >= burst && recent >= (owed < 2 * burst ? 8 : 2) * SS_TICK_EVENTS)
			break;
	}
	budget->full_level = level;
}

/* Pays off the rarest first. */
static inline void ss_budget_tick(struct ss_budget *budget, __u64 ticks)
{
	__u64 payment = ticks * SS_TICK_EVENTS;

	for (struct ss_level *level = budget->levels; level < budget->levels + SS_LEVELS; level++) {
		__u32 paid = ss_least(payment, level->debt);

		payment -= paid;
		level->debt -= paid;
		level->last_offered = ticks == 1 ? level->offered : 0;
		level->offered = 0;
	}
	ss_budget_find_room(budget);
}

static inline bool ss_budget_admits(struct ss_budget *budget, __u32 level, __u64 now)
{
	__u64 elapsed = now - budget->ticked_ns;

	if (level >= SS_LEVELS)
		return false;
	if ((__s64)elapsed >= (__s64)budget->tick_ns) {
		ss_budget_tick(budget, elapsed / budget->tick_ns);
		budget->ticked_ns = now - elapsed % budget->tick_ns;
	}
	budget->levels[level].offered++;
	if (level >= budget->full_level)
		return false;
	budget->levels[level].debt++;
	budget->admitted++;
	ss_budget_find_room(budget);
	return true;
}

/* Common events get what rare ones have left of the rate, and half of it at least. */
static inline void ss_budget_roll(struct ss_budget *budget, __u64 now)
{
	__u64 windows = (now - budget->window_ns) / SS_BUDGET_WINDOW_NS;
	__u32 whole = (budget->rate + 1) / SS_BUDGET_WINDOWS_A_SECOND, skim;
	__u64 unused =
		(windows - 1) * whole + (budget->offered < whole ? whole - budget->offered : 0);

	budget->credit = ss_least(budget->credit + unused, SS_COMMON_BURST);
	budget->fine_credit = ss_least(budget->fine_credit + unused, SS_FINE_BURST);
	budget->share = whole - ss_least(budget->admitted, whole / 2);
	budget->last_offered = windows == 1 ? budget->offered : 0;
	skim = budget->last_offered / budget->share / SS_LEAST_SKIMMED_BLOCK;
	budget->skim_mask = ss_least(1 << ss_log2(skim), SS_MAX_SKIM) - 1;
	budget->offered = 0;
	budget->admitted = 0;
	budget->window_ns = now;
}

/* It follows the load of the last second at most, so it is back at 1 that soon after a flood. */
static inline __u32 ss_budget_factor(struct ss_budget *budget, __u32 count, __u64 now)
{
	__u32 load;

	if ((__s64)(now - budget->window_ns) >= (__s64)SS_BUDGET_WINDOW_NS)
		ss_budget_roll(budget, now);
	budget->offered += count;
	load = budget->offered > budget->last_offered ? budget->offered : budget->last_offered;
	if (load <= budget->share)
		return 1;
	if (budget->credit) {
		budget->credit--;
		return 1;
	}
	return ss_least((load - 1) / budget->share + 1, SS_MAX_FACTOR);
}

/* A burst's last block is its error. While credit lasts, that is a sixteenth of a site's total. */
static inline __u32 ss_block_length(struct ss_budget *budget, const struct ss_block *block,
				    __u32 factor)
{
	__u32 fine = block->total / 16 > factor / 8 ? block->total / 16 : factor / 8 + 1;

	if (!budget->fine_credit || fine >= factor)
		return factor;
	budget->fine_credit--;
	return fine;
}

static inline __u32 ss_budget_draw(struct ss_budget *budget, struct ss_block *block, __u32 factor)
{
	/* A slow site would otherwise take minutes over a block that it began in a flood. */
	if (!block->left || block->factor >= 3 * factor) {
		budget->random = ss_random(budget->random, 1);
		block->factor = ss_block_length(budget, block, factor);
		block->left = block->factor;
		block->drawn = 1 + ss_random_below(budget->random, block->factor);
		block->total = ss_least(block->total + block->factor, 0xffff);
	}
	return block->left-- == block->drawn ? block->factor : 0;
}

/*
 * In a flood, most small events are not worth finding their site. This drops them by an independent
 * draw, which is slight beside the blocks that follow. Returns for how many it stands, or 0.
 */
static inline __u32 ss_budget_skim(const struct ss_budget *budget, __u64 random, __u64 now)
{
	if ((__s64)(now - budget->window_ns) >= (__s64)SS_BUDGET_WINDOW_NS)
		return 1;
	return random >> 20 & budget->skim_mask ? 0 : budget->skim_mask + 1;
}

/* Returns for how many events this one stands, or 0 if it is not kept. */
static inline __u32 ss_budget_offer(struct ss_budget *budget, struct ss_classes *classes,
				    const struct ss_offer *offer, __u64 now)
{
	struct ss_block *block = &budget->blocks[(offer->site + !!offer->skimmed) % SS_BLOCKS];
	__u32 count = offer->skimmed + 1, level, factor;

	if (!budget->rate)
		return 1;
	level = offer->size ? ss_offer_level(classes, offer, now) : SS_LEVELS;
	factor = ss_budget_factor(budget, count, now);
	if (factor == 1)
		block->total = 0;
	if (factor <= count || ss_budget_admits(budget, level, now))
		return count;
	return count * ss_budget_draw(budget, block, factor / count);
}

#endif
