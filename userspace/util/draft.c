// SPDX-License-Identifier: GPL-2.0
#include "util/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTORS "/proc/self/fd"

static char *hidden_name(const char *path, const char *suffix)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);

	return g_strdup_printf("%s/.%.64s.%s", directory, name, suffix);
}

int draft_create_hidden(struct draft *draft, const char *path)
{
	draft->hidden = hidden_name(path, "XXXXXX");
	draft->fd = g_mkstemp_full(draft->hidden, O_RDWR | O_CLOEXEC, 0600);
	if (draft->fd >= 0)
		return 0;
	g_free(g_steal_pointer(&draft->hidden));
	return -1;
}

int draft_create(struct draft *draft, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	draft->hidden = NULL;
	draft->fd = access(DESCRIPTORS, X_OK) ?
			    -1 :
			    open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	return draft->fd < 0 ? draft_create_hidden(draft, path) : 0;
}

int rename_to_new(const char *from, const char *to)
{
	struct stat status;

	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	if (errno != EINVAL && errno != ENOSYS)
		return -1;
	/* NFS and others cannot do both in one step. */
	if (lstat(to, &status))
		return rename(from, to);
	errno = EEXIST;
	return -1;
}

int draft_name(struct draft *draft, const char *path)
{
	g_autofree char *self = g_strdup_printf(DESCRIPTORS "/%d", draft->fd);

	if (!draft->hidden)
		return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
	if (rename_to_new(draft->hidden, path))
		return -1;
	g_free(g_steal_pointer(&draft->hidden));
	return 0;
}

int draft_replace(struct draft *draft, const char *path)
{
	if (!draft->hidden) {
		g_autofree char *unique = g_uuid_string_random();
		g_autofree char *hidden = hidden_name(path, unique);

		if (draft_name(draft, hidden))
			return -1;
		draft->hidden = g_steal_pointer(&hidden);
	}
	if (rename(draft->hidden, path))
		return -1;
	g_free(g_steal_pointer(&draft->hidden));
	return 0;
}

void draft_close(struct draft *draft)
{
	if (draft->fd >= 0)
		close(draft->fd);
	if (draft->hidden)
		unlink(draft->hidden);
	g_free(draft->hidden);
	*draft = (struct draft){ .fd = -1 };
}
