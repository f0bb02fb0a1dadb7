// SPDX-License-Identifier: GPL-2.0
#include "stage.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEST_LIMIT_S 120

struct stage stage;

static char *fixtures, *scratch;
static int saved_stderr = -1, turn;

static void note_file(void *context, pid_t pid, struct mapped_file *file, int64_t since_ns)
{
	g_autofree char *name = g_path_get_basename(mapped_file_path(file));

	g_string_append_printf(stage.files, " %s", name);
}

static void note_child(void *context, pid_t child)
{
	stage.child = child;
	stage.children++;
}

static void note_wait(void *context)
{
	stage.waits++;
	if (stage.symbolizer)
		symbolizer_poll(stage.symbolizer);
}

void stage_restart(void)
{
	struct error error;

	symbolizer_destroy(g_steal_pointer(&stage.symbolizer));
	stage.children = 0;
	stage.symbolizer = symbolizer_create(&stage.options, &error);
	if (!stage.symbolizer)
		fail_msg("%s", error.message);
}

int stage_setup(void **state)
{
	if (!fixtures) {
		g_autofree char *build = g_canonicalize_filename(getenv("BUILD") ?: "build", NULL);

		fixtures = g_build_filename(build, "fixtures", "symbolizer", NULL);
	}
	/* Mapping events are the whole machine's, and some of these tests make a flood of them. */
	turn = open(fixtures, O_RDONLY | O_CLOEXEC);
	assert_int_equal(flock(turn, LOCK_EX), 0);
	alarm(TEST_LIMIT_S);
	scratch = g_strdup("/tmp/symbolizer-test-XXXXXX");
	assert_non_null(g_mkdtemp_full(scratch, 0755));
	assert_int_equal(chdir(scratch), 0);
	stage = (struct stage){
		.options = { .cache_bytes = 128 << 20,
			     .on_file = note_file,
			     .on_child = note_child,
			     .on_wait = note_wait },
		.files = g_string_new(""),
	};
	stage_copy("alpha.exe", "alpha");
	stage_copy("omega.exe", "omega");
	stage_restart();
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int stage_teardown(void **state)
{
	symbolizer_destroy(stage.symbolizer);
	g_string_free(stage.files, true);
	assert_int_equal(chdir("/"), 0);
	assert_int_equal(nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
	g_free(scratch);
	flock(turn, LOCK_UN);
	close(turn);
	return 0;
}

void stage_expire(void)
{
	symbolizer_poll(stage.symbolizer);
	/* The first finds out who has gone; stacks could be older than that finding. */
	symbolizer_expire(stage.symbolizer, clock_now_ns());
	symbolizer_expire(stage.symbolizer, clock_now_ns());
}

void stage_copy(const char *fixture, const char *name)
{
	g_autofree char *path = g_build_filename(fixtures, fixture, NULL);
	g_autofree char *directory = g_path_get_dirname(name);
	g_autofree char *contents = NULL;
	size_t size;
	int fd;

	assert_true(g_file_get_contents(path, &contents, &size, NULL));
	assert_int_equal(g_mkdir_with_parents(directory, 0755), 0);
	fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);
	assert_int_equal(write(fd, contents, size), size);
	close(fd);
}

void wait_for_file_clock(void)
{
	int64_t now_ns = clock_read_ns(CLOCK_REALTIME);

	while (clock_read_ns(CLOCK_REALTIME_COARSE) <= now_ns)
		sched_yield();
}

void warnings_begin(void)
{
	int fd = memfd_create("warnings", MFD_CLOEXEC);

	saved_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(fd, STDERR_FILENO);
	close(fd);
}

char *warnings_end(void)
{
	char *text = NULL;

	g_file_get_contents("/proc/self/fd/2", &text, NULL, NULL);
	dup2(saved_stderr, STDERR_FILENO);
	close(saved_stderr);
	return text;
}

unsigned int count_descriptors(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	unsigned int count = 0;

	while (g_dir_read_name(directory))
		count++;
	return count;
}

unsigned int count_matches(const char *text, const char *part)
{
	unsigned int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static pid_t spawn_as(char **words, int input, int output, pid_t pid)
{
	struct clone_args how = {
		.exit_signal = SIGCHLD,
		.set_tid = (uintptr_t)&pid,
		.set_tid_size = 1,
	};

	pid = (pid_t)syscall(SYS_clone3, &how, sizeof(how));
	if (!pid) {
		dup2(input, STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		execv(words[0], words);
		_exit(127);
	}
	return pid;
}

/* Forking a process built with sanitizers is slow. */
static pid_t spawn(char **words, int input, int output)
{
	posix_spawn_file_actions_t actions;
	pid_t pid = -1;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	assert_int_equal(posix_spawn(&pid, words[0], &actions, NULL, words, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

struct actor actor_start_as(const char *command, pid_t pid)
{
	g_auto(GStrv) words = g_strsplit(command, " ", -1);
	int input[2], output[2];

	assert_int_equal(pipe2(input, O_CLOEXEC), 0);
	assert_int_equal(pipe2(output, O_CLOEXEC), 0);
	pid = pid ? spawn_as(words, input[0], output[1], pid) : spawn(words, input[0], output[1]);
	assert_true(pid > 0);
	close(input[0]);
	close(output[1]);
	return (struct actor){ pid, input[1], output[0] };
}

struct actor actor_start(const char *command)
{
	return actor_start_as(command, 0);
}

struct own_stack actor_sample(const struct actor *actor)
{
	struct own_stack sample;

	for (size_t done = 0; done < sizeof(sample);) {
		ssize_t size = read(actor->output, (char *)&sample + done, sizeof(sample) - done);

		assert_true(size > 0);
		done += size;
	}
	return sample;
}

void actor_resume(const struct actor *actor)
{
	assert_int_equal(write(actor->input, "", 1), 1);
}

void actor_finish(const struct actor *actor)
{
	int status;

	close(actor->input);
	assert_int_equal(waitpid(actor->pid, &status, 0), actor->pid);
	assert_int_equal(status, 0);
	close(actor->output);
}

struct own_stack actor_run(const char *command)
{
	struct actor actor = actor_start(command);
	struct own_stack sample = actor_sample(&actor);

	actor_finish(&actor);
	return sample;
}

void sample_watch(const struct own_stack *sample)
{
	symbolizer_watch(stage.symbolizer, (pid_t)sample->pid, sample->time_ns);
}

const struct stack *sample_unwind(const struct own_stack *sample)
{
	struct raw_stack raw = { .segments = { { sample->sp, sample->size, sample->stack } } };

	raw.registers[RAW_REGISTER_IP] = sample->ip;
	raw.registers[RAW_REGISTER_SP] = sample->sp;
	raw.registers[RAW_REGISTER_FP] = sample->fp;
	return symbolizer_unwind(stage.symbolizer, (pid_t)sample->pid, sample->time_ns, &raw);
}

void assert_stack_at(const struct own_stack *sample, const char *pattern, const char *file,
		     int line)
{
	const struct stack *stack = sample_unwind(sample);
	g_autoptr(GString) text = g_string_new("");

	for (unsigned int i = 0; i < stack->depth; i++)
		g_string_append_printf(text, "%s ", stack->frames[i].function);
	g_string_append(text, stack->end == STACK_COMPLETE ? "complete" : "cut");
	stack_put(stack);
	if (!g_pattern_match_simple(pattern, text->str))
		_assert_string_equal(text->str, pattern, file, line);
}
