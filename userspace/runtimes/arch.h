/* SPDX-License-Identifier: GPL-2.0 */
/* The calling conventions of x86-64, in DWARF's register numbers. */
#ifndef STALLCTL_RUNTIMES_ARCH_H
#define STALLCTL_RUNTIMES_ARCH_H

#include <stdint.h>

#define REGISTER_ARGUMENTS 6
#define RED_ZONE_BYTES 128
#define DYNAMIC_LOADER "/lib64/ld-linux-x86-64.so.2"

/* rdi, rsi, rdx, rcx, r8, r9 */
static const uint8_t c_argument_registers[REGISTER_ARGUMENTS] = { 5, 4, 1, 2, 8, 9 };

/* rax, rbx, rcx, rdi, rsi, r8 */
static const uint8_t go_argument_registers[REGISTER_ARGUMENTS] = { 0, 3, 2, 5, 4, 8 };

#endif
