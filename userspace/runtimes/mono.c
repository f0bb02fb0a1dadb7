// SPDX-License-Identifier: GPL-2.0
/* Mono. In its default mode it signals only blocked threads, once the others have parked. */
#include "runtimes/runtime.h"

static bool recognize(struct binary *binary)
{
	return binary_has_function(binary, "mono_gc_collect");
}

const struct runtime runtime_mono = {
	.name = "mono",
	.title = "Mono",
	.pause_noun = "GC pause",
	.recognize = recognize,
	.signals = { { 35, 36 } },
};
