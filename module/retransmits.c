// SPDX-License-Identifier: GPL-2.0
#include "retransmits.h"

#include <linux/tcp.h>
#include <trace/events/tcp.h>

#include "compat.h"

#define SLOT_BITS 9
#define TIMES 15

/*
 * A socket takes its slot from whichever had it. A time's place follows from the socket's total, so
 * the probes of several recordings write the same one, and all share this table.
 */
static struct slot {
	const struct sock *sk;
	u64 times_ns[TIMES];
} ____cacheline_aligned slots[1 << SLOT_BITS];

static void on_retransmit(void *data, const struct sock *sk,
			  const struct sk_buff *packet SS_RETRANSMIT_EXTRA)
{
	struct slot *slot = &slots[hash_ptr(sk, SLOT_BITS)];
	u32 total = ((const struct tcp_sock *)sk)->total_retrans;

	if (SS_RETRANSMIT_FAILED)
		return;
	if (READ_ONCE(slot->sk) != sk) {
		WRITE_ONCE(slot->sk, NULL);
		/* Whoever reads a time of the new socket sees that the old one has gone. */
		smp_wmb();
		for (int i = 0; i < TIMES; i++)
			WRITE_ONCE(slot->times_ns[i], 0);
		/* Pairs with the acquire in ss_retransmits_since(). */
		smp_store_release(&slot->sk, sk);
	}
	WRITE_ONCE(slot->times_ns[total % TIMES], ss_now());
}

u32 ss_retransmits_since(const struct sock *sk, u64 since_ns)
{
	const struct slot *slot = &slots[hash_ptr(sk, SLOT_BITS)];
	u32 count = 0;

	/* Pairs with the release in on_retransmit(). */
	if (smp_load_acquire(&slot->sk) != sk)
		return 0;
	for (int i = 0; i < TIMES; i++)
		count += READ_ONCE(slot->times_ns[i]) > since_ns;
	/* Pairs with the write barrier in on_retransmit(). */
	smp_rmb();
	return READ_ONCE(slot->sk) == sk ? count : 0;
}

void ss_retransmits_attach(struct ss_recording *recording)
{
	if (recording->settings.wait_period_ns)
		ss_hook(&recording->hooks, tcp_retransmit_skb, on_retransmit);
}
