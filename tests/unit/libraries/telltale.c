// SPDX-License-Identifier: GPL-2.0
/* As a program or a library, makes the directory "ran" if any of its code runs, however early. */
#include <sys/syscall.h>

unsigned int la_version(unsigned int version);

/* Without libc, which may not be relocated yet. */
static int tell(void)
{
	long result = SYS_mkdir;

	__asm__ volatile("syscall" : "+a"(result) : "D"("ran"), "S"(0700) : "rcx", "r11", "memory");
	return 0;
}

__attribute__((constructor)) static void construct(void)
{
	tell();
}

unsigned int la_version(unsigned int version)
{
	return version + tell();
}

#ifdef WITH_IFUNC
static int (*resolve(void))(void)
{
	tell();
	return tell;
}

static int chosen(void) __attribute__((ifunc("resolve")));
int (*const uses_chosen)(void) = chosen;
#endif

int main(void)
{
	return tell();
}
