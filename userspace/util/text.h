/* SPDX-License-Identifier: GPL-2.0 */
/* Text from traced programs is arbitrary bytes. Both functions return memory to g_free(). */
#ifndef STALLCTL_UTIL_TEXT_H
#define STALLCTL_UTIL_TEXT_H

/* Valid UTF-8: each byte that is not part of a character becomes the four characters \xNN. */
char *text_valid(const char *raw);

/* The same, with everything that a terminal would act on or reorder escaped too. */
char *text_printable(const char *raw);

#endif
