// SPDX-License-Identifier: GPL-2.0
/*
 * Make each request that has a reply or a part for the driver with buffers that
 * are short, long, unreadable or unwritable. The program stops for a line of
 * input before and after those that must fail, so that a test can look for leaks.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uverbs.h"

#define WORD		4
#define EXTRA		16
#define UNTOUCHED	0xaa

struct verb {
	const char *name;
	struct raw_request request;
	/* The driver's reply is a number and a reserved word. */
	bool reserved_word;
};

static struct raw_user user;
/* The page before it can be read and written. */
static uint8_t *edge;
static int refused;

static int write_request(const struct verb *verb, const void *place, size_t length)
{
	/* A file has room for one context. */
	int fd = verb->request.command == IB_USER_VERBS_CMD_GET_CONTEXT ? raw_open_file() : user.fd;
	int error = write(fd, place, length) < 0 ? errno : 0;

	if (fd != user.fd)
		close(fd);
	refused += !!error;
	return error;
}

static int call(const struct verb *verb, struct raw_request request, void *reply)
{
	uint8_t place[sizeof(request)];

	return write_request(verb, place, raw_lay_out(place, &request, reply));
}

static void shorten(const struct verb *verb)
{
	uint8_t reply[RAW_PAGE];
	struct raw_request request;

	for (request = verb->request; request.driver_size;) {
		request.driver_size -= WORD;
		step("%s with %zu bytes for the driver", verb->name, request.driver_size);
		check_equal(call(verb, request, reply), EINVAL);
	}
	for (request = verb->request; request.driver_reply_size;) {
		request.driver_reply_size -= WORD;
		step("%s with %zu bytes for its reply", verb->name, request.driver_reply_size);
		memset(reply, UNTOUCHED, sizeof(reply));
		check_equal(call(verb, request, reply), EINVAL);
		check_bytes(reply + request.reply_size + request.driver_reply_size, EXTRA, UNTOUCHED);
	}
}

static void protect(const struct verb *verb)
{
	const struct raw_request *request = &verb->request;
	size_t reply_size = request->reply_size + request->driver_reply_size;
	uint8_t place[sizeof(*request)], reply[RAW_PAGE];
	size_t length = raw_lay_out(place, request, reply);

	must(mprotect(edge, RAW_PAGE, PROT_NONE));
	for (size_t readable = 0; readable < length; readable += WORD) {
		step("%s with %zu readable bytes", verb->name, readable);
		memcpy(edge - readable, place, readable);
		check_equal(write_request(verb, edge - readable, length), EFAULT);
	}

	must(mprotect(edge, RAW_PAGE, PROT_READ));
	for (size_t writable = 0; writable < reply_size; writable += WORD) {
		step("%s with %zu writable bytes", verb->name, writable);
		check_equal(call(verb, *request, edge - writable), EFAULT);
	}
}

static bool has_driver_part(const struct verb *verb)
{
	return verb->request.driver_size || verb->request.driver_reply_size;
}

/* A newer library may ask for something that this driver does not know. */
static void lengthen_with_a_wish(const struct verb *verb)
{
	struct raw_request request = verb->request;
	uint8_t reply[RAW_PAGE];

	if (!has_driver_part(verb))
		return;
	request.driver_size += EXTRA;
	request.bytes[request.size + request.driver_size - 1] = 1;
	step("%s with an unknown field set", verb->name);
	check_equal(call(verb, request, reply), EOPNOTSUPP);
}

static void lengthen_with_zeros(const struct verb *verb)
{
	struct raw_request request = verb->request;
	size_t end = request.reply_size + request.driver_reply_size;
	uint8_t reply[RAW_PAGE];

	request.driver_size += EXTRA;
	request.driver_reply_size += EXTRA;
	step("%s with longer buffers", verb->name);
	memset(reply, UNTOUCHED, sizeof(reply));
	must(call(verb, request, reply));

	if (verb->reserved_word)
		check_bytes(reply + end - WORD, WORD + EXTRA, 0);
	else
		check_bytes(reply + end, EXTRA, reply[end] ? UNTOUCHED : 0);
	check_bytes(reply + end + EXTRA, EXTRA, UNTOUCHED);
}

static void stop(const char *where)
{
	printf("%s: %d refused\n", where, refused);
	fflush(stdout);
	getchar();
}

static void try_verbs(uint32_t cq, uint32_t srq, uint32_t qp)
{
	/* DMA debugging objects to a page that is in two regions. */
	static uint8_t page[RAW_PAGE] __attribute__((aligned(RAW_PAGE)));
	const struct verb verbs[] = {
		{ "get_context", raw_get_context(), !user.records },
		{ "query_device", raw_query_device(), false },
		{ "query_port", raw_query_port(), false },
		{ "alloc_pd", raw_alloc_pd(), true },
		{ "reg_mr", raw_reg_mr(user.pd, page), false },
		{ "create_cq", raw_create_cq(&user, user.pdn, user.ring_key, 7), true },
		{ "resize_cq", raw_resize_cq(cq, user.ring_key, 15), false },
		{ "create_srq", raw_create_srq(&user), true },
		{ "query_srq", raw_query_srq(srq), false },
		{ "create_qp", raw_create_qp(&user, cq), false },
		{ "query_qp", raw_query_qp(qp), false },
	};

	stop("before");
	for_each(verb, verbs) {
		shorten(verb);
		protect(verb);
		lengthen_with_a_wish(verb);
	}
	stop("after");
	for_each(verb, verbs)
		lengthen_with_zeros(verb);
}

int main(void)
{
	uint8_t *pages = mmap(NULL, 2 * RAW_PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint32_t cq;

	check(pages != MAP_FAILED);
	edge = pages + RAW_PAGE;
	user = raw_user_open();
	cq = raw_cq(&user, user.pdn, user.ring_key, 7).handle;
	try_verbs(cq, raw_srq(&user), raw_qp(&user, cq).handle);
	return 0;
}
