// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Lends host memory to the card, and takes it back. */

#include <linux/log2.h>

#include "fw/cmdq.h"
#include "fw/icm/icm.h"

/* The part of a buffer that is yet to be mapped */
struct tavor_icm_cursor {
	const struct tavor_buf *buf;
	u32 offset;
	u32 size;
	u64 icm_address;	/* of the buffer's start, for MAP_ICM */
	u16 opcode;
};

/* Takes as much as is aligned to its own size, both on the bus and in ICM. */
static struct tavor_icm_piece tavor_icm_next_piece(struct tavor_icm_cursor *cursor)
{
	const struct tavor_buf *buf = cursor->buf;
	u32 shift, within = cursor->offset & buf->mask;
	u64 bus = buf->chunks[cursor->offset >> buf->shift].dma + within;
	u64 icm = cursor->opcode == TAVOR_CMD_MAP_ICM ? cursor->icm_address + cursor->offset : 0;

	shift = ilog2(min(cursor->size - cursor->offset, buf->chunk_size - within));
	shift = __ffs64(bus | icm | BIT(shift));
	cursor->offset += BIT(shift);
	return (struct tavor_icm_piece) {
		.icm_address = cpu_to_be64(icm),
		.bus_address = cpu_to_be64(bus | (shift - TAVOR_ICM_PAGE_SHIFT)),
	};
}

/* Maps as much as one command takes. To the caller, a refusal is a lack of memory. */
static int tavor_icm_map_some(struct tavor_fw *fw, struct tavor_icm_cursor *cursor)
{
	struct tavor_icm_piece *list;
	u32 count = 0;
	int err;

	list = kmalloc_array(TAVOR_ICM_MAX_PIECES, sizeof(*list), TAVOR_GFP_MAY_FAIL);
	if (!list)
		return -ENOMEM;
	while (count < TAVOR_ICM_MAX_PIECES && cursor->offset < cursor->size)
		list[count++] = tavor_icm_next_piece(cursor);
	err = tavor_cmd_write(fw, cursor->opcode, count, list, count * sizeof(*list));
	kfree(list);
	return err && !tavor_failed(fw) ? -ENOMEM : err;
}

/* Backs @pages of ICM with the start of @buf. One command must do, so that a failure maps none. */
int tavor_icm_cmd_map(struct tavor_fw *fw, u64 address, const struct tavor_buf *buf, u32 pages)
{
	struct tavor_icm_cursor cursor = {
		.buf = buf,
		.size = pages * TAVOR_ICM_PAGE_SIZE,
		.icm_address = address,
		.opcode = TAVOR_CMD_MAP_ICM,
	};

	if (WARN_ON_ONCE(pages > TAVOR_ICM_MAX_PIECES))
		return -EINVAL;
	return tavor_icm_map_some(fw, &cursor);
}

int tavor_icm_cmd_map_page(struct tavor_fw *fw, u64 address, dma_addr_t page)
{
	struct tavor_chunk chunk = { .dma = page };
	struct tavor_buf buf = { .chunks = &chunk, .chunk_size = TAVOR_ICM_PAGE_SIZE };

	return tavor_icm_cmd_map(fw, address, &buf, 1);
}

/* On return the card cannot reach the pages. */
void tavor_icm_cmd_unmap(struct tavor_fw *fw, u64 address, u32 pages)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_UNMAP_ICM,
		.modifier = pages,
		.input = address,
	};

	tavor_cmd_release(fw, &cmd);
}

/* For memory that was lent. Firmware runs from it, so it is lost if DMA could not be stopped. */
void tavor_icm_buf_free(struct tavor_fw *fw, struct tavor_buf *buf)
{
	if (tavor_failed(fw) && READ_ONCE(fw->dma_goes_on))
		buf->count = 0;
	tavor_buf_free(fw->dev, buf);
}

static void tavor_icm_area_unmap(struct tavor_fw *fw, u16 unmap)
{
	struct tavor_cmd cmd = { .opcode = unmap };

	tavor_cmd_release(fw, &cmd);
}

/* Gives firmware zeroed memory for its own use. @map and @unmap are the area's opcodes. */
int tavor_icm_area_alloc(struct tavor_fw *fw, struct tavor_buf *area, u32 pages, u16 map,
			 u16 unmap)
{
	struct tavor_icm_cursor cursor = {
		.buf = area,
		.size = pages * TAVOR_ICM_PAGE_SIZE,
		.opcode = map,
	};
	bool begun = false;
	int err;

	err = tavor_buf_alloc(fw->dev, area, cursor.size);
	if (err)
		return err;

	while (cursor.offset < cursor.size) {
		err = tavor_icm_map_some(fw, &cursor);
		if (err)
			goto err_unmap;
		begun = true;
	}
	fw->host_pages += pages;
	return 0;

err_unmap:
	if (begun)
		tavor_icm_area_unmap(fw, unmap);
	tavor_icm_buf_free(fw, area);
	return err;
}

void tavor_icm_area_free(struct tavor_fw *fw, struct tavor_buf *area, u32 pages, u16 unmap)
{
	tavor_icm_area_unmap(fw, unmap);
	tavor_icm_buf_free(fw, area);
	fw->host_pages -= pages;
}
