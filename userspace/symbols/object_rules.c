// SPDX-License-Identifier: GPL-2.0
/* Chooses the unwind rule for an address: from the file's tables, or else from its code. */
#include "symbols/object.h"

#include "symbols/decompress.h"
#include "symbols/go_rule.h"

#define CODE(literal) ((struct bytes){ (const uint8_t *)(literal), sizeof(literal) - 1 })

/* mov $SYS_rt_sigreturn, %rax; syscall. glibc, musl and Go all have these very bytes. */
#define SIGNAL_RETURN CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05")
#define SYSCALL_SIZE 2

/* syscall; test %rax, %rax; jl ERROR; jz CHILD; ret */
#define CLONE_HEAD CODE("\x0f\x05\x48\x85\xc0\x7c")
#define CLONE_TAIL CODE("\x74\x01\xc3")
#define CLONE_SIZE 10

#define ENDBR64 CODE("\xf3\x0f\x1e\xfa")
#define PUSH_FRAME_POINTER CODE("\x55\x48\x89\xe5") /* push %rbp; mov %rsp, %rbp */
#define RETURN CODE("\xc3")

#define ENTRY_CODE_MAX_SIZE 96

static const struct rule no_rule = { .kind = RULE_NONE };
static const struct rule no_frame_yet = { 8, RULE_OFFSETS, REG_SP };

static bool code_is(const struct object *object, uint64_t address, struct bytes code)
{
	return bytes_match(elf_bytes_at(&object->elf.image, address), 0, code.data, code.size);
}

static void load_eh_frame(struct object *object)
{
	const struct elf_image *image = &object->elf.image;
	const Elf64_Phdr *header = elf_image_segment(image, PT_GNU_EH_FRAME);
	const Elf64_Shdr *section = elf_image_section(image, ".eh_frame");
	struct cfi *cfi = &object->eh_frame;

	if (header && cfi_use_header(cfi, elf_segment_bytes(image, header), header->p_vaddr)) {
		cfi->frames = elf_bytes_at(image, cfi->frames_address);
	} else if (section) {
		cfi->frames = elf_section_bytes(image, section);
		cfi->frames_address = section->sh_addr;
		cfi_build_index(cfi, object->pool);
	}
}

static void load_debug_frame(struct object *object)
{
	const struct elf_image *image = &object->elf.image;
	struct cfi *cfi = &object->debug_frame;

	if (!elf_image_section(image, ".debug_frame"))
		image = object_debug_image(object);
	cfi->is_debug_frame = true;
	cfi->frames = inflate_section(object->pool, CHARGE_UNWIND, image,
				      elf_image_section(image, ".debug_frame"));
	cfi_build_index(cfi, object->pool);
}

static bool find_entry(struct object *object, struct cfi *cfi, uint64_t address,
		       struct cfi_entry *entry)
{
	bool found = cfi_find(cfi, address, entry);

	if (cfi->damaged)
		object->faults |= FAULT_DAMAGED;
	return found;
}

bool object_find_eh_frame(struct object *object, uint64_t address, struct cfi_entry *entry)
{
	if (!object->tried_eh_frame)
		load_eh_frame(object);
	object->tried_eh_frame = true;
	return find_entry(object, &object->eh_frame, address, entry);
}

static bool find_debug_frame(struct object *object, uint64_t address, struct cfi_entry *entry)
{
	if (!object->tried_debug_frame)
		load_debug_frame(object);
	object->tried_debug_frame = true;
	return find_entry(object, &object->debug_frame, address, entry);
}

static bool is_signal_return(const struct object *object, uint64_t ip, bool interrupted)
{
	uint64_t start_if_after = ip - SIGNAL_RETURN.size;

	return code_is(object, ip, SIGNAL_RETURN) ||
	       (interrupted && (code_is(object, start_if_after, SIGNAL_RETURN) ||
				code_is(object, start_if_after + SYSCALL_SIZE, SIGNAL_RETURN)));
}

/* glibc ends the unwind entries of clone and clone3 early, since two threads return from them. */
static bool is_in_clone(const struct object *object, uint64_t ip)
{
	for (uint64_t back = 0; back < CLONE_SIZE; back++)
		if (code_is(object, ip - back, CLONE_HEAD) &&
		    code_is(object, ip - back + CLONE_SIZE - CLONE_TAIL.size, CLONE_TAIL))
			return true;
	return false;
}

/* The dynamic linker's entry code has no unwind entry to say that it is a root. */
static bool is_entry_code(struct object *object, uint64_t address)
{
	const struct elf_image *image = &object->elf.image;
	uint64_t start = image->header->e_entry;
	struct cfi_entry before;

	return start && address - start < ENTRY_CODE_MAX_SIZE && !elf_dynamic(image, DT_NEEDED) &&
	       cfi_find_nearest(&object->eh_frame, address, &before) && before.start < start;
}

/* The frame pointer is followed only in a function that is seen to set it up. */
static struct rule rule_from_prologue(struct object *object, uint64_t ip, bool interrupted)
{
	const struct symbol *symbol = symbol_table_find(object_symbols(object), ip - !interrupted);
	uint64_t start;

	if (!symbol)
		return no_rule;
	start = symbol->start + (code_is(object, symbol->start, ENDBR64) ? ENDBR64.size : 0);
	if (interrupted && (ip <= start || code_is(object, ip, RETURN)))
		return symbol->size || ip <= start ? no_frame_yet : no_rule;
	if (symbol->size && code_is(object, start, PUSH_FRAME_POINTER) &&
	    ip - start >= PUSH_FRAME_POINTER.size)
		return (struct rule){ .kind = RULE_FRAME_POINTER };
	return no_rule;
}

static struct rule rule_from_entry(struct object *object, const struct cfi_entry *entry,
				   uint64_t address, struct cfi_row *row)
{
	if (entry->is_signal_frame)
		return (struct rule){ .kind = RULE_SIGNAL_RETURN };
	if (cfi_run(entry, address, row))
		return rule_from_row(row);
	object->faults |= FAULT_DAMAGED;
	return no_rule;
}

static struct rule compile_rule(struct object *object, uint64_t ip, bool interrupted,
				struct cfi_row *row)
{
	uint64_t address = ip - !interrupted;
	struct rule rule = no_rule;
	struct cfi_entry entry;

	if (object_find_eh_frame(object, address, &entry) && !object->is_go)
		return rule_from_entry(object, &entry, address, row);
	if (is_signal_return(object, ip, interrupted))
		return (struct rule){ .kind = RULE_SIGNAL_RETURN };
	if (object->is_go)
		rule = go_rule(&object->go.table, &object->elf.image, ip, interrupted);
	if (rule.kind != RULE_NONE)
		return rule;
	if (object_find_eh_frame(object, address, &entry))
		return rule_from_entry(object, &entry, address, row);
	if (is_entry_code(object, address))
		return (struct rule){ .kind = RULE_ROOT };
	if (interrupted && is_in_clone(object, ip))
		return (struct rule){ .kind = RULE_CLONE };
	if (interrupted && plt_is_at_jump(&object->plt, ip))
		return no_frame_yet;
	if (find_debug_frame(object, address, &entry))
		return rule_from_entry(object, &entry, address, row);
	return rule_from_prologue(object, ip, interrupted);
}

struct rule object_rule(struct object *object, uint64_t offset, bool interrupted,
			struct cfi_row *row)
{
	uint32_t key = offset <= INT32_MAX ? offset << 1 | interrupted : 0;
	const struct rule *known = key ? rule_table_find(&object->rules, key) : NULL;
	uint64_t address;
	struct rule rule;

	if (known)
		return *known;
	/* A call can be the last instruction of its segment. */
	if (!elf_offset_to_address(&object->elf.image, offset - !interrupted, &address))
		return no_rule;
	rule = compile_rule(object, address + !interrupted, interrupted, row);
	if (key && rule.kind != RULE_FULL_ROW)
		rule_table_add(&object->rules, object->pool, key, rule);
	return rule;
}
