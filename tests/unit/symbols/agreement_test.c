// SPDX-License-Identifier: GPL-2.0
/* Names and lines at thousands of addresses, against those of other tools. */
#include <inttypes.h>

#include "symbols/demangle.h"
#include "world.h"

#define AGREEMENTS 10000
#define GO_ADDRESSES 12000 /* some are padding, or C */
#define SHOWN_MISTAKES 5

enum verdict {
	UNJUDGED,
	AGREED,
	UNNAMED,
	WRONG,
	VERDICTS
};

struct extent {
	uint64_t start, size;
};

struct comparison {
	struct world *world;
	const char *path;
	struct text_section text;
	GHashTable *symbols; /* each name that nm lists, to a GArray of its extents */
	unsigned int counts[VERDICTS], inlined;
};

/* Spread over all of .text, at no fixed alignment. */
static uint64_t nth_address(struct text_section text, unsigned int index, unsigned int count)
{
	return text.address + text.size * index / count;
}

static const char *address_list(struct text_section text, unsigned int count)
{
	g_autoptr(GString) list = g_string_new("");

	assert_true(text.size >= count);
	for (unsigned int i = 0; i < count; i++)
		g_string_append_printf(list, "0x%" PRIx64 "\n", nth_address(text, i, count));
	return scratch_file("addresses", list->str, list->len);
}

static unsigned int look_up(struct comparison *c, uint64_t address)
{
	return world_look_up(c->world, c->path, address - c->text.address + c->text.offset);
}

static void count_verdict(struct comparison *c, enum verdict verdict, uint64_t address,
			  const char *theirs)
{
	g_autofree char *ours = NULL;

	c->inlined += verdict == AGREED && (c->world->frames[0].flags & FRAME_INLINED);
	if (c->counts[verdict]++ >= SHOWN_MISTAKES || verdict != WRONG)
		return;
	ours = world_describe(c->world, c->path, address - c->text.address + c->text.offset);
	print_error("%s at %#" PRIx64 ":\n%s\nand not\n%s\n", c->path, address, ours, theirs);
}

static const char *plain(const char *raw)
{
	static char name[NAME_MAX_LENGTH + 1];

	demangle(raw, name);
	return name;
}

static void read_symbols(struct comparison *c)
{
	g_autofree char *output = output_of(
		"id=$(eu-readelf -n %s | sed -n 's,.*Build ID: \\(..\\),\\1/,p'); "
		"{ nm -SD %s; nm -S %s /usr/lib/debug/.build-id/$id.debug; } 2>/dev/null | "
		"grep '^\\w* \\w* [TtWwi] '",
		c->path, c->path, c->path);

	c->symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					   (GDestroyNotify)g_array_unref);
	for (char *rest = output, *line; (line = next_line(&rest));) {
		uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
		struct extent extent = { start, size };
		const char *name = plain(line + strlen(" T "));
		GArray *extents = g_hash_table_lookup(c->symbols, name);

		if (!extents) {
			extents = g_array_new(false, false, sizeof(extent));
			g_hash_table_insert(c->symbols, g_strdup(name), extents);
		}
		g_array_append_val(extents, extent);
	}
}

static bool symbol_covers(const struct comparison *c, const char *name)
{
	uint64_t address = c->world->frames[0].offset - c->text.offset + c->text.address;
	GArray *extents = g_hash_table_lookup(c->symbols, name);

	for (unsigned int i = 0; extents && i < extents->len; i++) {
		const struct extent *extent = &g_array_index(extents, struct extent, i);

		if (address - extent->start < extent->size)
			return true;
	}
	return false;
}

/* @theirs begins "PATH:LINE". Tools differ in how much of a relative directory they put first. */
static bool same_place(const struct symbol_frame *frame, const char *theirs)
{
	g_auto(GStrv) parts = g_strsplit(theirs, ":", 3);

	return frame->line == strtoul(parts[1], NULL, 10) &&
	       (!frame->line || (frame->source && g_str_has_suffix(parts[0], frame->source)));
}

/* DWARF may have another alias, as __libc_malloc for malloc, or a D name without its scope. */
static bool same_function(const struct comparison *c, const char *ours, const char *theirs)
{
	const char *dot = strrchr(ours, '.');

	if (!strcmp(ours, theirs))
		return true;
	return symbol_covers(c, ours) &&
	       (symbol_covers(c, theirs) || (dot && !strcmp(dot + 1, theirs)));
}

/*
 * @lines are "FUNCTION" or "INNER inlined at PLACE in FUNCTION", and then a place. A name that is
 * left unjudged here comes with a line, so judge_lines() gets to see it.
 */
static enum verdict judge_function(struct comparison *c, unsigned int ours, char **lines)
{
	const struct symbol_frame *outer = &c->world->frames[ours - 1];
	const char *theirs =
		plain(strstr(lines[0], " inlined at ") ? strrchr(lines[0], ' ') + 1 : lines[0]);

	/* It misses some functions that only DWARF names. */
	if (!strcmp(theirs, "??"))
		return !outer->function || outer->source ? UNJUDGED : WRONG;
	if (!outer->function)
		return UNNAMED;
	if (same_function(c, outer->function, theirs))
		return AGREED;
	/* Where a nested function was inlined, it may give the one around that in the source. */
	return ours > 1 ? UNJUDGED : WRONG;
}

/* @lines are a function and a place for each frame, innermost first. */
static enum verdict judge_lines(struct comparison *c, unsigned int ours, char **lines)
{
	const struct symbol_frame *frames = c->world->frames, *outer = &frames[ours - 1];

	if (ours != g_strv_length(lines) / 2)
		return WRONG;
	for (unsigned int i = 0; i < ours; i++)
		if (!same_place(&frames[i], lines[2 * i + 1]) ||
		    (i + 1 < ours && strcmp(frames[i].function, plain(lines[2 * i])) != 0))
			return WRONG;
	if (!outer->function || !outer->line)
		return UNJUDGED;
	return same_function(c, outer->function, plain(lines[2 * ours - 2])) ? AGREED : WRONG;
}

static void conclude(const struct comparison *c, const char *tool, unsigned int at_least)
{
	const unsigned int *counts = c->counts;

	print_message("# %s and %s: %u agree (%u in inlined calls), %u unnamed, %u wrong\n",
		      strrchr(c->path, '/') + 1, tool, counts[AGREED], c->inlined, counts[UNNAMED],
		      counts[WRONG]);
	assert_int_equal(counts[WRONG], 0);
	assert_in_range(counts[UNNAMED], 0, counts[AGREED] / 100);
	assert_true(counts[AGREED] >= at_least);
	assert_int_equal(c->world->warnings, 0);
}

/* Each answer in @output is an address and the lines after it. */
static void judge_all(struct comparison *c, char *output,
		      enum verdict (*judge)(struct comparison *c, unsigned int ours, char **lines))
{
	read_symbols(c);
	for (char *answer = g_strchomp(output), *end; answer; answer = end ? end + 1 : NULL) {
		uint64_t address = strtoull(answer, NULL, 16);
		unsigned int ours = look_up(c, address);
		g_auto(GStrv) lines = NULL;

		for (end = strchr(answer, '\n'); end && end[1] != '0';)
			end = strchr(end + 1, '\n');
		if (end)
			*end = '\0';
		lines = g_strsplit(answer, "\n", 0);
		count_verdict(c, judge(c, ours, lines + 1), address, answer);
	}
	g_hash_table_unref(c->symbols);
}

/* Some addresses are padding, so it takes more than AGREEMENTS of them. */
static void check_functions(const char *path, unsigned int count)
{
	g_autoptr(World) world = world_create(NO_CAP);
	struct comparison c = { world, path, text_of(path) };
	/* Its status is 1 if the last address has no line. */
	g_autofree char *output =
		output_of("DEBUGINFOD_URLS= eu-addr2line -af -e %s <%s || :", path,
			  address_list(c.text, count));

	world->use_system_debug_files = true;
	judge_all(&c, output, judge_function);
	conclude(&c, "eu-addr2line", AGREEMENTS);
}

/* LLVM is the judge here, since eu-addr2line 0.188 misses calls inlined into nested functions. */
static void check_lines(const char *path, unsigned int count, unsigned int at_least)
{
	g_autoptr(World) world = world_create(NO_CAP);
	struct comparison c = { world, path, text_of(path) };
	g_autofree char *output = output_of("DEBUGINFOD_URLS= llvm-addr2line -afi -e %s <%s", path,
					    address_list(c.text, count));

	world->use_system_debug_files = true;
	judge_all(&c, output, judge_lines);
	conclude(&c, "llvm-addr2line", at_least);
	assert_true(c.inlined > 0);
}

static void libc_with_its_debug_file(void **state)
{
	check_functions(LIBC, 10500);
	check_lines(LIBC, 10500, AGREEMENTS);
}

/* Only what it exports has a name. */
static void libstdcxx(void **state)
{
	check_functions(LIBRARIES "/libstdc++.so.6", 16000);
}

static void d_programs(void **state)
{
	check_functions(fixture("indexer-gdc"), 11600);
	check_lines(fixture("indexer-gdc"), 11600, AGREEMENTS);
	check_lines(fixture("indexer-ldc"), 2000, 1000);
	if (!getenv("NEWER_LDC") || !*getenv("NEWER_LDC"))
		return;
	/* Most of it may be a static druntime with no DWARF. */
	check_functions(fixture("indexer-newer-ldc"), 12000);
	check_lines(fixture("indexer-newer-ldc"), 12000, 200);
}

static void rust_program(void **state)
{
	check_functions(fixture("ledger"), 10500);
	check_lines(fixture("ledger"), 10500, 8000);
}

/* Go's tool gives the outermost function and the innermost line, which is negative in padding. */
static enum verdict judge_go(const struct symbol_frame *frames, unsigned int ours,
			     const char *function, const char *place)
{
	const char *name = frames[ours - 1].function;

	if (!strcmp(function, "?") || strstr(place, ":-"))
		return frames[0].source ? WRONG : UNJUDGED;
	return name && !strcmp(name, function) && same_place(frames, place) ? AGREED : WRONG;
}

static void check_go(const char *toolchain, const char *link)
{
	g_autoptr(World) world = world_create(NO_CAP);
	const char *twin = fixture("%s-%s", toolchain, link);
	struct comparison c = { world, fixture("%s-%s-stripped", toolchain, link), text_of(twin) };
	g_autofree char *output =
		output_of("GOCACHE=$(realpath %s) %s tool addr2line %s <%s", fixture("go-cache"),
			  strcmp(toolchain, "go") != 0 ? getenv("NEWER_GO") : "go", twin,
			  address_list(c.text, GO_ADDRESSES));
	char *rest = output;

	c.text = text_of(c.path);
	for (unsigned int i = 0; i < GO_ADDRESSES; i++) {
		const char *function = strsep(&rest, "\n"), *place = strsep(&rest, "\n");
		uint64_t address = nth_address(c.text, i, GO_ADDRESSES);

		count_verdict(&c, judge_go(world->frames, look_up(&c, address), function, place),
			      address, function);
	}
	conclude(&c, "go tool addr2line", AGREEMENTS);
}

static void stripped_go(void **state)
{
	for (const char *const *go = go_toolchains(); *go; go++) {
		check_go(*go, "internal");
		check_go(*go, "cgo");
	}
}

/* C code may lose its name to stripping, but must not get another. Go code keeps its own. */
static enum verdict judge_by_symbol(const char *name, const char *symbol)
{
	g_autoptr(GString) spelled = g_string_new(name);

	if (!name)
		return strchr(symbol, '.') && !strstr(symbol, ".cold") ? WRONG : UNJUDGED;
	/* The linker writes a middle dot as a full stop in the symbol table. */
	g_string_replace(spelled, "\u00b7", ".", 0);
	/* The runtime's table abridges whatever is in brackets. */
	if (strchr(symbol, '['))
		return !strncmp(spelled->str, symbol, strcspn(symbol, "[") + 1) ? AGREED : WRONG;
	return !strcmp(spelled->str, symbol) ? AGREED : WRONG;
}

static void check_go_symbols(const char *toolchain, const char *link)
{
	g_autoptr(World) world = world_create(NO_CAP);
	const char *twin = fixture("%s-%s", toolchain, link);
	struct comparison c = { world, fixture("%s-%s-stripped", toolchain, link), text_of(twin) };
	g_autofree char *output = output_of(
		"nm -S %s | sed -n 's/[.]abi0$//; s/^\\(\\w* \\w*\\) [Tt] /\\1 /p'", twin);

	c.text.offset = text_of(c.path).offset;
	for (char *rest = output, *line; (line = next_line(&rest));) {
		uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
		uint64_t address = start + size / 2;
		const char *name = world->frames[look_up(&c, address) - 1].function;

		count_verdict(&c, judge_by_symbol(name, line + 1), address, line + 1);
	}
	conclude(&c, "nm", 1000);
}

/* Go 1.19's addr2line cannot read a PIE, so here the twin's symbol table is the judge. */
static void stripped_go_in_every_kind_of_link(void **state)
{
	static const char *const links[] = { "internal", "internal-pie", "cgo", "cgo-pie" };

	for (const char *const *go = go_toolchains(); *go; go++)
		for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
			check_go_symbols(*go, links[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_with_its_debug_file),
		cmocka_unit_test(libstdcxx),
		cmocka_unit_test(d_programs),
		cmocka_unit_test(rust_program),
		cmocka_unit_test(stripped_go),
		cmocka_unit_test(stripped_go_in_every_kind_of_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
