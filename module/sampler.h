/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The weight sampler, for waits and allocated bytes alike. An event of size s is kept with
 * probability p = min(1, s / period) and then stands for s / p. Nothing carries over between
 * events, so the expected total is exact whatever their sizes and order, and whenever the period
 * changes. The unit tests compile this same file.
 */
#ifndef STALLSNOOP_SAMPLER_H
#define STALLSNOOP_SAMPLER_H

#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/math64.h>
#else
#include <stdbool.h>
#define mul_u64_u64_div_u64(a, b, c) ((__u64)((unsigned __int128)(a) * (b) / (c)))
#endif

/* Periods are at most 2^42, so a shifted one, or the sum of two, fits in 64 bits. */
#define SS_MAX_SHIFT 20
#define SS_LIMIT_BURST 100
#define SS_LIMIT_WINDOW_NS 1000000000ULL

/* The @index-th random number of @stream. Anyone who knows both gets the same one. */
static inline __u64 ss_random(__u64 stream, __u64 index)
{
	__u64 x = stream + index * 0x9e3779b97f4a7c15ULL;

	x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
	return (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
}

/* Uniform from 0 to @bound - 1. */
static inline __u64 ss_random_below(__u64 random, __u64 bound)
{
	return ((unsigned __int128)random * bound) >> 64;
}

static inline bool ss_sample_keeps(__u64 random, __u64 size, __u64 period)
{
	return ss_random_below(random, period) < size;
}

static inline __u64 ss_sample_weight(__u64 size, __u64 period)
{
	return size > period ? size : period;
}

/*
 * For an event of two parts, kept if one random number keeps either: p is the larger of the two
 * probabilities. Dividing by the larger one keeps the quotient below the sum of the periods.
 */
static inline __u64 ss_sample_pair_weight(__u64 a, __u64 a_period, __u64 b, __u64 b_period)
{
	if (a >= a_period || b >= b_period || !(a + b))
		return a + b;
	if ((unsigned __int128)a * b_period >= (unsigned __int128)b * a_period)
		return mul_u64_u64_div_u64(a + b, a_period, a);
	return mul_u64_u64_div_u64(a + b, b_period, b);
}

/* A token bucket that lengthens the period instead of dropping: multiply it by 2^shift. */
struct ss_limiter {
	__u64 window_ns; /* when the current window began */
	__u32 rate; /* kept events a second; 0: no limit */
	__u32 tokens;
	__u32 kept, spared; /* in this window */
	__u32 shift;
};

static inline void ss_limiter_init(struct ss_limiter *limiter, __u32 rate, __u64 now)
{
	*limiter = (struct ss_limiter){ .window_ns = now,
					.rate = rate,
					.tokens = SS_LIMIT_BURST + rate };
}

static inline void ss_limiter_roll(struct ss_limiter *limiter, __u64 now)
{
	__u64 windows = (now - limiter->window_ns) / SS_LIMIT_WINDOW_NS;
	__u64 earned = windows * limiter->rate;
	__u64 most = SS_LIMIT_BURST + limiter->rate;
	__u64 rate_if_halved = 2ULL * limiter->kept;

	/* Halve the period for as long as the last window's events would still have fitted. */
	while (limiter->shift && rate_if_halved < earned) {
		limiter->shift--;
		rate_if_halved = rate_if_halved ? 2 * rate_if_halved : limiter->rate / 8 + 1;
	}
	limiter->tokens = limiter->tokens + earned < most ? limiter->tokens + earned : most;
	limiter->window_ns = now;
	limiter->kept = 0;
	limiter->spared = 0;
}

/* It depends on earlier events alone, which is why the total stays unbiased. */
static inline __u32 ss_limiter_shift(struct ss_limiter *limiter, __u64 now)
{
	if ((__s64)(now - limiter->window_ns) >= (__s64)SS_LIMIT_WINDOW_NS)
		ss_limiter_roll(limiter, now);
	return limiter->shift;
}

static inline void ss_limiter_charge(struct ss_limiter *limiter)
{
	if (!limiter->rate)
		return;
	limiter->kept++;
	if (limiter->tokens) {
		limiter->tokens--;
	} else if (limiter->shift < SS_MAX_SHIFT) {
		limiter->shift++;
		limiter->tokens = limiter->rate / 8;
	}
}

#endif
