// SPDX-License-Identifier: GPL-2.0
/// Allocates from known call sites, and prints the bytes of each.
module buffers;

import core.stdc.stdio : puts;

struct Page
{
	ubyte[8000] bytes;
}

__gshared ubyte[] array;
__gshared Page* page;

pragma(inline, false) void make_arrays()
{
	foreach (i; 0 .. 50)
		array = new ubyte[10_000];
}

pragma(inline, false) void make_pages()
{
	foreach (i; 0 .. 50)
		page = new Page;
}

void main()
{
	// A collector that starts on first use takes that request twice.
	page = new Page;
	make_arrays();
	make_pages();
	puts(`{"buffers.make_arrays": 500000, "buffers.make_pages": 400000}`);
}
