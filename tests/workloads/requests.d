// SPDX-License-Identifier: GPL-2.0
/// Serves two requests, of which the second overlaps a collection, and prints the runtime's account.
module requests;

import core.atomic : atomicLoad, atomicStore;
import core.memory : GC;
import core.stdc.stdio : printf;
import core.thread : Thread;

extern (C) __gshared string[] rt_options = ["gcopt=cleanup:none parallel:0"];

struct Entry
{
	Entry* next;
}

__gshared Entry* entries;
shared bool serving, collected;

pragma(inline, false) extern (C) void serve_request(long number)
{
	atomicStore(serving, number == 2);
	while (number == 2 && !atomicLoad(collected))
		Thread.yield();
}

__gshared serve = &serve_request;

void main()
{
	GC.disable();
	foreach (i; 0 .. 500_000)
		entries = new Entry(entries);
	auto server = new Thread({ serve(1); serve(2); }).start();
	while (!atomicLoad(serving))
		Thread.yield();
	GC.collect();
	atomicStore(collected, true);
	server.join();
	printf(`{"pause_ns": %lld}` ~ "\n", GC.profileStats.totalPauseTime.total!"nsecs");
}
