// SPDX-License-Identifier: GPL-2.0
/*
 * No tracepoint of Linux 6.1 gives the file of a fault, and one would cost every fault. But a task
 * that waits for a page has its place in the page's queue on its stack, just above the scheduler.
 */
#include <linux/pagemap.h>

#include "arch.h"
#include "faults.h"
#include "peek.h"

/* KASAN puts a guard around each local variable. */
#define SEARCHED_BYTES (IS_ENABLED(CONFIG_KASAN) ? 2048 : 512)

/* A page stays locked while it is read. */
static bool is_waiting_for_lock(const struct wait_page_queue *entry, const struct task_struct *task)
{
	return ss_peek_pointer(entry->wait.private) == task && ss_peek(entry->bit_nr) == PG_locked;
}

/* Other words on the stack can look like an entry, and then @page may point anywhere. */
static const struct address_space *mapping_of(const struct page *page)
{
	const struct address_space *mapping;

	if (!IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) ||
	    !IS_ALIGNED((unsigned long)page, sizeof(long)) || !pfn_valid(page_to_pfn(page)))
		return NULL;
	mapping = ss_peek_pointer(page->mapping);
	/* That of an anonymous page is something else, and has a low bit set. */
	return IS_ALIGNED((unsigned long)mapping, sizeof(long)) ? mapping : NULL;
}

/* Any mapping of the file will do. A disk's own pages have none. */
static const struct file *file_of(const struct page *page)
{
	const struct address_space *mapping = mapping_of(page);
	const struct rb_node *node = ss_peek_pointer(mapping->i_mmap.rb_root.rb_node);
	const struct file *file =
		ss_peek_pointer(rb_entry(node, struct vm_area_struct, shared.rb)->vm_file);

	return mapping && ss_peek_pointer(file->f_mapping) == mapping ? file : NULL;
}

const struct file *ss_faulting_file(const struct task_struct *task)
{
	unsigned long sp = ss_saved_sp(task);

	if (!task->in_iowait)
		return NULL;
	for (unsigned long at = sp; at < sp + SEARCHED_BYTES; at += sizeof(long)) {
		const struct file *file;

		if (!is_waiting_for_lock((void *)at, task))
			continue;
		/* The entry's first member is a page or a folio, which begin alike. */
		file = file_of(ss_peek_pointer(*(struct page **)at));
		if (file)
			return file;
	}
	return NULL;
}
