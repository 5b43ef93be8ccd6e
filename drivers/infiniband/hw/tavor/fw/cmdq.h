/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The command channel. Code outside fw/ sends commands through cmd.h. */
#ifndef _TAVOR_FW_CMDQ_H
#define _TAVOR_FW_CMDQ_H

#include <linux/tavor/cmd.h>

#include "fw/fw.h"

struct tavor_cmd {
	u16 opcode;
	u8 op_mod;
	u32 modifier;
	u64 input;		/* if there is no input mailbox */
	/* If set, an event that takes longer gives -ENOLINK, and the card runs on. No mailboxes. */
	u32 give_up_ms;

	/* The input mailbox is in, then in_tail, then zeros. */
	const void *in;
	size_t in_size;
	const void *in_tail;
	size_t in_tail_size;
	/* If set, this converts in_tail on its way into the mailbox. */
	void (*encode_tail)(void *to, const void *from, size_t size);

	/* With a size but no buffer, the output mailbox is thrown away. */
	void *out;
	size_t out_size;

	u64 output;		/* if there is no output mailbox */
	bool wants_output;
	u8 status;
};

int tavor_cmdq_init(struct tavor_fw *fw);
void tavor_cmdq_cleanup(struct tavor_fw *fw);
void tavor_cmdq_use_events(struct tavor_fw *fw, struct tavor_vector *vector);
void tavor_cmdq_use_polling(struct tavor_fw *fw);
bool tavor_cmdq_event(struct tavor_fw *fw, const struct tavor_eqe *eqe);
void tavor_cmdq_wake(struct tavor_cmdq *cmdq);
int tavor_cmd_exec(struct tavor_fw *fw, struct tavor_cmd *cmd);
int tavor_cmd_write(struct tavor_fw *fw, u16 opcode, u32 object, const void *in, size_t size);
int tavor_cmd_query(struct tavor_fw *fw, u16 opcode, u32 object, void *out, size_t size);
void tavor_cmd_release(struct tavor_fw *fw, struct tavor_cmd *cmd);
void tavor_cmd_hw2sw(struct tavor_fw *fw, u16 opcode, u32 object);

#endif
