/* SPDX-License-Identifier: GPL-2.0 */
/* Stores each string, frame and stack of a capture once, in bounded memory. */
#ifndef STALLCTL_STORE_INTERNER_H
#define STALLCTL_STORE_INTERNER_H

#include <sqlite3.h>

#include "model/stack.h"

struct interner;

struct interner *interner_create(sqlite3 *db);
void interner_destroy(struct interner *interner);

/* The row's ID; 0 for NULL, for an empty stack, and after a failure. */
int64_t intern_string(struct interner *interner, const char *text);
int64_t intern_stack(struct interner *interner, const struct stack *stack);

/* SQLite's code for the first failure. */
int interner_result(const struct interner *interner);

#endif
