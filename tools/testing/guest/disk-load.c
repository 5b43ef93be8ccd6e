// SPDX-License-Identifier: GPL-2.0
/*
 * Writes and reads back blocks from many threads, until the input ends. Unlike fio,
 * it tells wrong data from a read that ended early because its disk has gone.
 *
 * usage: disk-load run PATH OFFSET
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

#define THREADS	16
#define LARGEST	(64 << 10)
#define SECTOR	512

static _Atomic bool enough;
static int disk;

static void *load(void *thread)
{
	off_t place = number_argument(1) + (uintptr_t)thread * LARGEST;
	void *block = must_get(aligned_alloc(4096, LARGEST));

	for (uint64_t round = 1; !enough; round++) {
		ssize_t size = SECTOR << (round + (uintptr_t)thread) % 8;

		fill_pattern(block, size, place + round);
		if (pwrite(disk, block, size, place) != size)
			fail("a write failed");
		memset(block, 0, size);
		if (pread(disk, block, size, place) != size)
			fail("a read failed");
		if (pattern_length(block, size, place + round) != (size_t)size)
			fail("wrong data");
	}
	return NULL;
}

static void run(void)
{
	pthread_t threads[THREADS];

	disk = open(argument(0), O_RDWR | O_DIRECT);
	check(disk >= 0);
	for (uintptr_t i = 0; i < THREADS; i++)
		must(pthread_create(&threads[i], NULL, load, (void *)i));
	while (getchar() != EOF)
		;
	enough = true;
	for_each(thread, threads)
		must(pthread_join(*thread, NULL));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { CASE(run) };

	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
