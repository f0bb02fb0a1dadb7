/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLCTL_UTIL_ERROR_H
#define STALLCTL_UTIL_ERROR_H

/* Why a call failed, as one sentence for the user: the cause, then the fix. */
struct error {
	char message[768];
};

/* Always returns -1, so that a failing function can end with "return error_set(...)". */
int error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* One line on standard error. Control characters in it are escaped. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* From now on, for a process that has no standard error. */
void log_to_syslog(void);

/* A line that the next one overwrites; shown on terminals only. NULL takes it away. */
void log_progress(const char *text);

/* The @count-th of lines that come every second. Where there is no terminal, a few are logged. */
void log_slow_progress(const char *text, unsigned int count);

#endif
