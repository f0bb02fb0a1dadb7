// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtimes/libraries.h"
#include "unit.h"

static char *fixtures, *scratch;
static int crashes;

pid_t __real_waitpid(pid_t pid, int *status, int options);
pid_t __wrap_waitpid(pid_t pid, int *unused, int options);

pid_t __wrap_waitpid(pid_t pid, int *unused, int options)
{
	int status = 0;

	pid = __real_waitpid(pid, &status, options);
	crashes += WIFSIGNALED(status);
	return pid;
}

/* @expected names the fixtures that are listed, as in "outer;inner;". */
static void assert_lists(const char *program, const char *expected)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *directory = g_strconcat(fixtures, "/lib/lib", NULL);
	g_autoptr(GString) names = g_string_new(NULL);

	libraries_list(program, paths);
	for (unsigned int i = 0; i < paths->len; i++) {
		if (g_str_has_prefix(paths->pdata[i], directory))
			g_string_append(names, (char *)paths->pdata[i] + strlen(directory));
	}
	g_string_replace(names, ".so", ";", 0);
	assert_string_equal(names->str, expected);
	assert_int_equal(crashes, 0);
	assert_false(g_file_test("ran", G_FILE_TEST_EXISTS));
}

/* Through a link, so that $ORIGIN is not the directory in the path. */
static void assert_fixture_lists(const char *name, const char *expected)
{
	g_autofree char *path = g_build_filename(fixtures, name, NULL);

	assert_int_equal(symlink(path, "link"), 0);
	assert_lists("./link", expected);
	unlink("link");
}

static void set_to_fixture(const char *variable, const char *name)
{
	g_autofree char *path = g_build_filename(fixtures, name, NULL);

	setenv(variable, path, true);
}

static void libraries_are_found_as_the_loader_would(void **state)
{
	assert_fixture_lists("runpath", "outer;inner;");
	assert_fixture_lists("rpath", "outer;inner;");
	assert_fixture_lists("musl", "outer;inner;");
	assert_fixture_lists("plain", "");
	set_to_fixture("LD_LIBRARY_PATH", "lib");
	assert_fixture_lists("plain", "outer;inner;");
	unsetenv("LD_LIBRARY_PATH");
}

static void the_system_s_libraries_are_found(void **state)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	bool has_cmocka = false;

	libraries_list("/proc/self/exe", paths);
	for (unsigned int i = 0; i < paths->len; i++)
		has_cmocka |= strstr(paths->pdata[i], "/libcmocka.so") != NULL;
	assert_true(has_cmocka);
}

static void what_is_not_linked_dynamically_has_none(void **state)
{
	assert_fixture_lists("static", "");
	assert_fixture_lists("static-pie", "");
	assert_fixture_lists("musl-static", "");
	assert_fixture_lists("absent", "");
	assert_lists("/etc/passwd", "");
}

static void no_auditor_preload_or_resolver_runs(void **state)
{
	assert_fixture_lists("audited", "outer;inner;");
	set_to_fixture("LD_AUDIT", "lib/libinner.so");
	set_to_fixture("LD_PRELOAD", "lib/libinner.so");
	setenv("LD_WARN", "1", true);
	setenv("LD_BIND_NOW", "1", true);
	assert_fixture_lists("plain", "inner;");
	unsetenv("LD_AUDIT");
	unsetenv("LD_PRELOAD");
}

/* Otherwise the tests above could not fail. */
static void the_loader_would_run_a_program_s_auditor(void **state)
{
	g_autofree char *path = g_build_filename(fixtures, "audited", NULL);
	char *arguments[] = { "/lib64/ld-linux-x86-64.so.2", "--list", path, NULL };

	assert_true(g_spawn_sync(NULL, arguments, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
				 NULL, NULL, NULL, NULL));
	assert_int_equal(rmdir("ran"), 0);
}

static int enter_scratch(void **state)
{
	g_autofree char *built =
		g_strconcat(getenv("BUILD") ?: "build", "/fixtures/libraries", NULL);

	fixtures = realpath(built, NULL);
	scratch = g_dir_make_tmp(NULL, NULL);
	return !fixtures || !scratch || chdir(scratch);
}

static int remove_scratch(void **state)
{
	return rmdir(scratch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libraries_are_found_as_the_loader_would),
		cmocka_unit_test(the_system_s_libraries_are_found),
		cmocka_unit_test(what_is_not_linked_dynamically_has_none),
		cmocka_unit_test(no_auditor_preload_or_resolver_runs),
		cmocka_unit_test(the_loader_would_run_a_program_s_auditor),
	};

	return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
