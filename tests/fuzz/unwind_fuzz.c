// SPDX-License-Identifier: GPL-2.0
/* The input is an ELF file. Stacks are unwound through it, from places all over its code. */
#include <glib.h>
#include <unistd.h>

#include "fuzz.h"
#include "symbols/clues.h"
#include "symbols/elf_image.h"

#define BASE 0x10000000
#define STACK 0x70000000
#define PLACES 24
#define WORDS 64

static int open_file(void *fd, uint32_t file)
{
	return dup(*(int *)fd);
}

static int open_debug(void *fd, uint32_t file, const char *build_id, const char *debuglink,
		      unsigned int attempt)
{
	touch(build_id);
	touch(debuglink);
	return -1;
}

static void find_code(struct bytes file, uint64_t places[PLACES])
{
	const Elf64_Shdr *text, *plt;
	struct elf_image image;
	uint64_t start, size;

	elf_image_parse(&image, file);
	text = elf_image_section(&image, ".text");
	plt = elf_image_section(&image, ".plt") ?: text;
	start = text ? plt->sh_offset : 0;
	size = text ? text->sh_offset + text->sh_size - start : file.size;
	for (int i = 0; i < PLACES; i++)
		places[i] = BASE + start + size * i / PLACES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct symbol_frame frames[STACK_MAX_DEPTH];
	int fd = file_of(data, size);
	struct file_source source = { open_file, open_debug, .context = &fd };
	struct symbol_cache *cache = symbol_cache_create(&source, 16 << 20);
	struct address_space space = { 1, &(struct mapping){ BASE, STACK, 0, 1 }, 1 };
	uint64_t places[PLACES], words[WORDS];
	struct raw_stack raw = { .segments = { { STACK, sizeof(words), words } } };

	find_code((struct bytes){ data, size }, places);
	/* Return addresses, with frame pointers among them. */
	for (size_t i = 0; i < WORDS; i++)
		words[i] = i % 3 == 2 ? STACK + 8 * (i + 3) : places[i * 7 % PLACES];
	for (int i = 0; i < RAW_REGISTERS; i++)
		raw.registers[i] = STACK + 16;
	for (int i = 0; i < PLACES; i++) {
		struct clue clues[MAX_CLUES];
		enum stack_end end;
		unsigned int count;

		raw.registers[RAW_REGISTER_SP] = STACK + 8 * (i % 3);
		raw.registers[RAW_REGISTER_IP] = places[i];
		count = symbol_cache_unwind(cache, &space, &raw, frames, &end);
		g_assert(count <= STACK_MAX_DEPTH && end <= STACK_CUT_DEPTH);
		touch_frames(frames, count);
		count = symbol_cache_clues(cache, clues);
		g_assert(!count || clues_fit(clues, count, &space, &raw));
	}
	symbol_cache_destroy(cache);
	close(fd);
	return 0;
}
