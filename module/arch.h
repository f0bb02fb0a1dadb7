/* SPDX-License-Identifier: GPL-2.0 */
/* All that depends on the processor. */
#ifndef STALLSNOOP_ARCH_H
#define STALLSNOOP_ARCH_H

#ifndef CONFIG_X86_64
#error "stallsnoop supports x86-64 only"
#endif

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/signal.h>
#include <linux/uaccess.h>
#include <asm/sigcontext.h>
#include <asm/ucontext.h>
#include <asm/unwind.h>
#include <stallsnoop/records.h>

#define SS_RED_ZONE 128
#define SS_MAX_INSTRUCTION 15

/* Where a signal frame keeps the interrupted stack pointer, from its uc_stack. */
#define SS_UC_STACK_TO_SP \
	(offsetof(struct ucontext, uc_mcontext.sp) - offsetof(struct ucontext, uc_stack))

static inline void ss_save_registers(u64 *out, const struct pt_regs *regs)
{
	const u64 in_dwarf_order[STALLSNOOP_REGISTERS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	memcpy(out, in_dwarf_order, sizeof(in_dwarf_order));
}

static inline u16 ss_stack_flags(struct pt_regs *regs)
{
	return STALLSNOOP_STACK_USER | (user_64bit_mode(regs) ? 0 : STALLSNOOP_STACK_32_BIT);
}

static inline u64 ss_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static inline bool ss_in_syscall(const struct pt_regs *regs)
{
	return (long)regs->orig_ax >= 0;
}

static inline u64 ss_first_argument(const struct pt_regs *regs)
{
	return regs->di;
}

static inline u64 ss_second_argument(const struct pt_regs *regs)
{
	return regs->si;
}

/* The registers describe a call only until it has a result, which a restart also is. */
static inline int ss_call_number(const struct task_struct *task, const struct pt_regs *regs)
{
	if (regs->orig_ax > S16_MAX || regs->ax != -ENOSYS)
		return STALLSNOOP_NO_CALL;
	return task->thread_info.status & TS_COMPAT ? STALLSNOOP_32_BIT_CALL : regs->orig_ax;
}

static inline void ss_call_arguments(u64 *out, const struct pt_regs *regs)
{
	out[0] = regs->di;
	out[1] = regs->si;
	out[2] = regs->dx;
	out[3] = regs->r10;
	out[4] = regs->r8;
	out[5] = regs->r9;
}

/* Of a task that is off its CPU. */
static inline unsigned long ss_saved_sp(const struct task_struct *task)
{
	return task->thread.sp;
}

/* Where the return address into the kernel's entry code lies. */
static inline unsigned long ss_outermost_slot(struct task_struct *task)
{
	return (unsigned long)task_pt_regs(task) - sizeof(long);
}

/* Where the unwinder has found its current return address, or 0 if it does not tell. */
static inline unsigned long ss_unwound_slot(const struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	return state->sp - sizeof(long);
#else
	return 0;
#endif
}

/* The stack pointer that a function had at entry, given its registers just after it returned. */
static inline u64 ss_entry_sp(struct pt_regs *regs)
{
	return regs->sp - (user_64bit_mode(regs) ? 8 : 4);
}

/* Any context. Stops at the first absent page, and returns how many bytes it copied. */
static inline size_t ss_read_user(void *to, u64 from, size_t size)
{
	return size - copy_from_user_nmi(to, (const void __user *)from, size);
}

static inline bool ss_read_word(u64 *to, u64 from)
{
	return ss_read_user(to, from, sizeof(*to)) == sizeof(*to);
}

/* At a function's first instruction. */
static inline bool ss_return_address(u64 *address, const struct pt_regs *regs)
{
	return ss_read_word(address, regs->sp);
}

#endif
