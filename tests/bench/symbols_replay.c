// SPDX-License-Identifier: GPL-2.0
/*
 * Does what "perf script" does, with the symbol cache. The recording has to be of one event on one
 * CPU, so that it is in order, and made with --call-graph dwarf.
 */
#include <asm/perf_regs.h>
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols.h"
#include "symbols/elf_image.h"

/* In the file's header. */
enum {
	ATTRIBUTES_OFFSET = 24,
	DATA_OFFSET = 40,
	DATA_SIZE = 48
};

#define MMAP2_FILE_IDENTITY 24
#define FIELDS_BEFORE_CALLCHAIN                                                         \
	(PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

struct replay {
	struct symbol_cache *cache;
	uint64_t sample_type, register_mask;
	GHashTable *processes; /* PID to a GArray of mappings */
	unsigned int ends[STACK_CUT_DEPTH + 1];
};

static const char *vdso_path(void)
{
	static char path[64];
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int fd;

	if (*path)
		return path;
	fd = memfd_create("vdso", 0);
	if (write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0)
		err(1, "cannot copy the vDSO");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static GArray *mappings_of(struct replay *replay, uint32_t pid)
{
	GArray *mappings = g_hash_table_lookup(replay->processes, GUINT_TO_POINTER(pid));

	if (!mappings) {
		mappings = g_array_new(false, false, sizeof(struct mapping));
		g_hash_table_insert(replay->processes, GUINT_TO_POINTER(pid), mappings);
	}
	return mappings;
}

static void insert_mapping(GArray *mappings, struct mapping mapping)
{
	unsigned int at = 0;

	while (at < mappings->len &&
	       g_array_index(mappings, struct mapping, at).end <= mapping.start)
		at++;
	while (at < mappings->len &&
	       g_array_index(mappings, struct mapping, at).start < mapping.end)
		g_array_remove_index(mappings, at);
	g_array_insert_val(mappings, at, mapping);
}

static void replay_mmap(struct replay *replay, struct cursor *record)
{
	GArray *mappings = mappings_of(replay, (uint32_t)cursor_number(record, 8));
	struct mapping mapping = { .start = cursor_number(record, 8) };
	uint32_t protection;
	const char *path;

	mapping.end = mapping.start + cursor_number(record, 8);
	mapping.offset = cursor_number(record, 8);
	cursor_take(record, MMAP2_FILE_IDENTITY);
	protection = cursor_number(record, 8);
	path = cursor_string(record);
	if (!(protection & PROT_EXEC))
		return;
	if (!strcmp(path, "[vdso]"))
		mapping.file = bench_file(vdso_path());
	else if (path[0] == '/' && path[1] != '/')
		mapping.file = bench_file(path);
	insert_mapping(mappings, mapping);
}

static void replay_fork(struct replay *replay, struct cursor *record)
{
	uint32_t pid = cursor_number(record, 4), parent = cursor_number(record, 4);

	if (pid != parent)
		g_hash_table_insert(replay->processes, GUINT_TO_POINTER(pid),
				    g_array_copy(mappings_of(replay, parent)));
}

static void read_registers(const struct replay *replay, struct cursor *record,
			   struct raw_stack *raw)
{
	static const uint8_t first[] = { PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX,
					 PERF_REG_X86_BX, PERF_REG_X86_SI, PERF_REG_X86_DI,
					 PERF_REG_X86_BP, PERF_REG_X86_SP };
	uint64_t values[64] = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
		if (replay->register_mask >> i & 1)
			values[i] = cursor_number(record, 8);
	for (size_t i = 0; i < ARRAY_LENGTH(first); i++) {
		raw->registers[i] = values[first[i]];
		raw->registers[8 + i] = values[PERF_REG_X86_R8 + i];
	}
	raw->registers[RAW_REGISTER_IP] = values[PERF_REG_X86_IP];
}

static void print_stack(struct replay *replay, uint32_t pid, const struct raw_stack *raw)
{
	static struct symbol_frame frames[STACK_MAX_DEPTH];
	GArray *mappings = mappings_of(replay, pid);
	struct address_space space = { pid, (struct mapping *)mappings->data, mappings->len };
	enum stack_end end;
	unsigned int count = symbol_cache_unwind(replay->cache, &space, raw, frames, &end);

	replay->ends[end]++;
	for (unsigned int i = 0; i < count; i++)
		printf("\t%" PRIx64 " %s\n", frames[i].offset, frames[i].function ?: "[unknown]");
	puts(end == STACK_COMPLETE ? "" : "\t[cut]\n");
}

static void replay_sample(struct replay *replay, struct cursor *record)
{
	struct raw_stack raw = { 0 };
	struct bytes stack;
	uint32_t pid;

	cursor_take(record, 8); /* the IP */
	pid = cursor_number(record, 8);
	cursor_take(record,
		    8 * __builtin_popcountll(replay->sample_type & FIELDS_BEFORE_CALLCHAIN));
	cursor_take(record, 8 * cursor_number(record, 8));
	if (replay->sample_type & PERF_SAMPLE_RAW)
		cursor_take(record, cursor_number(record, 4));
	if (cursor_number(record, 8) != PERF_SAMPLE_REGS_ABI_64)
		return;
	read_registers(replay, record, &raw);
	stack = cursor_take(record, cursor_number(record, 8));
	stack = bytes_slice(stack, 0, cursor_number(record, 8));
	/* A process that is exiting has no stack left to copy. */
	if (!stack.size)
		return;
	raw.segments[0] =
		(struct raw_segment){ raw.registers[RAW_REGISTER_SP], stack.size, stack.data };
	print_stack(replay, pid, &raw);
}

static void replay_record(struct replay *replay, struct cursor *data)
{
	uint32_t type = cursor_number(data, 4);
	uint16_t misc = cursor_number(data, 2), size = cursor_number(data, 2);
	struct cursor record = { cursor_take(data, size - sizeof(struct perf_event_header)) };

	if (type == PERF_RECORD_SAMPLE)
		replay_sample(replay, &record);
	else if (type == PERF_RECORD_MMAP2)
		replay_mmap(replay, &record);
	else if (type == PERF_RECORD_FORK)
		replay_fork(replay, &record);
	else if (type == PERF_RECORD_COMM && (misc & PERF_RECORD_MISC_COMM_EXEC))
		g_array_set_size(mappings_of(replay, cursor_number(&record, 4)), 0);
}

void bench_replay(const char *path)
{
	struct bytes file = file_map(open(path, O_RDONLY));
	struct bytes event = bytes_from(file, bytes_number(file, ATTRIBUTES_OFFSET, 8));
	struct cursor data = { bytes_slice(file, bytes_number(file, DATA_OFFSET, 8),
					   bytes_number(file, DATA_SIZE, 8)) };
	struct replay replay = {
		bench_cache_create(NO_CAP),
		bytes_number(event, offsetof(struct perf_event_attr, sample_type), 8),
		bytes_number(event, offsetof(struct perf_event_attr, sample_regs_user), 8),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};

	if (!bytes_match(file, 0, "PERFILE2", 8) || !(replay.sample_type & PERF_SAMPLE_STACK_USER))
		errx(1, "%s was not recorded by perf with --call-graph dwarf", path);
	while (cursor_more(&data))
		replay_record(&replay, &data);
	fprintf(stderr, "%u %u %u\n", replay.ends[STACK_COMPLETE], replay.ends[STACK_CUT_BYTES],
		replay.ends[STACK_CUT_UNWIND] + replay.ends[STACK_CUT_DEPTH]);
	g_hash_table_unref(replay.processes);
	symbol_cache_destroy(replay.cache);
}
