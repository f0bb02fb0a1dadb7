// SPDX-License-Identifier: GPL-2.0
#include "symbols/mapped_elf.h"

#include <limits.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_CANDIDATES 64

struct debug_key {
	const char *build_id, *link;
	uint32_t crc;
};

bool mapped_elf_open(struct mapped_elf *elf, struct ledger *ledger, int fd)
{
	struct elf_image *image = &elf->image;
	bool is_elf = elf_image_parse(image, file_map(fd));

	ledger->mapped += image->file.size;
	elf->fd = fd;
	/* A file that dwz made may hold nothing but strings. */
	elf->has_dwarf = elf_image_section(image, ".debug_info") ||
			 elf_image_section(image, ".zdebug_info") ||
			 elf_image_section(image, ".debug_str");
	if (!elf->has_dwarf)
		close(fd);
	if (!is_elf)
		mapped_elf_close(elf, ledger);
	return is_elf;
}

void mapped_elf_close(struct mapped_elf *elf, struct ledger *ledger)
{
	ledger->mapped -= elf->image.file.size;
	file_unmap(elf->image.file);
	if (elf->has_dwarf)
		close(elf->fd);
	*elf = (struct mapped_elf){ 0 };
}

static bool matches(const struct debug_key *key, const struct elf_image *candidate)
{
	char build_id[BUILD_ID_SIZE];

	elf_build_id(candidate, build_id);
	if (*key->build_id && *build_id)
		return !strcmp(key->build_id, build_id);
	return *key->link && crc32_z(0, candidate->file.data, candidate->file.size) == key->crc;
}

/* A debuglink may name the stripped file itself, whose build ID matches too. */
static bool is_useful(const struct mapped_elf *candidate)
{
	return candidate->has_dwarf || elf_image_section(&candidate->image, ".symtab");
}

static bool find(const struct debug_source *search, const struct debug_key *key,
		 struct mapped_elf *found)
{
	const struct file_source *source = search->source;

	if (!source->open_debug || (!*key->build_id && !*key->link))
		return false;
	for (unsigned int attempt = 0; attempt < MAX_CANDIDATES; attempt++) {
		int fd = source->open_debug(source->context, search->file, key->build_id, key->link,
					    attempt);

		if (fd < 0)
			break;
		if (mapped_elf_open(found, search->ledger, fd) && is_useful(found) &&
		    matches(key, &found->image))
			return true;
		mapped_elf_close(found, search->ledger);
	}
	return false;
}

bool find_debug_file(const struct debug_source *search, const struct elf_image *image,
		     const char *build_id, struct mapped_elf *found)
{
	struct cursor link = { elf_named_bytes(image, ".gnu_debuglink") };
	struct debug_key key = { build_id, cursor_string(&link) };

	link.at += -link.at % 4;
	key.crc = cursor_number(&link, 4);
	if (link.failed || strlen(key.link) > NAME_MAX || strchr(key.link, '/'))
		key.link = "";
	return find(search, &key, found);
}

bool find_shared_debug_file(const struct debug_source *search, const struct elf_image *image,
			    struct mapped_elf *found)
{
	struct cursor link = { elf_named_bytes(image, ".gnu_debugaltlink") };
	char build_id[BUILD_ID_SIZE];
	struct debug_key key = { build_id, "" };

	cursor_string(&link); /* a path on the machine that built it */
	build_id_format(bytes_from(link.bytes, link.at), build_id);
	return !link.failed && find(search, &key, found);
}
