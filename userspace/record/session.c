// SPDX-License-Identifier: GPL-2.0
#include "record/session.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "record/command.h"
#include "util/clock.h"

struct session {
	struct record_options *options;
	const struct consumer *consumer;
	struct recorder *recorder;
	struct command command;
	sigset_t signals;
	int signal_fd;
	int64_t end_ns;
	struct signalfd_siginfo stop_signal;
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

static bool read_signals(struct session *session)
{
	struct signalfd_siginfo info;

	while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGCHLD)
			session->stop_signal = info;
	}
	return session->stop_signal.ssi_signo ||
	       (session->command.pid && command_reap(&session->command, false));
}

/* Returns whether a signal or the command's end has ended the recording. */
static bool wait_for_work(struct session *session, int64_t until_ns, bool *wants_tick)
{
	struct pollfd fds[RECORDER_POLL_FDS + 2] = {
		{ session->signal_fd, POLLIN },
		{ session->consumer->wake_fd ?: -1, POLLIN },
	};
	int64_t left_ns = MAX(until_ns - clock_now_ns(), 0);

	recorder_poll_fds(session->recorder, fds + 2);
	poll(fds, G_N_ELEMENTS(fds), (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
	*wants_tick = fds[1].revents;
	return fds[0].revents && read_signals(session);
}

static bool targets_have_exited(struct session *session)
{
	const struct target *target = &session->options->target;

	if (target->kind != STALLSNOOP_TARGET_PIDS || session->options->command)
		return false;
	if (recorder_processes(session->recorder))
		return false;
	for (unsigned int i = 0; i < target->pid_count; i++) {
		if (!kill((pid_t)target->pids[i], 0) &&
		    recorder_stats(session->recorder)->duration_ns < NS_PER_S)
			return false;
	}
	log_message("the traced process%s exited", target->pid_count == 1 ? " has" : "es have");
	return true;
}

static int keep_recording(struct session *session, struct error *error)
{
	const struct consumer *consumer = session->consumer;
	int64_t tick_ns = clock_now_ns() + consumer->tick_ns;
	bool is_behind = true, wants_tick;
	int result = 0;

	while (!result && !wait_for_work(session, is_behind ? 0 : MIN(tick_ns, session->end_ns),
					 &wants_tick)) {
		int64_t now = clock_now_ns();

		if (now >= session->end_ns)
			break;
		is_behind = recorder_step(session->recorder);
		if (now < tick_ns && !wants_tick)
			continue;
		tick_ns = now + consumer->tick_ns;
		result = consumer->tick(consumer->sink.context, session->recorder, error);
		if (!result && targets_have_exited(session))
			break;
	}
	return result == SESSION_STOP ? 0 : result;
}

static int record(struct session *session, struct error *error)
{
	const struct consumer *consumer = session->consumer;
	int64_t duration_ns = session->options->duration_ns;
	struct error later;
	int result;

	session->recorder = recorder_start(session->options, &consumer->sink, error);
	if (!session->recorder)
		return -1;
	if (consumer->begin(consumer->sink.context, session->recorder, error)) {
		recorder_abort(session->recorder);
		return -1;
	}
	session->end_ns = duration_ns ? clock_now_ns() + duration_ns : INT64_MAX;
	if (session->command.pid)
		command_release(&session->command);

	result = keep_recording(session, error);
	if (result)
		recorder_abort(session->recorder);
	else
		result = recorder_finish(session->recorder, error);
	return consumer->end(consumer->sink.context, result ? &later : error) ?: result;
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
