/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a new capture its name, without harm to one that has that name already. */
#ifndef STALLCTL_STORE_PLACEMENT_H
#define STALLCTL_STORE_PLACEMENT_H

#include "util/draft.h"
#include "util/error.h"

/*
 * Returns the name that @draft got, to g_free(), or NULL. Nothing moves it while it stays open.
 * An earlier capture at @path becomes PATH.old, unless it is still being written: that is a
 * failure, or, if @may_differ, a reason to choose another name.
 */
char *place_capture(struct draft *draft, const char *path, bool may_differ, struct error *error);

/* Fails if @path names anything but a regular file. */
int check_place(const char *path, struct error *error);

/* Removes SQLite's files beside a capture. */
void remove_companions(const char *path);

#endif
