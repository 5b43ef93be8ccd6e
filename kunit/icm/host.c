// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The DMA API has no seam for tests. So the driver's files that lend host memory
 * to the card are compiled a second time here, with their allocations diverted.
 */

#include <linux/dma-mapping.h>

#include "host.h"

struct host host;

/* The sizes of the allocations, by their first page of the bus */
static DEFINE_XARRAY(sizes);

static void *host_alloc(struct device *dev, size_t size, dma_addr_t *bus, gfp_t gfp)
{
	void *cpu;

	host.insistent_requests += !(gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL));
	if ((host.only_single_pages && size > PAGE_SIZE) ||
	    atomic_long_read(&host.bytes) + size > host.most_bytes)
		return NULL;
	cpu = dma_alloc_coherent(dev, size, bus, gfp);
	if (cpu) {
		atomic_long_add(size, &host.bytes);
		xa_store(&sizes, *bus / SZ_4K, xa_mk_value(size), GFP_KERNEL);
	}
	return cpu;
}

static void host_free(struct device *dev, size_t size, void *cpu, dma_addr_t bus)
{
	size_t offset;

	for (offset = 0; offset < size; offset += SZ_4K)
		mem_free_rule(!mem_free_has_page(bus + offset) || tavor_failed(&mem_free.card->fw),
			      "a page is freed only when it is unmapped, or the card is stopped");
	atomic_long_sub(size, &host.bytes);
	xa_erase(&sizes, bus / SZ_4K);
	dma_free_coherent(dev, size, cpu, bus);
}

/* Frees what the driver has had to leave to a stopped card. */
void host_free_all(struct card *card)
{
	unsigned long page;
	void *size;

	xa_for_each(&sizes, page, size)
		host_free(card->fw.dev, xa_to_value(size), mem_free_page(page),
			  (dma_addr_t)page * SZ_4K);
}

extern const struct tavor_hmc_ops host_hmc_ops;

#define dma_alloc_coherent	host_alloc
#define dma_free_coherent	host_free
#define tavor_icm_hmc_ops	host_hmc_ops

#include "fw/buf.c"
#include "fw/icm/boot.c"
#include "fw/icm/map.c"
#include "hmc/icm/chunks.c"
#include "hmc/icm/records.c"
#include "hmc/icm/tables.c"

int host_case_init(struct kunit *test)
{
	static struct tavor_fw_ops fw_ops;
	struct card *card = mem_free_create();

	if (!card)
		return -ENOMEM;
	host = (struct host) { .most_bytes = LONG_MAX };
	fw_ops = tavor_icm_fw_ops;
	fw_ops.start = tavor_icm_start_firmware;
	fw_ops.stop = tavor_icm_stop_firmware;
	card->fw.ops = &fw_ops;
	card->hmc_ops = host_hmc_ops;
	test->priv = card;
	return 0;
}

void host_case_exit(struct kunit *test)
{
	card_case_exit(test);
	mem_free_forget();
	mem_free_expect_no_broken_rule(test);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&host.bytes), 0);
}

/* The steps of a start that come before INIT_HCA. card_stop() undoes those that worked. */
int host_start(struct card *card, const struct tavor_request *request)
{
	struct tavor_fw *fw = &card->fw;
	int err = fw->ops->start(fw) ?: fw->ops->query_caps(fw) ?:
		  tavor_hmc_init(&card->hmc, fw, &card->hmc_ops, request);

	card->has_hmc = !err;
	return err;
}

/* The tables are the default ones, but for the multicast table, which is all mapped. */
struct card *host_started_card(struct kunit *test)
{
	static const struct tavor_request request = {
		.count[TAVOR_TABLE_MCG] = 64,
		.log_segment = 3,
	};

	KUNIT_ASSERT_EQ(test, host_start(test->priv, &request), 0);
	return test->priv;
}
