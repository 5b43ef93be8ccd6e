// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uverbs.h"

#define SEND_DOORBELL		0x10
#define SEND_OPCODE		0x0a
#define SEND_UNITS		4
/* How a mem-free card's doorbell announces one WQE; the others get its address. */
#define ONE_WQE			0x01000000
#define FIRST_SEND_WQE		0x200
#define CQ_DOORBELL		0x20
#define ARM_NEXT		0x02000000
#define SEQUENCE(number)	((number) % 4 << 28)
#define CARDS_OWN_INDEX		0xffffffff
#define RECORD_SIZE		8
#define QP_NUMBER		0xffffff
#define CQE_OWNER		0x1f
#define OWNED_BY_CARD		0x80

static struct raw_request build(uint32_t command, const void *core, size_t size, size_t reply_size)
{
	struct raw_request request = { .command = command, .size = size, .reply_size = reply_size };

	memcpy(request.bytes, core, size);
	return request;
}

static struct raw_request extend(struct raw_request request, const void *driver, size_t size,
				 size_t reply_size)
{
	if (driver)
		memcpy(request.bytes + request.size, driver, size);
	request.driver_size = size;
	request.driver_reply_size = reply_size;
	return request;
}

#define BARE_REQUEST(COMMAND, name, reply_size, ...)				\
	build(IB_USER_VERBS_CMD_##COMMAND, &(struct ib_uverbs_##name){ __VA_ARGS__ },	\
	      sizeof(struct ib_uverbs_##name), reply_size)
#define REQUEST(COMMAND, name, ...) \
	BARE_REQUEST(COMMAND, name, sizeof(struct ib_uverbs_##name##_resp), __VA_ARGS__)

struct raw_request raw_get_context(void)
{
	return extend(REQUEST(GET_CONTEXT, get_context), NULL, 0,
		      sizeof(struct mthca_alloc_ucontext_resp));
}

struct raw_request raw_query_device(void)
{
	return REQUEST(QUERY_DEVICE, query_device);
}

struct raw_request raw_query_port(void)
{
	return REQUEST(QUERY_PORT, query_port, .port_num = 1);
}

struct raw_request raw_alloc_pd(void)
{
	return extend(REQUEST(ALLOC_PD, alloc_pd), NULL, 0, sizeof(struct mthca_alloc_pd_resp));
}

struct raw_request raw_reg_mr(uint32_t pd, void *page)
{
	return REQUEST(REG_MR, reg_mr, .start = (uintptr_t)page, .length = RAW_PAGE,
		       .pd_handle = pd, .access_flags = IBV_ACCESS_LOCAL_WRITE);
}

/* Each request takes a record from each end of the context. Other cards ignore these fields. */
static uint32_t take_records(struct raw_user *user)
{
	return user->records_used++ % (RAW_PAGE / RECORD_SIZE);
}

struct raw_request raw_create_cq(struct raw_user *user, uint32_t pdn, uint32_t key, uint32_t cqe)
{
	uint32_t record = take_records(user);
	struct mthca_create_cq driver = {
		.lkey = key, .pdn = pdn,
		.arm_db_page = (uintptr_t)user->low_page, .arm_db_index = record,
		.set_db_page = (uintptr_t)user->high_page, .set_db_index = user->records - 1 - record,
	};

	return extend(REQUEST(CREATE_CQ, create_cq, .cqe = cqe, .comp_channel = -1),
		      &driver, sizeof(driver), sizeof(struct mthca_create_cq_resp));
}

struct raw_request raw_resize_cq(uint32_t cq, uint32_t key, uint32_t cqe)
{
	struct mthca_resize_cq driver = { .lkey = key };

	return extend(REQUEST(RESIZE_CQ, resize_cq, .cq_handle = cq, .cqe = cqe),
		      &driver, sizeof(driver), 0);
}

struct raw_request raw_create_srq(struct raw_user *user)
{
	struct mthca_create_srq driver = {
		.lkey = user->queues_key,
		.db_page = (uintptr_t)user->high_page,
		.db_index = user->records - 1 - take_records(user),
	};

	return extend(REQUEST(CREATE_SRQ, create_srq, .pd_handle = user->pd, .max_wr = 7,
			      .max_sge = 1),
		      &driver, sizeof(driver), sizeof(struct mthca_create_srq_resp));
}

struct raw_request raw_query_srq(uint32_t srq)
{
	return REQUEST(QUERY_SRQ, query_srq, .srq_handle = srq);
}

struct raw_request raw_create_qp(struct raw_user *user, uint32_t cq)
{
	uint32_t record = take_records(user);
	struct mthca_create_qp driver = {
		.lkey = user->queues_key,
		.sq_db_page = (uintptr_t)user->low_page, .sq_db_index = record,
		.rq_db_page = (uintptr_t)user->high_page, .rq_db_index = user->records - 1 - record,
	};

	return extend(REQUEST(CREATE_QP, create_qp, .pd_handle = user->pd, .send_cq_handle = cq,
			      .recv_cq_handle = cq, .max_send_wr = 8, .max_recv_wr = 8,
			      .max_send_sge = 1, .max_recv_sge = 1, .qp_type = IBV_QPT_UD),
		      &driver, sizeof(driver), 0);
}

struct raw_request raw_query_qp(uint32_t qp)
{
	return REQUEST(QUERY_QP, query_qp, .qp_handle = qp, .attr_mask = ~0U);
}

size_t raw_lay_out(void *place, const struct raw_request *request, void *reply)
{
	size_t size = request->size + request->driver_size;
	struct ib_uverbs_cmd_hdr header = {
		.command = request->command,
		.in_words = (sizeof(header) + size) / 4,
		.out_words = (request->reply_size + request->driver_reply_size) / 4,
	};
	uint64_t address = (uintptr_t)reply;

	memcpy(place, &header, sizeof(header));
	memcpy(place + sizeof(header), request->bytes, size);
	if (reply)
		memcpy(place + sizeof(header), &address, sizeof(address));
	return sizeof(header) + size;
}

int raw_call(int fd, struct raw_request request, void *reply)
{
	uint8_t place[sizeof(request)], unwanted[RAW_PAGE];

	if (request.reply_size && !reply)
		reply = unwanted;
	return write(fd, place, raw_lay_out(place, &request, reply)) < 0 ? errno : 0;
}

int raw_dealloc_pd(int fd, uint32_t pd)
{
	return raw_call(fd, BARE_REQUEST(DEALLOC_PD, dealloc_pd, 0, .pd_handle = pd), NULL);
}

int raw_open_file(void)
{
	int fd = open("/dev/infiniband/uverbs0", O_RDWR);

	check(fd >= 0);
	return fd;
}

uint8_t *raw_page(void)
{
	uint8_t *page = mmap(NULL, RAW_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);

	check(page != MAP_FAILED);
	return page;
}

static uint32_t register_page(struct raw_user *user, uint8_t **page)
{
	struct ib_uverbs_reg_mr_resp reply;

	*page = raw_page();
	memset(*page, OWNED_BY_CARD, RAW_PAGE);
	must(raw_call(user->fd, raw_reg_mr(user->pd, *page), &reply));
	return reply.lkey;
}

struct raw_user raw_user_open(void)
{
	struct raw_user user = { .fd = raw_open_file() };
	uint32_t reply[4];

	must(raw_call(user.fd, raw_get_context(), reply));
	user.async_fd = reply[0];
	user.records = reply[3] / RECORD_SIZE;
	user.low_page = raw_page();
	user.high_page = raw_page();
	user.doorbells = mmap(NULL, RAW_PAGE, PROT_WRITE, MAP_SHARED, user.fd, 0);
	check(user.doorbells != MAP_FAILED);

	must(raw_call(user.fd, raw_alloc_pd(), reply));
	user.pd = reply[0];
	user.pdn = reply[1];
	user.ring_key = register_page(&user, &user.ring);
	user.queues_key = register_page(&user, &user.queues);
	return user;
}

struct raw_object raw_cq(struct raw_user *user, uint32_t pdn, uint32_t key, uint32_t cqe)
{
	uint32_t reply[4];

	must(raw_call(user->fd, raw_create_cq(user, pdn, key, cqe), reply));
	return (struct raw_object){ reply[0], reply[2] };
}

uint32_t raw_srq(struct raw_user *user)
{
	uint32_t reply[6];

	must(raw_call(user->fd, raw_create_srq(user), reply));
	return reply[0];
}

static void move_qp(struct raw_user *user, uint32_t qp, enum ibv_qp_state state, uint32_t mask)
{
	must(raw_call(user->fd, BARE_REQUEST(MODIFY_QP, modify_qp, 0, .qp_handle = qp,
					     .attr_mask = IBV_QP_STATE | mask, .qp_state = state,
					     .port_num = 1), NULL));
}

struct raw_object raw_qp(struct raw_user *user, uint32_t cq)
{
	struct ib_uverbs_create_qp_resp reply;

	must(raw_call(user->fd, raw_create_qp(user, cq), &reply));
	move_qp(user, reply.qp_handle, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	return (struct raw_object){ reply.qp_handle, reply.qpn };
}

struct raw_object raw_failed_qp(struct raw_user *user, uint32_t cq)
{
	struct raw_object qp = raw_qp(user, cq);

	move_qp(user, qp.handle, IBV_QPS_ERR, 0);
	return qp;
}

static void ring(const struct raw_user *user, size_t offset, uint32_t first, uint32_t second)
{
	__atomic_store_n((uint64_t *)(user->doorbells + offset),
			 htobe64((uint64_t)first << 32 | second), __ATOMIC_RELEASE);
}

void raw_ring_send(const struct raw_user *user, uint32_t qpn)
{
	ring(user, SEND_DOORBELL, (user->records ? ONE_WQE : FIRST_SEND_WQE) | SEND_OPCODE,
	     qpn << 8 | SEND_UNITS);
}

void raw_arm_cq(const struct raw_user *user, uint32_t cqn, uint32_t sequence)
{
	if (user->records)
		ring(user, CQ_DOORBELL, SEQUENCE(sequence) | ARM_NEXT | cqn, 0);
	else
		ring(user, CQ_DOORBELL, ARM_NEXT | cqn, CARDS_OWN_INDEX);
}

uint32_t raw_first_completion(const uint8_t *ring)
{
	uint64_t deadline = now_ms() + PATIENCE_MS;

	while (__atomic_load_n(&ring[CQE_OWNER], __ATOMIC_ACQUIRE) & OWNED_BY_CARD) {
		check(now_ms() < deadline);
		usleep(1000);
	}
	return be32toh(*(const uint32_t *)ring) & QP_NUMBER;
}

void raw_await_event(struct raw_user *user, enum ibv_event_type type)
{
	struct pollfd file = { .fd = user->async_fd, .events = POLLIN };
	struct ib_uverbs_async_event_desc event;

	do {
		check_equal(poll(&file, 1, PATIENCE_MS), 1);
		check_equal(read(user->async_fd, &event, sizeof(event)), sizeof(event));
	} while (event.event_type != type);
}
