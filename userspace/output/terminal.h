/* SPDX-License-Identifier: GPL-2.0 */
/* Text for people. Whatever a line contains, the terminal acts on none of it. */
#ifndef STALLCTL_OUTPUT_TERMINAL_H
#define STALLCTL_OUTPUT_TERMINAL_H

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "model/rows.h"

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_ALARM,
	STYLE_FAINT,
};

struct printer {
	FILE *file;
	bool has_colour;
};

/* With colour if it is a terminal, and NO_COLOR does not say otherwise. */
struct printer printer_for(FILE *file);

void print_line(const struct printer *out, enum style style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void print_gap(const struct printer *out);

/* Lines up columns. @alignment has an 'l' or an 'r' for each, and the first row is the heading. */
struct grid {
	const char *alignment;
	GPtrArray *cells;
};

/* @headings are separated by '|'. */
void grid_init(struct grid *grid, const char *alignment, const char *headings);
void grid_add(struct grid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
void grid_add_time(struct grid *grid, int64_t ns);

/* Prints it, if it has any rows, and frees it. */
void grid_finish(struct grid *grid, const struct printer *out);

struct task_name {
	char text[COMM_SIZE + 64];
};

/* As in "loader[141]" or "server[88] goroutine 7". */
struct task_name task_name(const struct task *task);

#define TASK_TEXT(task) (task_name(task).text)

#endif
