// SPDX-License-Identifier: GPL-2.0
#include "mappings/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mappings/procfs.h"
#include "mappings/spawn.h"

/* The kernel's overflow ID, which is "nobody". Looking the name up could load NSS modules. */
#define NOBODY 65534

#ifdef __SANITIZE_ADDRESS__
#define KEEPS_STDERR true /* for the sanitizers' reports */
#else
#define KEEPS_STDERR false
#endif

/* The address space as a whole is left unbounded, since mapped files cost only page cache. */
static bool limit_memory(uint64_t max_bytes)
{
	struct rlimit data, core = { 0, 0 };
	uint64_t wanted = procfs_own_data_bytes() + max_bytes;

	if (getrlimit(RLIMIT_DATA, &data))
		return false;
	data.rlim_cur = data.rlim_max = MIN(data.rlim_cur, wanted);
	return !setrlimit(RLIMIT_DATA, &data) && !setrlimit(RLIMIT_CORE, &core);
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (!geteuid() && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			   setresuid(NOBODY, NOBODY, NOBODY)))
		return false;
	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_DUMPABLE, 0);
}

bool sandbox_enter(uint64_t max_bytes)
{
	return limit_memory(max_bytes) && drop_privileges() && spawn_tie_to_parent();
}

/* Allows @call where argument @index, under @mask, equals @value. */
static bool allow_if(scmp_filter_ctx filter, int call, unsigned int index, uint64_t mask,
		     uint64_t value)
{
	return !seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
				 SCMP_CMP(index, SCMP_CMP_MASKED_EQ, mask, value));
}

static bool allow_plain_calls(scmp_filter_ctx filter)
{
	static const int calls[] = {
		SCMP_SYS(read),		SCMP_SYS(pread64),	  SCMP_SYS(lseek),
		SCMP_SYS(fstat),	SCMP_SYS(close),	  SCMP_SYS(dup),
		SCMP_SYS(brk),		SCMP_SYS(munmap),	  SCMP_SYS(mremap),
		SCMP_SYS(madvise),	SCMP_SYS(futex),	  SCMP_SYS(clock_gettime),
		SCMP_SYS(getpid),	SCMP_SYS(gettid),	  SCMP_SYS(sysinfo),
		SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
		SCMP_SYS(recvmsg),	SCMP_SYS(sigaltstack),	  SCMP_SYS(restart_syscall),
		SCMP_SYS(exit_group),	SCMP_SYS(getrandom), /* json-c seeds its hashes */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0))
			return false;
	}
	return true;
}

static bool allow_narrowed_calls(scmp_filter_ctx filter, int socket)
{
	const uint64_t all = UINT32_MAX;

	/* Shared memory would escape RLIMIT_DATA. glibc's fstat() is newfstatat(). */
	return !seccomp_rule_add(
		       filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2,
		       SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
		       SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_TYPE | MAP_GROWSDOWN, MAP_PRIVATE)) &&
	       allow_if(filter, SCMP_SYS(mprotect), 2, PROT_EXEC, 0) &&
	       allow_if(filter, SCMP_SYS(newfstatat), 3, all, AT_EMPTY_PATH) &&
	       allow_if(filter, SCMP_SYS(fcntl), 1, all, F_GETFD) &&
	       allow_if(filter, SCMP_SYS(fcntl), 1, all, F_GETFL) &&
	       allow_if(filter, SCMP_SYS(fcntl), 1, all, F_DUPFD_CLOEXEC) &&
	       allow_if(filter, SCMP_SYS(tgkill), 0, all, getpid()) &&
	       allow_if(filter, SCMP_SYS(sendto), 0, all, socket) &&
	       (!KEEPS_STDERR || allow_if(filter, SCMP_SYS(write), 0, all, STDERR_FILENO));
}

bool sandbox_seal(int socket)
{
	/* Refusing, not killing: libc tries to open tunables and catalogues, and can do without. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	bool is_sealed;

	if (!filter)
		return false;
	is_sealed = allow_plain_calls(filter) && allow_narrowed_calls(filter, socket) &&
		    !seccomp_load(filter);
	seccomp_release(filter);
	return is_sealed;
}
