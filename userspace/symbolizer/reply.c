// SPDX-License-Identifier: GPL-2.0
#include "symbolizer/reply.h"

#include <inttypes.h>
#include <string.h>

#define CHILD_FLAGS (FRAME_INLINED | FRAME_SIGNAL | FRAME_JIT)
#define MEMO_MAX_DEPTH 64
#define MEMO_MAX_TEXT 4096

#define offsetofend(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

bool unwind_reply_copy(struct unwind_reply *reply, const struct wire_memory *memory,
		       const struct wire_result *result)
{
	if (!result->depth || result->depth > STACK_MAX_DEPTH || result->end > STACK_CUT_DEPTH ||
	    result->text_bytes > sizeof(memory->text))
		return false;
	*reply = (struct unwind_reply){
		.frames = g_memdup2(memory->frames, result->depth * sizeof(*reply->frames)),
		.depth = result->depth,
		.end = result->end,
		.text = g_malloc(result->text_bytes + 1),
		.text_bytes = result->text_bytes,
	};
	memcpy(reply->text, memory->text, reply->text_bytes);
	reply->text[reply->text_bytes] = '\0';
	return true;
}

void unwind_reply_make_up(struct unwind_reply *reply, const struct space_view *view,
			  uint64_t address)
{
	struct wire_frame frame = { address, WIRE_NO_TEXT, WIRE_NO_TEXT };

	for (unsigned int i = 0; i < view->count; i++) {
		const struct mapping *mapping = &view->mappings[i];

		if (mapping->file != NO_FILE && mapping->start <= address &&
		    address < mapping->end) {
			frame.file = mapping->file;
			frame.offset = address - mapping->start + mapping->offset;
		}
	}
	*reply = (struct unwind_reply){
		.frames = g_memdup2(&frame, sizeof(frame)),
		.depth = 1,
		.end = STACK_CUT_UNWIND,
	};
}

void unwind_reply_release(struct unwind_reply *reply)
{
	g_free(reply->frames);
	g_free(reply->text);
}

static const char *text_at(const struct unwind_reply *reply, uint32_t start)
{
	size_t length;

	if (start >= reply->text_bytes)
		return NULL;
	length = strnlen(reply->text + start, WIRE_MAX_STRING + 1);
	return length && length <= WIRE_MAX_STRING ? reply->text + start : NULL;
}

static char *offset_name(const char *module, uint64_t offset)
{
	const char *slash = module ? strrchr(module, '/') : NULL;

	return g_strdup_printf("%s+0x%" PRIx64, slash ? slash + 1 : module ?: "[anon]", offset);
}

static struct frame convert(const struct unwind_reply *reply, const struct wire_frame *sent,
			    const struct space_view *view)
{
	const struct view_file *entry = space_view_file(view, sent->file);

	return (struct frame){
		.function = sent->flags & FRAME_SIGNAL ? SIGNAL_FRAME_NAME :
							 text_at(reply, sent->function),
		.module = entry ? entry->backing->path : NULL,
		.source = text_at(reply, sent->source),
		.line = sent->line,
		.flags = sent->flags & CHILD_FLAGS,
	};
}

const struct stack *unwind_reply_stack(const struct unwind_reply *reply,
				       const struct space_view *view)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree struct frame *frames = g_new(struct frame, reply->depth);

	for (uint32_t i = 0; i < reply->depth; i++) {
		struct frame *frame = &frames[i];

		*frame = convert(reply, &reply->frames[i], view);
		if (!frame->function) {
			frame->function = offset_name(frame->module, reply->frames[i].offset);
			frame->flags |= FRAME_UNNAMED;
			g_ptr_array_add(names, (char *)frame->function);
		}
	}
	return stack_create(frames, reply->depth, reply->end);
}

static bool is_repeat(const struct remembered_reply *known, const struct unwind_reply *reply,
		      const struct space_view *view)
{
	const struct unwind_reply *old = &known->reply;

	if (!known->stack || old->depth != reply->depth || old->end != reply->end ||
	    old->text_bytes != reply->text_bytes ||
	    (reply->text_bytes && memcmp(old->text, reply->text, reply->text_bytes) != 0))
		return false;
	for (uint32_t i = 0; i < reply->depth; i++) {
		const struct view_file *entry;

		if (memcmp(&old->frames[i], &reply->frames[i],
			   offsetofend(struct wire_frame, flags)) != 0)
			return false;
		if (i && reply->frames[i].file == reply->frames[i - 1].file)
			continue;
		/* Another process may know the same file by another path. */
		entry = space_view_file(view, reply->frames[i].file);
		if (g_strcmp0(entry ? entry->backing->path : NULL,
			      known->stack->frames[i].module) != 0)
			return false;
	}
	return true;
}

const struct stack *reply_memo_stack(struct reply_memo *memo, struct unwind_reply *reply,
				     const struct space_view *view)
{
	struct remembered_reply *slot, older;
	uint64_t hash = 0;

	if (reply->depth > MEMO_MAX_DEPTH || reply->text_bytes > MEMO_MAX_TEXT)
		return unwind_reply_stack(reply, view);
	for (uint32_t i = 0; i < reply->depth; i++)
		hash = (hash + reply->frames[i].offset) * 0x9e3779b97f4a7c15;
	slot = &memo->slots[(hash >> 32) % REPLY_MEMO_SLOTS];
	if (!is_repeat(slot, reply, view)) {
		older = *slot;
		*slot = (struct remembered_reply){ *reply, unwind_reply_stack(reply, view) };
		*reply = older.reply;
		stack_put(older.stack);
	}
	return stack_get(slot->stack);
}

void reply_memo_deinit(struct reply_memo *memo)
{
	for (int i = 0; i < REPLY_MEMO_SLOTS; i++) {
		unwind_reply_release(&memo->slots[i].reply);
		stack_put(memo->slots[i].stack);
	}
}
