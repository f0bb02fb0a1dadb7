// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "record/scripts.h"
#include "unit.h"

/* @missing is how many bytes are cut from the end of the line. */
static void check(const char *command, size_t missing, const char *expected)
{
	g_autofree char *line = g_strdelimit(g_strdup(command), " ", '\0');
	const char *script = script_of(line, strlen(command) + 1 - missing);

	if (g_strcmp0(script, expected))
		fail_msg("\"%s\" gave %s", command, script ?: "nothing");
}

static void the_script_is_found_past_options(void **state)
{
	static const char *const cases[][2] = {
		{ "/usr/bin/python3.11 -uB -X dev -Wignore app.py --key secret", "app.py" },
		{ "python3 -um http.server secret", "http.server" },
		{ "python3 -mpip secret", "pip" },
		{ "/bin/bash -euo pipefail /opt/backup secret", "/opt/backup" },
		{ "perl -w -I lib -MPOSIX report.pl secret", "report.pl" },
		{ "ruby -r json --yjit bin/rails secret", "bin/rails" },
		{ "php8.2 -d key=secret -f cron.php secret", "cron.php" },
		{ "node --title=secret -r ./trace server.js secret", "server.js" },
		{ "java -Dkey=secret -cp secret -Xmx1g com.shop.Main secret", "com.shop.Main" },
		{ "java -jar -Dkey=secret shop.jar secret", "shop.jar" },
		{ "java -p mods -m shop/shop.Main secret", "shop/shop.Main" },
		{ "java --module=shop/shop.Main secret", "shop/shop.Main" },
		{ "mono --debug shop.exe secret", "shop.exe" },
		{ "dotnet exec shop.dll secret", "shop.dll" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		check(cases[i][0], 0, cases[i][1]);
}

static void code_and_values_are_never_taken_for_it(void **state)
{
	static const char *const commands[] = {
		"mysql secret",
		"python3 -c secret",
		"python3 -uc secret secret",
		"python3 -csecret secret",
		"python3 - secret",
		"python3 --unheard-of secret app.py",
		"python3 -X",
		"python3-config secret",
		"sh -c secret secret",
		"bash -ec secret",
		"bash -s secret",
		"bash -oc pipefail secret",
		"bash -o pipefail -c secret",
		"perl -lne secret",
		"perl -E secret",
		"ruby -e secret",
		"php -r secret",
		"php -- secret",
		"lua -e secret",
		"node -e secret",
		"node -p secret",
		"node --eval=secret secret",
		"node --print=secret secret",
		"node --token secret app.js",
		"java @options secret",
		"java --unheard-of secret Main",
		"",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		check(commands[i], 0, NULL);
}

static void a_word_that_is_cut_is_no_name(void **state)
{
	check("python3 app.py", 1, NULL);
	check("python3 app.py secret", 1, "app.py");
	check("", 1, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_script_is_found_past_options),
		cmocka_unit_test(code_and_values_are_never_taken_for_it),
		cmocka_unit_test(a_word_that_is_cut_is_no_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
