// SPDX-License-Identifier: GPL-2.0
/* The input is a .gopclntab. It also stands for the function data, which holds inlined calls. */
#include <assert.h>

#include "fuzz.h"
#include "symbols/go_rule.h"

#define TEXT 0x401000
#define FUNCTIONS 16
#define FRAMES 8

static void look_up(const struct go_table *table, uint64_t address)
{
	struct symbol_frame frames[FRAMES];
	struct go_function function;

	touch_frames(frames, go_table_describe(table, address, frames, FRAMES));
	go_rule(table, &(struct elf_image){}, address, address & 1);
	if (go_table_find(table, address, &function))
		assert(go_table_find_name(table, function.name, &function));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes bytes = { data, size };
	struct go_table table;

	if (!go_table_parse(&table, bytes))
		return 0;
	table.text = TEXT;
	table.function_data = bytes;
	for (size_t i = 0; i <= table.function_count && i <= FUNCTIONS; i++) {
		uint64_t entry = TEXT + bytes_number(table.functions, 8 * i, 4);

		look_up(&table, entry);
		look_up(&table, entry + 21);
		look_up(&table, entry - 40);
	}
	return 0;
}
