/* SPDX-License-Identifier: GPL-2.0 */
/* The notes that sys/sdt.h leaves for each probe site. */
#ifndef STALLCTL_SYMBOLS_USDT_H
#define STALLCTL_SYMBOLS_USDT_H

#include "symbols/binary.h"
#include "symbols/bytes.h"

/* The addresses are those of link time. */
struct usdt_note {
	uint64_t address, base, semaphore;
	const char *provider, *name, *arguments;
};

/* @notes runs over .note.stapsdt. False at its end. */
bool usdt_next_note(struct cursor *notes, struct usdt_note *note);

/* Fills in the arguments of @site from text such as "8@%rax -4@16(%rbp) 4@$3". */
void usdt_parse_arguments(const char *text, struct usdt_site *site);

#endif
