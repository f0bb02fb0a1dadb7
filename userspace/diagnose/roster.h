/* SPDX-License-Identifier: GPL-2.0 */
/* Which program each process ID stood for at each time, and the names that operators know it by. */
#ifndef STALLCTL_DIAGNOSE_ROSTER_H
#define STALLCTL_DIAGNOSE_ROSTER_H

#include "diagnose/steps.h"

struct roster;

struct roster *roster_create(void);
void roster_destroy(struct roster *roster);

/* Rows of both tables may come again, with more in them. */
void roster_add_coverage(struct roster *roster, const struct coverage *coverage);
void roster_add_program(struct roster *roster, const struct program *program);

/* Forgets the programs that had ended by then. */
void roster_forget_before(struct roster *roster, int64_t time_ns);

/* Whether it has exited or left the target. One that was only followed may well come again. */
bool roster_has_gone(const struct roster *roster, int64_t pid);

/* The parent of process @pid, if that was forked during @period; otherwise 0. */
int64_t roster_forked_by(const struct roster *roster, int64_t pid, struct period period);

/* The strings last until the next row. One that was not traced gets the name of @task. */
struct process_names roster_find(const struct roster *roster, const struct task *task,
				 int64_t time_ns);

#endif
