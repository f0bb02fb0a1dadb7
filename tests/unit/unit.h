/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLCTL_TESTS_UNIT_H
#define STALLCTL_TESTS_UNIT_H

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "model/stack.h"

/* @functions are separated by spaces, innermost first. */
static inline const struct stack *stack_of(const char *functions, enum stack_end end)
{
	g_auto(GStrv) names = g_strsplit(functions, " ", -1);
	unsigned int depth = g_strv_length(names);
	g_autofree struct frame *frames = g_new0(struct frame, depth + 1);

	for (unsigned int i = 0; i < depth; i++)
		frames[i].function = names[i];
	return stack_create(frames, depth, end);
}

#endif
