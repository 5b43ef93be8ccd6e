/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Doorbell records: counters in a UAR's context, which only the host writes. */
#include "qemu/osdep.h"
#include "icm.h"

static TavorTableKind record_owner_table(TavorRecordType type)
{
    switch (type) {
    case RECORD_CQ_CONSUMER:
    case RECORD_CQ_ARM:
        return TABLE_CQ;
    case RECORD_SRQ:
        return TABLE_SRQ;
    default:
        return TABLE_QP;
    }
}

static uint64_t record_address(const Tavor *t, uint32_t uar, uint32_t index)
{
    return tavor_object_offset(t, TABLE_UAR_CONTEXT, uar) +
           (uint64_t)index * RECORD_SIZE;
}

TavorStatus tavor_record_check(Tavor *t, const TavorCommand *cmd, uint32_t uar,
                               uint32_t index)
{
    const TavorTable *contexts = &t->tables[TABLE_UAR_CONTEXT];

    if (uar >= contexts->count ||
        index >= tavor_table_entry_size(contexts) / RECORD_SIZE) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "UAR %u has no doorbell record %u", uar, index);
    }
    /* The kernel has queues before it lets any process have one. */
    t->kernel_uar = t->kernel_uar ?: uar;
    return tavor_context_require(t, cmd, record_address(t, uar, index),
                                 RECORD_SIZE, "UAR context");
}

TavorStatus tavor_record_check_pair(Tavor *t, const TavorCommand *cmd,
                                    uint32_t uar, uint32_t low, uint32_t high)
{
    TavorStatus status = tavor_record_check(t, cmd, uar, low) ?:
                         tavor_record_check(t, cmd, uar, high);

    if (!status && low >= high) {
        tavor_misuse(t, uar, VIOLATION_DOORBELL,
                     "%s: record %u of the low group is not below record %u "
                     "of the high group", tavor_command_name(t, cmd->opcode),
                     low, high);
    }
    return status;
}

TavorRecord tavor_record_claim(const TavorObject *queue, TavorRecordType type,
                               uint32_t uar, uint32_t index)
{
    uint64_t address = record_address(queue->card, uar, index);

    tavor_icm_claim(queue->card, queue, CLAIM_RECORD, record_owner_table(type),
                    address, RECORD_SIZE);
    return (TavorRecord) { address, uar, index, type, queue };
}

/* libmthca labels a record only after its queue is made, so check it here. */
bool tavor_record_read(const TavorRecord *record, uint32_t *counter)
{
    Tavor *t = record->queue->card;
    uint8_t bytes[RECORD_SIZE] QEMU_ALIGNED(RECORD_SIZE);

    if (!tavor_map_copy(t, &tavor_icm(t)->maps[AREA_ICM], record->address,
                        bytes, RECORD_SIZE, false)) {
        return false;
    }
    /* What the record announces was written before it. */
    smp_rmb();
    if (tavor_get(bytes, RECORD_TYPE) != record->type ||
        tavor_get(bytes, RECORD_QUEUE) != record->queue->number) {
        tavor_misuse(t, record->uar, VIOLATION_DOORBELL,
                     "record %u has type %u for queue 0x%x, not %u for 0x%x",
                     record->index, tavor_get(bytes, RECORD_TYPE),
                     tavor_get(bytes, RECORD_QUEUE), record->type,
                     record->queue->number);
    }
    *counter = tavor_get(bytes, RECORD_COUNTER);
    return true;
}

uint32_t tavor_record_count_wqes(const TavorWorkQueue *wq)
{
    const TavorRecord *record = &wq->record;
    uint32_t counter;
    uint16_t count;

    if (!tavor_record_read(record, &counter)) {
        return 0;
    }
    count = counter - wq->counter;
    if (count > work_queue_size(wq)) {
        tavor_misuse(record->queue->card, record->uar, VIOLATION_RING,
                     "the record of %s 0x%x announces %u WQEs, of at most %u",
                     tavor_table_name(record_owner_table(record->type)),
                     record->queue->number, count, work_queue_size(wq));
        return 0;
    }
    return count;
}
