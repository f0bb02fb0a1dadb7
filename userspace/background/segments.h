/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files of one recorder, in its directory. NUMBER.db is a capture of one stretch of time,
 * and NUMBER.open.db has the stalls that were in progress when that stretch ended.
 */
#ifndef STALLCTL_BACKGROUND_SEGMENTS_H
#define STALLCTL_BACKGROUND_SEGMENTS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_STATE_DIRECTORY "/var/lib/stallsnoop"

/* In the state directory. */
#define WINDOW_NAME "window" /* the last recorder's directory */
#define PREVIOUS_NAME "previous" /* has those of earlier ones, numbered */
#define DUMPS_NAME "dumps"

/* To g_free(). */
char *segment_path(const char *directory, int64_t number, bool in_progress);

/* The waits that are still open are in one of these files, or in two while they move. */
#define OPEN_WAITS_FILES 2
char *open_waits_path(const char *directory, int file);

/* A sorted array of the int64_t numbers in the names that are NUMBER and then @suffix. */
GArray *numbered_files(const char *directory, const char *suffix);

/* Both include every file that belongs to it. */
int64_t segment_size(const char *directory, int64_t number);
void segment_remove(const char *directory, int64_t number);

int64_t open_waits_size(const char *directory);

#endif
