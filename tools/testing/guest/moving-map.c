// SPDX-License-Identifier: GPL-2.0
/*
 * Read one card's register while another CPU maps and unmaps a second card.
 * Print how many reads were wrong. Neither card may have a driver.
 */
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define BAR0_SIZE	0x100000
#define HCR_IN_PARAM	0x80680
#define PATTERN		0x1234abcd
#define ROUNDS		1000

static atomic_bool finished;

static int open_file(const char *address, const char *name)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/%s", address, name);
	fd = open(path, O_RDWR);
	check(fd >= 0);
	return fd;
}

static void *move_map(void *address)
{
	int config = open_file(address, "config");
	uint8_t command;

	check_equal(pread(config, &command, 1, PCI_COMMAND), 1);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		command ^= PCI_COMMAND_MEMORY;
		check_equal(pwrite(config, &command, 1, PCI_COMMAND), 1);
	}
	finished = true;
	return NULL;
}

int main(int argc, char **argv)
{
	_Atomic uint32_t *word;
	pthread_t mover;
	long wrong = 0;
	void *bar;

	if (argc != 3)
		fail("usage: moving-map STEADY_ADDRESS MOVING_ADDRESS");
	bar = mmap(NULL, BAR0_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		   open_file(argv[1], "resource0"), 0);
	check(bar != MAP_FAILED);
	word = bar + HCR_IN_PARAM;
	atomic_store_explicit(word, PATTERN, memory_order_relaxed);

	must(pthread_create(&mover, NULL, move_map, argv[2]));
	do {
		wrong += *word != PATTERN;
	} while (!finished);
	must(pthread_join(mover, NULL));
	printf("%ld\n", wrong);
	return 0;
}
