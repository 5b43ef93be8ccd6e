// SPDX-License-Identifier: GPL-2.0
/*
 * Run the lab's commands in a guest, many at once, over a virtio serial port.
 * tavorlab/agent.py is the other end.
 */
#define _GNU_SOURCE
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS	256
#define CHUNK		32768
#define RETRY_US	10000
#define CANNOT_RUN	126

enum kind {
	HELLO,		/* to the lab: ready */
	STDOUT,		/* to the lab; the same number as the descriptor */
	STDERR,
	EXIT,		/* to the lab: one byte, the status as a shell gives it */
	RUN,		/* from the lab: a command line for bash */
	INPUT,		/* from the lab: standard input; empty for its end */
	SIGNAL,		/* from the lab: one byte, for the job's process group */
};

/* Little-endian on the port */
struct header {
	uint32_t kind;
	uint32_t job;
	uint32_t length;
};

/* A job lasts until its process has ended and all its pipes are closed. */
struct job {
	uint32_t id;
	pid_t pid;
	int pipes[3];
	char *input;		/* what its standard input has yet to take */
	size_t input_length;
	bool input_ended;
};

static struct job jobs[MAX_JOBS];
static int job_count;
static int port;

/* The port reads as empty while it is disconnected, as after a resume. */
static void receive(void *data, size_t length)
{
	while (length) {
		ssize_t done = read(port, data, length);

		if (done <= 0) {
			usleep(RETRY_US);
			continue;
		}
		data += done;
		length -= done;
	}
}

static void transmit(enum kind kind, uint32_t job, const void *data, size_t length)
{
	static char frame[sizeof(struct header) + CHUNK];
	struct header header = { htole32(kind), htole32(job), htole32(length) };
	char *next = frame;

	memcpy(frame, &header, sizeof(header));
	memcpy(frame + sizeof(header), data, length);
	length += sizeof(header);
	while (length) {
		ssize_t done = write(port, next, length);

		if (done < 0) {
			usleep(RETRY_US);
			continue;
		}
		next += done;
		length -= done;
	}
}

static void close_pipe(struct job *job, int stream)
{
	if (job->pipes[stream] >= 0)
		close(job->pipes[stream]);
	job->pipes[stream] = -1;
}

static void become_command(const char *command, const int ends[3])
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	setsid();
	for (int stream = 0; stream < 3; stream++)
		dup2(ends[stream], stream);
	execl("/bin/bash", "bash", "-c", command, NULL);
	warn("bash");
	_exit(CANNOT_RUN);
}

static void start(uint32_t id, const char *command)
{
	struct job job = { .id = id, .pipes = { -1, -1, -1 } };
	uint8_t status = CANNOT_RUN;
	int ends[3], made = 0, fds[2];

	for (; made < 3 && job_count < MAX_JOBS && !pipe2(fds, O_CLOEXEC); made++) {
		job.pipes[made] = fds[made == STDIN_FILENO];
		ends[made] = fds[made != STDIN_FILENO];
		fcntl(job.pipes[made], F_SETFL, O_NONBLOCK);
	}
	job.pid = made == 3 ? fork() : -1;
	if (!job.pid)
		become_command(command, ends);
	while (made--) {
		close(ends[made]);
		if (job.pid < 0)
			close(job.pipes[made]);
	}
	if (job.pid < 0)
		transmit(EXIT, id, &status, 1);
	else
		jobs[job_count++] = job;
}

static void feed(struct job *job)
{
	ssize_t done = write(job->pipes[STDIN_FILENO], job->input, job->input_length);

	if (done < 0)
		done = errno == EAGAIN ? 0 : job->input_length;
	job->input_length -= done;
	memmove(job->input, job->input + done, job->input_length);
	if (job->input_ended && !job->input_length)
		close_pipe(job, STDIN_FILENO);
}

static void queue_input(struct job *job, const char *data, size_t length)
{
	job->input = realloc(job->input, job->input_length + length + 1);
	if (!job->input)
		err(1, "input");
	memcpy(job->input + job->input_length, data, length);
	job->input_length += length;
	job->input_ended = !length;
	feed(job);
}

static void serve_request(void)
{
	struct header header;
	char *data;

	receive(&header, sizeof(header));
	header = (struct header){ le32toh(header.kind), le32toh(header.job),
				  le32toh(header.length) };
	data = calloc(1, header.length + 1);
	if (!data)
		err(1, "request");
	receive(data, header.length);
	if (header.kind == RUN)
		start(header.job, data);
	for (struct job *job = jobs; job < jobs + job_count; job++) {
		if (job->id != header.job || !job->pid)
			continue;
		if (header.kind == INPUT)
			queue_input(job, data, header.length);
		/* A process that has only just forked has no group yet. */
		if (header.kind == SIGNAL && kill(-job->pid, data[0]))
			kill(job->pid, data[0]);
	}
	free(data);
}

/* Return how many bytes were passed on. */
static ssize_t forward(struct job *job, int stream)
{
	static char data[CHUNK];
	ssize_t length = read(job->pipes[stream], data, sizeof(data));

	if (length > 0)
		transmit(stream, job->id, data, length);
	else if (!length)
		close_pipe(job, stream);
	return length > 0 ? length : 0;
}

static void finish(struct job *job, int how)
{
	uint8_t status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);

	/* A daemon may hold the pipes still: pass on only what is there now. */
	for (int stream = STDOUT; stream <= STDERR; stream++) {
		int left = 0, done = 1;

		ioctl(job->pipes[stream], FIONREAD, &left);
		for (; left > 0 && done; left -= done)
			done = forward(job, stream);
	}
	transmit(EXIT, job->id, &status, 1);
	close_pipe(job, STDIN_FILENO);
	job->pid = 0;
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	pid_t pid;
	int how;

	if (read(signals, &info, sizeof(info)) < 0)
		return;
	while ((pid = waitpid(-1, &how, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + job_count; job++)
			if (job->pid == pid)
				finish(job, how);
}

static void drop_finished_jobs(void)
{
	for (int i = job_count - 1; i >= 0; i--) {
		if (jobs[i].pid || jobs[i].pipes[STDOUT] >= 0 || jobs[i].pipes[STDERR] >= 0)
			continue;
		free(jobs[i].input);
		jobs[i] = jobs[--job_count];
	}
}

static void serve_once(int signals)
{
	static struct pollfd fds[2 + 3 * MAX_JOBS];
	struct pollfd *fd = fds;

	*fd++ = (struct pollfd){ port, POLLIN, 0 };
	*fd++ = (struct pollfd){ signals, POLLIN, 0 };
	for (struct job *job = jobs; job < jobs + job_count; job++) {
		*fd++ = (struct pollfd){ job->input_length ? job->pipes[0] : -1, POLLOUT, 0 };
		*fd++ = (struct pollfd){ job->pipes[STDOUT], POLLIN, 0 };
		*fd++ = (struct pollfd){ job->pipes[STDERR], POLLIN, 0 };
	}
	if (poll(fds, fd - fds, -1) < 0)
		return;

	for (int i = 0; i < 3 * job_count; i++) {
		if (!fds[2 + i].revents)
			continue;
		if (i % 3 == STDIN_FILENO)
			feed(&jobs[i / 3]);
		else
			forward(&jobs[i / 3], i % 3);
	}
	if (fds[1].revents)
		reap(signals);
	if (fds[0].revents & POLLIN)
		serve_request();
	else if (fds[0].revents)
		usleep(RETRY_US);
	drop_finished_jobs();
}

int main(void)
{
	sigset_t child;
	glob_t found;
	int signals;

	while (glob("/dev/vport*p1", 0, NULL, &found))
		usleep(RETRY_US);
	port = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (port < 0)
		err(1, "%s", found.gl_pathv[0]);

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	signals = signalfd(-1, &child, SFD_CLOEXEC);
	if (signals < 0)
		err(1, "signalfd");

	transmit(HELLO, 0, "", 0);
	for (;;)
		serve_once(signals);
}
