// SPDX-License-Identifier: GPL-2.0
/* An MPI job that checks every byte. Each rank prints its host when it is done. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

#define LARGEST		(4 << 20)
#define WINDOW		(1 << 20)
/* Below and above the size at which libraries go over to RDMA. */
static const int block_sizes[] = { 8, 100000 };

static int rank, ranks, left, right;
static char *mine, *theirs;

static uint64_t seed_of(int sender, int length)
{
	return (uint64_t)sender << 32 | length;
}

static void pass_around(int length)
{
	MPI_Status status;
	int count;

	step("sending %d bytes", length);
	fill_pattern(mine, length, seed_of(rank, length));
	MPI_Sendrecv(mine, length, MPI_BYTE, right, 0, theirs, LARGEST, MPI_BYTE, left, 0,
		     MPI_COMM_WORLD, &status);
	MPI_Get_count(&status, MPI_BYTE, &count);
	check_equal(count, length);
	check_pattern(theirs, length, seed_of(left, length));
}

static void point_to_point(void)
{
	for (int length = 1; length < LARGEST; length = 3 * length + 1)
		pass_around(length);
	pass_around(LARGEST);
}

static void collectives(int length)
{
	int64_t *terms = (int64_t *)mine, *sums = (int64_t *)theirs;
	int count = length / sizeof(*terms), root = length % (ranks - 1) + 1;

	step("broadcast of %d bytes", length);
	fill_pattern(mine, length, seed_of(rank, length));
	MPI_Bcast(mine, length, MPI_BYTE, root, MPI_COMM_WORLD);
	check_pattern(mine, length, seed_of(root, length));

	step("all to all of %d bytes", length);
	for (int to = 0; to < ranks; to++)
		fill_pattern(mine + to * length, length, seed_of(rank, to));
	MPI_Alltoall(mine, length, MPI_BYTE, theirs, length, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		check_pattern(theirs + from * length, length, seed_of(from, rank));

	step("sum of %d bytes", length);
	for (int i = 0; i < count; i++)
		terms[i] = (int64_t)(i + 1) << rank;
	MPI_Allreduce(terms, sums, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		check_equal(sums[i], (i + 1) * ((1LL << ranks) - 1));
}

static void put_and_get(MPI_Win window, const char *exposed, int length)
{
	step("put of %d bytes", length);
	fill_pattern(mine, length, seed_of(rank, length));
	MPI_Win_fence(0, window);
	MPI_Put(mine, length, MPI_BYTE, right, 0, length, MPI_BYTE, window);
	MPI_Win_fence(0, window);
	check_pattern(exposed, length, seed_of(left, length));

	step("get of %d bytes", length);
	MPI_Get(theirs, length, MPI_BYTE, left, 0, length, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check_pattern(theirs, length, seed_of((left + ranks - 1) % ranks, length));
}

/* All ranks draw from a counter on rank 0, and no two may get the same number. */
static void draw_tickets(MPI_Win window, char *exposed)
{
	int64_t one = 1, ticket, drawn, all;

	step("tickets");
	memset(exposed, 0, sizeof(ticket));
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
	MPI_Win_unlock(0, window);
	check(ticket >= 0 && ticket < ranks);
	drawn = 1LL << ticket;
	MPI_Allreduce(&drawn, &all, 1, MPI_INT64_T, MPI_BOR, MPI_COMM_WORLD);
	check_equal(all, (1LL << ranks) - 1);
}

static void one_sided(void)
{
	MPI_Win window;
	char *exposed;

	MPI_Win_allocate(WINDOW, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
	for_each(length, block_sizes)
		put_and_get(window, exposed, *length);
	put_and_get(window, exposed, WINDOW);
	draw_tickets(window, exposed);
	MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
	char host[64];

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	check(ranks >= 2 && ranks <= 32);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	mine = must_get(malloc(LARGEST));
	theirs = must_get(malloc(LARGEST));

	point_to_point();
	for_each(length, block_sizes)
		collectives(*length);
	one_sided();

	MPI_Finalize();
	must(gethostname(host, sizeof(host)));
	printf("rank %d of %d is right on %s\n", rank, ranks, host);
	return 0;
}
