// SPDX-License-Identifier: GPL-2.0
#include "symbols/usdt.h"

#include <stdlib.h>

#include "symbols/elf_image.h"

#define NT_STAPSDT 3
#define ARGUMENT_MAX_LENGTH 63

/* In DWARF's order. ah and its like are left out: they are not their register's low byte. */
static const char *const register_names[][4] = {
	{ "rax", "eax", "ax", "al" },	   { "rdx", "edx", "dx", "dl" },
	{ "rcx", "ecx", "cx", "cl" },	   { "rbx", "ebx", "bx", "bl" },
	{ "rsi", "esi", "si", "sil" },	   { "rdi", "edi", "di", "dil" },
	{ "rbp", "ebp", "bp", "bpl" },	   { "rsp", "esp", "sp", "spl" },
	{ "r8", "r8d", "r8w", "r8b" },	   { "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" }, { "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" }, { "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" }, { "r15", "r15d", "r15w", "r15b" },
};

bool usdt_next_note(struct cursor *notes, struct usdt_note *note)
{
	while (cursor_more(notes)) {
		struct cursor contents = { elf_next_note(notes, "stapsdt", NT_STAPSDT) };

		note->address = cursor_number(&contents, 8);
		note->base = cursor_number(&contents, 8);
		note->semaphore = cursor_number(&contents, 8);
		note->provider = cursor_string(&contents);
		note->name = cursor_string(&contents);
		note->arguments = cursor_string(&contents);
		if (!contents.failed)
			return true;
	}
	return false;
}

/* Only the first @widths names of each register count. */
static bool parse_register(const char *name, size_t widths, uint8_t *reg)
{
	for (size_t i = 0; i < ARRAY_LENGTH(register_names); i++) {
		for (size_t width = 0; width < widths; width++) {
			if (!strcmp(name, register_names[i][width])) {
				*reg = i;
				return true;
			}
		}
	}
	return false;
}

static enum usdt_operand parse_operand(char *text, struct usdt_argument *argument)
{
	char *rest, *close;

	if (*text == '%')
		return parse_register(text + 1, 4, &argument->reg) ? USDT_REGISTER :
								     USDT_UNSUPPORTED;
	if (*text == '$') {
		argument->value = (int64_t)strtoull(text + 1, &rest, 0);
		return rest > text + 1 && !*rest ? USDT_CONSTANT : USDT_UNSUPPORTED;
	}
	argument->value = strtoll(text, &rest, 0);
	close = strchr(rest, ')');
	if (strncmp(rest, "(%", 2) != 0 || !close || close[1])
		return USDT_UNSUPPORTED;
	*close = '\0';
	return parse_register(rest + 2, 1, &argument->reg) ? USDT_MEMORY : USDT_UNSUPPORTED;
}

static struct usdt_argument parse_argument(const char *text, size_t length)
{
	struct usdt_argument argument = { .operand = USDT_UNSUPPORTED, .size = 8 };
	char copy[ARGUMENT_MAX_LENGTH + 1] = "";
	char *operand = copy;

	if (length > ARGUMENT_MAX_LENGTH)
		return argument;
	memcpy(copy, text, length);
	if (strchr(copy, '@')) {
		argument.is_signed = *operand == '-';
		operand += argument.is_signed;
		if (!strchr("1248", operand[0]) || operand[1] != '@')
			return argument;
		argument.size = operand[0] - '0';
		operand += 2;
	}
	argument.operand = parse_operand(operand, &argument);
	return argument;
}

void usdt_parse_arguments(const char *text, struct usdt_site *site)
{
	site->argument_count = 0;
	while (site->argument_count < USDT_MAX_ARGUMENTS) {
		size_t length;

		text += strspn(text, " ");
		length = strcspn(text, " ");
		if (!length)
			break;
		site->arguments[site->argument_count++] = parse_argument(text, length);
		text += length;
	}
}
