// SPDX-License-Identifier: GPL-2.0
#include "world.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/elf_image.h"

static int open_file(void *context, uint32_t file)
{
	struct world *world = context;

	return open(world->paths->pdata[file - 1], O_RDONLY | O_CLOEXEC);
}

static int open_debug(void *context, uint32_t file, const char *build_id, const char *debuglink,
		      unsigned int attempt)
{
	struct world *world = context;
	char path[256];

	if (world->debug_candidates[attempt])
		return open(world->debug_candidates[attempt], O_RDONLY | O_CLOEXEC);
	if (attempt || !world->use_system_debug_files || !*build_id)
		return -1;
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", build_id,
		 build_id + 2);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int open_jit_map(void *context, uint32_t space)
{
	struct world *world = context;

	return world->jit_map ? open(world->jit_map, O_RDONLY | O_CLOEXEC) : -1;
}

static void warn(void *context, uint32_t file, const char *problem)
{
	struct world *world = context;

	world->warnings++;
	world->last_warning = problem;
}

struct world *world_create(uint64_t max_bytes)
{
	struct world *world = g_new0(struct world, 1);
	struct file_source source = { open_file, open_debug, open_jit_map, warn, world };

	world->paths = g_ptr_array_new_full(1024, NULL);
	world->cache = symbol_cache_create(&source, max_bytes);
	return world;
}

void world_destroy(struct world *world)
{
	symbol_cache_destroy(world->cache);
	g_ptr_array_unref(world->paths);
	g_free(world);
}

uint32_t world_file(struct world *world, const char *path)
{
	const char *interned = g_intern_string(path);
	unsigned int index;

	if (g_ptr_array_find(world->paths, interned, &index))
		return index + 1;
	g_ptr_array_add(world->paths, (void *)interned);
	return world->paths->len;
}

struct symbol_usage world_usage(const struct world *world)
{
	struct symbol_usage usage;

	symbol_cache_usage(world->cache, &usage);
	return usage;
}

unsigned int world_look_up(struct world *world, const char *path, uint64_t offset)
{
	return symbol_cache_lookup(world->cache, world_file(world, path), offset, world->frames,
				   STACK_MAX_DEPTH);
}

const char *world_name(struct world *world, const char *path, uint64_t offset)
{
	const char *name = world->frames[world_look_up(world, path, offset) - 1].function;

	return name ? name : "?";
}

char *world_describe(struct world *world, const char *path, uint64_t offset)
{
	unsigned int count = world_look_up(world, path, offset);
	GString *text = g_string_new("");

	for (unsigned int i = 0; i < count; i++) {
		const struct symbol_frame *frame = &world->frames[i];

		g_string_append(text, frame->function ? frame->function : "?");
		if (frame->source)
			g_string_append_printf(text, " %s:%u", frame->source, frame->line);
		if (frame->flags & FRAME_INLINED)
			g_string_append(text, " < ");
	}
	return g_string_free(text, false);
}

const char *fixture(const char *format, ...)
{
	g_autofree char *name = NULL, *path = NULL;
	va_list arguments;

	va_start(arguments, format);
	name = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	path = g_build_filename(getenv("BUILD") ?: "build", "fixtures/symbols", name, NULL);
	return g_intern_string(path);
}

/* In memory, so that a failed test leaves nothing behind. */
const char *scratch_file(const char *name, const void *bytes, size_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);

	assert_int_equal(write(fd, bytes, size), size);
	return g_intern_string(path);
}

uint64_t function_offset(const char *path, const char *name)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct binary *binary = binary_open(fd);
	uint64_t offset = 0;

	if (!binary || !binary_find_function(binary, name, &offset))
		fail_msg("no %s in %s", name, path);
	binary_close(binary);
	close(fd);
	return offset;
}

struct text_section text_of(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct text_section text = { 0 };
	const Elf64_Shdr *section;
	struct elf_image image;

	elf_image_parse(&image, file_map(fd));
	section = elf_image_section(&image, ".text");
	if (section)
		text = (struct text_section){ section->sh_addr, section->sh_offset,
					      section->sh_size };
	file_unmap(image.file);
	close(fd);
	return text;
}

char *output_of(const char *format, ...)
{
	g_autofree char *command = NULL;
	char *argv[] = { "/bin/sh", "-c", NULL, NULL }, *output = NULL;
	va_list arguments;
	int status = -1;

	va_start(arguments, format);
	argv[2] = command = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &output, NULL, &status, NULL) || status)
		fail_msg("failed: %s", command);
	return output;
}

char *next_line(char **text)
{
	return *text && **text ? strsep(text, "\n") : NULL;
}

void check_matches(const char *text, const char *regex, const char *file, int line)
{
	if (text && g_regex_match_simple(regex, text, 0, 0))
		return;
	print_error("%s\ndoes not match\n%s\n", text ? text : "NULL", regex);
	_fail(file, line);
}

const char *const *go_toolchains(void)
{
	static const char *const all[] = { "newer-go", "go", NULL };
	const char *newer = getenv("NEWER_GO");

	return newer && *newer ? all : all + 1;
}
