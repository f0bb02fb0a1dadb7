// SPDX-License-Identifier: GPL-2.0
/* The C allocator, in whichever file defines it. */
#include "runtimes/runtime.h"

static bool recognize(struct binary *binary)
{
	return binary_has_function(binary, "malloc");
}

static const struct allocator allocators[] = {
	{ "malloc", 1 },	{ "calloc", 1, 2 },	 { "realloc", 2 }, { "memalign", 2 },
	{ "aligned_alloc", 2 }, { "posix_memalign", 3 }, { "valloc", 1 },  {},
};

const struct runtime runtime_libc = {
	.recognize = recognize,
	.allocators = allocators,
};
