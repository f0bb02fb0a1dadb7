// SPDX-License-Identifier: GPL-2.0
/* Which name an address gets, and from which of a file's tables or debug files. */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "world.h"

#define LIBRARY fixture("library.so")

static const char *name_at(struct world *world, const char *function, int distance)
{
	return world_name(world, LIBRARY, function_offset(LIBRARY, function) + distance);
}

static void a_symbol_does_not_stretch(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);

	assert_string_equal(name_at(world, "sized", 15), "sized");
	assert_string_equal(name_at(world, "sized", 16), "?");
	assert_string_equal(name_at(world, "sizeless", 0), "sizeless");
	assert_string_equal(name_at(world, "sizeless", 16), "?");
	assert_string_equal(world_name(world, LIBRARY, UINT64_MAX), "?");
}

static void the_innermost_symbol_wins(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);

	assert_string_equal(name_at(world, "inner", -1), "outer");
	assert_string_equal(name_at(world, "inner", 15), "inner");
	assert_string_equal(name_at(world, "inner", 16), "outer");
}

static void aliases_give_the_public_name(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);

	world->use_system_debug_files = true;
	assert_string_equal(name_at(world, "__exported", 0), "exported");
	assert_string_equal(world_name(world, LIBC, function_offset(LIBC, "__libc_malloc")),
			    "malloc");
}

static void check_stubs(const char *path)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autofree char *output = output_of(
		"objdump -dF %s | sed -n 's/^[0-9a-f]* <\\(.*@plt\\)> (File Offset: \\(.*\\)):/\\2 \\1/p' | "
		"grep -v ABS",
		path);
	char *name;

	for (char *rest = output, *line; (line = next_line(&rest));) {
		uint64_t offset = strtoull(line, &name, 16);

		assert_string_equal(world_name(world, path, offset), name + 1);
	}
}

static void plt_stubs_are_named_as_objdump_names_them(void **state)
{
	check_stubs(fixture("stacks"));
	check_stubs(fixture("stacks-fp"));
	check_stubs(fixture("stacks-ibt"));
	check_stubs(LIBRARY);
}

/* What becomes of a static function in a stripped library, given these debug files. */
static void check_hidden(const char *library, const char *full, const char *first,
			 const char *second, const char *expected)
{
	g_autoptr(World) world = world_create(NO_CAP);
	g_autofree char *text = NULL;

	world->debug_candidates[0] = first;
	world->debug_candidates[1] = second;
	text = world_describe(world, library, function_offset(full, "hidden_helper"));
	assert_matches(text, expected);
	assert_string_equal(world_name(world, library, function_offset(library, "sell")), "sell");
	assert_int_equal(world->warnings, 0);
}

#define WITH_LINE "^hidden_helper /.*/library.c:\\d+$"

static void mini_debug_info_adds_to_the_exports(void **state)
{
	check_hidden(fixture("library-stripped.so"), LIBRARY, NULL, NULL, "^\\?$");
	check_hidden(fixture("library-mini.so"), LIBRARY, NULL, NULL, "^hidden_helper$");
}

static void a_debug_file_needs_the_build_id(void **state)
{
	const char *library = fixture("library-stripped.so");
	const char *right = fixture("library-stripped.so.debug");
	const char *wrong = fixture("library-other.so");

	check_hidden(library, LIBRARY, wrong, NULL, "^\\?$");
	check_hidden(library, LIBRARY, wrong, right, WITH_LINE);
	check_hidden(library, LIBRARY, library, right, WITH_LINE);
}

static void a_debuglink_needs_the_checksum(void **state)
{
	const char *library = fixture("library-linked.so"),
		   *full = fixture("library-linked.so.full");
	const char *right = fixture("library-linked.so.debug");

	check_hidden(library, full, full, NULL, "^\\?$");
	check_hidden(library, full, full, right, WITH_LINE);
}

static unsigned int line_with(const char *text)
{
	g_autofree char *output =
		output_of("grep -n '%s' tests/unit/symbols/fixtures/stacks.c", text);

	return strtoul(output, NULL, 10);
}

static void check_inlined_call(const char *path, const char *shared)
{
	g_autoptr(World) world = world_create(NO_CAP);
	uint64_t offset = function_offset(path, "f");

	world->debug_candidates[0] = shared;
	while (world_look_up(world, path, offset) == 1)
		assert_string_equal(world_name(world, path, offset++), "f");
	assert_string_equal(world->frames[0].function, "inlined");
	assert_int_equal(world->frames[0].line, line_with("the line in inlined"));
	assert_string_equal(world->frames[1].function, "f");
	assert_int_equal(world->frames[1].line, line_with("the line in f"));
}

static void inlined_calls_have_both_lines(void **state)
{
	check_inlined_call(fixture("stacks"), NULL);
	check_inlined_call(fixture("stacks-debug-frame"), NULL);
	check_inlined_call(fixture("stacks-clang"), NULL);
	check_inlined_call(fixture("library-dwz.so"), fixture("library-dwz.so.shared"));
}

static void a_missing_dwz_file_costs_no_function_names(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	const char *path = fixture("library-dwz.so");

	for (uint64_t i = 0; i < 16; i++)
		assert_string_equal(world_name(world, path, function_offset(path, "f") + i), "f");
}

static const char *without_sections(const char *path)
{
	g_autofree char *bytes = NULL;
	Elf64_Ehdr *header;
	size_t size;

	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	header = (Elf64_Ehdr *)bytes;
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	return scratch_file("bare", bytes, size);
}

static void section_headers_are_not_needed(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	const char *go = fixture("go-internal-stripped");

	assert_string_equal(
		world_name(world, without_sections(LIBRARY), function_offset(LIBRARY, "sell")),
		"sell");
	assert_string_equal(
		world_name(world, without_sections(go), function_offset(go, "main.outer")),
		"main.outer");
	assert_int_equal(world->warnings, 0);
}

static void probes_go_only_on_plain_functions(void **state)
{
	int fd = open(LIBRARY, O_RDONLY | O_CLOEXEC);
	struct binary *binary = binary_open(fd);
	uint64_t offset;

	assert_true(binary_find_function(binary, "exported", &offset));
	assert_false(binary_find_function(binary, "export", &offset));
	assert_false(binary_find_function(binary, "exported_data", &offset));
	assert_false(binary_find_function(binary, "indirect", &offset));
	assert_false(binary_find_function(binary, "getenv", &offset));
	assert_int_equal(binary_go_version(binary), 0);
	binary_close(binary);
	close(fd);
}

static void usdt_sites_have_arguments_and_a_semaphore(void **state)
{
	int fd = open(LIBRARY, O_RDONLY | O_CLOEXEC);
	struct binary *binary = binary_open(fd);
	struct usdt_site site;
	const struct usdt_argument *arguments = site.arguments;
	uint16_t semaphore = 0;
	uint8_t code = 0;

	assert_int_equal(binary_find_usdt(binary, "shop", "refund", &site, 1), 0);
	assert_int_equal(binary_find_usdt(binary, "shop", "sale", &site, 1), 2);
	assert_int_equal(pread(fd, &code, 1, site.offset), 1);
	assert_int_equal(code, 0x90);
	assert_int_equal(pread(fd, &semaphore, 2, site.semaphore_offset), 2);
	assert_int_equal(semaphore, 0x5e3a);
	assert_int_equal(site.argument_count, 3);
	assert_true(arguments[0].operand == USDT_REGISTER && arguments[0].reg == 5 &&
		    arguments[0].size == 8);
	assert_true(arguments[1].operand == USDT_MEMORY && arguments[1].reg == 4 &&
		    arguments[1].value == 4 && arguments[1].size == 4 && arguments[1].is_signed);
	assert_true(arguments[2].operand == USDT_CONSTANT && arguments[2].value == -7);
	binary_close(binary);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_symbol_does_not_stretch),
		cmocka_unit_test(the_innermost_symbol_wins),
		cmocka_unit_test(aliases_give_the_public_name),
		cmocka_unit_test(plt_stubs_are_named_as_objdump_names_them),
		cmocka_unit_test(mini_debug_info_adds_to_the_exports),
		cmocka_unit_test(a_debug_file_needs_the_build_id),
		cmocka_unit_test(a_debuglink_needs_the_checksum),
		cmocka_unit_test(inlined_calls_have_both_lines),
		cmocka_unit_test(a_missing_dwz_file_costs_no_function_names),
		cmocka_unit_test(section_headers_are_not_needed),
		cmocka_unit_test(probes_go_only_on_plain_functions),
		cmocka_unit_test(usdt_sites_have_arguments_and_a_semaphore),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
