// SPDX-License-Identifier: GPL-2.0
#include "util/units.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/clock.h"

#define DIGITS "0123456789"

/* Small enough that the sum of two cannot overflow. */
#define LARGEST 4e18

struct unit {
	const char *suffix;
	double scale;
};

static const struct unit time_units[] = {
	{ "", 1e9 },   { "ns", 1 },	{ "us", 1e3 },	 { "µs", 1e3 },
	{ "μs", 1e3 }, { "ms", 1e6 },	{ "s", 1e9 },	 { "sec", 1e9 },
	{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, {},
};

static const struct unit size_units[] = {
	{ "", 1 },	   { "b", 1 },	     { "k", 0x1p10 },	{ "kb", 0x1p10 },
	{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },	{ "mib", 0x1p20 },
	{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 }, {},
};

static bool refuse(int reason)
{
	errno = reason;
	return false;
}

/* Digits and one point only: strtod() alone would take "nan", "0x10" and "1e3". */
static bool parse_scaled(const char *text, const struct unit *units, int64_t *result)
{
	size_t whole = strspn(text, DIGITS);
	size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
	size_t length = whole + (fraction ? fraction + 1 : 0);
	const char *suffix = text + length + strspn(text + length, " ");
	g_autofree char *number = g_strndup(text, length);

	for (; length && units->suffix; units++) {
		double value = g_ascii_strtod(number, NULL) * units->scale;

		if (strcmp(suffix, units->suffix) != 0)
			continue;
		if (value > LARGEST)
			return refuse(ERANGE);
		/* Something tiny must not turn into 0, which often means "off". */
		if (value > 0 && value < 0.5)
			break;
		*result = llround(value);
		return true;
	}
	return refuse(EINVAL);
}

bool parse_time(const char *text, int64_t *ns)
{
	g_autofree char *copy = g_strdup(text);

	return parse_scaled(g_strstrip(copy), time_units, ns);
}

bool parse_size(const char *text, int64_t *bytes)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);

	return parse_scaled(g_strstrip(lower), size_units, bytes);
}

bool parse_count(const char *text, int64_t *count)
{
	g_autofree char *copy = g_strdup(text);
	g_autoptr(GError) error = NULL;
	guint64 value;

	if (!g_ascii_string_to_unsigned(g_strstrip(copy), 10, 0, INT64_MAX, &value, &error))
		return refuse(error->code == G_NUMBER_PARSER_ERROR_OUT_OF_BOUNDS ? ERANGE : EINVAL);
	*count = (int64_t)value;
	return true;
}

static G_GNUC_PRINTF(1, 2) struct quantity quantity(const char *format, ...)
{
	struct quantity result;
	va_list args;

	va_start(args, format);
	g_vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct quantity format_time(int64_t ns)
{
	double value = (double)ns, size = fabs(value);

	if (!ns)
		return quantity("0");
	if (size < 9.95e3)
		return quantity("%.1f us", value / 1e3);
	if (size < 999.5e3)
		return quantity("%.0f us", value / 1e3);
	if (size < 999.95e6)
		return quantity("%.1f ms", value / 1e6);
	if (size < 600e9)
		return quantity("%.2f s", value / 1e9);
	return quantity("%.1f min", value / 60e9);
}

struct quantity format_size(int64_t bytes)
{
	double value = (double)bytes, size = fabs(value);

	if (size < 0x1p10)
		return quantity("%" PRId64 " B", bytes);
	if (size < 1023.95 * 0x1p10)
		return quantity("%.1f KiB", value / 0x1p10);
	if (size < 1023.95 * 0x1p20)
		return quantity("%.1f MiB", value / 0x1p20);
	return quantity("%.2f GiB", value / 0x1p30);
}

struct quantity format_clock(int64_t epoch_ns)
{
	time_t seconds = epoch_ns / NS_PER_S;
	struct tm local = {};

	localtime_r(&seconds, &local);
	return quantity("%02d:%02d:%02d.%03d", local.tm_hour, local.tm_min, local.tm_sec,
			(int)(epoch_ns % NS_PER_S / NS_PER_MS));
}
