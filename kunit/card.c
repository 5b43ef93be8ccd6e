// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A card made of RAM. It checks nothing: the cases judge what it was told. */

#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/vmalloc.h>

#include "card.h"
#include "fw/cmdq.h"
#include "fw/ddr/ddr.h"
#include "hmc/ddr/ddr.h"

#define HCR		0x80680
#define HCR_GO		BIT(23)
#define MAD_DATA	64

/* A card with 128 MiB of hidden memory at 0x8_1000_0000, of which firmware keeps 6 */
void card_reset_answers(struct card *card)
{
	static const u32 limits[0x100 / 4] = {
		[0x10 / 4] = 0x10100a18, 0x600a0000, 0x00110718, 0x00180006,
		[0x20 / 4] = 0x40400418, 0x00000018, 0x00070007, 0x00000018,
		[0x34 / 4] = 0x000f4382, 0x00000005, 0x00030006,
		[0x44 / 4] = 0x00340347, 0x1003000c,
		[0x50 / 4] = 0x003c03f0,
		[0x60 / 4] = 0x0006000d, 0x00180000,
		[0x80 / 4] = 0x01000100, 0x00200020, 0x00400040, 0x00200020,
	};
	static const u32 firmware[0x100 / 4] = {
		3, 0x03b60005, 1, 4,
		[0x20 / 4] = 8, 0x17a00000, 8, 0x17ffffff, 0, 0xfe91f000, 16,
	};
	static const u32 ddr[0x100 / 4] = { 8, 0x10000000, 8, 0x17ffffff, 0x13 };
	static const u32 adapter[0x100 / 4] = { 0x15b3, 0x5a44, 0xa1, 0, 39 << 24 };

	cpu_to_be32_array(card->limits_box, limits, ARRAY_SIZE(limits));
	cpu_to_be32_array(card->fw_box, firmware, ARRAY_SIZE(firmware));
	cpu_to_be32_array(card->ddr_box, ddr, ARRAY_SIZE(ddr));
	cpu_to_be32_array(card->adapter_box, adapter, ARRAY_SIZE(adapter));
}

/* The memory behind a bus address, or NULL if it is in no mailbox */
static void *mailbox(struct card *card, const struct card_command *command, u32 offset)
{
	u64 address = address_at(command->hcr, offset);
	int i;

	for (i = 0; i < TAVOR_COMMAND_SLOTS; i++) {
		const struct tavor_slot *slot = &card->fw.cmdq.slots[i];

		if (address == slot->in.dma)
			return slot->in.cpu;
		if (address == slot->out.dma)
			return slot->out.cpu;
	}
	return NULL;
}

/* Ports are 4X SDR and down. P_Key n is 0xffff - n, and GUID n of port p ends in p * 256 + n. */
static void answer_mad(const struct card_command *command, u8 *response)
{
	u32 port = command_modifier(command) & 0xff, block = word_at(command->box, 20);
	u8 *data = response + MAD_DATA;
	u32 i;

	memcpy(response, command->box, 256);
	response[3] = 0x81;
	switch (word_at(command->box, 16) >> 16) {
	case 0x14:
		for (i = 0; i < 8; i++) {
			set_word(data, 8 * i, 0x0002c902);
			set_word(data, 8 * i + 4, port * 256 + block * 8 + i);
		}
		break;
	case 0x15:
		set_word(data, 8, 0xfe800000);
		set_word(data, 28, 0x00030302);
		set_word(data, 32, 0x11220011);
		break;
	case 0x16:
		for (i = 0; i < 32; i++)
			((__be16 *)data)[i] = cpu_to_be16(0xffff - block * 32 - i);
		break;
	}
}

/* Gives the running command an immediate output. */
void card_set_output(struct card *card, u32 value)
{
	set_word(card->registers + HCR, 0x10, value);
}

static void answer(struct card *card, const struct card_command *command)
{
	void *out = mailbox(card, command, 0x0c);

	switch (command_opcode(command)) {
	case OP_QUERY_FW:
		memcpy(out, card->fw_box, sizeof(card->fw_box));
		break;
	case OP_QUERY_DDR:
		memcpy(out, card->ddr_box, sizeof(card->ddr_box));
		break;
	case OP_QUERY_DEV_LIM:
		memcpy(out, card->limits_box, sizeof(card->limits_box));
		break;
	case OP_QUERY_ADAPTER:
		memcpy(out, card->adapter_box, sizeof(card->adapter_box));
		break;
	case OP_QUERY_QP:
		memcpy(out, card->qp_box, sizeof(card->qp_box));
		break;
	case OP_QUERY_SRQ:
		memcpy(out, card->srq_box, sizeof(card->srq_box));
		break;
	case OP_MAD_IFC:
		answer_mad(command, out);
		break;
	case OP_MGID_HASH:
		/* The MGID's last byte, so that a case can choose its collisions */
		card_set_output(card, word_at(command->box, 12) & 0xff);
		break;
	}
	if (card->observer)
		card->observer(card, command);
}

/* Returns the status. */
static u32 execute(struct card *card)
{
	struct card_command *command = &card->history[card->commands++ % CARD_HISTORY];

	memcpy(command->hcr, card->registers + HCR, sizeof(command->hcr));
	command->mailbox = mailbox(card, command, 0x00);
	if (command->mailbox)
		memcpy(command->box, command->mailbox, sizeof(command->box));
	if (card->commands == card->refused)
		return card->status;
	answer(card, command);
	return 0;
}

static int run_firmware(void *data)
{
	struct card *card = data;
	void __iomem *control = card->fw.cr + HCR + 0x18;

	while (!kthread_should_stop()) {
		if (ioread32be(control) & HCR_GO)
			iowrite32be(execute(card) << 24, control);
		usleep_range(300, 600);
	}
	return 0;
}

/* The latest command with this opcode. Without one, the case ends. */
const struct card_command *card_saw(struct kunit *test, struct card *card, u32 opcode)
{
	const struct card_command *found = NULL;
	u32 i;

	for (i = card->commands - min_t(u32, card->commands, CARD_HISTORY); i < card->commands; i++)
		if (command_opcode(&card->history[i % CARD_HISTORY]) == opcode)
			found = &card->history[i % CARD_HISTORY];
	KUNIT_ASSERT_NOT_NULL_MSG(test, found, "no command %#x", opcode);
	return found;
}

static void wire_up(struct card *card)
{
	struct tavor_fw *fw = &card->fw;

	/* Stopping the card then touches no configuration space. */
	card->pdev.error_state = pci_channel_io_perm_failure;
	card->hmc_ops = tavor_ddr_hmc_ops;
	card->timeout_ms = 60 * MSEC_PER_SEC;
	fw->ops = &tavor_ddr_fw_ops;
	fw->hca_type = "KUnit";
	fw->pdev = &card->pdev;
	fw->dev = &card->platform->dev;
	fw->wq = system_long_wq;
	fw->cr = (void __iomem __force *)card->registers;
	fw->cmd_timeout_ms = &card->timeout_ms;
	fw->uars.kernel_page = (void __iomem __force *)card->doorbells;
	fw->uars.kernel_index = CARD_UAR;
	spin_lock_init(&fw->uars.lock);
	tavor_health_init(fw);
	card_reset_answers(card);
}

/* Returns a card whose command channel works, or NULL. */
struct card *card_create(void)
{
	static const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_AUTO,
		.dma_mask = U64_MAX,
	};
	struct card *card = kzalloc_obj(*card);

	if (!card)
		return NULL;
	card->registers = vzalloc(HCR + SZ_4K);
	if (!card->registers)
		goto err_card;
	card->platform = platform_device_register_full(&info);
	if (IS_ERR(card->platform))
		goto err_card;

	wire_up(card);
	if (tavor_cmdq_init(&card->fw))
		goto err_platform;
	card->thread = kthread_run(run_firmware, card, "tavor_firmware");
	if (!IS_ERR(card->thread))
		return card;

	tavor_cmdq_cleanup(&card->fw);
err_platform:
	platform_device_unregister(card->platform);
err_card:
	vfree(card->registers);
	kfree(card);
	return NULL;
}

/* Queries the card and lays out its memory. */
int card_start(struct card *card, const struct tavor_request *request)
{
	int err = card_query(card) ?:
		  tavor_hmc_init(&card->hmc, &card->fw, &card->hmc_ops, request);

	card->has_hmc = !err;
	return err;
}

/* Undoes card_start(), and stops a mem-free card's firmware. */
void card_stop(struct card *card)
{
	if (card->has_hmc)
		tavor_hmc_cleanup(&card->hmc);
	card->has_hmc = false;
	if (card->fw.priv)
		card->fw.ops->stop(&card->fw);
}

void card_destroy(struct card *card)
{
	card_stop(card);
	kthread_stop(card->thread);
	tavor_cmdq_cleanup(&card->fw);
	platform_device_unregister(card->platform);
	vfree(card->registers);
	kfree(card);
}

int card_case_init(struct kunit *test)
{
	test->priv = card_create();
	return test->priv ? 0 : -ENOMEM;
}

void card_case_exit(struct kunit *test)
{
	if (test->priv)
		card_destroy(test->priv);
}

MODULE_DESCRIPTION("KUnit tests for ib_tavor");
MODULE_LICENSE("Dual BSD/GPL");
