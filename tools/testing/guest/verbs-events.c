// SPDX-License-Identifier: GPL-2.0
/*
 * Each event of a QP, CQ or SRQ reaches its owner alone, and may race with the
 * object's end. A case takes the number of races. Needs the two ports joined.
 */
#include <unistd.h>

#include "endpoint.h"

/* Three contexts */
static struct device *owner, *remote, *bystander;

struct scene {
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct endpoint *victim, *peer;
};

enum { SMALL_CQ = 3, LARGE_CQ = 63 };

struct recipe {
	int cqe;
	bool with_srq;
	/* Sets the event off, and does not wait for it. */
	void (*provoke)(struct scene *scene);
	enum ibv_event_type event;
};

static struct scene scene_open(const struct recipe *recipe)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct scene scene = {
		.cq = must_get(ibv_create_cq(owner->context, recipe->cqe ?: LARGE_CQ, NULL, NULL, 0)),
		.srq = recipe->with_srq ? must_get(ibv_create_srq(owner->pd, &srq)) : NULL,
		.peer = endpoint_open(remote, (struct shape) { .port = last_port(remote),
							       .size = 100, .depth = 8 }),
	};

	scene.victim = endpoint_open(owner, (struct shape) { .cq = scene.cq, .srq = scene.srq,
							     .size = 100, .depth = 8 });
	endpoint_aim(scene.victim, &scene.peer->self);
	endpoint_aim(scene.peer, &scene.victim->self);
	pair_restart((struct pair) { scene.victim, scene.peer });
	return scene;
}

static void scene_close(struct scene *scene)
{
	must(ibv_destroy_qp(scene->victim->qp));
	if (scene->srq)
		must(ibv_destroy_srq(scene->srq));
	must(ibv_destroy_cq(scene->cq));
	must(ibv_dereg_mr(scene->victim->mr));
	endpoint_close(scene->peer);
}

static void expect_delivery(const struct recipe *recipe)
{
	struct scene scene = scene_open(recipe);

	expect_no_event(owner->context, 0);
	recipe->provoke(&scene);
	if (recipe->event == IBV_EVENT_SRQ_LIMIT_REACHED) {
		expect_event(owner->context, recipe->event, scene.srq);
	} else {
		/* A QP fails with its CQ. */
		if (recipe->cqe == SMALL_CQ)
			expect_event(owner->context, IBV_EVENT_CQ_ERR, scene.cq);
		expect_event(owner->context, recipe->event, scene.victim->qp);
	}
	expect_no_event(owner->context, QUIET_MS);
	expect_no_event(bystander->context, 0);
	scene_close(&scene);
}

static void try_event(struct recipe recipe)
{
	expect_delivery(&recipe);
	for (int race = 0; race < number_argument(0); race++) {
		struct scene scene = scene_open(&recipe);

		step("race %d", race);
		recipe.provoke(&scene);
		if (race % 4)
			usleep(race % 16 * 20);
		scene_close(&scene);
		/* An event that came now would name freed memory. */
		expect_no_event(owner->context, 0);
	}
	step("after the races");
	expect_delivery(&recipe);
}

static void write_to_qp_in_rtr(struct scene *scene)
{
	endpoint_move(scene->victim, IBV_QPS_RESET, 0);
	endpoint_move(scene->victim, IBV_QPS_INIT, 0);
	endpoint_move(scene->victim, IBV_QPS_RTR, 0);
	post_send(scene->peer, IBV_WR_RDMA_WRITE, 0, 8, 1);
	post_send(scene->peer, IBV_WR_RDMA_WRITE, 0, 8, 2);
}

static void drain(struct scene *scene)
{
	post_send(scene->victim, IBV_WR_RDMA_WRITE, 0, 8, 1);
	scene->victim->attr.en_sqd_async_notify = 1;
	endpoint_move(scene->victim, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
}

static void migrate_peer(struct scene *scene)
{
	load_alternate_path(scene->victim);
	load_alternate_path(scene->peer);
	send_and_check(scene->victim, scene->peer, 8);
	send_and_check(scene->peer, scene->victim, 8);
	scene->peer->attr.path_mig_state = IBV_MIG_MIGRATED;
	endpoint_move(scene->peer, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE);
	post_send(scene->peer, IBV_WR_RDMA_WRITE, 0, 8, 1);
}

static void migrate_peer_to_unknown_path(struct scene *scene)
{
	scene->victim->peer.lids[0] += 100;
	migrate_peer(scene);
}

static void misalign_atomic(struct scene *scene)
{
	post_send(scene->peer, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, 8, 1);
}

static void write_past_end(struct scene *scene)
{
	scene->peer->peer.buffer++;
	post_send(scene->peer, IBV_WR_RDMA_WRITE, 0, 100, 1);
}

static void overrun_cq(struct scene *scene)
{
	for (int i = 0; i <= SMALL_CQ; i++)
		post_send(scene->victim, IBV_WR_RDMA_WRITE, 0, 8, i);
}

static void empty_srq(struct scene *scene)
{
	post_recv(scene->victim, 0, 8, 1);
	must(ibv_modify_srq(scene->srq, &(struct ibv_srq_attr) { .srq_limit = 1 }, IBV_SRQ_LIMIT));
	post_send(scene->peer, IBV_WR_SEND, 0, 8, 1);
}

static void enter_error(struct scene *scene)
{
	endpoint_move(scene->victim, IBV_QPS_ERR, 0);
}

static void established(void)
{
	try_event((struct recipe) { .provoke = write_to_qp_in_rtr, .event = IBV_EVENT_COMM_EST });
}

static void drained(void)
{
	try_event((struct recipe) { .provoke = drain, .event = IBV_EVENT_SQ_DRAINED });
}

static void migrated(void)
{
	try_event((struct recipe) { .provoke = migrate_peer, .event = IBV_EVENT_PATH_MIG });
}

static void migration_failed(void)
{
	try_event((struct recipe) { .provoke = migrate_peer_to_unknown_path,
				    .event = IBV_EVENT_PATH_MIG_ERR });
}

static void invalid_request(void)
{
	try_event((struct recipe) { .provoke = misalign_atomic, .event = IBV_EVENT_QP_REQ_ERR });
}

static void access_violation(void)
{
	try_event((struct recipe) { .provoke = write_past_end, .event = IBV_EVENT_QP_ACCESS_ERR });
}

static void cq_overrun(void)
{
	try_event((struct recipe) { .cqe = SMALL_CQ, .provoke = overrun_cq,
				    .event = IBV_EVENT_QP_FATAL });
}

static void srq_limit(void)
{
	try_event((struct recipe) { .with_srq = true, .provoke = empty_srq,
				    .event = IBV_EVENT_SRQ_LIMIT_REACHED });
}

static void last_wqe(void)
{
	try_event((struct recipe) { .with_srq = true, .provoke = enter_error,
				    .event = IBV_EVENT_QP_LAST_WQE_REACHED });
}

static const struct test_case cases[] = {
	CASE(established),
	CASE(drained),
	CASE(migrated),
	CASE(migration_failed),
	CASE(invalid_request),
	CASE(access_violation),
	CASE(cq_overrun),
	CASE(srq_limit),
	CASE(last_wqe),
};

int main(int argc, char **argv)
{
	owner = device_open();
	remote = device_open();
	bystander = device_open();
	pair_open(bystander, (struct shape) {});
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
