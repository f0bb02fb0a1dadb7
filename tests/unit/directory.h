/* SPDX-License-Identifier: GPL-2.0 */
/* Setup and teardown for a test that works in an empty directory. */
#ifndef STALLCTL_TESTS_DIRECTORY_H
#define STALLCTL_TESTS_DIRECTORY_H

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static inline int enter_directory(void **state)
{
	*state = g_dir_make_tmp("stallctl-test.XXXXXX", NULL);
	return *state ? chdir(*state) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
			       struct FTW *place)
{
	return remove(path);
}

static inline int remove_directory(void **state)
{
	g_autofree char *directory = *state;

	return chdir("/") ?: nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define test_in_directory(test) \
	cmocka_unit_test_setup_teardown(test, enter_directory, remove_directory)

/* The names in a directory, hidden ones too. */
static inline GPtrArray *names_in(const char *directory)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
	const char *name;

	while (listing && (name = g_dir_read_name(listing)))
		g_ptr_array_add(names, g_strdup(name));
	return names;
}

static inline unsigned int count_names(const char *directory)
{
	g_autoptr(GPtrArray) names = names_in(directory);

	return names->len;
}

#endif
