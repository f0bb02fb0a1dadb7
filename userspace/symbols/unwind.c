// SPDX-License-Identifier: GPL-2.0
/* Walks a stack, naming each frame on the way. */
#include "symbols/queries.h"
#include "symbols/search.h"

struct walk {
	struct symbol_cache *cache;
	const struct address_space *space;
	struct machine machine;
	struct symbol_frame *frames;
	unsigned int count;
	enum stack_end end;
};

static const struct mapping *find_mapping(const struct address_space *space, uint64_t address)
{
	size_t started = COUNT_STARTED(space->mappings, space->count, address);

	if (!started || address >= space->mappings[started - 1].end)
		return NULL;
	return &space->mappings[started - 1];
}

static uint64_t offset_in(const struct mapping *mapping, uint64_t address)
{
	return mapping->file == NO_FILE ? address : address - mapping->start + mapping->offset;
}

static void add_frames(struct walk *walk, unsigned int count)
{
	walk->count += count;
	walk->cache->entries.answer_count = walk->count;
}

static void add_frame(struct walk *walk, const struct mapping *mapping, uint64_t address,
		      const char *function, uint32_t flags)
{
	walk->frames[walk->count] = (struct symbol_frame){
		.function = function,
		.offset = offset_in(mapping, address),
		.file = mapping->file,
		.flags = flags,
	};
	add_frames(walk, 1);
}

/* Some compilers map their code from a memfd, which is then a file but no ELF file. */
static bool add_jit_frame(struct walk *walk, const struct mapping *mapping, uint64_t address)
{
	const char *name;

	if (mapping->file != NO_FILE && !query_is_raw_code(walk->cache, mapping->file))
		return false;
	name = query_jit_name(walk->cache, walk->space->id, address);
	if (!name && mapping->file != NO_FILE)
		return false;
	add_frame(walk, mapping, address, name, FRAME_JIT);
	return true;
}

static void add_file_frames(struct walk *walk, const struct mapping *mapping, uint64_t address)
{
	add_frames(walk, query_frames(walk->cache, mapping->file, offset_in(mapping, address),
				      walk->frames + walk->count, STACK_MAX_DEPTH - walk->count));
}

static bool step_in_file(struct walk *walk, const struct mapping *mapping)
{
	struct machine *machine = &walk->machine;
	uint64_t ip = machine->registers[REG_IP];
	bool interrupted = machine->interrupted, goes_on;
	struct cfi_row row;
	struct rule rule =
		query_rule(walk->cache, mapping->file, offset_in(mapping, ip), interrupted, &row);

	/* The step comes first, because naming may reload the file that the row points into. */
	goes_on = rule.kind == RULE_FULL_ROW ? row_step(&row, machine, &walk->end) :
					       rule_step(&rule, machine, &walk->end);
	if (rule.kind == RULE_SIGNAL_RETURN)
		add_frame(walk, mapping, ip, SIGNAL_FRAME_NAME, FRAME_SIGNAL);
	else if (interrupted || rule.kind == RULE_GO_UNSTARTED)
		add_file_frames(walk, mapping, ip);
	else if (rule.kind != RULE_GO_PLACEHOLDER)
		add_file_frames(walk, mapping, ip - 1);
	return goes_on;
}

/* Adds the frames at the machine's IP, and moves to their caller if there is one. */
static bool step(struct walk *walk)
{
	static const struct rule frame_pointer = { .kind = RULE_FRAME_POINTER };
	static const struct mapping nowhere = { .file = NO_FILE };
	struct machine *machine = &walk->machine;
	/* A return address may be the first byte of the next function; the call is before it. */
	uint64_t address = machine->registers[REG_IP] - !machine->interrupted;
	const struct mapping *mapping = find_mapping(walk->space, address);

	walk->end = STACK_CUT_UNWIND;
	if (!mapping) {
		/* The thread really was there, but a return address like this is just a number. */
		if (machine->interrupted)
			add_frame(walk, &nowhere, address, NULL, 0);
		return false;
	}
	if (add_jit_frame(walk, mapping, address))
		return !machine->raw->is_32_bit && rule_step(&frame_pointer, machine, &walk->end);
	if (machine->raw->is_32_bit) {
		add_file_frames(walk, mapping, address);
		return false;
	}
	return step_in_file(walk, mapping);
}

unsigned int symbol_cache_unwind(struct symbol_cache *cache, const struct address_space *space,
				 const struct raw_stack *raw, struct symbol_frame *frames,
				 enum stack_end *end)
{
	struct walk walk = {
		cache, space, { raw, .known = ALL_REGISTERS, .interrupted = true }, frames
	};
	bool goes_on;

	memcpy(walk.machine.registers, raw->registers, sizeof(raw->registers));
	query_begin(cache, frames);
	/* A step that adds no frame moves up the copied bytes, so this ends. */
	do
		goes_on = step(&walk);
	while (goes_on && walk.count < STACK_MAX_DEPTH);
	if (walk.count == STACK_MAX_DEPTH &&
	    (goes_on || (frames[walk.count - 1].flags & FRAME_INLINED)))
		walk.end = STACK_CUT_DEPTH;
	*end = walk.end;
	return walk.count;
}
