// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Command channel
 *
 * Firmware takes commands through the HCR, its command register. Until the EQs
 * exist the driver polls the HCR, one command at a time; from then on it posts up
 * to 32 and sleeps until their events arrive. Each of those slots owns its mailboxes,
 * so a command never fails for lack of memory.
 *
 * A command that reaches its timeout stops the card, and a stopped card fails
 * every command at once. A dead card thus costs one wait.
 */

#include <linux/bitfield.h>
#include <linux/dmapool.h>
#include <linux/iopoll.h>
#include <linux/tavor/names.h>
#include <trace/events/tavor.h>

#include "fw/cmdq.h"
#include "fw/eq.h"
#include "fw/io.h"

/* Also the alignment. Only lists of pages need more than TAVOR_MAILBOX_SIZE. */
#define BOX_SIZE	SZ_4K

#define HCR_POLL_US	50
#define EQ_POLL_JIFFIES	(HZ / 5)

static int tavor_status_to_errno(u8 status)
{
	switch (status) {
	case TAVOR_STATUS_OK:
		return 0;
	case TAVOR_STATUS_BAD_OPCODE:
		return -EOPNOTSUPP;
	case TAVOR_STATUS_BAD_PARAMETER:
	case TAVOR_STATUS_BAD_QP_STATE:
	case TAVOR_STATUS_CQ_TOO_FULL:
		return -EINVAL;
	case TAVOR_STATUS_OBJECT_BUSY:
	case TAVOR_STATUS_WINDOWS_BOUND:
		return -EBUSY;
	case TAVOR_STATUS_BEYOND_LIMITS:
		return -ENOMEM;
	case TAVOR_STATUS_MAD_DROPPED:
		return -EBADMSG;
	default:
		return -EIO;
	}
}

/* These are no fault of the card's, and any process or any peer can cause most of them. */
static bool tavor_status_is_routine(u8 status)
{
	return status == TAVOR_STATUS_BAD_QP_STATE || status == TAVOR_STATUS_CQ_TOO_FULL ||
	       status == TAVOR_STATUS_MAD_DROPPED || status == TAVOR_STATUS_NO_CARD_MEMORY;
}

static int tavor_cmd_time_out(struct tavor_fw *fw, const struct tavor_cmd *cmd,
			      unsigned int timeout_ms)
{
	tavor_card_timed_out(fw, tavor_opcode_name(cmd->opcode), timeout_ms);
	return -ETIMEDOUT;
}

static bool tavor_hcr_ready(struct tavor_fw *fw, u32 *control)
{
	*control = tavor_read_cr(fw, TAVOR_HCR_CONTROL);
	return !(*control & TAVOR_HCR_GO) || PCI_POSSIBLE_ERROR(*control) || tavor_failed(fw);
}

/* Waits for the go bit to clear, and stores the control word in @control. */
static int tavor_hcr_wait(struct tavor_fw *fw, const struct tavor_cmd *cmd, u32 *control)
{
	unsigned int timeout_ms = READ_ONCE(*fw->cmd_timeout_ms);
	bool settled;

	if (tavor_failed(fw))
		return -EIO;
	/* The bit is nearly always clear already, which spares reading the clock. */
	if (!tavor_hcr_ready(fw, control) &&
	    read_poll_timeout(tavor_hcr_ready, settled, settled, HCR_POLL_US,
			      (u64)timeout_ms * USEC_PER_MSEC, true, fw, control))
		return tavor_cmd_time_out(fw, cmd, timeout_ms);

	if (PCI_POSSIBLE_ERROR(*control))
		tavor_card_stop(fw, "its registers read as all ones");
	return tavor_failed(fw) ? -EIO : 0;
}

static void tavor_hcr_write(struct tavor_fw *fw, u32 offset, u32 first, u32 second)
{
	if (fw->ops->wide_hcr) {
		tavor_write_words(first, second, fw->cr + offset);
	} else {
		iowrite32be(first, fw->cr + offset);
		iowrite32be(second, fw->cr + offset + sizeof(u32));
	}
}

static int tavor_hcr_post(struct tavor_fw *fw, const struct tavor_slot *slot,
			  const struct tavor_cmd *cmd, bool by_event)
{
	u64 output = cmd->out_size ? slot->out.dma : 0;
	u64 input = cmd->in_size ? slot->in.dma : cmd->input;
	u32 control, tag = FIELD_PREP(TAVOR_HCR_TOKEN, slot->token);
	int err;

	lockdep_assert_held(&fw->cmdq.hcr_lock);
	err = tavor_hcr_wait(fw, cmd, &control);
	if (err)
		return err;

	tavor_hcr_write(fw, TAVOR_HCR_INPUT, upper_32_bits(input), lower_32_bits(input));
	tavor_hcr_write(fw, TAVOR_HCR_MODIFIER, cmd->modifier, upper_32_bits(output));
	tavor_hcr_write(fw, TAVOR_HCR_OUTPUT_LO, lower_32_bits(output), tag);
	/* The parameters, and entries that the host has written, come before the go bit. */
	wmb();
	iowrite32be(TAVOR_HCR_GO | FIELD_PREP(TAVOR_HCR_EVENT, by_event) |
		    FIELD_PREP(TAVOR_HCR_OP_MOD, cmd->op_mod) |
		    FIELD_PREP(TAVOR_HCR_OPCODE, cmd->opcode), fw->cr + TAVOR_HCR_CONTROL);
	/* A mutex does not order this write before another CPU's look at the go bit. */
	wmb();
	return 0;
}

static int tavor_cmd_run_polled(struct tavor_fw *fw, struct tavor_slot *slot, struct tavor_cmd *cmd)
{
	u32 control;
	int err;

	mutex_lock(&fw->cmdq.hcr_lock);
	err = tavor_hcr_post(fw, slot, cmd, false) ?: tavor_hcr_wait(fw, cmd, &control);
	if (!err) {
		cmd->status = FIELD_GET(TAVOR_HCR_STATUS, control);
		if (cmd->wants_output)
			cmd->output = (u64)ioread32be(fw->cr + TAVOR_HCR_OUTPUT_HI) << 32 |
				      ioread32be(fw->cr + TAVOR_HCR_OUTPUT_LO);
	}
	mutex_unlock(&fw->cmdq.hcr_lock);
	return err;
}

static bool tavor_cmd_pending(struct tavor_fw *fw, const struct tavor_slot *slot)
{
	return READ_ONCE(slot->waiting) && !tavor_failed(fw);
}

/* Also polls the command EQ, so that a lost interrupt is not mistaken for a dead card. */
static int tavor_cmd_wait_event(struct tavor_fw *fw, struct tavor_slot *slot,
				const struct tavor_cmd *cmd)
{
	unsigned long start = jiffies;

	for (;;) {
		unsigned int timeout_ms;

		wait_for_completion_timeout(&slot->done, EQ_POLL_JIFFIES);
		if (tavor_cmd_pending(fw, slot))
			tavor_vector_drain(fw->cmdq.vector);
		if (!tavor_cmd_pending(fw, slot))
			return 0;
		if (cmd->give_up_ms &&
		    time_after(jiffies, start + msecs_to_jiffies(cmd->give_up_ms)))
			return -ENOLINK;

		timeout_ms = READ_ONCE(*fw->cmd_timeout_ms);
		if (time_after(jiffies, start + msecs_to_jiffies(timeout_ms)))
			return tavor_cmd_time_out(fw, cmd, timeout_ms);
	}
}

static int tavor_cmd_run_by_event(struct tavor_fw *fw, struct tavor_slot *slot,
				  struct tavor_cmd *cmd)
{
	struct tavor_cmdq *cmdq = &fw->cmdq;
	int err;

	spin_lock_irq(&cmdq->lock);
	slot->token += TAVOR_COMMAND_SLOTS;
	slot->waiting = true;
	reinit_completion(&slot->done);
	spin_unlock_irq(&cmdq->lock);

	mutex_lock(&cmdq->hcr_lock);
	err = tavor_hcr_post(fw, slot, cmd, true);
	mutex_unlock(&cmdq->hcr_lock);
	if (!err)
		err = tavor_cmd_wait_event(fw, slot, cmd);

	spin_lock_irq(&cmdq->lock);
	if (!err && slot->waiting)
		err = -EIO;
	if (!err) {
		cmd->status = slot->status;
		cmd->output = slot->output;
	}
	slot->waiting = false;
	spin_unlock_irq(&cmdq->lock);
	return err;
}

/* Completes the command that the event names. Returns false if none is waiting for it. */
bool tavor_cmdq_event(struct tavor_fw *fw, const struct tavor_eqe *eqe)
{
	u16 token = be32_get_bits(eqe->object, TAVOR_EQE_TOKEN);
	struct tavor_slot *slot = &fw->cmdq.slots[token % TAVOR_COMMAND_SLOTS];
	bool expected;

	spin_lock(&fw->cmdq.lock);
	expected = slot->waiting && slot->token == token;
	if (expected) {
		slot->status = be32_get_bits(eqe->detail, TAVOR_EQE_STATUS);
		slot->output = be64_to_cpu(eqe->output);
		WRITE_ONCE(slot->waiting, false);
		complete(&slot->done);
	}
	spin_unlock(&fw->cmdq.lock);
	return expected;
}

/* Wakes every waiting command, so that it sees that the card has stopped. */
void tavor_cmdq_wake(struct tavor_cmdq *cmdq)
{
	unsigned long flags;
	int i;

	spin_lock_irqsave(&cmdq->lock, flags);
	for_each_set_bit(i, &cmdq->taken, TAVOR_COMMAND_SLOTS)
		complete(&cmdq->slots[i].done);
	spin_unlock_irqrestore(&cmdq->lock, flags);
}

static struct tavor_slot *tavor_cmdq_get_slot(struct tavor_cmdq *cmdq)
{
	int i;

	down(&cmdq->available);
	do {
		i = find_first_zero_bit(&cmdq->taken, TAVOR_COMMAND_SLOTS);
	} while (i == TAVOR_COMMAND_SLOTS || test_and_set_bit_lock(i, &cmdq->taken));
	return &cmdq->slots[i];
}

static void tavor_cmdq_put_slot(struct tavor_cmdq *cmdq, struct tavor_slot *slot)
{
	clear_bit_unlock(slot - cmdq->slots, &cmdq->taken);
	up(&cmdq->available);
}

static void tavor_fill_mailboxes(struct tavor_slot *slot, const struct tavor_cmd *cmd)
{
	size_t used = cmd->in_size + cmd->in_tail_size;
	void *box = slot->in.cpu;

	if (cmd->in_size) {
		memcpy(box, cmd->in, cmd->in_size);
		if (cmd->encode_tail)
			cmd->encode_tail(box + cmd->in_size, cmd->in_tail, cmd->in_tail_size);
		else if (cmd->in_tail)
			memcpy(box + cmd->in_size, cmd->in_tail, cmd->in_tail_size);
		/* At least one word of zeros: WRITE_MTT pads its list with it. */
		if (used < BOX_SIZE)
			memset(box + used, 0,
			       max_t(ssize_t, TAVOR_MAILBOX_SIZE - used, sizeof(u64)));
	}
	/* What the card leaves unwritten must not show an earlier caller's bytes. */
	if (cmd->out)
		memset(slot->out.cpu, 0, cmd->out_size);
}

static void tavor_cmd_log_status(struct tavor_fw *fw, const struct tavor_cmd *cmd)
{
	const char *opcode = tavor_opcode_name(cmd->opcode);
	const char *status = tavor_status_name(cmd->status);

	if (tavor_status_is_routine(cmd->status)) {
		dev_dbg(fw->dev, "%s (modifier %#x) refused: %s\n", opcode, cmd->modifier, status);
		return;
	}
	tavor_count(fw, TAVOR_COUNT_COMMAND_ERRORS);
	dev_err_ratelimited(fw->dev, "%s (modifier %#x) failed: %s (%#04x)\n", opcode,
			    cmd->modifier, status, cmd->status);
}

/**
 * tavor_cmd_exec() - run a firmware command and wait for its end
 * @fw: the card
 * @cmd: the command, which also receives the results
 *
 * Return: 0, or a negative errno. After an error the command has had no
 * effect, or has been given up as @cmd asked, or else the card is stopped.
 */
int tavor_cmd_exec(struct tavor_fw *fw, struct tavor_cmd *cmd)
{
	struct tavor_cmdq *cmdq = &fw->cmdq;
	struct tavor_slot *slot;
	int err;

	if (tavor_failed(fw)) {
		dev_dbg(fw->dev, "%s not sent: the card is stopped\n",
			tavor_opcode_name(cmd->opcode));
		return -EIO;
	}

	slot = tavor_cmdq_get_slot(cmdq);
	tavor_fill_mailboxes(slot, cmd);
	tavor_count(fw, TAVOR_COUNT_COMMANDS);
	trace_tavor_cmd_start(fw->dev, cmd->opcode, cmd->op_mod, cmd->modifier);

	err = cmdq->vector ? tavor_cmd_run_by_event(fw, slot, cmd) :
			     tavor_cmd_run_polled(fw, slot, cmd);
	if (!err)
		err = tavor_status_to_errno(cmd->status);
	if (!err && cmd->out)
		memcpy(cmd->out, slot->out.cpu, cmd->out_size);

	trace_tavor_cmd_done(fw->dev, cmd->opcode, cmd->status, err);
	tavor_cmdq_put_slot(cmdq, slot);

	if (cmd->status)
		tavor_cmd_log_status(fw, cmd);
	return err;
}

/* Runs a command on @object that has only an input mailbox. */
int tavor_cmd_write(struct tavor_fw *fw, u16 opcode, u32 object, const void *in, size_t size)
{
	struct tavor_cmd cmd = { .opcode = opcode, .modifier = object, .in = in, .in_size = size };

	return tavor_cmd_exec(fw, &cmd);
}

/* Runs a command on @object that has only an output mailbox. */
int tavor_cmd_query(struct tavor_fw *fw, u16 opcode, u32 object, void *out, size_t size)
{
	struct tavor_cmd cmd = {
		.opcode = opcode,
		.modifier = object,
		.out = out,
		.out_size = size,
	};

	return tavor_cmd_exec(fw, &cmd);
}

/**
 * tavor_cmd_release() - run a command that takes memory away from the card
 * @fw: the card
 * @cmd: the command
 *
 * If it fails the card is stopped, so the caller may free the memory either way.
 */
void tavor_cmd_release(struct tavor_fw *fw, struct tavor_cmd *cmd)
{
	if (tavor_cmd_exec(fw, cmd))
		tavor_card_stop(fw, "%s failed: %s", tavor_opcode_name(cmd->opcode),
				tavor_status_name(cmd->status));
}

/* Takes a queue back from the card, which wants a mailbox for the final context. */
void tavor_cmd_hw2sw(struct tavor_fw *fw, u16 opcode, u32 object)
{
	struct tavor_cmd cmd = {
		.opcode = opcode,
		.modifier = object,
		.out_size = TAVOR_MAILBOX_SIZE,
	};

	tavor_cmd_release(fw, &cmd);
}

static u32 tavor_cmdq_usable_slots(struct tavor_fw *fw)
{
	return fw->cmdq.vector ? min_t(u32, fw->caps.commands, TAVOR_COMMAND_SLOTS) : 1;
}

/* Waits for running commands. Later ones complete on @vector, or with NULL are polled. */
void tavor_cmdq_use_events(struct tavor_fw *fw, struct tavor_vector *vector)
{
	u32 i;

	for (i = 0; i < tavor_cmdq_usable_slots(fw); i++)
		down(&fw->cmdq.available);
	fw->cmdq.vector = vector;
	for (i = 0; i < tavor_cmdq_usable_slots(fw); i++)
		up(&fw->cmdq.available);
}

void tavor_cmdq_use_polling(struct tavor_fw *fw)
{
	tavor_cmdq_use_events(fw, NULL);
}

static bool tavor_mailbox_alloc(struct tavor_cmdq *cmdq, struct tavor_mailbox *box)
{
	box->cpu = dma_pool_alloc(cmdq->boxes, GFP_KERNEL, &box->dma);
	return box->cpu;
}

static void tavor_mailbox_free(struct tavor_cmdq *cmdq, struct tavor_mailbox *box)
{
	if (box->cpu)
		dma_pool_free(cmdq->boxes, box->cpu, box->dma);
}

void tavor_cmdq_cleanup(struct tavor_fw *fw)
{
	struct tavor_cmdq *cmdq = &fw->cmdq;
	int i;

	for (i = 0; i < TAVOR_COMMAND_SLOTS; i++) {
		tavor_mailbox_free(cmdq, &cmdq->slots[i].in);
		tavor_mailbox_free(cmdq, &cmdq->slots[i].out);
	}
	dma_pool_destroy(cmdq->boxes);
}

/* The channel outlives restarts, so the card can be stopped at any time. */
int tavor_cmdq_init(struct tavor_fw *fw)
{
	struct tavor_cmdq *cmdq = &fw->cmdq;
	int i;

	sema_init(&cmdq->available, 1);
	mutex_init(&cmdq->hcr_lock);
	spin_lock_init(&cmdq->lock);
	cmdq->boxes = dma_pool_create("tavor_mailbox", fw->dev, BOX_SIZE, BOX_SIZE, 0);
	if (!cmdq->boxes)
		return -ENOMEM;

	for (i = 0; i < TAVOR_COMMAND_SLOTS; i++) {
		struct tavor_slot *slot = &cmdq->slots[i];

		init_completion(&slot->done);
		slot->token = i;
		if (!tavor_mailbox_alloc(cmdq, &slot->in) ||
		    !tavor_mailbox_alloc(cmdq, &slot->out)) {
			tavor_cmdq_cleanup(fw);
			return -ENOMEM;
		}
	}
	return 0;
}
