// SPDX-License-Identifier: GPL-2.0
/* Measures the symbol cache, for scripts/bench-symbols and tests/host/symbols.bats. */
#include "symbols.h"

#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "symbols/elf_image.h"

#define MAX_FILES 4096
#define ADDRESSES 10000
#define WARM_ROUNDS 100
#define STACKS_PER_FILE 200

static const char *paths[MAX_FILES];
static struct symbol_frame frames[STACK_MAX_DEPTH];

uint32_t bench_file(const char *path)
{
	uint32_t file = 1;

	while (paths[file] && strcmp(paths[file], path) != 0)
		if (++file == MAX_FILES)
			errx(1, "too many files");
	paths[file] = path;
	return file;
}

static int open_file(void *context, uint32_t file)
{
	return open(paths[file], O_RDONLY);
}

static int open_debug(void *context, uint32_t file, const char *build_id, const char *debuglink,
		      unsigned int attempt)
{
	char path[256];

	if (attempt || !*build_id)
		return -1;
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", build_id,
		 build_id + 2);
	return open(path, O_RDONLY);
}

static void print_warning(void *context, uint32_t file, const char *problem)
{
	warnx("%s %s", paths[file], problem);
}

struct symbol_cache *bench_cache_create(uint64_t max_bytes)
{
	struct file_source source = { open_file, open_debug, NULL, print_warning };

	return symbol_cache_create(&source, max_bytes);
}

/* All zero if the file has no .text. */
static Elf64_Shdr text_of(const char *path)
{
	int fd = open(path, O_RDONLY);
	struct elf_image image;
	Elf64_Shdr text = { 0 };

	if (elf_image_parse(&image, file_map(fd)) && elf_image_section(&image, ".text"))
		text = *elf_image_section(&image, ".text");
	file_unmap(image.file);
	close(fd);
	return text;
}

/* At random, but the same ones every time. */
static Elf64_Shdr choose_distances(const char *path, uint64_t distances[ADDRESSES])
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	Elf64_Shdr text = text_of(path);

	if (!text.sh_size)
		errx(1, "%s has no .text section", path);
	for (size_t i = 0; i < ADDRESSES; i++)
		distances[i] = g_rand_int(random) % text.sh_size;
	return text;
}

static void print_addresses(const char *path)
{
	uint64_t distances[ADDRESSES];
	Elf64_Shdr text = choose_distances(path, distances);

	for (size_t i = 0; i < ADDRESSES; i++)
		printf("%#" PRIx64 "\n", text.sh_addr + distances[i]);
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double time_lookups(struct symbol_cache *cache, uint64_t start, const uint64_t *distances,
			   size_t count, unsigned int rounds)
{
	double before = cpu_seconds();

	while (rounds--)
		for (size_t i = 0; i < count; i++)
			symbol_cache_lookup(cache, 1, start + distances[i], frames,
					    STACK_MAX_DEPTH);
	return cpu_seconds() - before;
}

/* This also leaves every name and line of the file in the cache. */
static unsigned int count_functions(struct symbol_cache *cache, const Elf64_Shdr *text)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);

	for (uint64_t at = 0; at < text->sh_size; at += 4) {
		unsigned int count = symbol_cache_lookup(cache, 1, text->sh_offset + at, frames,
							 STACK_MAX_DEPTH);

		if (frames[count - 1].function)
			g_hash_table_add(names, (void *)frames[count - 1].function);
	}
	return g_hash_table_size(names);
}

static void measure_lookups(const char *path)
{
	struct symbol_cache *cache = bench_cache_create(NO_CAP);
	uint64_t distances[ADDRESSES];
	Elf64_Shdr text = choose_distances(paths[bench_file(path)], distances);
	double first = time_lookups(cache, text.sh_offset, distances, 1, 1);
	double all = first + time_lookups(cache, text.sh_offset, distances, ADDRESSES, 1);
	double warm = time_lookups(cache, text.sh_offset, distances, ADDRESSES, WARM_ROUNDS);
	unsigned int functions = count_functions(cache, &text);
	struct symbol_usage usage;

	if (!functions)
		errx(1, "%s names no function", path);
	symbol_cache_usage(cache, &usage);
	printf("%.1f %.1f %.1f %u %" PRIu64 " %" PRIu64 "\n", first * 1e3, all * 1e3,
	       ADDRESSES * WARM_ROUNDS / warm / 1e6, functions, usage.name_bytes / functions,
	       usage.bytes / functions);
	symbol_cache_destroy(cache);
}

/* Unwinding, and not just naming, so that every kind of table is loaded. */
static void use_file(struct symbol_cache *cache, const char *path)
{
	struct mapping mapping = { 0, UINT32_MAX, 0, bench_file(path) };
	struct address_space space = { 1, &mapping, 1 };
	Elf64_Shdr text = text_of(path);
	struct raw_stack raw = { 0 };
	enum stack_end end;

	for (uint64_t i = 0; text.sh_size && i < STACKS_PER_FILE; i++) {
		raw.registers[RAW_REGISTER_IP] =
			text.sh_offset + text.sh_size * i / STACKS_PER_FILE;
		symbol_cache_unwind(cache, &space, &raw, frames, &end);
	}
}

static uint64_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void measure_memory(uint64_t cap, char **files)
{
	struct symbol_cache *cache;
	struct symbol_usage usage;
	uint64_t before;

	free(g_strdup("")); /* the first call sets up the allocator's own tables */
	before = heap_bytes();
	cache = bench_cache_create(cap ? cap : NO_CAP);
	while (*files)
		use_file(cache, *files++);
	symbol_cache_usage(cache, &usage);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", usage.bytes,
	       heap_bytes() - before, usage.peak_bytes, usage.loads, usage.evictions);
	symbol_cache_destroy(cache);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "addresses"))
		print_addresses(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "lookups"))
		measure_lookups(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "replay"))
		bench_replay(argv[2]);
	else if (argc > 3 && !strcmp(argv[1], "memory"))
		measure_memory(strtoull(argv[2], NULL, 10), argv + 3);
	else
		errx(2,
		     "usage: addresses FILE | lookups FILE | replay PERF.DATA | memory CAP FILE...");
	return 0;
}
