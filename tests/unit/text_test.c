// SPDX-License-Identifier: GPL-2.0
#include "unit.h"
#include "util/text.h"

static void known_texts(void **state)
{
	static const struct {
		const char *raw, *valid, *printable; /* NULL: as the one before */
	} cases[] = {
		{ "" },
		{ "naïve 日本 \"a\\b\" %s" },
		{ "a\xff", "a\\xff" },
		{ "cut \xe6\x97", "cut \\xe6\\x97" },
		{ "overlong \xc0\xaf", "overlong \\xc0\\xaf" },
		{ "surrogate \xed\xa0\x80", "surrogate \\xed\\xa0\\x80" },
		{ "\xff\n", "\\xff\n", "\\xff\\n" },
		{ "\t\r\x7f", NULL, "\\t\\x0d\\x7f" },
		{ "\033[2J", NULL, "\\x1b[2J" },
		{ "\xc2\x9b", NULL, "\\u009b" },
		{ "\u202e\u202c\u2028", NULL, "\\u202e\\u202c\\u2028" },
		{ "\U000e0041", NULL, "\\U000e0041" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *valid = text_valid(cases[i].raw);
		g_autofree char *printable = text_printable(cases[i].raw);

		assert_string_equal(valid, cases[i].valid ?: cases[i].raw);
		assert_string_equal(printable, cases[i].printable ?: valid);
	}
}

/* Texts are escaped when stored and again when shown, so the second time must add nothing. */
static void any_bytes_become_harmless_text(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 20000; round++) {
		int length = g_rand_int_range(random, 0, 16);
		g_autofree char *raw = g_malloc0(length + 1);
		g_autofree char *valid = NULL, *printable = NULL, *twice = NULL;

		for (int i = 0; i < length; i++)
			raw[i] = (char)g_rand_int_range(random, 1, 256);
		valid = text_valid(raw);
		printable = text_printable(raw);
		twice = text_printable(valid);
		assert_true(g_utf8_validate(valid, -1, NULL));
		assert_true(g_utf8_validate(printable, -1, NULL));
		assert_in_range(strlen(valid), length, 4 * length);
		assert_string_equal(twice, printable);
		for (const char *at = printable; *at; at = g_utf8_next_char(at))
			assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(known_texts),
		cmocka_unit_test(any_bytes_become_harmless_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
