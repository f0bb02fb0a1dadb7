/* SPDX-License-Identifier: GPL-2.0 */
/* A private file that gets its name only when it is ready. Failures return -1 and set errno. */
#ifndef STALLCTL_UTIL_DRAFT_H
#define STALLCTL_UTIL_DRAFT_H

#include <stdbool.h>

struct draft {
	int fd;
	char *hidden; /* its name until then, if it has one */
};

/*
 * Both make it in the directory of @path. The first gives it no name at all where the file system
 * can, so that a kill leaves nothing. The second calls it .NAME.XXXXXX.
 */
int draft_create(struct draft *draft, const char *path);
int draft_create_hidden(struct draft *draft, const char *path);

/* The first fails with EEXIST if @path is taken. The file stays open. */
int draft_name(struct draft *draft, const char *path);
int draft_replace(struct draft *draft, const char *path);

/* A draft that was never named is gone after this. */
void draft_close(struct draft *draft);

/* As rename(), but fails with EEXIST if @to is taken. */
int rename_to_new(const char *from, const char *to);

#endif
