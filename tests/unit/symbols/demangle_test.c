// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"
#include "world.h"

static const char *demangled(const char *raw)
{
	static char name[NAME_MAX_LENGTH + 1];
	size_t length = demangle(raw, name);

	assert_int_equal(length, strlen(name));
	return name;
}

#define assert_demangles(raw, expected) assert_string_equal(demangled(raw), expected)

static void c_loses_versions_and_clone_suffixes(void **state)
{
	assert_demangles("memcpy@@GLIBC_2.14", "memcpy");
	assert_demangles("parse.part.0.isra.3", "parse");
	assert_demangles("parse.cold", "parse");
	assert_demangles("parse.llvm.8421", "parse");
	assert_demangles("__GI___libc_read", "__libc_read");
	assert_demangles("_Done", "_Done");
	assert_demangles("_Zero", "_Zero");
	assert_demangles("_Run", "_Run");
}

static void cxx_keeps_templates_but_not_parameters(void **state)
{
	assert_demangles("_ZNSt6vectorIiSaIiEE9push_backERKi",
			 "std::vector<int, std::allocator<int> >::push_back");
	assert_demangles("_ZN4shop4CartD2Ev.cold", "shop::Cart::~Cart");
	assert_demangles("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
	assert_demangles("_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()");
	assert_demangles("_Z3maxIiET_S0_S0_", "max<int>");
}

static void d_keeps_templates_but_not_parameters(void **state)
{
	assert_demangles("_Dmain", "D main");
	assert_demangles("_D7indexer10load_batchFiZi", "indexer.load_batch");
	assert_demangles("_D4core6thread8osthread6Thread5sleepFNbNiSQBo4time8DurationZv",
			 "core.thread.osthread.Thread.sleep");
	assert_demangles("_D1a__T1fTiZQfFiZ1gMFZv", "a.f!(int).f.g");
	assert_demangles("_D1a1S3getMxFZi", "a.S.get");
	assert_demangles("_D1a__T1fVAyaa1_29Z1fFZv", "a.f!(\")\").f");
	assert_demangles("_D4core6memory2GC5queryFNaNbNkMPvZSQBhQBf8BlkInfo_",
			 "core.memory.GC.query");
	assert_demangles("_D3std11concurrency14FiberScheduler6createMFNbDFZvZ4wrapMQk",
			 "std.concurrency.FiberScheduler.create.wrap");
	assert_demangles("_DThn16_2gc2GC6enableMFZv", "thunk to gc.GC.enable");
	assert_demangles("_DTi16_D2gc2GC6enableMFZv", "thunk to gc.GC.enable");
	assert_demangles("_D1a4aNkMFNkMPvZv", "_D1a4aNkMFNkMPvZv");
}

static void rust_loses_its_hashes(void **state)
{
	assert_demangles("_ZN6ledger6settle17h0f1e2d3c4b5a6978E", "ledger::settle");
	assert_demangles("_ZN6ledger6settle17h0f1e2d3c4b5a6978E.llvm.123", "ledger::settle");
	assert_demangles("_ZN4core3ptr14drop$LT$u8$GT$17h0f1e2d3c4b5a6978E", "core::ptr::drop<u8>");
	assert_demangles("_RNvCs1234_6ledger6settle", "ledger::settle");
	assert_demangles("_RINvCs1234_6ledger6settlehEB2_", "ledger::settle::<u8>");
}

static void go_is_left_alone(void **state)
{
	assert_demangles("net/http.(*conn).serve.func1", "net/http.(*conn).serve.func1");
	assert_demangles("main.part.Len", "main.part.Len");
}

static void long_names_are_demangled_and_then_cut(void **state)
{
	g_autoptr(GString) raw = g_string_new("_ZN");

	for (int i = 0; i < 300; i++)
		g_string_append(raw, "6nested");
	g_string_append(raw, "Ev");
	assert_matches(demangled(raw->str), "^(nested::)+\\w*\\.\\.\\.$");
	assert_int_equal(strlen(demangled(raw->str)), NAME_MAX_LENGTH);
}

static void deep_nesting_does_not_overflow_the_stack(void **state)
{
	static const char *const starts[] = { "_Z1fI", "_D1a__T1fT", "_RINvC1a1f" };
	g_autofree char *pointers = g_strnfill(100000, 'P');

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		g_autofree char *raw = g_strconcat(starts[i], pointers, NULL);

		assert_int_equal(strlen(demangled(raw)), NAME_MAX_LENGTH);
	}
}

/* Each template argument is a pair of the one before, so in full it has 2^30 parts. */
static void back_references_cannot_run_away(void **state)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	g_autoptr(GString) raw = g_string_new("_Z1fI1pIiiE");

	for (int i = 1; i <= 30; i++)
		g_string_append_printf(raw, "S0_IS%c_S%c_E", digits[i], digits[i]);
	g_string_append(raw, "Evv");
	assert_matches(demangled(raw->str), "^f<p<int, int>, p<p<int, int>, .*\\.\\.\\.$");
}

static void check_library(const char *path, unsigned int allowed_per_thousand)
{
	g_autofree char *output = output_of(
		"nm -D --defined-only %s | awk '$2 ~ /[TW]/ && $3 ~ /^_[DZR]/ { print $3 }'", path);
	unsigned int count = 0, left = 0;

	for (char *rest = output, *raw; (raw = next_line(&rest));) {
		count++;
		left += !strncmp(demangled(raw), raw, 3);
	}
	assert_true(count > 1000);
	assert_in_range(left, 0, count * allowed_per_thousand / 1000);
}

static void whole_standard_libraries_are_demangled(void **state)
{
	check_library(LIBRARIES "/libstdc++.so.6", 0);
	check_library(LIBRARIES "/libdruntime-ldc-shared.so", 1);
	check_library(LIBRARIES "/libphobos2-ldc-shared.so", 1);
	check_library(LIBRARIES "/libgphobos.so.?", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_loses_versions_and_clone_suffixes),
		cmocka_unit_test(cxx_keeps_templates_but_not_parameters),
		cmocka_unit_test(d_keeps_templates_but_not_parameters),
		cmocka_unit_test(rust_loses_its_hashes),
		cmocka_unit_test(go_is_left_alone),
		cmocka_unit_test(long_names_are_demangled_and_then_cut),
		cmocka_unit_test(deep_nesting_does_not_overflow_the_stack),
		cmocka_unit_test(back_references_cannot_run_away),
		cmocka_unit_test(whole_standard_libraries_are_demangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
