// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

void trial(struct vm_area_struct *vma)
{
	vm_flags_clear(vma, VM_MAYWRITE);
}
