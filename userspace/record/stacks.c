// SPDX-License-Identifier: GPL-2.0
#include "record/stacks.h"

#include <string.h>

#include "diagnose/causes.h"
#include "record/convert.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/hash.h"

/* A waker's stack must last until its wakee has run, however long that is queued. */
#define RECENT_STACKS 4096

#define LENT_STACKS 4096
#define LENT_SWEEP_NS (30 * NS_PER_S)

/* Modules come and go, so a kernel address keeps its name only so long. */
#define KERNEL_MEMO_NS (10 * NS_PER_S)
#define KERNEL_MEMO_ENTRIES 2048
#define KERNEL_NAMES 16384

/* The most that lie between the end of a switch and the scheduler. */
#define SWITCH_FRAMES 4

struct kernel_stack {
	const struct stack *stack;
	enum cause cause;
};

struct stacks {
	struct control *control;
	struct symbolizer *symbolizer;
	struct counters *counters;
	GHashTable *by_id;
	struct named_stack recent[RECENT_STACKS];
	unsigned int next;
	struct named_stack lent[LENT_STACKS]; /* each ID is a process and a site */
	bool was_orphan[LENT_STACKS]; /* at the last sweep */
	int64_t swept_ns;
	GHashTable *kernel_stacks; /* by their addresses */
	GHashTable *kernel_names; /* by address */
	int64_t kernel_memo_ns;
};

static const struct named_stack lost;

static void free_kernel_stack(void *data)
{
	stack_put(((struct kernel_stack *)data)->stack);
	g_free(data);
}

static unsigned int hash_addresses(const void *key)
{
	size_t size;
	const void *addresses = g_bytes_get_data((GBytes *)key, &size);

	return hash_bytes(0, addresses, size);
}

struct stacks *stacks_create(struct control *control, struct symbolizer *symbolizer,
			     struct counters *counters)
{
	struct stacks *stacks = g_new0(struct stacks, 1);

	stacks->control = control;
	stacks->symbolizer = symbolizer;
	stacks->counters = counters;
	stacks->by_id = g_hash_table_new(NULL, NULL);
	stacks->kernel_stacks = g_hash_table_new_full(
		hash_addresses, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_kernel_stack);
	stacks->kernel_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return stacks;
}

static void clear(struct named_stack *named)
{
	stack_put(named->user);
	stack_put(named->kernel);
	g_bytes_unref(named->resources);
	*named = (struct named_stack){};
}

static void forget(struct stacks *stacks, struct named_stack *named)
{
	g_hash_table_remove(stacks->by_id, ID_KEY(named->id));
	clear(named);
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	for (int i = 0; i < RECENT_STACKS; i++)
		forget(stacks, &stacks->recent[i]);
	for (int i = 0; i < LENT_STACKS; i++)
		clear(&stacks->lent[i]);
	g_hash_table_destroy(stacks->by_id);
	g_hash_table_destroy(stacks->kernel_stacks);
	g_hash_table_destroy(stacks->kernel_names);
	g_free(stacks);
}

/* Each frame of each CPU sample comes here often, and g_str_has_prefix() measures both strings. */
static bool starts_with(const char *name, const char *prefix)
{
	while (*prefix && *prefix == *name++)
		prefix++;
	return !*prefix;
}

static bool is_interrupt_entry(const char *name)
{
	return starts_with(name, "asm_sysvec_") || starts_with(name, "asm_common_inter") ||
	       starts_with(name, "asm_fred_entrypoint_kernel") || !strcmp(name, "el1h_64_irq") ||
	       !strcmp(name, "el1_irq");
}

static bool is_exception_entry(const char *name)
{
	return starts_with(name, "asm_exc_") || !strcmp(name, "el1h_64_sync") ||
	       !strcmp(name, "el1_sync");
}

static bool is_scheduler(const char *name)
{
	return strstr(name, "schedule");
}

/* A stack that an interrupt took begins with that interrupt, and perhaps the end of a switch. */
static unsigned int first_own_frame(char *const *names, unsigned int count)
{
	if (!count || is_scheduler(names[0]))
		return 0;
	for (unsigned int i = 0; i < count; i++) {
		if (is_interrupt_entry(names[i]))
			return i + 1 +
			       (i + 2 < count && strstr(names[i + 1], "finish_task_switch"));
	}
	return 0;
}

/* One byte before a function lies its padding, which has a symbol of its own. */
static const char *without_padding(const char *name)
{
	bool is_padding = starts_with(name, "__pfx_") || starts_with(name, "__cfi_");

	return is_padding ? name + strlen("__pfx_") : name;
}

const struct stack *kernel_stack_from_names(char *const *names, unsigned int count)
{
	struct frame frames[STALLSNOOP_KERNEL_DEPTH];
	unsigned int depth = 0;

	count = MIN(count, STALLSNOOP_KERNEL_DEPTH);
	for (unsigned int i = first_own_frame(names, count); i < count; i++)
		frames[depth++] = (struct frame){ .function = without_padding(names[i]),
						  .flags = FRAME_KERNEL };
	if (!depth)
		return NULL;
	return stack_create(frames, depth,
			    count == STALLSNOOP_KERNEL_DEPTH ? STACK_CUT_DEPTH : STACK_COMPLETE);
}

/* Looking a name up costs the kernel far more than the rest of a capture, so each is asked once. */
static void learn_kernel_names(struct stacks *stacks, const __u64 *addresses, unsigned int count)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	uint64_t unknown[STALLSNOOP_KERNEL_DEPTH];
	unsigned int asked = 0;
	struct error ignored;

	for (unsigned int i = 0; i < count; i++) {
		if (!g_hash_table_contains(stacks->kernel_names, ID_KEY(addresses[i])))
			unknown[asked++] = addresses[i];
	}
	if (asked)
		control_resolve(stacks->control, unknown, asked, names, &ignored);
	for (unsigned int i = 0; i < MIN(names->len, asked); i++)
		g_hash_table_insert(stacks->kernel_names, ID_KEY(unknown[i]), names->pdata[i]);
}

/* The module looks one byte before each address, which suits all but an interrupted instruction. */
static void find_kernel_names(struct stacks *stacks, const __u64 *addresses, unsigned int count,
			      char **names)
{
	learn_kernel_names(stacks, addresses, count);
	for (unsigned int i = 0; i < count; i++) {
		__u64 address = addresses[i];

		if (i && (is_interrupt_entry(names[i - 1]) || is_exception_entry(names[i - 1]))) {
			address++;
			learn_kernel_names(stacks, &address, 1);
		}
		names[i] = g_hash_table_lookup(stacks->kernel_names, ID_KEY(address)) ?: "[kernel]";
	}
}

static gboolean is_module_name(void *address, void *name, void *unused)
{
	return strchr(name, '[') || starts_with(name, "0x") || starts_with(name, "bpf_");
}

static bool is_waiting(const struct stack *stack)
{
	for (unsigned int i = 0; stack && i < MIN(stack->depth, SWITCH_FRAMES); i++) {
		if (is_scheduler(stack->frames[i].function))
			return true;
	}
	return false;
}

static void name_kernel_stack(struct stacks *stacks, const struct stallsnoop_stack *record,
			      struct named_stack *named)
{
	size_t size = record->kernel_depth * sizeof(record->data[0]);
	g_autoptr(GBytes) key = g_bytes_new_static(record->data, size);
	int64_t now = (int64_t)record->header.time_ns;
	char *names[STALLSNOOP_KERNEL_DEPTH];
	struct kernel_stack *known;

	if (now - stacks->kernel_memo_ns > KERNEL_MEMO_NS ||
	    g_hash_table_size(stacks->kernel_stacks) >= KERNEL_MEMO_ENTRIES) {
		g_hash_table_remove_all(stacks->kernel_stacks);
		g_hash_table_foreach_remove(stacks->kernel_names, is_module_name, NULL);
		/* CPU samples would in time bring every address in the kernel. */
		if (g_hash_table_size(stacks->kernel_names) > KERNEL_NAMES)
			g_hash_table_remove_all(stacks->kernel_names);
		stacks->kernel_memo_ns = now;
	}
	known = g_hash_table_lookup(stacks->kernel_stacks, key);
	if (known) {
		named->kernel = stack_get(known->stack);
		named->block_cause = known->cause;
		return;
	}

	find_kernel_names(stacks, record->data, record->kernel_depth, names);
	named->kernel = kernel_stack_from_names(names, record->kernel_depth);
	/* A running thread has no cause, and is seldom at the same address twice. */
	if (!is_waiting(named->kernel))
		return;
	named->block_cause = cause_of_block(named->kernel);
	known = g_new(struct kernel_stack, 1);
	*known = (struct kernel_stack){ stack_get(named->kernel), named->block_cause };
	g_hash_table_insert(stacks->kernel_stacks, g_bytes_new(record->data, size), known);
}

static void count_stack(struct counters *counters, const struct stack *stack)
{
	counters->stacks++;
	counters->cut_stacks += stack->end != STACK_COMPLETE;
	counters->short_stacks += stack->end == STACK_CUT_BYTES;
	for (unsigned int i = 0; i < stack->depth; i++) {
		uint32_t flags = stack->frames[i].flags;

		counters->managed_frames += (flags & FRAME_MANAGED) != 0;
		counters->unnamed_managed_frames += flags & FRAME_MANAGED && flags & FRAME_UNNAMED;
	}
}

const struct stack *stacks_unwind(struct stacks *stacks, const struct stallsnoop_stack *record)
{
	const char *bytes = (const char *)&record->data[record->kernel_depth];
	struct raw_stack raw = {
		.is_32_bit = record->header.flags & STALLSNOOP_STACK_32_BIT,
		.parked_ip = record->parked_ip,
		.parked_sp = record->parked_sp,
		.parked_fp = record->parked_fp,
		.walk_id = record->walk_id,
		.walk_size = record->walk_size,
		.is_walk_cut = record->header.flags & STALLSNOOP_STACK_WALK_CUT,
	};
	const struct stack *stack;

	G_STATIC_ASSERT(sizeof(raw.registers) == sizeof(record->registers));
	if (!(record->header.flags & STALLSNOOP_STACK_USER))
		return NULL;
	memcpy(raw.registers, record->registers, sizeof(raw.registers));
	for (int i = 0; i < RAW_SEGMENTS; i++) {
		raw.segments[i] = (struct raw_segment){ record->segments[i].address,
							record->segments[i].size, bytes };
		bytes += record->segments[i].size;
	}
	raw.walked = bytes;
	stack = symbolizer_unwind(stacks->symbolizer, (pid_t)record->pid,
				  (int64_t)record->header.time_ns, &raw);
	count_stack(stacks->counters, stack);
	return stack;
}

void stacks_add(struct stacks *stacks, const struct stallsnoop_stack *record)
{
	struct named_stack *named = &stacks->recent[stacks->next++ % RECENT_STACKS];

	forget(stacks, named);
	*named = (struct named_stack){
		.id = record->id,
		.user = stacks_unwind(stacks, record),
		.goid = goid_from(record),
		.has_timeout = record->header.flags & STALLSNOOP_STACK_TIMEOUT,
		.timeout = { record->timeout[0], record->timeout[1] },
	};
	if (record->resources_size)
		named->resources = g_bytes_new(resources_of(record), record->resources_size);
	if (record->kernel_depth)
		name_kernel_stack(stacks, record, named);
	g_hash_table_insert(stacks->by_id, ID_KEY(named->id), named);
}

const struct named_stack *stacks_find(const struct stacks *stacks, uint64_t id)
{
	return g_hash_table_lookup(stacks->by_id, ID_KEY(id)) ?: &lost;
}

void stacks_forget(struct stacks *stacks, uint64_t id)
{
	struct named_stack *named = g_hash_table_lookup(stacks->by_id, ID_KEY(id));

	if (named)
		forget(stacks, named);
}

static uint64_t site_key(uint32_t pid, uint32_t site)
{
	return (uint64_t)pid << 32 | site;
}

/* One native call site serves all of an interpreter's code, so only the frames below hold. */
static const struct stack *native_part(const struct stack *stack)
{
	for (unsigned int i = 1; i < stack->depth; i++) {
		if (stack->frames[i].flags & FRAME_MANAGED)
			return stack_create(stack->frames, i, STACK_CUT_UNWIND);
	}
	return stack_get(stack);
}

void stacks_lend(struct stacks *stacks, uint32_t pid, uint32_t site,
		 const struct named_stack *named)
{
	struct named_stack *lent = &stacks->lent[(pid + site) % LENT_STACKS];

	if (!named->user)
		return;
	clear(lent);
	stacks->was_orphan[lent - stacks->lent] = false;
	*lent = (struct named_stack){ site_key(pid, site), native_part(named->user),
				      stack_get(named->kernel), .block_cause = named->block_cause };
}

const struct named_stack *stacks_borrow(const struct stacks *stacks, uint32_t pid, uint32_t site)
{
	const struct named_stack *lent = &stacks->lent[(pid + site) % LENT_STACKS];

	return lent->id == site_key(pid, site) ? lent : &lost;
}

/* At the second sweep, since a process's last waits may be recalled just after it has gone. */
void stacks_expire(struct stacks *stacks, int64_t now,
		   bool (*is_traced)(void *context, int64_t pid), void *context)
{
	if (now - stacks->swept_ns < LENT_SWEEP_NS)
		return;
	stacks->swept_ns = now;
	for (int i = 0; i < LENT_STACKS; i++) {
		struct named_stack *lent = &stacks->lent[i];
		bool is_orphan = lent->user && !is_traced(context, (int64_t)(lent->id >> 32));

		if (is_orphan && stacks->was_orphan[i])
			clear(lent);
		stacks->was_orphan[i] = is_orphan;
	}
}
