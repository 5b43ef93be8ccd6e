// SPDX-License-Identifier: GPL-2.0
/* Good and bad pages of doorbell records, on a mem-free card. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "endpoint.h"
#include "uverbs.h"

#define RECORDS_PER_PAGE	512
#define KERNEL_ADDRESS		0xffffffff81000000

enum record { CQ_CONSUMER, CQ_ARM, QP_RECEIVE, QP_SEND, SRQ, RECORD_KINDS };

static struct raw_user user;
static uint32_t cq;

static long pinned_pages(void)
{
	FILE *file = must_get(fopen("/proc/self/status", "r"));
	char line[100];
	long kib = -1;

	while (fgets(line, sizeof(line), file))
		sscanf(line, "VmPin: %ld", &kib);
	fclose(file);
	return kib * 1024 / RAW_PAGE;
}

static struct raw_request request_with(enum record kind, uint32_t index, uint64_t page)
{
	struct raw_request request = kind == SRQ ? raw_create_srq(&user) :
		kind >= QP_RECEIVE ? raw_create_qp(&user, cq) :
		raw_create_cq(&user, user.pdn, user.ring_key, 7);
	union {
		struct mthca_create_cq cq;
		struct mthca_create_qp qp;
		struct mthca_create_srq srq;
	} part;
	__u32 *indexes[] = { &part.cq.set_db_index, &part.cq.arm_db_index, &part.qp.rq_db_index,
			     &part.qp.sq_db_index, &part.srq.db_index };
	__u64 *pages[] = { &part.cq.set_db_page, &part.cq.arm_db_page, &part.qp.rq_db_page,
			   &part.qp.sq_db_page, &part.srq.db_page };

	memcpy(&part, request.bytes + request.size, request.driver_size);
	*indexes[kind] = index;
	*pages[kind] = page;
	memcpy(request.bytes + request.size, &part, request.driver_size);
	return request;
}

static int try_record(enum record kind, uint32_t index, uint64_t page)
{
	step("record %d at index %#x of page %#lx", kind, index, page);
	return raw_call(user.fd, request_with(kind, index, page), NULL);
}

static void make_cq(void)
{
	cq = raw_cq(&user, user.pdn, user.ring_key, 7).handle;
}

static void bad_records_are_refused(void)
{
	uint64_t good = (uintptr_t)raw_page(), read_only = (uintptr_t)raw_page();
	uint32_t middle = user.records / 2;
	long pinned;

	must(mprotect((void *)read_only, RAW_PAGE, PROT_READ));
	make_cq();
	pinned = pinned_pages();
	for (enum record kind = 0; kind < RECORD_KINDS; kind++) {
		check_equal(try_record(kind, user.records, good), EINVAL);
		check_equal(try_record(kind, 0x80000000, good), EINVAL);
		check_equal(try_record(kind, 0xffffffff, good), EINVAL);
		check_equal(try_record(kind, middle, good + 8), EINVAL);
		/* The CQ's records have fixed these two pages. */
		check_equal(try_record(kind, 1, good), EINVAL);
		check_equal(try_record(kind, user.records - 2, good), EINVAL);
		check_equal(try_record(kind, middle, 0), EFAULT);
		check_equal(try_record(kind, middle, read_only), EFAULT);
		check_equal(try_record(kind, middle, KERNEL_ADDRESS), EFAULT);
		check_equal(try_record(kind, middle, -RAW_PAGE), EINVAL);
		check_equal(pinned_pages(), pinned);
	}
	must(try_record(SRQ, middle, good));
}

static void first_page_goes_if_the_second_is_bad(void)
{
	long pinned = pinned_pages();

	check_equal(try_record(CQ_ARM, 0, 0), EFAULT);
	check_equal(try_record(CQ_CONSUMER, user.records - 1, 0), EFAULT);
	check_equal(pinned_pages(), pinned);

	/* Their places are free for other pages. */
	user.low_page = raw_page();
	user.high_page = raw_page();
	make_cq();
	check_equal(pinned_pages(), pinned + 2);
}

/* The test has the card refuse the next CQ and the next SRQ. */
static void pages_go_if_the_card_refuses(void)
{
	long pinned = pinned_pages();

	check_equal(try_record(CQ_ARM, 0, (uintptr_t)user.low_page), EIO);
	check_equal(try_record(SRQ, user.records - 1, (uintptr_t)user.high_page), EIO);
	check_equal(pinned_pages(), pinned);
}

/* Needs a user without CAP_IPC_LOCK. */
static void pages_count_as_locked_memory(void)
{
	rlim_t limit = (pinned_pages() + 3) * RAW_PAGE;

	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { limit, limit }));
	for (uint32_t page = 0; page < 4; page++)
		check_equal(try_record(SRQ, page * RECORDS_PER_PAGE, (uintptr_t)raw_page()),
			    page < 3 ? 0 : ENOMEM);
}

/* Fills its context with pages and unmaps them, and waits for the test to take the device away. */
static void pages_go_with_the_device(void)
{
	for (uint32_t index = 0; index < user.records; index += RECORDS_PER_PAGE) {
		uint8_t *page = raw_page();

		must(try_record(SRQ, index, (uintptr_t)page));
		must(munmap(page, RAW_PAGE));
	}
	check(pinned_pages() > user.records / RECORDS_PER_PAGE);
	peer_pause("remove");
	check_equal(pinned_pages(), 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(bad_records_are_refused), CASE(first_page_goes_if_the_second_is_bad),
		CASE(pages_go_if_the_card_refuses), CASE(pages_count_as_locked_memory),
		CASE(pages_go_with_the_device),
	};

	user = raw_user_open();
	check(user.records);
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
