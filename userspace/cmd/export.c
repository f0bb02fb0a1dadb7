// SPDX-License-Identifier: GPL-2.0
#include "output/export.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/reading.h"
#include "cmd/subcommands.h"

#define FORMAT_NAMES "jsonl, folded, pprof, trace or html"
#define EVENT_NAMES "wait, cpu, alloc or pause"

static const struct format {
	const char *name;
	exporter *write;
	bool takes_event, is_binary;
} formats[] = {
	{ "jsonl", export_jsonl, .takes_event = true },
	{ "folded", export_folded, .takes_event = true },
	{ "pprof", export_pprof, .takes_event = true, .is_binary = true },
	{ "trace", export_trace },
	{ "html", export_html },
};

static const struct format *format;
static enum export_event event;
static const char *output_path;

static int parse_format(const char *text, struct error *error)
{
	for (format = formats; format < formats + G_N_ELEMENTS(formats); format++) {
		if (!g_ascii_strcasecmp(text, format->name))
			return 0;
	}
	return error_set(error, "\"%s\" is not " FORMAT_NAMES, text);
}

static int parse_event(const char *text, struct error *error)
{
	static const char *const names[] = { [EVENT_WAIT] = "wait",
					     [EVENT_CPU] = "cpu",
					     [EVENT_ALLOC] = "alloc",
					     [EVENT_PAUSE] = "pause" };

	for (event = EVENT_WAIT; event < G_N_ELEMENTS(names); event++) {
		if (!g_ascii_strcasecmp(text, names[event]))
			return 0;
	}
	return error_set(error, "\"%s\" is not " EVENT_NAMES, text);
}

/* A slip of the hand must not cost a recording. */
static bool is_database(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char head[sizeof(magic)] = "";
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	bool has_head = file && fread(head, sizeof(head), 1, file);

	if (file)
		fclose(file);
	return has_head && !memcmp(head, magic, sizeof(magic));
}

/* As private as the capture. */
static FILE *create_output(void)
{
	int fd = open(output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return fd < 0 ? NULL : fdopen(fd, "w");
}

static int run(char **operands)
{
	bool to_file = output_path && strcmp(output_path, "-") != 0;
	struct capture *capture;
	bool failed;
	FILE *out;

	if (!format)
		usage_error("say which --format: " FORMAT_NAMES);
	if (event && !format->takes_event)
		usage_error("--event does not apply to %s, which shows them all", format->name);
	if (format->is_binary && !to_file && isatty(STDOUT_FILENO))
		usage_error("%s is not text: name a file with -o", format->name);
	if (to_file && is_database(output_path))
		usage_error("-o %s would overwrite a capture: name another file", output_path);

	capture = reading_open(operands[0], "exporting");
	out = to_file ? create_output() : stdout;
	if (out)
		format->write(capture, event, out);
	failed = to_file && (!out || ferror(out) | fclose(out));
	if (failed)
		log_message("cannot write %s: %s", output_path, strerror(errno));
	return reading_close(capture) ?: failed;
}

/* clang-format off */
static const struct flag_group flags = { "Options", (const struct flag[]){
	{ "format", 'f', FLAG_CUSTOM, NULL, "FORMAT", FORMAT_NAMES, .parse = parse_format },
	{ "event", 'e', FLAG_CUSTOM, NULL, "EVENT", EVENT_NAMES " (wait; for jsonl, all)",
	  .parse = parse_event },
	{ "output", 'o', FLAG_TEXT, &output_path, "OUT", "write here, not to standard output" },
	{},
} };

const struct subcommand cmd_export = {
	"export", "--format FORMAT [OPTION...] [FILE]",
	"Write a capture in another tool's format",
	"  stallctl export --format html -o stalls.html\n"
	"  stallctl export --format folded --event cpu | flamegraph.pl >cpu.svg\n"
	"  stallctl export --format jsonl | jq 'select(.type == \"pause\")'\n",
	{ &flags }, 1, run,
};
/* clang-format on */
