/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the Go runtime keeps its goroutines. The reflection data describes runtime.g and runtime.m
 * even in a stripped file, so nothing here is looked up by version.
 */
#ifndef STALLCTL_SYMBOLS_GO_LAYOUT_H
#define STALLCTL_SYMBOLS_GO_LAYOUT_H

#include "symbols/binary.h"
#include "symbols/go_program.h"

bool go_find_layout(const struct go_program *program, const struct elf_image *image,
		    struct go_layout *layout);

#endif
