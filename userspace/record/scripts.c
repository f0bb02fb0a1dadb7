// SPDX-License-Identifier: GPL-2.0
/*
 * Only options that are listed here are stepped over. Any other ends the search, since the next
 * word may be its value. That is also what keeps out the code after -c and -e.
 */
#include "record/scripts.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Lists are separated by spaces. In them, '*' matches anything. */
struct syntax {
	const char *names; /* without a version */
	const char *switches, *valued; /* whole words; the second take the next word */
	const char *refused; /* though the switches would match */

	/* Letters, which may be run together. */
	const char *flags;
	const char *with_value; /* the rest of the word, or else the next */
	const char *with_next; /* always the next word */
	const char *with_script;
};

static const struct syntax syntaxes[] = {
	{ "python pypy", .valued = "--check-hash-based-pycs", .flags = "bBdEiIOPqRsSuvx",
	  .with_value = "WX", .with_script = "m" },
	{ "sh ash bash dash ksh zsh", "--login --noprofile --norc --posix", .flags = "aefhlmnuvxCE",
	  .with_next = "o" },
	{ "perl", "-M* -m*", .flags = "alnpstTwWX", .with_value = "I" },
	{ "ruby", "--jit --yjit --enable=* --disable=* --disable-gems", .flags = "adlnpsSvw",
	  .with_value = "CEIr" },
	{ "php", .flags = "nq", .with_value = "cd", .with_script = "f" },
	{ "lua luajit", .flags = "EWiv", .with_value = "l" },
	{ "node nodejs",
	  "--*=* --no-* --enable-source-maps --expose-gc --inspect --inspect-brk --perf-basic-prof "
	  "--perf-basic-prof-only-functions --trace-gc --trace-warnings",
	  "-r --require --import --loader", "--eval=* --print=* --run=*" },
	{ "java",
	  "-jar -m --module -D* -X* --*=* -agent* -javaagent:* -verbose* -server -client -ea* -da* "
	  "-esa -dsa -enableassertions* -disableassertions* -showversion --enable-preview",
	  "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
	  "--add-opens --add-exports --add-reads --patch-module --enable-native-access --source",
	  "--module=* @*" },
	{ "mono mono-sgen", "--*=* --debug --server --llvm -O=*" },
	{ "dotnet", "exec", "--depsfile --runtimeconfig" },
};

static bool is_listed(const char *list, const char *word)
{
	g_auto(GStrv) patterns = g_strsplit(list ?: "", " ", -1);

	for (char **pattern = patterns; *pattern; pattern++) {
		if (g_pattern_match_simple(*pattern, word))
			return true;
	}
	return false;
}

static const struct syntax *syntax_of(const char *command)
{
	const char *slash = strrchr(command, '/');
	g_autofree char *name = g_strdup(slash ? slash + 1 : command);
	size_t length = strlen(name);

	while (length && strchr("0123456789.", name[length - 1]))
		name[--length] = '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(syntaxes); i++) {
		if (is_listed(syntaxes[i].names, name))
			return &syntaxes[i];
	}
	return NULL;
}

struct words {
	const char *next, *end;
};

/* NULL at the end, and for a word that is cut. */
static const char *take_word(struct words *words)
{
	const char *word = words->next, *nul = memchr(word, '\0', words->end - word);

	words->next = nul ? nul + 1 : words->end;
	return nul ? word : NULL;
}

static bool is_among(const char *letters, char letter)
{
	return letters && strchr(letters, letter);
}

/* Returns whether the search goes on. If not, it may have found @script. */
static bool pass_letters(const struct syntax *syntax, const char *letters, struct words *words,
			 const char **script)
{
	const char *last = letters + strspn(letters, syntax->flags ?: "");

	if (!*last)
		return last > letters;
	if (is_among(syntax->with_script, *last))
		*script = last[1] ? last + 1 : take_word(words);
	if (is_among(syntax->with_value, *last))
		return last[1] || take_word(words);
	return is_among(syntax->with_next, *last) && !last[1] && take_word(words);
}

const char *script_of(const char *line, size_t size)
{
	struct words words = { line, line + size };
	const char *word = take_word(&words), *script = NULL;
	const struct syntax *syntax = word ? syntax_of(word) : NULL;

	while (syntax && (word = take_word(&words)) && *word) {
		if (is_listed(syntax->refused, word))
			return g_str_has_prefix(word, "--module=") ? strchr(word, '=') + 1 : NULL;
		if (is_listed(syntax->valued, word))
			take_word(&words);
		else if (is_listed(syntax->switches, word))
			continue;
		else if (*word != '-' && *word != '+')
			return word;
		else if (!pass_letters(syntax, word + 1, &words, &script))
			break;
	}
	return script;
}
