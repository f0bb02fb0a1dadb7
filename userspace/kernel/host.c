// SPDX-License-Identifier: GPL-2.0
#include "kernel/host.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stallsnoop/ring.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/units.h"
#include "kernel/loader.h"

#define DEVICE_PATH "/dev/" STALLSNOOP_DEVICE

int host_check_privilege(struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	if (!syscall(SYS_capget, &header, data) && data[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN))
		return 0;
	return error_set(error, "tracing needs root (CAP_SYS_ADMIN): run it with sudo");
}

int host_check_namespaces(struct error *error)
{
	/* The kernel gives its initial namespaces these fixed inode numbers. */
	static const struct {
		const char *path, *name;
		ino_t initial;
	} namespaces[] = {
		{ "/proc/self/ns/pid", "PID", 0xeffffffc },
		{ "/proc/self/ns/user", "user", 0xeffffffd },
		{ "/proc/self/ns/time", "time", 0xeffffffa },
	};
	struct stat status;

	if (stat("/proc/self", &status))
		return error_set(error, "/proc does not show this process: mount the host's /proc, "
					"and run stallctl in the host's PID namespace");
	for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++) {
		if (!stat(namespaces[i].path, &status) && status.st_ino != namespaces[i].initial)
			return error_set(error,
					 "running inside a container's %s namespace, where the "
					 "kernel's IDs and times do not apply: run stallctl on the "
					 "host, and reach the container with -p or --cgroup",
					 namespaces[i].name);
	}
	return 0;
}

/* This one has no fixed number, but kernel threads are in it. */
int host_check_network_namespace(struct error *error)
{
	struct stat own, initial;

	if (stat("/proc/self/ns/net", &own) || stat("/proc/2/ns/net", &initial) ||
	    own.st_ino == initial.st_ino)
		return 0;
	return error_set(
		error, "running inside a container's network namespace, which the module's netlink "
		       "does not reach: run stallctl on the host");
}

int host_check_lockdown(struct error *error)
{
	g_autofree char *modes = NULL;

	if (!g_file_get_contents("/sys/kernel/security/lockdown", &modes, NULL, NULL) ||
	    !strstr(modes, "[confidentiality]"))
		return 0;
	return error_set(error, "the kernel is in confidentiality lockdown, which forbids all "
				"tracing: boot with lockdown=integrity instead");
}

int host_find_process(uint32_t id, uint32_t *process, struct error *error)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", id), *status = NULL;
	const char *group;

	group = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nTgid:") : NULL;
	if (!group)
		return error_set(error, "no such process: %u; find its ID with pgrep, or use -n",
				 id);
	if (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"))
		return error_set(error, "process %u has exited; use -n to catch its successor", id);
	if (id == 2 || (strstr(status, "\nPPid:\t2\n") && !strstr(status, "\nVmSize:")))
		return error_set(error, "%u is a kernel thread, and only programs are traced", id);
	*process = strtoul(group + strlen("\nTgid:"), NULL, 10);
	return 0;
}

static int check_access(struct error *error)
{
	return host_check_privilege(error) || host_check_namespaces(error) ||
	       host_check_lockdown(error);
}

struct control *host_connect(struct module_info *info, struct error *error)
{
	return check_access(error) ? NULL : loader_connect(info, error);
}

struct control *host_inspect(struct module_info *info, struct error *error)
{
	return check_access(error) ? NULL : control_connect(info, error);
}

int host_open_device(const struct module_info *info, struct error *error)
{
	int fd = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	switch (errno) {
	case EBUSY:
		return error_set(error,
				 "all %u recordings are in use: end one (\"stallctl status\" lists "
				 "them), or raise the module's max_recordings",
				 info->max_recordings);
	case ENOMEM:
		return error_set(
			error,
			"a recording needs %s of memory, with a ring of %s for each of %ld "
			"CPUs and room for %u threads, and only %s can be spared: free "
			"some, or reload the module with a lower ring_kb or max_tasks",
			SIZE_TEXT(info->recording_bytes), SIZE_TEXT(info->ring_bytes),
			sysconf(_SC_NPROCESSORS_ONLN), info->max_tasks,
			SIZE_TEXT(info->spare_bytes));
	case EPERM:
		return error_set(error, "cannot open " DEVICE_PATH ": kernel lockdown or a device "
					"policy forbids it; \"stallctl doctor\" tells more");
	default:
		return error_set(error,
				 "cannot open " DEVICE_PATH ": %s; run stallctl as root, "
				 "with the host's /dev",
				 strerror(errno));
	}
}
