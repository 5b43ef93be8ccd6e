// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keeps the map of ICM, so that cases find entries as the card would, and checks page lists. */

#include <linux/io.h>

#include "hmc/icm/icm.h"
#include "mem_free.h"

struct mem_free mem_free;

/* By page of ICM, the page of the bus that backs it */
static DEFINE_XARRAY(icm_map);
/* By page of the bus, the opcode that gave it to the card */
static DEFINE_XARRAY(lent_pages);

/* An MT25204's limits, but with two ports, checksum offload and small areas for firmware */
void mem_free_reset_answers(struct card *card)
{
	static const u32 firmware[0x50 / 4] = {
		21 << 16 | 5, 3, 0, 4,
		[0x20 / 4] = 7, 0xfe900000 + INTERRUPT_CLEAR,
		[0x30 / 4] = 7, 0xfe91f000, 16,
		[0x40 / 4] = 7, 0xfe900000 + EQ_ARM, 7, 0xfe900000 + EQ_COUNTERS,
	};
	static const u32 limits[][2] = {
		{ 0x10, 0x0e0e0a18 }, { 0x20, 0x1040041e }, { 0x24, 0 }, { 0x44, 0x003703c7 },
		{ 0x50, 0x001e01f0 }, { 0x54, 0x001e01f0 }, { 0x90, 0x00080040 },
		{ 0xa0, 0x7f }, { 0xa4, 0xc0000000 },
	};
	int i;

	card_reset_answers(card);
	cpu_to_be32_array(card->fw_box, firmware, ARRAY_SIZE(firmware));
	for (i = 0; i < ARRAY_SIZE(limits); i++)
		set_word(card->limits_box, limits[i][0], limits[i][1]);
	mem_free.aux_wanted = 3;
}

void mem_free_rule(bool holds, const char *rule)
{
	if (!holds && !mem_free.broken_rule)
		mem_free.broken_rule = rule;
}

/* The card is a platform device, so its bus addresses are physical. */
void *mem_free_page(unsigned long bus_page)
{
	return phys_to_virt((phys_addr_t)bus_page * SZ_4K);
}

bool mem_free_has_page(dma_addr_t bus)
{
	return xa_load(&lent_pages, bus / SZ_4K);
}

/* The host memory behind an ICM address, or NULL */
void *mem_free_at(u64 address)
{
	void *entry = xa_load(&icm_map, address / SZ_4K);

	return entry ? mem_free_page(xa_to_value(entry)) + address % SZ_4K : NULL;
}

static void take_page(u32 opcode, unsigned long icm_page, unsigned long bus_page)
{
	mem_free_rule(!memchr_inv(mem_free_page(bus_page), 0, SZ_4K), "a page is zeroed");
	mem_free_rule(!xa_insert(&lent_pages, bus_page, xa_mk_value(opcode), GFP_KERNEL),
		      "a page is lent once");
	if (opcode == OP_MAP_ICM)
		mem_free_rule(!xa_insert(&icm_map, icm_page, xa_mk_value(bus_page), GFP_KERNEL),
			      "an ICM address is mapped once");
}

/* Returns the number of pages. */
static u32 take_list(const struct card_command *command)
{
	u32 opcode = command_opcode(command), count = command_modifier(command), total = 0;
	const void *piece = command->mailbox;

	mem_free_rule(count && count <= 256, "a list has 1 to 256 entries");
	for (count = min(count, 256U); count--; piece += 16) {
		u64 icm = address_at(piece, 0x00), bus = address_at(piece, 0x08) & ~0x3fULL;
		u32 i, pages = BIT(word_at(piece, 0x0c) & 0x3f);
		u32 size = pages * SZ_4K;

		mem_free_rule(IS_ALIGNED(bus | icm, size), "a piece is aligned to its size");
		mem_free_rule(opcode == OP_MAP_ICM ? icm + size <= mem_free.icm_size : !icm,
			      "only MAP_ICM has ICM addresses, and those are below its size");
		for (i = 0; i < pages; i++)
			take_page(opcode, icm / SZ_4K + i, bus / SZ_4K + i);
		total += pages;
	}
	return total;
}

/* The card may write to a page to the last. KASAN objects if it is free by then. */
static void return_page(unsigned long bus_page)
{
	set_word(mem_free_page(bus_page), 0, 0xdeadbeef);
	xa_erase(&lent_pages, bus_page);
}

static void return_area(u32 opcode, u32 *pages)
{
	unsigned long bus_page;
	void *entry;

	xa_for_each(&lent_pages, bus_page, entry)
		if (xa_to_value(entry) == opcode)
			return_page(bus_page);
	*pages = 0;
}

static void unmap_icm(unsigned long icm_page, u32 pages)
{
	while (pages--) {
		void *entry = xa_erase(&icm_map, icm_page++);

		if (entry) {
			return_page(xa_to_value(entry));
			mem_free.icm_pages--;
		}
	}
}

static void note_order(u32 opcode)
{
	u32 count = mem_free.ordered;

	if (count < ARRAY_SIZE(mem_free.order) &&
	    (!count || be32_to_cpu(mem_free.order[count - 1]) != opcode))
		mem_free.order[mem_free.ordered++] = cpu_to_be32(opcode);
}

static void observe(struct card *card, const struct card_command *command)
{
	note_order(command_opcode(command));
	switch (command_opcode(command)) {
	case OP_MAP_FA:
		mem_free.firmware_pages += take_list(command);
		break;
	case OP_RUN_FW:
		mem_free_rule(mem_free.firmware_pages >= word_at(card->fw_box, 0x00) >> 16,
			      "firmware has its area before it runs");
		break;
	case OP_SET_ICM_SIZE:
		mem_free.icm_size = command_input(command);
		card_set_output(card, mem_free.aux_wanted);
		break;
	case OP_MAP_ICM_AUX:
		mem_free.aux_pages += take_list(command);
		break;
	case OP_MAP_ICM:
		mem_free_rule(mem_free.aux_pages >= mem_free.aux_wanted,
			      "the auxiliary area comes before ICM");
		mem_free.icm_pages += take_list(command);
		mem_free.maps++;
		break;
	case OP_UNMAP_ICM:
		unmap_icm(command_input(command) / SZ_4K, command_modifier(command));
		mem_free.unmaps++;
		break;
	case OP_UNMAP_ICM_AUX:
		mem_free_rule(!mem_free.icm_pages, "ICM goes before the auxiliary area");
		return_area(OP_MAP_ICM_AUX, &mem_free.aux_pages);
		break;
	case OP_UNMAP_FA:
		mem_free_rule(!mem_free.aux_pages, "the auxiliary area goes before firmware's");
		return_area(OP_MAP_FA, &mem_free.firmware_pages);
		break;
	}
}

/* As a reset does. Call after card_destroy() too. */
void mem_free_forget(void)
{
	xa_destroy(&icm_map);
	xa_destroy(&lent_pages);
	mem_free.firmware_pages = 0;
	mem_free.aux_pages = 0;
	mem_free.icm_pages = 0;
}

/* Returns an MT25208 whose firmware has yet to be started, or NULL. */
struct card *mem_free_create(void)
{
	struct card *card = card_create();

	if (!card)
		return NULL;
	mem_free = (struct mem_free) { .card = card };
	mem_free_reset_answers(card);
	card->pdev.device = 0x6282;
	card->pdev.is_busmaster = true;
	card->fw.ops = &tavor_icm_fw_ops;
	card->hmc_ops = tavor_icm_hmc_ops;
	card->observer = observe;
	return card;
}
