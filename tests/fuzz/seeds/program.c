// SPDX-License-Identifier: GPL-2.0
/* A small library with several kinds of frame, and USDT notes with several kinds of argument. */
#include <alloca.h>
#include <sys/sdt.h>

int consume(void *memory);

int plain(long amount, int *counts)
{
	STAP_PROBE3(shop, sale, amount, counts[1], -7);
	STAP_PROBE3(stallsnoop, span_begin, amount, "label", counts);
	amount += consume(counts) + consume(&amount);
	STAP_PROBE1(stallsnoop, span_end, amount);
	return (int)amount;
}

/* Its unwind rules need expressions. */
int realigned(unsigned int size)
{
	_Alignas(64) char aligned[64];

	return consume(alloca(size)) + consume(aligned);
}
