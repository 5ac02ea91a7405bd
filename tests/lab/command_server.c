/*
 * Runs commands in the guest for tests/support/guest.py, which is at the other end of a virtio
 * serial port. It is the guest's process 1, so it also reaps orphans.
 *
 * Both directions carry frames: a struct frame, then `length` bytes.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS 256
#define MAX_ARGUMENTS 4096
#define MAX_PAYLOAD (1 << 20)

enum kind {
	/* From the host. */
	START,	      /* the arguments, each ended by a NUL */
	INPUT,	      /* bytes for stdin; none closes it */
	SIGNAL,	      /* an int */
	SIGNAL_GROUP, /* an int */
	/* To the host. */
	READY,
	STARTED, /* the pid */
	OUTPUT,	 /* bytes from stdout; none at its end */
	ERRORS,	 /* likewise from stderr */
	EXITED,	 /* the status, or the negated signal */
};

struct frame {
	uint32_t job; /* chosen by the host, never 0 */
	uint32_t kind;
	uint32_t length;
};

/* A slot is free again once the process has been reaped and both its outputs have ended. */
struct job {
	uint32_t id;
	pid_t pid;
	int reaped;
	int input;
	struct pollfd *outputs; /* two entries of `watched` */
};

static struct job jobs[MAX_JOBS];
static struct pollfd watched[2 + 2 * MAX_JOBS];
static char payload[MAX_PAYLOAD];
static int port;

static int write_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t n = write(fd, (const char *)data + done, length - done);
		if (n < 0)
			return -1;
		done += (size_t)n;
	}
	return 0;
}

static void receive(void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t n = read(port, (char *)data + done, length - done);
		if (n <= 0)
			errx(1, "the host has gone");
		done += (size_t)n;
	}
}

static void reply(uint32_t job, enum kind kind, const void *data, size_t length)
{
	struct frame frame = { job, kind, (uint32_t)length };
	if (write_all(port, &frame, sizeof(frame)) || write_all(port, data, length))
		err(1, "write to the host");
}

static struct job *find_job(uint32_t id)
{
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (job->id == id)
			return job;
	return NULL;
}

static void close_input(struct job *job)
{
	if (job->input >= 0)
		close(job->input);
	job->input = -1;
}

static void release_if_done(struct job *job)
{
	if (job->reaped && job->outputs[0].fd < 0 && job->outputs[1].fd < 0) {
		close_input(job);
		job->id = 0;
	}
}

static void execute(size_t length)
{
	static char *argv[MAX_ARGUMENTS + 1];
	size_t argc = 0;
	for (size_t at = 0; at < length; at += strlen(payload + at) + 1) {
		if (argc == MAX_ARGUMENTS)
			errx(127, "too many arguments");
		argv[argc++] = payload + at;
	}
	if (!argc)
		errx(127, "no command");

	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	execvp(argv[0], argv);
	err(127, "%s", argv[0]);
}

static void start(uint32_t id, size_t length)
{
	struct job *job = find_job(0);
	if (!job)
		errx(1, "more than %d commands at once", MAX_JOBS);

	int in[2], out[2], errors[2];
	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || pipe2(errors, O_CLOEXEC))
		err(1, "pipe");
	pid_t pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (pid == 0) {
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		execute(length);
	}
	close(in[0]);
	close(out[1]);
	close(errors[1]);
	/* We can't serve others while we wait for a reader, so leave room for a whole frame. */
	fcntl(in[1], F_SETPIPE_SZ, MAX_PAYLOAD);

	*job = (struct job){ id, pid, 0, in[1], &watched[2 + 2 * (job - jobs)] };
	job->outputs[0].fd = out[0];
	job->outputs[1].fd = errors[0];
	reply(id, STARTED, &pid, sizeof(pid));
}

static void serve_request(void)
{
	struct frame frame;
	receive(&frame, sizeof(frame));
	if (frame.length > MAX_PAYLOAD)
		errx(1, "a request of %u bytes is too long", frame.length);
	receive(payload, frame.length);

	if (frame.kind == START) {
		start(frame.job, frame.length);
		return;
	}
	struct job *job = find_job(frame.job);
	if (!job)
		return;
	if (frame.kind == INPUT) {
		if (!frame.length || write_all(job->input, payload, frame.length))
			close_input(job);
		return;
	}
	int number;
	memcpy(&number, payload, sizeof(number));
	/* A child that has not reached setsid() yet has no group. */
	if ((frame.kind == SIGNAL || kill(-job->pid, number)) && !job->reaped)
		kill(job->pid, number);
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "signalfd");

	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		int code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
		for (struct job *job = jobs; job < jobs + MAX_JOBS; job++) {
			if (!job->id || job->reaped || job->pid != pid)
				continue;
			reply(job->id, EXITED, &code, sizeof(code));
			job->reaped = 1;
			release_if_done(job);
		}
	}
}

static void forward(struct job *job, int stream)
{
	struct pollfd *output = &job->outputs[stream];
	ssize_t n = read(output->fd, payload, sizeof(payload));
	reply(job->id, stream ? ERRORS : OUTPUT, payload, n > 0 ? (size_t)n : 0);
	if (n <= 0) {
		close(output->fd);
		output->fd = -1;
		release_if_done(job);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: command_server PORT");
	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (port < 0)
		err(1, "%s", argv[1]);

	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);

	const size_t count = sizeof(watched) / sizeof(*watched);
	for (size_t i = 0; i < count; i++)
		watched[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	watched[0].fd = port;
	watched[1].fd = signalfd(-1, &blocked, SFD_CLOEXEC);

	/* This blocks until the port is connected; a read before then would look like its end. */
	reply(0, READY, NULL, 0);
	while (poll(watched, count, -1) > 0) {
		for (size_t i = 2; i < count; i++)
			if (watched[i].revents)
				forward(&jobs[i / 2 - 1], (int)(i % 2));
		if (watched[1].revents)
			reap(watched[1].fd);
		if (watched[0].revents)
			serve_request();
	}
	err(1, "poll");
}
