// SPDX-License-Identifier: GPL-2.0
#include "runtimes/roles.h"

#include <glib.h>
#include <string.h>

#include "runtimes/runtime.h"

extern const struct frame_tables library_frames;

bool name_matches(const char *pattern, const char *name)
{
	size_t length;

	if (*pattern == '*') {
		for (name = strchr(name, pattern[1]); name; name = strchr(name + 1, pattern[1])) {
			if (name_matches(pattern + 1, name))
				return true;
		}
		return false;
	}
	for (length = 0; pattern[length] && pattern[length] != '*'; length++) {
		if (pattern[length] != name[length])
			return false;
	}
	return pattern[length] || strchr(". (@", name[length]);
}

/* Hundreds of patterns are tried on a frame, and nearly all fail at their first letter. */
static inline bool quickly_matches(const char *pattern, const char *name)
{
	return (*pattern == *name || *pattern == '*') && name_matches(pattern, name);
}

bool name_matches_any(const char *const *patterns, const char *name)
{
	for (; patterns && *patterns; patterns++) {
		if (quickly_matches(*patterns, name))
			return true;
	}
	return false;
}

static const struct frame_tables *tables_at(unsigned int index)
{
	if (!index)
		return &library_frames;
	return runtime_at(index) ? &runtime_at(index)->frames : NULL;
}

static const char *file_of(const struct frame *frame)
{
	const char *slash = frame->module ? strrchr(frame->module, '/') : NULL;

	return slash ? slash + 1 : frame->module ?: "";
}

static const struct frame_tables *language_of(const struct frame *frame)
{
	static const struct frame_tables none;
	const struct frame_tables *tables;

	for (unsigned int i = 0; (tables = tables_at(i)); i++) {
		if (tables->language & frame->flags)
			return tables;
	}
	return &none;
}

bool frame_is_package(const struct frame *frame)
{
	const struct frame_tables *tables = language_of(frame);

	return name_matches_any(tables->package_functions, frame->function) ||
	       (frame->source && name_matches_any(tables->package_sources, frame->source));
}

static bool is_library_frame(const struct frame *frame)
{
	const struct frame_tables *tables = language_of(frame);

	return name_matches_any(tables->library_functions, frame->function) ||
	       frame_is_package(frame) ||
	       (frame->source && name_matches_any(tables->library_sources, frame->source));
}

bool frame_is_bare_code(const struct frame *frame)
{
	return frame->flags & FRAME_NO_TABLE && frame->flags & FRAME_UNNAMED;
}

bool frame_is_plumbing(const struct frame *frame)
{
	const char *file = file_of(frame);
	const struct frame_tables *tables;

	if (frame->flags & FRAME_MANAGED)
		return is_library_frame(frame);
	for (unsigned int i = 0; (tables = tables_at(i)); i++) {
		if (name_matches_any(tables->plumbing_files, file) ||
		    name_matches_any(tables->plumbing, frame->function))
			return true;
	}
	return frame->flags & FRAME_SIGNAL || frame_is_bare_code(frame);
}

bool frame_is_virtual_machine(const struct frame *frame)
{
	const struct frame_tables *tables;

	if (frame->flags & FRAME_MANAGED)
		return false;
	for (unsigned int i = 0; (tables = tables_at(i)); i++) {
		if (name_matches_any(tables->virtual_machines, file_of(frame)))
			return true;
	}
	return frame->flags & FRAME_JIT;
}

static const struct role_rule *first_match(const struct role_rule *rule, const struct frame *frame)
{
	const char *path = frame->flags & FRAME_MANAGED ? frame->source : frame->module;

	for (; rule && rule->function; rule++) {
		if (quickly_matches(rule->function, frame->function) &&
		    (!rule->source || (path && name_matches(rule->source, path))))
			return rule;
	}
	return NULL;
}

const struct role_rule *frame_role(const struct frame *frame)
{
	const struct role_rule *rule = NULL;
	const struct frame_tables *tables;

	if (frame->flags & FRAME_MANAGED)
		return first_match(language_of(frame)->managed_roles, frame);
	for (unsigned int i = 0; !rule && (tables = tables_at(i)); i++)
		rule = first_match(tables->roles, frame);
	return rule;
}
