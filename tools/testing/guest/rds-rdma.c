// SPDX-License-Identifier: GPL-2.0
/*
 * Moves data by RDS's RDMA. In each round the client offers a buffer, and the
 * server reads its first half and writes its second.
 *
 * usage: rds-rdma serve ADDRESS, or rds-rdma offer ADDRESS SERVER ROUNDS
 */

#include <arpa/inet.h>
#include <linux/rds.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "check.h"

#define PORT		4000
#define LARGEST		(512 << 10)
#define ODD_OFFSET	77
/* Short, since a recovery waits until the client gives up and frees its region */
#define ANSWER_MS	20000

struct offer {
	uint32_t round;
	uint32_t half;		/* 0 in a greeting */
};

static uint8_t buffer[ODD_OFFSET + 2 * LARGEST] __attribute__((aligned(4096)));
static struct rds_free_mr_args region = { .flags = RDS_RDMA_INVALIDATE };
static struct sockaddr_in peer;
static int sock;

static struct sockaddr_in address_of(const char *text, int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };

	check(inet_aton(text, &address.sin_addr));
	return address;
}

static void open_socket(int port)
{
	struct sockaddr_in address = address_of(argument(0), port);
	int transport = RDS_TRANS_IB;

	sock = socket(AF_RDS, SOCK_SEQPACKET, 0);
	check(sock >= 0);
	must(setsockopt(sock, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)));
	must(bind(sock, (void *)&address, sizeof(address)));
}

/* With a control message of @type, if @size is not 0 */
static void send_offer(struct offer *offer, int type, const void *data, size_t size)
{
	struct { struct cmsghdr head; struct rds_rdma_args largest; } control = {
		.head = { .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_RDS, .cmsg_type = type },
	};
	struct iovec text = { offer, sizeof(*offer) };
	struct msghdr message = {
		.msg_name = &peer,
		.msg_namelen = sizeof(peer),
		.msg_iov = &text,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = size ? CMSG_SPACE(size) : 0,
	};

	memcpy(&control.largest, data, size);
	check_equal(sendmsg(sock, &message, 0), sizeof(*offer));
}

/* Takes a message or a notification, and copies its control data of @type to @data. */
static void receive(struct offer *offer, int type, void *data, size_t size, int wait_ms)
{
	struct { struct cmsghdr head; char data[64]; } control = {};
	struct pollfd readable = { .fd = sock, .events = POLLIN };
	struct iovec text = { offer, sizeof(*offer) };
	struct msghdr message = {
		.msg_name = &peer,
		.msg_namelen = sizeof(peer),
		.msg_iov = &text,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	check_equal(poll(&readable, 1, wait_ms), 1);
	check(recvmsg(sock, &message, 0) >= 0);
	if (size && offer->half)
		check_equal(control.head.cmsg_type, type);
	memcpy(data, control.data, size);
}

/* RDMA between our buffer and the peer's. The offer goes back to the peer after it. */
static void transfer(struct offer *offer, rds_rdma_cookie_t cookie, bool write)
{
	struct rds_iovec local = { .addr = (uintptr_t)buffer, .bytes = offer->half };
	struct rds_rdma_args args = {
		.cookie = cookie,
		.remote_vec = { .addr = write ? offer->half : 0, .bytes = offer->half },
		.local_vec_addr = (uintptr_t)&local,
		.nr_local = 1,
		.flags = RDS_RDMA_NOTIFY_ME | RDS_RDMA_FENCE | (write ? RDS_RDMA_READWRITE : 0),
	};
	struct sockaddr_in client = peer;
	struct rds_rdma_notify notice;

	send_offer(offer, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
	receive(offer, RDS_CMSG_RDMA_STATUS, &notice, sizeof(notice), PATIENCE_MS);
	check_equal(notice.status, RDS_RDMA_SUCCESS);
	peer = client;
}

static void check_data(const void *data, size_t length, uint64_t seed)
{
	if (pattern_length(data, length, seed) != length)
		fail("wrong data");
}

static void serve(void)
{
	open_socket(PORT);
	puts("ready");
	fflush(stdout);
	for (;;) {
		rds_rdma_cookie_t cookie;
		struct offer offer;

		receive(&offer, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie), -1);
		check(offer.half <= LARGEST);
		if (!offer.half) {
			send_offer(&offer, 0, "", 0);
			continue;
		}
		transfer(&offer, cookie, false);
		check_data(buffer, offer.half, offer.round);
		fill_pattern(buffer, offer.half, ~offer.round);
		transfer(&offer, cookie, true);
	}
}

static int free_region(void)
{
	return setsockopt(sock, SOL_RDS, RDS_FREE_MR, &region, sizeof(region));
}

/* Closing the socket would not free the region of a device that is leaving. */
static void free_region_at_exit(void)
{
	free_region();
}

static void offer_once(uint32_t round, uint32_t half)
{
	struct offer offer = { round, half };
	uint8_t *bytes = buffer + ODD_OFFSET;
	struct rds_get_mr_args args = {
		.vec = { .addr = (uintptr_t)bytes, .bytes = 2 * half },
		.cookie_addr = (uintptr_t)&region.cookie,
	};

	step("round %u, of %u bytes each way", round, half);
	fill_pattern(bytes, 2 * half, round);
	send_offer(&offer, RDS_CMSG_RDMA_MAP, &args, sizeof(args));
	receive(&offer, 0, buffer, 0, ANSWER_MS);
	receive(&offer, 0, buffer, 0, ANSWER_MS);
	check_equal(offer.round, round);
	check_data(bytes + half, half, ~round);
	must(free_region());
}

static void offer(void)
{
	static const uint32_t halves[] = { 1, 3000, 70001, LARGEST - 4096 };
	struct offer greeting = {};
	long round;

	open_socket(0);
	must(atexit(free_region_at_exit));
	peer = address_of(argument(1), PORT);
	/* A region needs the connection to be up. */
	send_offer(&greeting, 0, "", 0);
	receive(&greeting, 0, buffer, 0, PATIENCE_MS);
	for (round = 0; round < number_argument(2); round++)
		offer_once(round, halves[round % ARRAY_SIZE(halves)]);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { CASE(serve), CASE(offer) };

	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
