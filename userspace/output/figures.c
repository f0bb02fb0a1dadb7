// SPDX-License-Identifier: GPL-2.0
#include "output/figures.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static G_GNUC_PRINTF(1, 2) struct figure_text text_of(const char *format, ...)
{
	struct figure_text result;
	va_list args;

	va_start(args, format);
	g_vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct figure_text format_range(struct figure figure, quantity_format *format)
{
	struct quantity low = format(figure.low), high = format(figure.high);
	char *unit = strchr(low.text, ' ');

	if (!figure_is_rough(figure))
		return (struct figure_text){};
	if (unit && g_str_has_suffix(high.text, unit))
		*unit = '\0';
	return text_of("%s to %s", low.text, high.text);
}

struct figure_text format_time_figure(struct figure figure)
{
	if (figure_is_rough(figure))
		return text_of("about %s (%s)", TIME_TEXT(figure.value),
			       format_range(figure, format_time).text);
	return text_of("%s%s", figure_is_exact(figure) ? "" : "about ", TIME_TEXT(figure.value));
}

struct figure_text format_share(struct figure figure, int64_t whole)
{
	double share = percent(figure.value, whole);

	if (!figure_is_rough(figure))
		return text_of("%.0f%%", share);
	return text_of("%.0f%% (%.0f-%.0f%%)", share, floor(percent(figure.low, whole)),
		       ceil(percent(figure.high, whole)));
}
