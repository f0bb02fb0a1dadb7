// SPDX-License-Identifier: GPL-2.0
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "cpus.h"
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
	int err = vma->vm_end - vma->vm_start == size ? 0 : -EINVAL;

	for (size_t at = 0; !err && at < size; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(memory + at));
	return err;
}

static void ring_unmapped(struct vm_area_struct *vma)
{
	ss_cpu_reclaim_ring(vma->vm_private_data);
}

static const struct vm_operations_struct ring_operations = {
	.close = ring_unmapped,
};

static int map_ring(struct vm_area_struct *vma, struct ss_recording *recording, unsigned long id)
{
	struct ss_cpu *cpu;
	int err;

	if (id >= nr_cpu_ids || !cpu_possible(id))
		return -ENXIO;
	cpu = per_cpu_ptr(recording->cpus, id);
	mutex_lock(&recording->rings_lock);
	err = ss_cpu_provide_ring(cpu) ?: map_exactly(vma, cpu->ring.data, cpu->ring.size);
	mutex_unlock(&recording->rings_lock);
	if (err)
		return err;
	vma->vm_private_data = cpu;
	vma->vm_ops = &ring_operations;
	return 0;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ss_recording *recording = file->private_data;

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_flags & VM_EXEC)
		return -EINVAL;
	ss_vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, VM_MAYEXEC);
	if (vma->vm_pgoff == STALLSNOOP_MAP_CURSORS)
		return map_exactly(vma, recording->cursors, ss_cursors_size());

	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	/* The module trusts the rest, so neither mprotect() nor ptrace may write it. */
	ss_vm_flags_mod(vma, 0, VM_MAYWRITE);
	if (vma->vm_pgoff == STALLSNOOP_MAP_HEADS)
		return map_exactly(vma, recording->heads, ss_heads_size());
	return map_ring(vma, recording, vma->vm_pgoff - STALLSNOOP_MAP_RECORDS);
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
