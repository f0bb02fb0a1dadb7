// SPDX-License-Identifier: GPL-2.0
#include "cmd/subcommands.h"
#include "kernel/host.h"
#include "kernel/loader.h"

static int run(char **none)
{
	struct error error;

	if (host_check_privilege(&error) || host_check_namespaces(&error) || loader_update(&error))
		return fail(&error);
	return 0;
}

const struct subcommand cmd_load = {
	"load",
	"",
	"Load the module, or replace an older one that is idle",
	"  sudo stallctl load    for a recorder that may not load modules itself\n",
	{},
	0,
	run,
};
