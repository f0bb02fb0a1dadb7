// SPDX-License-Identifier: GPL-2.0
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "device.h"

static int device_open(struct inode *inode, struct file *file)
{
	struct ss_recording *recording;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EACCES;
	/* Tracepoints and uprobes do not check for lockdown themselves. */
	err = security_locked_down(LOCKDOWN_PERF);
	if (err)
		return err;
	recording = ss_recording_create();
	if (IS_ERR(recording))
		return PTR_ERR(recording);
	file->private_data = recording;
	return nonseekable_open(inode, file);
}

/* Mappings hold the file, so none is left. */
static int device_release(struct inode *inode, struct file *file)
{
	ss_recording_destroy(file->private_data);
	return 0;
}

static int map_exactly(struct vm_area_struct *vma, void *memory, size_t size)
{
	if (vma->vm_end - vma->vm_start != size)
		return -EINVAL;
	return remap_vmalloc_range(vma, memory, 0);
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ss_recording *recording = file->private_data;
	unsigned long id = vma->vm_pgoff - 1;
	struct ss_ring *ring;

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_flags & VM_EXEC)
		return -EINVAL;
	ss_vm_flags_clear(vma, VM_MAYEXEC);
	if (!vma->vm_pgoff)
		return map_exactly(vma, recording->cursors, ss_cursors_size());

	if (id >= nr_cpu_ids || !cpu_possible(id))
		return -ENXIO;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	/* The module trusts a ring's contents, so neither mprotect() nor ptrace may write them. */
	ss_vm_flags_clear(vma, VM_MAYWRITE);
	ring = &per_cpu_ptr(recording->cpus, id)->ring;
	return map_exactly(vma, ring->shared, PAGE_SIZE + ring->size);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct ss_recording *recording = file->private_data;
	unsigned int id;

	poll_wait(file, &recording->readers, table);
	for_each_possible_cpu(id) {
		if (ss_ring_wants_reader(&per_cpu_ptr(recording->cpus, id)->ring))
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = STALLSNOOP_DEVICE,
	.fops = &device_operations,
	.mode = 0600,
};

struct ss_recording *ss_device_recording(struct file *file)
{
	return file->f_op == &device_operations ? file->private_data : NULL;
}

int ss_device_init(void)
{
	return misc_register(&device);
}

void ss_device_exit(void)
{
	misc_deregister(&device);
}
