// SPDX-License-Identifier: GPL-2.0
#include "util/text.h"

#include <glib.h>
#include <stdbool.h>

static bool is_invisible(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static char *escape(const char *raw, bool for_terminal)
{
	GString *out = g_string_new(NULL);

	while (*raw) {
		gunichar c = g_utf8_get_char_validated(raw, -1);

		if (c >= (gunichar)-2) {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*raw++);
			continue;
		}
		if (!for_terminal || !is_invisible(c))
			g_string_append_unichar(out, c);
		else if (c == '\n' || c == '\t')
			g_string_append(out, c == '\n' ? "\\n" : "\\t");
		else if (c < 0x80)
			g_string_append_printf(out, "\\x%02x", c);
		else
			g_string_append_printf(out, c <= 0xffff ? "\\u%04x" : "\\U%08x", c);
		raw = g_utf8_next_char(raw);
	}
	return g_string_free(out, FALSE);
}

char *text_valid(const char *raw)
{
	return g_utf8_validate(raw, -1, NULL) ? g_strdup(raw) : escape(raw, false);
}

char *text_printable(const char *raw)
{
	return escape(raw, true);
}
