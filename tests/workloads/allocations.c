// SPDX-License-Identifier: GPL-2.0
/* Allocates from known call sites, and prints the bytes of each. For a period of 1000 bytes. */
#include <gc.h>

#include "workload.h"

#define SAMPLES 6000

static void *volatile kept;

#define SITE(name, calls, size, allocate, release)               \
	static KEEP_FRAME void name(void)                        \
	{                                                        \
		for (int i = 0; i < (calls); i++) {              \
			kept = allocate;                         \
			release(kept);                           \
		}                                                \
		printf("\"" #name "\": %d, ", (calls) * (size)); \
	}

SITE(far_below, SAMPLES * 10, 100, malloc(100), free)
SITE(just_below, SAMPLES, 990, malloc(990), free)
SITE(above, SAMPLES, 1100, malloc(1100), free)
SITE(by_calloc, 50, 4000, calloc(1000, 4), free)
SITE(by_realloc, 50, 3000, realloc(kept = NULL, 3000), free)
SITE(by_alignment, 50, 2048, aligned_alloc(16, 2048), free)
SITE(by_boehm, 50, 5000, GC_MALLOC(5000), GC_FREE)
SITE(by_boehm_realloc, 50, 6000, GC_REALLOC(NULL, 6000), GC_FREE)

int main(int argc, char **argv)
{
	GC_INIT();
	printf("{");
	if (argc > 1 && option(argv, "--many=", 0)) {
		far_below();
		just_below();
		above();
	} else {
		by_calloc();
		by_realloc();
		by_alignment();
		by_boehm();
		by_boehm_realloc();
	}
	puts("\"nowhere\": 0}");
	return 0;
}
