// SPDX-License-Identifier: GPL-2.0
#include "kernel/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SYSFS "/sys/module/stallsnoop"
#define LOCK_DIRECTORY "/run/stallsnoop"
#define UNLOAD_TRIES 100
#define UNLOAD_RETRY_US 50000

/* Runs a system program. Both texts are optional, and to g_free(). */
static bool run(char **arguments, char **output, char **complaint)
{
	char *environment[] = { "LC_ALL=C", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL };
	GSpawnFlags flags =
		G_SPAWN_SEARCH_PATH_FROM_ENVP | (complaint ? 0 : G_SPAWN_STDERR_TO_DEV_NULL);
	int status;

	return g_spawn_sync(NULL, arguments, environment, flags, NULL, NULL, output, complaint,
			    &status, NULL) &&
	       !status;
}

char *loader_installed(const char *field)
{
	char *arguments[] = { "modinfo", "-F", (char *)field, "stallsnoop", NULL };
	char *text = NULL;

	if (run(arguments, &text, NULL))
		return g_strstrip(text);
	g_free(text);
	return NULL;
}

/* NULL if it cannot be read. */
static char *read_line(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static int explain_modprobe(const char *complaint, struct error *error)
{
	struct utsname system;

	uname(&system);
	if (strstr(complaint, "Key was rejected") || strstr(complaint, "Required key") ||
	    strstr(complaint, "Operation not permitted"))
		return error_set(
			error,
			"the kernel refuses the stallsnoop module, as it does under Secure "
			"Boot if a module is not signed with an enrolled key: " ENROLMENT_STEPS);
	if (strstr(complaint, "not found"))
		return error_set(
			error,
			"the stallsnoop module is not loaded, nor installed for kernel %s: "
			"install stallsnoop-dkms and linux-headers-%s, or run "
			"scripts/install; \"stallctl doctor\" tells more",
			system.release, system.release);
	return error_set(error,
			 "cannot load the stallsnoop module (%s): dmesg tells why, and its "
			 "parameters are in /etc/modprobe.d",
			 complaint);
}

static int modprobe(char **arguments, struct error *error)
{
	g_autofree char *complaint = NULL;

	if (run(arguments, NULL, &complaint))
		return 0;
	if (!complaint)
		return error_set(error, "the stallsnoop module is not loaded, and there is no "
					"modprobe to load it: install kmod");
	return explain_modprobe(g_strstrip(complaint), error);
}

int loader_load(struct error *error)
{
	return control_module_loaded() ?
		       0 :
		       modprobe((char *[]){ "modprobe", "stallsnoop", NULL }, error);
}

static int inspect(struct module_info *info, struct error *error)
{
	struct control *control = control_connect(info, error);

	if (!control)
		return -1;
	control_close(control);
	return 0;
}

static int explain_use(const struct module_info *info, struct error *error)
{
	g_autoptr(GString) steps = g_string_new(NULL);

	for (unsigned int i = 0; i < info->recording_count; i++) {
		uint32_t pid = info->recordings[i].owner_pid;
		g_autofree char *process = g_strdup_printf("/proc/%u", pid);
		g_autofree char *cgroup = read_line(process, "cgroup");
		g_autofree char *name = read_line(process, "comm");

		g_string_append(steps, i ? ", and " : "");
		if (cgroup && strstr(cgroup, "/stallsnoop.service"))
			g_string_append(steps, "run \"systemctl restart stallsnoop\"");
		else
			g_string_append_printf(steps,
					       "end %s[%u] with Ctrl-C, \"stallctl stop\" or kill",
					       name ?: "its recorder", pid);
	}
	return error_set(error, "it is in use: %s", steps->str);
}

/* A recording that has just ended holds the module for a moment longer. */
int loader_unload(struct error *error)
{
	struct module_info info;

	for (int tries = 0; tries < UNLOAD_TRIES; tries++) {
		if (!syscall(SYS_delete_module, "stallsnoop", O_NONBLOCK) || errno == ENOENT)
			return 0;
		if (errno != EWOULDBLOCK)
			return error_set(error,
					 "it cannot be unloaded from here (%s): run \"stallctl "
					 "load\" as root, or reboot",
					 strerror(errno));
		if (inspect(&info, error))
			return -1;
		if (info.recording_count)
			return explain_use(&info, error);
		g_usleep(UNLOAD_RETRY_US);
	}
	return error_set(error, "a recording that has ended still holds it: try again later");
}

/* The parameters in force go along, since those given to modprobe by hand are kept nowhere else. */
static int reload(struct error *error)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) parameters = g_dir_open(SYSFS "/parameters", 0, NULL);
	const char *name;

	g_ptr_array_add(arguments, g_strdup("modprobe"));
	g_ptr_array_add(arguments, g_strdup("stallsnoop"));
	while (parameters && (name = g_dir_read_name(parameters))) {
		g_autofree char *value = read_line(SYSFS "/parameters", name);

		if (value)
			g_ptr_array_add(arguments, g_strconcat(name, "=", value, NULL));
	}
	g_ptr_array_add(arguments, NULL);
	return loader_unload(error) ?: modprobe((char **)arguments->pdata, error);
}

static bool installed_module_suits(void)
{
	g_autofree char *abi = loader_installed("abi");

	return !g_strcmp0(abi, G_STRINGIFY(STALLSNOOP_ABI_VERSION));
}

static bool installed_module_is_loaded(void)
{
	g_autofree char *installed = loader_installed("srcversion");
	g_autofree char *loaded = read_line(SYSFS, "srcversion");

	return !g_strcmp0(installed, loaded);
}

static int refuse(const struct module_info *info, const char *obstacle, struct error *error)
{
	return error_set(error,
			 "the loaded module (%s, ABI %u) does not suit this stallctl "
			 "(" STALLSNOOP_VERSION ", ABI %d), and %s",
			 info->version, info->abi_version, STALLSNOOP_ABI_VERSION, obstacle);
}

static int update(struct error *error)
{
	struct module_info info;
	struct error obstacle;

	if (loader_load(error) || inspect(&info, error))
		return -1;
	if (info.abi_version == STALLSNOOP_ABI_VERSION) {
		if (info.recording_count || !installed_module_suits() ||
		    installed_module_is_loaded() || !reload(error))
			return 0;
		/* One that could not be unloaded still serves. */
		return control_module_loaded() ? 0 : -1;
	}
	if (!installed_module_suits())
		return refuse(&info,
			      info.abi_version > STALLSNOOP_ABI_VERSION ?
				      "is newer: upgrade stallctl" :
				      "no newer one is installed for this kernel: upgrade "
				      "stallsnoop-dkms, or run scripts/install",
			      error);
	if (!reload(&obstacle))
		return 0;
	return control_module_loaded() ? refuse(&info, obstacle.message, error) :
					 error_set(error, "%s", obstacle.message);
}

/* Two at once could unload what the other has just loaded. With no lock to be had, it is tried. */
int loader_update(struct error *error)
{
	int lock, result;

	mkdir(LOCK_DIRECTORY, 0700);
	lock = open(LOCK_DIRECTORY "/module.lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (lock >= 0)
		flock(lock, LOCK_EX);
	result = update(error);
	if (lock >= 0)
		close(lock);
	return result;
}

struct control *loader_connect(struct module_info *info, struct error *error)
{
	struct control *control = control_module_loaded() ? control_connect(info, error) : NULL;

	if (control && info->abi_version == STALLSNOOP_ABI_VERSION &&
	    !strcmp(info->version, STALLSNOOP_VERSION))
		return control;
	control_close(control);
	control = loader_update(error) ? NULL : control_connect(info, error);
	if (!control || info->abi_version == STALLSNOOP_ABI_VERSION)
		return control;
	control_close(control);
	refuse(info, "was loaded again meanwhile: run \"stallctl doctor\"", error);
	return NULL;
}
