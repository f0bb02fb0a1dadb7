// SPDX-License-Identifier: GPL-2.0
#include "util/error.h"

#include <errno.h>
#include <glib.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "util/text.h"

static _Atomic bool progress_shown, uses_syslog;

int error_set(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	return -1;
}

void log_to_syslog(void)
{
	openlog(NULL, LOG_PID, LOG_DAEMON);
	uses_syslog = true;
}

void log_progress(const char *text)
{
	if ((!text && !progress_shown) || !isatty(STDERR_FILENO))
		return;
	fprintf(stderr, "\r%s\033[K", text ? text : "");
	progress_shown = text;
}

static G_GNUC_PRINTF(2, 0) void log_line(const char *prefix, const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *line = text_printable(raw);

	log_progress(NULL);
	if (uses_syslog)
		syslog(LOG_WARNING, "%s%s", prefix, line);
	else
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, prefix, line);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("warning: ", format, args);
	va_end(args);
}

void log_message(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("", format, args);
	va_end(args);
}

void log_slow_progress(const char *text, unsigned int count)
{
	if (isatty(STDERR_FILENO))
		log_progress(text);
	else if (count % 10 == 0)
		log_message("%s", text);
}
