/* SPDX-License-Identifier: MIT */
/*
 * Marks spans, such as requests or queries, for "stallctl record --spans". For C and C++.
 *
 *	void handle(struct request *request)
 *	{
 *		STALLSNOOP_SPAN("request", request->path);
 *		...
 *	}
 *
 * There is nothing to link and no privilege is needed. While nobody traces, each end of a span is
 * one call to a function that does next to nothing. <sys/sdt.h> comes with systemtap-sdt-dev.
 *
 * The label names the kind of work, and should be a constant. The key tells one instance from
 * another, and may be NULL. Both are read when the span begins, up to 255 bytes.
 */
#ifndef STALLSNOOP_SPAN_H
#define STALLSNOOP_SPAN_H

#include <sys/sdt.h>

/* Not inlined, so that a file has two places to probe however many spans it marks. */
#define STALLSNOOP_PROBE_FUNCTION static __attribute__((noinline, unused)) void

/* @id is any address that no other open span of the process has, such as the request's own. */
STALLSNOOP_PROBE_FUNCTION stallsnoop_span_begin(const void *id, const char *label, const char *key)
{
	/* A probe cannot fault a page in, and nothing else may ever have read a constant's. */
	char label_start = label ? *label : 0, key_start = key ? *key : 0;

	__asm__ __volatile__("" : : "r"(label_start), "r"(key_start) : "memory");
	DTRACE_PROBE3(stallsnoop, span_begin, id, label, key);
}

/* Any thread of the process may end it. */
STALLSNOOP_PROBE_FUNCTION stallsnoop_span_end(const void *id)
{
	DTRACE_PROBE1(stallsnoop, span_end, id);
}

static __inline__ void stallsnoop_span_leave(char *id)
{
	stallsnoop_span_end(id);
}

#define STALLSNOOP_JOIN_(a, b) a##b
#define STALLSNOOP_JOIN(a, b) STALLSNOOP_JOIN_(a, b)
#define STALLSNOOP_SPAN_(id, label, key)                             \
	char id __attribute__((cleanup(stallsnoop_span_leave))) = 0; \
	stallsnoop_span_begin(&id, (label), (key))

/* A span from here to the end of the enclosing block. */
#define STALLSNOOP_SPAN(label, key) \
	STALLSNOOP_SPAN_(STALLSNOOP_JOIN(stallsnoop_span_, __COUNTER__), label, key)

#endif
