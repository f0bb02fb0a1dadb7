// SPDX-License-Identifier: GPL-2.0
/*
 * Prints its process ID. When its input ends, it forks a child that does the same.
 *
 *   wipe        first erases every trace of its name from its memory
 *   title NAME  first names itself, as setproctitle libraries do
 */
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static void erase(char *text)
{
	memset(text, 0, strlen(text));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "wipe")) {
		erase(argv[0]);
		erase((char *)getauxval(AT_EXECFN));
	} else if (argc == 3 && !strcmp(argv[1], "title")) {
		char title[256];

		snprintf(title, sizeof(title), "%s: idle", argv[2]);
		snprintf(argv[0], argv[2] + strlen(argv[2]) - argv[0], "%s", title);
		prctl(PR_SET_NAME, title);
	}
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	while (await_step())
		;
	if (!fork())
		dprintf(STDOUT_FILENO, "%d\n", getpid());
	wait(NULL);
	return 0;
}
