// SPDX-License-Identifier: GPL-2.0
/*
 * The cache's cap and its account of itself. tests/host/symbols.bats holds that account against
 * glibc's allocator, which the sanitizers replace here.
 */
#include <glob.h>

#include "world.h"

#define LIBRARY_COUNT 200
#define LOOKUPS 40

static void check_sum(const struct world *world)
{
	struct symbol_usage usage = world_usage(world);

	assert_int_equal(usage.bytes, usage.entry_bytes + usage.name_bytes + usage.unwind_bytes +
					      usage.line_bytes + usage.build_id_bytes +
					      usage.elfutils_bytes);
}

static uint64_t bytes_for_all_names(const char *path)
{
	g_autoptr(World) world = world_create(NO_CAP);
	struct text_section text = text_of(path);

	for (uint64_t at = 0; at < text.size; at += 16)
		assert_int_equal(*world_name(world, path, text.offset + at), 'f');
	return world_usage(world).name_bytes;
}

/* A thousand names, each 200 bytes longer. */
static void longer_names_cost_more(void **state)
{
	assert_in_range(bytes_for_all_names(fixture("names-long.so")) -
				bytes_for_all_names(fixture("names-short.so")),
			190000, 220000);
}

static void forgetting_a_file_gives_everything_back(void **state)
{
	g_autoptr(World) world = world_create(NO_CAP);
	const char *path = fixture("stacks");
	struct symbol_usage usage;

	world_name(world, path, function_offset(path, "f"));
	usage = world_usage(world);
	assert_true(usage.name_bytes && usage.line_bytes && usage.build_id_bytes &&
		    usage.elfutils_bytes && usage.mapped_bytes);
	check_sum(world);
	symbol_cache_forget_file(world->cache, world_file(world, path));
	usage = world_usage(world);
	assert_int_equal(usage.bytes, usage.entry_bytes);
	assert_int_equal(usage.mapped_bytes, 0);
	assert_int_equal(usage.files, 0);
}

static void compare_file(struct world *roomy, struct world *capped, const char *path,
			 unsigned int lookups)
{
	struct text_section text = text_of(path);

	for (unsigned int i = 0; i < lookups; i++) {
		uint64_t offset = text.offset + text.size * i / lookups;
		g_autofree char *expected = world_describe(roomy, path, offset);
		g_autofree char *found = world_describe(capped, path, offset);

		assert_string_equal(found, expected);
	}
	check_sum(capped);
}

static bool fits(const char *path)
{
	g_autoptr(World) alone = world_create(NO_CAP);
	struct text_section text = text_of(path);

	for (unsigned int i = 0; text.size && i < LOOKUPS; i++)
		world_name(alone, path, text.offset + text.size * i / LOOKUPS);
	return text.size && world_usage(alone).peak_bytes < MIB * 9 / 10;
}

static void a_small_cap_changes_no_answer(void **state)
{
	g_autoptr(World) roomy = world_create(NO_CAP);
	g_autoptr(World) capped = world_create(MIB);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	glob_t found;

	assert_int_equal(glob(LIBRARIES "/lib*.so.[0-9]", 0, NULL, &found), 0);
	g_ptr_array_add(paths, (void *)fixture("stacks"));
	g_ptr_array_add(paths, (void *)fixture("library-mini.so"));
	g_ptr_array_add(paths, (void *)fixture("go-cgo-stripped"));
	for (size_t i = 0; i < found.gl_pathc && paths->len < LIBRARY_COUNT; i++)
		if (fits(found.gl_pathv[i]))
			g_ptr_array_add(paths, found.gl_pathv[i]);
	for (unsigned int i = 0; i < 2 * paths->len; i++)
		compare_file(roomy, capped, paths->pdata[i % paths->len], LOOKUPS);
	assert_int_equal(world_usage(roomy).loads, paths->len);
	assert_int_equal(world_usage(capped).loads, 2 * paths->len);
	assert_in_range(world_usage(capped).peak_bytes, MIB / 2, MIB);
	assert_int_equal(capped->warnings, 0);
	globfree(&found);
}

/* Each unit fits, but not all of them together. */
static void a_file_may_fill_the_cache_again_and_again(void **state)
{
	g_autoptr(World) roomy = world_create(NO_CAP);
	g_autoptr(World) capped = world_create(2 * MIB);

	compare_file(roomy, capped, fixture("indexer-gdc"), 300);
	assert_true(world_usage(capped).evictions > 0);
	assert_int_equal(capped->warnings, 0);
}

/* The first answer is worked out and the second recalled, unless the first was cut short. */
static void a_repeated_question_gets_the_same_answer(void **state)
{
	g_autoptr(World) once = world_create(NO_CAP);
	g_autoptr(World) often = world_create(MIB);
	const char *path = fixture("go-internal-stripped");
	struct text_section text = text_of(path);

	for (uint64_t at = text.offset; at < text.offset + text.size; at += 97) {
		g_autofree char *expected = world_describe(once, path, at), *found = NULL;
		struct symbol_frame only;

		for (int i = 0; i < 2; i++) {
			symbol_cache_lookup(often->cache, world_file(often, path), at, &only, 1);
			world_look_up(often, path, at);
		}
		found = world_describe(often, path, at);
		assert_string_equal(found, expected);
	}
	assert_in_range(world_usage(often).peak_bytes, 1, MIB / 10);
}

static void the_least_recently_used_file_goes_first(void **state)
{
	g_autoptr(World) world = world_create(64 * 1024);
	const char *kept = fixture("library-stripped.so"), *others[10];
	g_autofree char *bytes = NULL;
	size_t size;

	assert_true(g_file_get_contents(fixture("names-short.so"), &bytes, &size, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		others[i] = scratch_file("copy", bytes, size);
		world_name(world, kept, text_of(kept).offset);
		world_name(world, others[i], text_of(others[i]).offset);
	}
	assert_true(world_usage(world).evictions > 0);
	assert_int_equal(world_usage(world).loads, 1 + G_N_ELEMENTS(others));
}

static void check_too_big(uint64_t cap, const char *expected)
{
	g_autoptr(World) world = world_create(cap);

	world->use_system_debug_files = true;
	for (int i = 0; i < 3; i++) {
		g_autofree char *text =
			world_describe(world, LIBC, function_offset(LIBC, "malloc"));

		assert_string_equal(text, expected);
	}
	assert_in_range(world_usage(world).peak_bytes, 1, cap);
	assert_int_equal(world->warnings, 1);
	assert_matches(world->last_warning, "--symbol-cache");
}

static void a_file_that_is_too_big_loses_lines_and_then_names(void **state)
{
	check_too_big(MIB, "malloc");
	check_too_big(16384, "?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(longer_names_cost_more),
		cmocka_unit_test(forgetting_a_file_gives_everything_back),
		cmocka_unit_test(a_small_cap_changes_no_answer),
		cmocka_unit_test(a_file_may_fill_the_cache_again_and_again),
		cmocka_unit_test(a_repeated_question_gets_the_same_answer),
		cmocka_unit_test(the_least_recently_used_file_goes_first),
		cmocka_unit_test(a_file_that_is_too_big_loses_lines_and_then_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
