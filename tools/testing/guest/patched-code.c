// SPDX-License-Identifier: GPL-2.0
/*
 * Replace an INT3 while another CPU runs into it, as the kernel does when it
 * patches its own code. Print in how many rounds that CPU still trapped after
 * it had seen the store and serialized, which no real CPU does.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include "check.h"

#define ROUNDS		300
#define INT3		0xcc
#define NOP		0x90
#define RET		0xc3
#define PUSH_RAX	0x50
#define POP_RAX		0x58
/* A long run-up keeps an emulator busy between reading the INT3 and using it. */
#define RUN_UP		100
#define TICKS_PER_ROUND	2000

static _Atomic uint8_t *code;
static atomic_int started, patched, traps;

static void count_trap(int number)
{
	traps += number == SIGTRAP;
}

static void stay_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set));
}

static void *patch(void *unused)
{
	stay_on(1);
	for (int round = 1; round <= ROUNDS; round++) {
		unsigned long long due;

		while (started != round)
			;
		due = __rdtsc() + round * TICKS_PER_ROUND;
		while (__rdtsc() < due)
			;
		code[RUN_UP] = NOP;
		patched = round;
	}
	return unused;
}

static bool traps_now(void)
{
	int before = traps;

	((void (*)(void))code)();
	return traps != before;
}

int main(void)
{
	unsigned int leaf;
	pthread_t patcher;
	int stale = 0;

	code = mmap(NULL, RUN_UP + 2, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(code != MAP_FAILED);
	signal(SIGTRAP, count_trap);
	must(pthread_create(&patcher, NULL, patch, NULL));
	stay_on(0);

	for (int round = 1; round <= ROUNDS; round++) {
		for (int i = 0; i < RUN_UP; i++)
			code[i] = i % 2 ? POP_RAX : PUSH_RAX;
		code[RUN_UP] = INT3;
		code[RUN_UP + 1] = RET;
		/* An INT3 that is there must still trap. */
		if (round == 1)
			check(traps_now());

		started = round;
		traps_now();
		while (patched != round)
			;
		__get_cpuid(0, &leaf, &leaf, &leaf, &leaf);
		stale += traps_now();
	}
	must(pthread_join(patcher, NULL));
	printf("%d\n", stale);
	return 0;
}
