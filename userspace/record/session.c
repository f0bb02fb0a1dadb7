// SPDX-License-Identifier: GPL-2.0
#include "record/session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "record/command.h"
#include "record/worker.h"
#include "util/clock.h"
#include "util/units.h"

/* This thread only copies records and answers requests, so it can be put ahead of everything. */
#define CONTROL_NICE (-20)

#define GLANCE_NS NS_PER_S
#define DRAIN_REST_NS (10 * NS_PER_MS)
#define LAGGING_NS (2 * NS_PER_S)
#define LONG_FINISH_NS (3 * NS_PER_S)

struct session {
	struct record_options *options;
	const struct consumer *consumer;
	struct recorder *recorder;
	struct worker *worker;
	enum worker_phase phase;
	struct command command;
	sigset_t signals;
	int signal_fd;
	struct signalfd_siginfo stop_signal;
	int64_t drain_rests_until_ns;
	bool must_end;
	unsigned int progress_lines;
	bool has_given_up;
};

static int take_signals(struct session *session, struct error *error)
{
	struct sigaction hangup;

	sigemptyset(&session->signals);
	sigaddset(&session->signals, SIGINT);
	sigaddset(&session->signals, SIGTERM);
	sigaddset(&session->signals, SIGCHLD);
	/* Under nohup, a hangup is not meant to end anything. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&session->signals, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &session->signals, NULL);
	session->signal_fd = signalfd(-1, &session->signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (session->signal_fd < 0)
		return error_set(error, "cannot wait for signals: %s", strerror(errno));
	return 0;
}

/* Only once the user has been told so, since sudo and timeout can deliver one signal twice. */
static void give_up_names(struct session *session)
{
	if (!session->progress_lines)
		return;
	log_message("writing the rest without names; one more signal ends it at once");
	session->has_given_up = true;
	recorder_give_up_names(session->recorder);
	sigprocmask(SIG_UNBLOCK, &session->signals, NULL);
}

static void read_signals(struct session *session)
{
	struct signalfd_siginfo info;

	while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		session->stop_signal = info;
		session->must_end = true;
		give_up_names(session);
	}
	/* One that has not been released is not to be reaped yet, which would close its gate. */
	if (session->command.pid && session->command.gate < 0 &&
	    command_reap(&session->command, false))
		session->must_end = true;
}

static void drain(struct session *session)
{
	if (!recorder_drain(session->recorder))
		session->drain_rests_until_ns = clock_now_ns() + DRAIN_REST_NS;
	worker_wake(session->worker);
}

static void serve(struct session *session)
{
	enum session_request request = session->consumer->serve(session->consumer->sink.context);

	session->must_end |= request == SESSION_STOP;
	if (request == SESSION_TICK)
		worker_ask_for_tick(session->worker);
}

/* Waits for anything to happen, but not past @until_ns, and deals with it. */
static void attend(struct session *session, int64_t until_ns)
{
	int64_t now = clock_now_ns();
	bool drain_rests = now < session->drain_rests_until_ns;
	struct pollfd fds[] = {
		{ drain_rests ? -1 : recorder_rings_fd(session->recorder), POLLIN },
		{ session->signal_fd, POLLIN },
		{ session->consumer->serve ? session->consumer->serve_fd : -1, POLLIN },
		{ worker_fd(session->worker), POLLIN },
		{ wall_clock_fd(recorder_wall_clock(session->recorder)), POLLIN },
	};

	until_ns = MIN(until_ns, drain_rests ? session->drain_rests_until_ns : now + GLANCE_NS);
	poll(fds, G_N_ELEMENTS(fds), ms_until(until_ns, now));
	if (fds[4].revents)
		wall_clock_check(recorder_wall_clock(session->recorder));
	if (fds[0].revents)
		drain(session);
	if (fds[1].revents)
		read_signals(session);
	if (fds[2].revents && session->consumer->serve)
		serve(session);
	if (fds[3].revents)
		session->phase = worker_phase(session->worker);
	/* Otherwise it keeps the priority that it was given, and takes no more from the server. */
	worker_favour(session->worker, session->phase != WORKER_LIVE || session->must_end ||
					       worker_owes_tick(session->worker) ||
					       recorder_lag_ns(session->recorder) > LAGGING_NS);
}

static bool attend_briefly(void *session)
{
	attend(session, 0);
	return true;
}

static void await_start(struct session *session)
{
	while (session->phase == WORKER_STARTING) {
		attend(session, INT64_MAX);
		if (session->must_end)
			recorder_end_soon(session->recorder);
	}
}

static void await_end(struct session *session)
{
	int64_t duration_ns = session->options->duration_ns;
	int64_t end_ns = duration_ns ? worker_live_ns(session->worker) + duration_ns : INT64_MAX;

	if (session->command.pid && session->phase == WORKER_LIVE && !session->must_end) {
		command_release(&session->command);
		read_signals(session);
	}
	while (session->phase == WORKER_LIVE && !session->must_end && clock_now_ns() < end_ns)
		attend(session, end_ns);
	session->must_end = true;
}

static void show_progress(struct session *session)
{
	const struct consumer *consumer = session->consumer;
	int64_t lag_ns = recorder_lag_ns(session->recorder);
	g_autofree char *text =
		lag_ns ? g_strdup_printf("tracing has ended; naming the stacks of its last %s",
					 TIME_TEXT(lag_ns)) :
			 g_strdup("tracing has ended; writing what was still waiting");
	g_autofree char *line = g_strconcat(text, " (a signal skips the names)", NULL);

	if (consumer->show_progress)
		consumer->show_progress(consumer->sink.context, text);
	log_slow_progress(line, session->progress_lines++);
}

static void await_finish(struct session *session)
{
	int64_t show_ns = clock_now_ns() + LONG_FINISH_NS;

	while (session->phase != WORKER_DONE) {
		attend(session, show_ns);
		if (clock_now_ns() < show_ns || session->phase == WORKER_DONE)
			continue;
		show_ns = clock_now_ns() + GLANCE_NS;
		if (!session->has_given_up)
			show_progress(session);
	}
}

static int oversee(struct session *session, struct error *error)
{
	int usual_nice = getpriority(PRIO_PROCESS, 0);

	session->worker =
		worker_start(session->recorder, session->options, session->consumer, error);
	if (!session->worker)
		return -1;
	setpriority(PRIO_PROCESS, 0, CONTROL_NICE);
	await_start(session);
	await_end(session);
	if (session->phase != WORKER_DONE) {
		recorder_end_soon(session->recorder);
		worker_wake(session->worker);
		recorder_stop(session->recorder, attend_briefly, session);
		worker_let_finish(session->worker);
	}
	await_finish(session);
	setpriority(PRIO_PROCESS, 0, usual_nice);
	return worker_join(session->worker, error);
}

static int record(struct session *session, struct error *error)
{
	int result;

	session->recorder = recorder_open(session->options, error);
	if (!session->recorder)
		return -1;
	result = oversee(session, error);
	recorder_close(session->recorder);
	return result;
}

/* The capture is safe by now, so a second Ctrl-C may end this wait the usual way. */
static int end_command(struct session *session, bool failed)
{
	struct command *command = &session->command;
	int stop = (int)session->stop_signal.ssi_signo;
	bool was_released = command->gate < 0;
	bool timed_out = !failed && !stop && !command_reap(command, false);

	if (timed_out) {
		log_message("time is up: ending the command with SIGTERM");
		kill(command->pid, SIGTERM);
	} else if (stop && command->pid && session->stop_signal.ssi_code != SI_KERNEL) {
		/* What a terminal sends has reached the command too. */
		kill(command->pid, stop);
	} else if (failed && was_released && command->pid) {
		log_message("the command runs on, untraced");
	}
	sigprocmask(SIG_UNBLOCK, &session->signals, NULL);
	command_reap(command, true);
	if (failed)
		return EXIT_FAILURE;
	return timed_out && command->status == 128 + SIGTERM ? 0 : command->status;
}

static int prepare_command(struct session *session, struct error *error)
{
	struct record_options *options = session->options;

	if (command_prepare(&session->command, options->command, options->command_files, error))
		return -1;
	if (options->target.kind == STALLSNOOP_TARGET_COMMAND)
		options->target.pids[options->target.pid_count++] = session->command.pid;
	return 0;
}

int session_run(struct record_options *options, const struct consumer *consumer)
{
	struct session session = { .options = options, .consumer = consumer };
	struct error error;
	bool failed;

	/* First, so that the command inherits nothing of ours. */
	if (options->command && prepare_command(&session, &error)) {
		log_message("%s", error.message);
		return session.command.status;
	}
	failed = take_signals(&session, &error) || record(&session, &error);
	log_progress(NULL);
	if (failed)
		log_message("%s", error.message);
	if (session.signal_fd >= 0)
		close(session.signal_fd);
	if (options->command)
		return end_command(&session, failed);
	return failed ? EXIT_FAILURE : 0;
}
