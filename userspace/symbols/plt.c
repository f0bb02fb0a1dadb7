// SPDX-License-Identifier: GPL-2.0
#include "symbols/plt.h"

#include "symbols/demangle.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define JUMP_SIZE 6
#define SUFFIX "@plt"

struct stub {
	struct plt_section *section;
	size_t index;
	uint64_t jump, slot; /* the addresses of its jump and of the pointer that this reads */
};

void plt_init(struct plt *plt, const struct elf_image *image)
{
	static const char *const names[PLT_SECTIONS] = { ".plt", ".plt.sec", ".plt.got" };

	for (size_t i = 0; i < PLT_SECTIONS; i++) {
		const Elf64_Shdr *header = elf_image_section(image, names[i]);
		struct bytes code = elf_section_bytes(image, header);
		/* Stubs that only jump are padded to eight bytes with a two-byte nop. */
		bool is_short = bytes_match(code, JUMP_SIZE, "\x66\x90", 2);

		if (header)
			plt->sections[i] = (struct plt_section){
				.address = header->sh_addr,
				.code = code,
				.stub_size = is_short || header->sh_entsize == 8 ? 8 : 16,
			};
	}
}

static bool decode_stub(struct plt_section *section, uint64_t offset, struct stub *stub)
{
	struct cursor code = { section->code, offset - offset % section->stub_size };

	if (bytes_match(code.bytes, code.at, ENDBR64, strlen(ENDBR64)))
		code.at += strlen(ENDBR64);
	if (bytes_match(code.bytes, code.at, BND_PREFIX, 1))
		code.at++;
	stub->section = section;
	stub->index = offset / section->stub_size;
	stub->jump = section->address + code.at;
	if (!bytes_match(cursor_take(&code, 2), 0, JUMP_THROUGH_SLOT, 2))
		return false;
	stub->slot = stub->jump + JUMP_SIZE + cursor_signed(&code, 4);
	return !code.failed;
}

static bool find_stub(struct plt *plt, uint64_t address, struct stub *stub)
{
	for (size_t i = 0; i < PLT_SECTIONS; i++) {
		struct plt_section *section = &plt->sections[i];

		if (address - section->address < section->code.size)
			return decode_stub(section, address - section->address, stub);
	}
	return false;
}

bool plt_is_at_jump(struct plt *plt, uint64_t address)
{
	struct stub stub;

	return find_stub(plt, address, &stub) && address <= stub.jump;
}

static const char *slot_target(const struct elf_image *image, const struct symbol_table *symbols,
			       uint64_t slot)
{
	const Elf64_Rela *relocation = elf_relocation_at(elf_plt_relocations(image), slot);
	struct elf_symbols dynamic = elf_dynamic_symbols(image);
	const struct symbol *resolver;

	if (!relocation)
		relocation = elf_relocation_at(elf_data_relocations(image), slot);
	if (!relocation)
		return NULL;
	if (ELF64_R_TYPE(relocation->r_info) != R_X86_64_IRELATIVE)
		return elf_symbol_name(&dynamic, ELF64_R_SYM(relocation->r_info));
	resolver = symbol_table_find(symbols, relocation->r_addend);
	return resolver && resolver->start == (uint64_t)relocation->r_addend ? resolver->name :
									       NULL;
}

static const char *stub_name(struct pool *pool, const char *target)
{
	char name[NAME_MAX_LENGTH + sizeof(SUFFIX)];
	size_t length;

	if (!target)
		return "";
	length = demangle(target, name);
	memcpy(name + length, SUFFIX, sizeof(SUFFIX));
	return pool_string(pool, name, length + strlen(SUFFIX));
}

const char *plt_name(struct plt *plt, struct pool *pool, const struct elf_image *image,
		     const struct symbol_table *symbols, uint64_t address)
{
	struct plt_section *section;
	const char **name;
	struct stub stub;

	if (!find_stub(plt, address, &stub))
		return NULL;
	section = stub.section;
	if (!section->names)
		section->names =
			pool_alloc(pool, CHARGE_NAMES,
				   (section->code.size / section->stub_size + 1) * sizeof(*name));
	if (!section->names)
		return NULL;
	name = &section->names[stub.index];
	if (!*name)
		*name = stub_name(pool, slot_target(image, symbols, stub.slot));
	return *name && **name ? *name : NULL;
}
