// SPDX-License-Identifier: GPL-2.0
/**
 * Collects garbage a given number of times, and prints the runtime's own account as JSON.
 *
 *   --pauses=N      collections (5)
 *   --workers=N     threads that wait meanwhile (3)
 *   --heap=MS       how long to spend building the live heap, which sets a pause's length (300)
 *   --entries=N     the least that the heap holds
 *   --rest=MS       sleep before each collection
 *   --straggler=MS  add a thread that works this long into each pause with its signals blocked
 *   --gated=1       read a line before each collection, and to the end of input before exiting
 *
 * GC_SIGNALS=STOP,RESUME in the environment chooses the collector's signals.
 */
module indexer;

import core.memory : GC;
import core.stdc.stdio;
import core.stdc.stdlib : atoi, getenv;
import core.sync.semaphore : Semaphore;
import core.sys.linux.sys.prctl : PR_SET_NAME, prctl;
import core.sys.posix.signal;
import core.sys.posix.unistd : getpid;
import core.thread : Thread;
import core.time : MonoTime, msecs;

// The collection at exit would come after the account.
extern (C) __gshared string[] rt_options = ["gcopt=cleanup:none"];

extern (C) void thread_setGCSignals(int stop, int resume) nothrow @nogc;

// The runtime installs its handlers before main.
pragma(crt_constructor) extern (C) void choose_signals()
{
	int stop, resume;

	if (auto pair = getenv("GC_SIGNALS"))
		if (sscanf(pair, "%d,%d", &stop, &resume) == 2)
			thread_setGCSignals(stop, resume);
}

struct Entry
{
	Entry* next;
	size_t key;
}

__gshared Entry* index;
__gshared Semaphore started, finished, batchWanted, batchBegun;
__gshared size_t batchesLoaded;

int option(string[] args, string prefix, int fallback)
{
	foreach (arg; args)
		if (arg.length > prefix.length && arg[0 .. prefix.length] == prefix)
			return atoi((arg[prefix.length .. $] ~ '\0').ptr);
	return fallback;
}

// Sized by time, so that marking takes tens of milliseconds on fast and slow machines alike.
void build_index(int ms, int entries)
{
	immutable end = MonoTime.currTime + ms.msecs;

	for (size_t key = 0; key < ms * 1000 || key < entries || MonoTime.currTime < end;)
		foreach (i; 0 .. 1000)
			index = new Entry(index, key++);
}

Thread spawn(string name, void delegate() work)
{
	auto thread = new Thread({
		prctl(PR_SET_NAME, cast(size_t) name.ptr, 0, 0, 0);
		work();
	}).start();

	started.wait();
	return thread;
}

// It says so from inside, so that any later stack of the thread has this function.
pragma(inline, false) void await_work()
{
	started.notify();
	finished.wait();
	finished.notify();
}

bool signal_is_pending()
{
	sigset_t pending;

	sigpending(&pending);
	foreach (number; 1 .. 65)
		if (sigismember(&pending, number) == 1)
			return true;
	return false;
}

pragma(inline, false) void load_batch(int ms)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	batchBegun.notify();
	while (!signal_is_pending())
	{
	}
	for (immutable end = MonoTime.currTime + ms.msecs; MonoTime.currTime < end;)
	{
	}
	pthread_sigmask(SIG_SETMASK, &previous, null);
	batchesLoaded++;
}

void await_line()
{
	for (int c = 0; c != '\n' && c != EOF;)
		c = getchar();
}

void main(string[] args)
{
	immutable pauses = option(args, "--pauses=", 5);
	immutable straggler = option(args, "--straggler=", 0);
	immutable gated = option(args, "--gated=", 0);
	Thread[] threads;

	GC.disable();
	build_index(option(args, "--heap=", 300), option(args, "--entries=", 0));
	started = new Semaphore;
	finished = new Semaphore;
	batchWanted = new Semaphore;
	batchBegun = new Semaphore;
	foreach (i; 0 .. option(args, "--workers=", 3))
		threads ~= spawn("worker", { await_work(); });
	if (straggler)
		threads ~= spawn("loader", {
			started.notify();
			foreach (i; 0 .. pauses)
			{
				batchWanted.wait();
				load_batch(straggler);
			}
			await_work();
		});
	if (gated)
		fputs("ready\n", stderr);

	foreach (i; 0 .. pauses)
	{
		if (gated)
			await_line();
		if (immutable rest = option(args, "--rest=", 0))
			Thread.sleep(rest.msecs);
		if (straggler)
		{
			batchWanted.notify();
			batchBegun.wait();
		}
		GC.collect();
		if (gated)
			fprintf(stderr, "collected %d\n", i + 1);
	}

	immutable stats = GC.profileStats;
	printf(`{"pid": %d, "threads": %zu, "pauses": %zu, "pause_ns": %lld, "longest_ns": %lld}` ~ "\n",
		getpid(), threads.length, stats.numCollections, stats.totalPauseTime.total!"nsecs",
		stats.maxPauseTime.total!"nsecs");
	fflush(stdout);
	while (gated && getchar() != EOF)
	{
	}
	finished.notify();
	foreach (thread; threads)
		thread.join();
}
