/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file's compiled unwind rules, by address. It holds only addresses that stacks have had, so a
 * new file costs nothing up front.
 */
#ifndef STALLCTL_SYMBOLS_RULE_TABLE_H
#define STALLCTL_SYMBOLS_RULE_TABLE_H

#include "symbols/rule.h"

struct rule_table {
	struct rule_slot *slots;
	uint32_t capacity, count;
};

/* @key is never 0. */
const struct rule *rule_table_find(const struct rule_table *table, uint32_t key);

/* A table that may not grow starts afresh, since any rule can be compiled again. */
void rule_table_add(struct rule_table *table, struct pool *pool, uint32_t key, struct rule rule);

#endif
