// SPDX-License-Identifier: GPL-2.0
/* Marks spans with the header, from C++, and prints what it measured of them. */
#include <stallsnoop/span.h>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>

#include "workload.h"

#define REQUESTS 100

extern "C" KEEP_FRAME int look_up(const char *table, long row)
{
	usleep(100000);
	return *table + (int)row;
}

static KEEP_FRAME void read_from_archive(void)
{
	usleep(800000);
}

static void handle(int number)
{
	STALLSNOOP_SPAN("request", number == 42 ? "/archive" : "/index");
	{
		STALLSNOOP_SPAN("parse", nullptr);
		spin_ms(1);
	}
	if (number == 42)
		read_from_archive();
}

static void mark_odd_ones(void)
{
	static char moved, left_open;

	stallsnoop_span_begin(&moved, "moved", nullptr);
	std::thread([] { stallsnoop_span_end(&moved); }).join();
	try {
		STALLSNOOP_SPAN("thrown", nullptr);
		throw std::runtime_error("out");
	} catch (const std::runtime_error &) {
		std::string key(1000, 'k');

		STALLSNOOP_SPAN("long", key.c_str());
	}
	STALLSNOOP_SPAN("odd \"label\"\n;\033[31m", "</script>\xff\xc3");
	stallsnoop_span_begin(&left_open, "left open", nullptr);
}

int main(int, char **argv)
{
	int numbered = option(argv, "--numbered=", 0), slow = option(argv, "--slow=", 1);
	long long start = now_ns(), requests_ns;

	for (int i = 0; i < numbered; i++) {
		std::string key = std::to_string(i);

		STALLSNOOP_SPAN("numbered", key.c_str());
	}
	if (numbered)
		return 0;
	for (int i = 0; i < REQUESTS; i++)
		handle(slow ? i : 0);
	requests_ns = now_ns() - start;
	look_up("users", -7);
	mark_odd_ones();
	printf("{\"requests\": %d, \"requests_ns\": %lld}\n", REQUESTS, requests_ns);
	return 0;
}
