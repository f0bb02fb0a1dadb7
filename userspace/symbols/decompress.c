// SPDX-License-Identifier: GPL-2.0
#include "symbols/decompress.h"

#include <endian.h>
#include <lzma.h>
#include <zlib.h>

#define GNU_MAGIC "ZLIB" /* begins the older .zdebug sections */
#define XZ_MEMORY_LIMIT (80 << 20) /* enough for xz -9 */

uint64_t inflated_size(const struct elf_image *image, const Elf64_Shdr *section)
{
	struct bytes bytes = elf_section_bytes(image, section);

	if (bytes.size && (section->sh_flags & SHF_COMPRESSED))
		return bytes_number(bytes, offsetof(Elf64_Chdr, ch_size), 8);
	if (bytes_match(bytes, 0, GNU_MAGIC, strlen(GNU_MAGIC)))
		return be64toh(bytes_number(bytes, strlen(GNU_MAGIC), 8));
	return 0;
}

struct bytes inflate_section(struct pool *pool, enum charge kind, const struct elf_image *image,
			     const Elf64_Shdr *section)
{
	struct bytes input = elf_section_bytes(image, section);
	uLongf size = inflated_size(image, section);
	uint8_t *output;

	if (!input.size || !(section->sh_flags & SHF_COMPRESSED))
		return input;
	input = bytes_from(input, sizeof(Elf64_Chdr));
	output = pool_alloc(pool, kind, size);
	if (output && uncompress(output, &size, input.data, input.size) == Z_OK)
		return (struct bytes){ output, size };
	pool_free(pool, output);
	return (struct bytes){ 0 };
}

/* From the index at the stream's end, so that the output is allocated once. 0 if unknown. */
static uint64_t xz_size(struct bytes input)
{
	struct bytes footer = bytes_from(input, input.size - LZMA_STREAM_HEADER_SIZE), encoded;
	uint64_t limit = XZ_MEMORY_LIMIT, size;
	lzma_stream_flags flags;
	lzma_index *index;
	size_t at = 0;

	if (!footer.size || lzma_stream_footer_decode(&flags, footer.data) != LZMA_OK)
		return 0;
	encoded = bytes_from(input, input.size - footer.size - flags.backward_size);
	if (!encoded.size || lzma_index_buffer_decode(&index, &limit, NULL, encoded.data, &at,
						      encoded.size) != LZMA_OK)
		return 0;
	size = lzma_index_uncompressed_size(index);
	lzma_index_end(index, NULL);
	return size;
}

struct bytes decompress_xz(struct pool *pool, enum charge kind, struct bytes input)
{
	uint64_t size = xz_size(input), limit = XZ_MEMORY_LIMIT;
	uint8_t *output = size ? pool_alloc(pool, kind, size) : NULL;
	size_t read = 0, written = 0;

	if (output && lzma_stream_buffer_decode(&limit, 0, NULL, input.data, &read, input.size,
						output, &written, size) == LZMA_OK)
		return (struct bytes){ output, written };
	pool_free(pool, output);
	return (struct bytes){ 0 };
}
