/* SPDX-License-Identifier: GPL-2.0 */
/* Traces a small program that is part of stallctl, and checks what comes back. */
#ifndef STALLCTL_CMD_SELF_TEST_H
#define STALLCTL_CMD_SELF_TEST_H

#include "util/error.h"

/* The only argument of that program. */
#define SELF_TEST_ARGUMENT "--be-traced"

int self_test(struct error *finding);
int self_test_subject(void);

#endif
