// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf_file.h"

#include <gelf.h>
#include <stdlib.h>

#include "symbols/decompress.h"
#include "symbols/search.h"

struct unit_range {
	uint64_t start;
	uint32_t size, unit;
};

struct unit_slot {
	Dwarf_Off die;
	struct dwarf_unit *compiled;
};

static bool is_needed(const struct elf_image *image, const Elf64_Shdr *section)
{
	static const char *const needed[] = { "info", "abbrev", "line",	    "line_str",	  "str",
					      "addr", "ranges", "rnglists", "str_offsets" };
	const char *name = bytes_string(image->section_names, section->sh_name);

	if (!name || (strncmp(name, ".debug_", 7) != 0 && strncmp(name, ".zdebug_", 8) != 0))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(needed); i++)
		if (!strcmp(strchr(name, '_') + 1, needed[i]))
			return true;
	return false;
}

uint64_t dwarf_file_cost(const struct elf_image *image)
{
	uint64_t total = 0;

	for (size_t i = 0; i < image->section_count; i++) {
		const Elf64_Shdr *section = &image->sections[i];
		uint64_t size = is_needed(image, section) ? inflated_size(image, section) : 0;

		total += size < UINT32_MAX ? size : UINT32_MAX;
	}
	return total;
}

/*
 * libdw inflates every section that it knows as soon as it opens a file, and opens the path in
 * .gnu_debugaltlink by itself. It skips those that libelf's copy of the headers calls empty.
 */
static bool hide_other_sections(Elf *elf, const struct elf_image *image)
{
	for (size_t i = 1; i < image->section_count; i++) {
		Elf_Scn *section = elf_getscn(elf, i);
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return false;
		if (header.sh_type != SHT_PROGBITS || is_needed(image, &image->sections[i]))
			continue;
		header.sh_type = SHT_NOBITS;
		if (!gelf_update_shdr(section, &header))
			return false;
	}
	return true;
}

static bool open_handle(struct dwarf_handle *handle, const struct mapped_elf *file)
{
	if (!file->has_dwarf)
		return false;
	elf_version(EV_CURRENT);
	handle->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
	if (handle->elf && hide_other_sections(handle->elf, &file->image))
		handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	return handle->dwarf;
}

static void index_unit(struct dwarf_file *file, struct pool *pool, const struct elf_image *code,
		       Dwarf_Die *die)
{
	struct unit_slot *slot = NULL;
	Dwarf_Addr base, start, end;
	struct unit_range *range;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Functions that the linker discarded keep their sizes, and start at zero. */
		if (!start || start >= end || end - start > UINT32_MAX || !elf_is_code(code, start))
			continue;
		if (!slot)
			slot = vector_push(&file->units, pool, CHARGE_LINES, sizeof(*slot));
		range = slot ? vector_push(&file->ranges, pool, CHARGE_LINES, sizeof(*range)) :
			       NULL;
		if (!range)
			return;
		slot->die = dwarf_dieoffset(die);
		*range = (struct unit_range){ start, end - start, file->units.count - 1 };
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	/* Of the units that claim one shared function, the linker kept the first one's. */
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

/* From the units themselves, because LLVM leaves them out of .debug_aranges. */
static void index_units(struct dwarf_file *file, struct pool *pool, const struct elf_image *code)
{
	Dwarf *dwarf = file->own.dwarf;
	size_t header_size;
	Dwarf_Off next;
	Dwarf_Die die;

	for (Dwarf_Off at = 0; !pool->refused; at = next) {
		int status = dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL);

		if (status || next <= at || !dwarf_offdie(dwarf, at + header_size, &die)) {
			file->damaged |= status <= 0;
			break;
		}
		/* A unit without its abbreviations would pass for one without code. */
		file->damaged |= dwarf_tag(&die) == DW_TAG_invalid;
		index_unit(file, pool, code, &die);
	}
	vector_trim(&file->units, pool, CHARGE_LINES, sizeof(struct unit_slot));
	vector_trim(&file->ranges, pool, CHARGE_LINES, sizeof(struct unit_range));
	if (file->ranges.count)
		qsort(file->ranges.items, file->ranges.count, sizeof(struct unit_range),
		      compare_ranges);
}

void dwarf_file_open(struct dwarf_file *file, struct pool *pool, const struct elf_image *code,
		     const struct mapped_elf *own, const struct mapped_elf *shared)
{
	int64_t mark = pool_begin_elfutils(pool);

	if (open_handle(&file->own, own)) {
		if (open_handle(&file->shared, shared))
			dwarf_setalt(file->own.dwarf, file->shared.dwarf);
		index_units(file, pool, code);
	} else {
		file->damaged = true;
	}
	if (!pool_end_elfutils(pool, mark) || pool->refused)
		dwarf_file_close(file, pool);
}

void dwarf_file_close(struct dwarf_file *file, struct pool *pool)
{
	dwarf_end(file->own.dwarf);
	elf_end(file->own.elf);
	dwarf_end(file->shared.dwarf);
	elf_end(file->shared.elf);
	pool_forget_elfutils(pool);
	pool_free(pool, file->ranges.items);
	pool_free(pool, file->units.items);
	*file = (struct dwarf_file){ .damaged = file->damaged };
}

static struct dwarf_unit *compile(struct dwarf_file *file, struct pool *pool,
				  const struct elf_image *code, Dwarf_Off offset)
{
	struct dwarf_unit *unit = pool_alloc(pool, CHARGE_LINES, sizeof(*unit));
	int64_t mark = pool_begin_elfutils(pool);
	Dwarf_Die die;

	if (unit && dwarf_offdie(file->own.dwarf, offset, &die)) {
		dwarf_unit_compile(unit, pool, code, &die);
		file->damaged |= unit->damaged;
	}
	return pool_end_elfutils(pool, mark) && !pool->refused ? unit : NULL;
}

struct dwarf_unit *dwarf_file_find(struct dwarf_file *file, struct pool *pool,
				   const struct elf_image *code, uint64_t address)
{
	const struct unit_range *range = file->ranges.items;
	size_t started = COUNT_STARTED(range, file->ranges.count, address);
	struct unit_slot *slot;

	if (!started)
		return NULL;
	range += started - 1;
	if (address - range->start >= range->size)
		return NULL;
	slot = (struct unit_slot *)file->units.items + range->unit;
	if (!slot->compiled)
		slot->compiled = compile(file, pool, code, slot->die);
	return slot->compiled;
}
