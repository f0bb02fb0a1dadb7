/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files of a rolling window, in one directory. NUMBER.db is a capture of one stretch of time,
 * and NUMBER.open.db has the stalls that were in progress when that stretch ended.
 */
#ifndef STALLCTL_BACKGROUND_SEGMENTS_H
#define STALLCTL_BACKGROUND_SEGMENTS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_STATE_DIRECTORY "/var/lib/stallsnoop"

/* In the state directory. */
#define WINDOW_NAME "window"
#define PREVIOUS_NAME "previous"
#define DUMPS_NAME "dumps"

/* To g_free(). */
char *segment_path(const char *directory, int64_t number, bool in_progress);

/* The waits that are still open are in one of these files, or in two while they move. */
#define OPEN_WAITS_FILES 2
char *open_waits_path(const char *directory, int file);

/* A sorted array of their int64_t numbers. */
GArray *segments_list(const char *directory);

/* Both include every file that belongs to it. */
int64_t segment_size(const char *directory, int64_t number);
void segment_remove(const char *directory, int64_t number);

#endif
