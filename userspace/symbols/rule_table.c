// SPDX-License-Identifier: GPL-2.0
#include "symbols/rule_table.h"

#define FIRST_CAPACITY 32
#define LARGEST_CAPACITY 65536

struct rule_slot {
	uint32_t key;
	struct rule rule;
};

static struct rule_slot *slot_for(const struct rule_table *table, uint32_t key)
{
	uint32_t index = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 40;

	for (;; index++) {
		struct rule_slot *slot = &table->slots[index & (table->capacity - 1)];

		if (slot->key == key || !slot->key)
			return slot;
	}
}

const struct rule *rule_table_find(const struct rule_table *table, uint32_t key)
{
	const struct rule_slot *slot = table->capacity ? slot_for(table, key) : NULL;

	return slot && slot->key ? &slot->rule : NULL;
}

static bool grow(struct rule_table *table, struct pool *pool)
{
	struct rule_table larger = *table;
	bool was_refused = pool->refused;

	larger.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
	if (larger.capacity > LARGEST_CAPACITY)
		return false;
	larger.slots = pool_alloc(pool, CHARGE_UNWIND, larger.capacity * sizeof(*larger.slots));
	pool->refused = was_refused; /* no answer is the worse for it */
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].key)
			*slot_for(&larger, table->slots[i].key) = table->slots[i];
	pool_free(pool, table->slots);
	*table = larger;
	return true;
}

void rule_table_add(struct rule_table *table, struct pool *pool, uint32_t key, struct rule rule)
{
	if (table->count >= table->capacity / 4 * 3 && !grow(table, pool)) {
		if (!table->capacity)
			return;
		memset(table->slots, 0, table->capacity * sizeof(*table->slots));
		table->count = 0;
	}
	*slot_for(table, key) = (struct rule_slot){ key, rule };
	table->count++;
}
