// SPDX-License-Identifier: GPL-2.0
/*
 * Send or receive a pseudo-random TCP stream, and print its length and a
 * checksum. The stock checksum tools are too slow on an emulated CPU.
 */
#include <endian.h>
#include <err.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define WORDS	8192

static uint64_t block[WORDS];
static uint64_t total, checksum;

/* Each step is one-to-one, so no single wrong word can go unseen. */
static uint64_t mix(uint64_t value)
{
	value *= 0x9e3779b97f4a7c15;
	return value ^ value >> 32;
}

static void account(size_t length)
{
	uint64_t sum = checksum;

	memset((char *)block + length, 0, sizeof(block) - length);
	for (int i = 0; i < WORDS; i++)
		sum = mix(sum ^ le64toh(block[i]));
	checksum = sum;
	total += length;
}

static int open_socket(const char *host, const char *port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int fd, on = 1;

	if (getaddrinfo(host ?: "::", port, &hints, &found))
		errx(1, "bad address or port");
	fd = socket(found->ai_family, SOCK_STREAM, 0);
	if (host) {
		if (connect(fd, found->ai_addr, found->ai_addrlen))
			err(1, "connect");
		return fd;
	}
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, 1))
		err(1, "listen");
	return accept(fd, NULL, NULL);
}

static void send_stream(int fd, uint64_t size)
{
	while (total < size) {
		size_t length = size - total < sizeof(block) ? size - total : sizeof(block);

		for (uint64_t i = 0, first = total; i < WORDS; i++)
			block[i] = mix(first + i);
		if (send(fd, block, length, 0) != (ssize_t)length)
			err(1, "send");
		account(length);
	}
}

static void receive_stream(int fd)
{
	ssize_t length;

	while ((length = recv(fd, block, sizeof(block), MSG_WAITALL)) > 0)
		account(length);
	if (length < 0)
		err(1, "receive");
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "send"))
		send_stream(open_socket(argv[2], argv[3]), strtoull(argv[4], NULL, 0));
	else if (argc == 3 && !strcmp(argv[1], "receive"))
		receive_stream(open_socket(NULL, argv[2]));
	else
		errx(2, "usage: tcp-stream send ADDRESS PORT BYTES | receive PORT");
	printf("%" PRIu64 " %016" PRIx64 "\n", total, checksum);
	return 0;
}
