/* SPDX-License-Identifier: GPL-2.0 */
/* Unwind rules for Go code, with the runtime's stack switches. */
#ifndef STALLCTL_SYMBOLS_GO_RULE_H
#define STALLCTL_SYMBOLS_GO_RULE_H

#include "symbols/elf_image.h"
#include "symbols/go_table.h"
#include "symbols/rule.h"

/* RULE_NONE if @ip is not in Go code. */
struct rule go_rule(const struct go_table *table, const struct elf_image *image, uint64_t ip,
		    bool interrupted);

#endif
