// SPDX-License-Identifier: GPL-2.0
/* The Boehm collector. It exports nothing that brackets a pause, which leaves its signals. */
#include "runtimes/runtime.h"

static bool recognize(struct binary *binary)
{
	return binary_has_function(binary, "GC_gcollect");
}

const struct runtime runtime_boehm = {
	.name = "boehm",
	.title = "Boehm",
	.pause_noun = "GC pause",
	.recognize = recognize,
	.signals = { { 30, 24 } },
};
