/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLCTL_TESTS_FUZZ_H
#define STALLCTL_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#include "symbols/cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A descriptor to close, of a file in memory. */
int file_of(const void *data, size_t size);

/* Reads all of @text, so that ASan judges it. It may be NULL. */
void touch(const char *text);
void touch_frames(const struct symbol_frame *frames, unsigned int count);

#endif
