// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf_unit.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbols/demangle.h"
#include "symbols/search.h"

#define MAX_NESTING 256
#define NONE UINT32_MAX

/* It holds up to the next row. Line 0 is a gap. */
struct line_row {
	uint64_t start;
	uint32_t line, file;
};

/* A function, or a call inlined into the scope @caller. */
struct scope {
	const char *name;
	uint32_t caller, call_line, call_file;
	bool is_demangled;
};

struct scope_range {
	uint64_t start, end;
	uint32_t scope, enclosing;
};

struct compiler {
	struct dwarf_unit *unit;
	struct pool *pool;
	const struct elf_image *image;
	Dwarf_Files *files;
	const char *directory;
};

static const char *copy_path(struct compiler *compiler, const char *path)
{
	const char *directory = compiler->directory;
	char joined[PATH_MAX];

	if (*path != '/' && directory && *directory == '/' &&
	    (size_t)snprintf(joined, sizeof(joined), "%s/%s", directory, path) < sizeof(joined))
		path = joined;
	/* LDC puts its library's files in the directory "/". */
	while (path[0] == '/' && path[1] == '/')
		path++;
	return pool_string(compiler->pool, path, strnlen(path, PATH_MAX));
}

static uint32_t use_file(struct compiler *compiler, uint64_t number)
{
	struct dwarf_unit *unit = compiler->unit;
	const char *path;

	if (number >= unit->file_count)
		return NONE;
	if (!unit->files[number]) {
		path = dwarf_filesrc(compiler->files, number, NULL, NULL);
		if (path && strcmp(path, "???") != 0)
			unit->files[number] = copy_path(compiler, path);
	}
	return number;
}

static void add_row(struct compiler *compiler, struct line_row row)
{
	struct vector *rows = &compiler->unit->rows;
	struct line_row *last =
		rows->count ? (struct line_row *)rows->items + rows->count - 1 : NULL;

	if (last && last->line == row.line && last->file == row.file)
		return;
	if (!last || last->start != row.start)
		last = vector_push(rows, compiler->pool, CHARGE_LINES, sizeof(row));
	if (last)
		*last = row;
}

static struct line_row read_row(struct compiler *compiler, Dwarf_Line *line)
{
	struct line_row row = { .file = NONE };
	Dwarf_Files *files;
	bool is_end = true;
	size_t file;
	int number;

	dwarf_lineaddr(line, &row.start);
	dwarf_lineendsequence(line, &is_end);
	if (!is_end && !dwarf_lineno(line, &number) && !dwarf_line_file(line, &files, &file)) {
		row.line = number;
		row.file = use_file(compiler, file);
	}
	return row;
}

static void compile_lines(struct compiler *compiler, Dwarf_Die *die)
{
	struct dwarf_unit *unit = compiler->unit;
	size_t line_count, file_count;
	Dwarf_Lines *lines;

	if (!dwarf_hasattr(die, DW_AT_stmt_list))
		return;
	if (dwarf_getsrclines(die, &lines, &line_count) ||
	    dwarf_getsrcfiles(die, &compiler->files, &file_count)) {
		unit->damaged = true;
		return;
	}
	unit->files = pool_alloc(compiler->pool, CHARGE_LINES, file_count * sizeof(*unit->files));
	unit->file_count = unit->files ? file_count : 0;
	for (size_t i = 0; i < line_count && !compiler->pool->refused; i++)
		add_row(compiler, read_row(compiler, dwarf_onesrcline(lines, i)));
	vector_trim(&unit->rows, compiler->pool, CHARGE_LINES, sizeof(struct line_row));
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;
	const char *name = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(names) && !name; i++)
		name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
	return name;
}

/* For the next scope to be added. False if it has no code in this file. */
static bool add_ranges(struct compiler *compiler, Dwarf_Die *die)
{
	struct dwarf_unit *unit = compiler->unit;
	size_t count = unit->ranges.count;
	Dwarf_Addr base, start, end;
	struct scope_range *range;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (!start || start >= end || !elf_is_code(compiler->image, start))
			continue;
		range = vector_push(&unit->ranges, compiler->pool, CHARGE_LINES, sizeof(*range));
		if (!range)
			break;
		*range = (struct scope_range){ start, end, unit->scopes.count };
	}
	return unit->ranges.count > count;
}

static uint32_t add_scope(struct compiler *compiler, Dwarf_Die *die, uint32_t caller)
{
	struct vector *scopes = &compiler->unit->scopes;
	struct scope *scope;

	if (!add_ranges(compiler, die))
		return NONE;
	scope = vector_push(scopes, compiler->pool, CHARGE_LINES, sizeof(*scope));
	if (!scope)
		return NONE;
	*scope = (struct scope){
		.name = name_of(die),
		.caller = caller,
		.call_line = number_of(die, DW_AT_call_line, 0),
		.call_file = use_file(compiler, number_of(die, DW_AT_call_file, NONE)),
	};
	return scopes->count - 1;
}

static bool may_hold_code(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
	       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void compile_children(struct compiler *compiler, Dwarf_Die *parent, uint32_t scope,
			     unsigned int depth)
{
	Dwarf_Die die;
	int status;

	if (depth == MAX_NESTING)
		return;
	for (status = dwarf_child(parent, &die); !status && !compiler->pool->refused;
	     status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			compile_children(compiler, &die, add_scope(compiler, &die, NONE),
					 depth + 1);
		else if (tag == DW_TAG_inlined_subroutine && scope != NONE)
			compile_children(compiler, &die, add_scope(compiler, &die, scope),
					 depth + 1);
		else if (may_hold_code(tag))
			compile_children(compiler, &die, scope, depth + 1);
	}
	compiler->unit->damaged |= status < 0;
}

/* Callers have lower numbers than what they inline, so the innermost range sorts last. */
static int compare_ranges(const void *left, const void *right)
{
	const struct scope_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->scope, b->scope);
}

/* The last of the first @count ranges that covers @address, or NONE. */
static uint32_t covering_range(const struct scope_range *ranges, size_t count, uint64_t address)
{
	uint32_t index = count ? count - 1 : NONE;

	while (index != NONE && ranges[index].end <= address)
		index = ranges[index].enclosing;
	return index;
}

static void link_ranges(struct scope_range *ranges, size_t count)
{
	if (count)
		qsort(ranges, count, sizeof(*ranges), compare_ranges);
	for (size_t i = 0; i < count; i++)
		ranges[i].enclosing = covering_range(ranges, i, ranges[i].start);
}

void dwarf_unit_compile(struct dwarf_unit *unit, struct pool *pool, const struct elf_image *image,
			Dwarf_Die *die)
{
	struct compiler compiler = { unit, pool, image };
	Dwarf_Attribute attribute;

	compiler.directory = dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute));
	compile_lines(&compiler, die);
	compile_children(&compiler, die, NONE, 0);
	vector_trim(&unit->scopes, pool, CHARGE_LINES, sizeof(struct scope));
	vector_trim(&unit->ranges, pool, CHARGE_LINES, sizeof(struct scope_range));
	link_ranges(unit->ranges.items, unit->ranges.count);
}

static const char *scope_name(struct scope *scope, struct pool *pool)
{
	return scope->name ? demangle_once(pool, &scope->name, &scope->is_demangled) : NULL;
}

static struct symbol_frame frame_at(const struct dwarf_unit *unit, uint32_t file, uint32_t line)
{
	if (file == NONE || !line || !unit->files[file])
		return (struct symbol_frame){ 0 };
	return (struct symbol_frame){ .source = unit->files[file], .line = line };
}

unsigned int dwarf_unit_describe(struct dwarf_unit *unit, struct pool *pool, uint64_t address,
				 const char *symbol, struct symbol_frame *frames,
				 unsigned int max_frames)
{
	const struct scope_range *ranges = unit->ranges.items;
	const struct line_row *rows = unit->rows.items;
	struct scope *scopes = unit->scopes.items, *scope;
	size_t row = COUNT_STARTED(rows, unit->rows.count, address);
	uint32_t range =
		covering_range(ranges, COUNT_STARTED(ranges, unit->ranges.count, address), address);
	unsigned int last = 0;

	frames[0] = row ? frame_at(unit, rows[row - 1].file, rows[row - 1].line) :
			  (struct symbol_frame){ 0 };
	scope = range == NONE ? NULL : &scopes[ranges[range].scope];
	for (; scope && scope->caller != NONE; scope = &scopes[scope->caller]) {
		frames[last].function = scope_name(scope, pool);
		frames[last].flags = FRAME_INLINED;
		if (last + 1 == max_frames)
			return max_frames;
		/* Without its name, an inlined call is better shown as the line that made it. */
		last += frames[last].function != NULL;
		frames[last] = frame_at(unit, scope->call_file, scope->call_line);
	}
	frames[last].function = symbol || !scope ? symbol : scope_name(scope, pool);
	return last + 1;
}
