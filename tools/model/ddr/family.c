/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The family's table of operations, and those too small for another file. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "ddr.h"

/* The event cause register, with a bit for each EQ. */
enum {
    REG_CAUSE_HIGH = 0x80700,
    REG_CAUSE_LOW = 0x80704,
    REG_CLEAR_CAUSE_HIGH = 0x80708,
    REG_CLEAR_CAUSE_LOW = 0x8070c,
};

static const TavorCommandType ddr_commands[] = {
    { 0x01, "SYS_EN", tavor_ddr_sys_en, IF_DISABLED, 0xd, 0, OUT_IMMEDIATE },
    { 0x02, "SYS_DIS", tavor_ddr_sys_dis, IF_ENABLED, 1, 0, 0 },
    { 0x03, "QUERY_DEV_LIM", tavor_ddr_query_dev_lim, IF_STARTED, 1, 0, 0x100 },
    { 0x04, "QUERY_FW", tavor_ddr_query_fw, IF_STARTED, 1, 0, 0x100 },
    { 0x05, "QUERY_DDR", tavor_ddr_query_ddr, IF_STARTED, 1, 0, 0x100 },
    { 0x06, "QUERY_ADAPTER", tavor_ddr_query_adapter, IF_STARTED, 1, 0, 0x100 },
    { 0x13, "SW2HW_EQ", tavor_ddr_sw2hw_eq, IF_RUNNING, 1, 0x40, 0 },
    { 0x14, "HW2SW_EQ", tavor_ddr_hw2sw_eq, IF_RUNNING, 3, 0, 0x40 },
    { 0x15, "QUERY_EQ", tavor_ddr_query_eq, IF_RUNNING, 1, 0, 0x40 },
    { 0x16, "SW2HW_CQ", tavor_ddr_sw2hw_cq, IF_RUNNING, 1, 0x40, 0 },
    { 0x17, "HW2SW_CQ", tavor_ddr_hw2sw_cq, IF_RUNNING, 3, 0, 0x40 },
    { 0x18, "QUERY_CQ", tavor_ddr_query_cq, IF_RUNNING, 1, 0, 0x40 },
    { 0x2c, "RESIZE_CQ", tavor_ddr_resize_cq, IF_RUNNING, 3,
      0x40, OUT_IMMEDIATE },
    { 0x35, "SW2HW_SRQ", tavor_ddr_sw2hw_srq, IF_RUNNING, 1, 0x20, 0 },
    { 0x36, "HW2SW_SRQ", tavor_ddr_hw2sw_srq, IF_RUNNING, 3, 0, 0x20 },
    { 0x37, "QUERY_SRQ", tavor_ddr_query_srq, IF_RUNNING, 1, 0, 0x20 },
    { }
};

static bool tavor_ddr_init(Tavor *t, Error **errp)
{
    if (t->has_local_memory || t->has_checksums) {
        error_setg(errp, "only a mem-free card takes %s",
                   t->has_checksums ? "ipoib-checksum" : "local-memory");
        return false;
    }
    return tavor_memory_init(t, errp);
}

static bool tavor_ddr_read_register(Tavor *t, hwaddr address, uint32_t *value)
{
    switch (address) {
    case REG_CAUSE_HIGH:
        *value = tavor_fault_read_causes(t, t->event_causes >> 32);
        return true;
    case REG_CAUSE_LOW:
        *value = tavor_fault_read_causes(t, t->event_causes);
        return true;
    default:
        return false;
    }
}

static bool tavor_ddr_write_register(Tavor *t, hwaddr address, uint32_t value)
{
    switch (address) {
    case REG_CLEAR_CAUSE_HIGH:
        t->event_causes &= ~((uint64_t)value << 32);
        return true;
    case REG_CLEAR_CAUSE_LOW:
        t->event_causes &= ~(uint64_t)value;
        return true;
    default:
        return false;
    }
}

static void tavor_ddr_check_store(Tavor *t, uint64_t offset,
                                  const uint8_t *bytes, unsigned size)
{
    tavor_ddr_check_write(t, offset, size);
    tavor_regions_watch_store(t, offset, bytes, size);
}

static uint32_t tavor_ddr_mpt_key(uint32_t key)
{
    return key;
}

/* The smallest MTT segment has 64 bytes. */
static uint64_t tavor_ddr_mtt_address(const Tavor *t G_GNUC_UNUSED,
                                      const uint8_t *mpt)
{
    return ldq_be_p(mpt + MPT_MTT) & ~63ULL;
}

static uint64_t tavor_ddr_rdb_address(const Tavor *t, uint32_t low_half)
{
    return (uint64_t)tavor_get(t->hca, HCA_RDB_BASE_HIGH) << 32 | low_half;
}

static uint32_t tavor_ddr_name_wqe(const TavorQP *qp G_GNUC_UNUSED,
                                   TavorWQELink link,
                                   const uint8_t *cqe G_GNUC_UNUSED)
{
    return link.address | link.units;
}

static void store_link(uint8_t *to, TavorWQELink link)
{
    tavor_set(to, LINK_ADDRESS, link.address >> 6);
    tavor_set(to, LINK_OPCODE, link.opcode);
    tavor_set(to, LINK_FENCE, link.fence);
    tavor_set(to, LINK_UNITS, link.units);
}

static void tavor_ddr_query_queues(const TavorQP *qp, uint8_t *context)
{
    store_link(context + QPC_NEXT_SEND, tavor_ddr_qp(qp)->sq.next);
    store_link(context + QPC_NEXT_RECEIVE, tavor_ddr_qp(qp)->rq.next);
}

const TavorFamily tavor_ddr_family = {
    .state_size = sizeof(TavorDDR),
    .init = tavor_ddr_init,
    .reset = tavor_memory_free,
    .commands = ddr_commands,
    .log_in_flight = 6,
    .features = FEATURE_EVENT_CAUSES,
    /* 2.5 and 5 Gb/s, at ten bits a byte. */
    .ns_per_byte = { [1] = 4, [3] = 2 },

    .read_register = tavor_ddr_read_register,
    .write_register = tavor_ddr_write_register,
    .doorbells = BIT(DOORBELL_SEND / 8) | BIT(DOORBELL_RECEIVE / 8) |
                 BIT(DOORBELL_CQ / 8) | BIT(DOORBELL_EQ / 8),
    .doorbell = tavor_ddr_doorbell,
    .check_store = tavor_ddr_check_store,
    .local_dma = tavor_ddr_dma,

    .reserved = {
        [TABLE_QP] = 1024, [TABLE_SRQ] = 64, [TABLE_CQ] = 128, [TABLE_MPT] = 16,
        [TABLE_RESERVED_MTT] = 16,
    },
    .place_tables = tavor_ddr_place_tables,
    .clear_tables = tavor_ddr_clear_tables,
    .context_offset = tavor_ddr_offset,
    .context_copy = tavor_memory_copy,

    .invalid_mpt_states = BIT(MPT_INVALID),
    .mpt_key = tavor_ddr_mpt_key,
    .mtt_address = tavor_ddr_mtt_address,
    .check_mpt = tavor_ddr_check_mpt,

    .qp_size = sizeof(TavorDDRQP),
    .schedule_queue = QPC_SCHEDULE_QUEUE,
    .rdb_address = tavor_ddr_rdb_address,
    .name_wqe = tavor_ddr_name_wqe,
    .fetch_send = tavor_ddr_fetch_send,
    .fetch_receive = tavor_ddr_fetch_receive,
    .receives_posted = tavor_ddr_receives_posted,
    .flush_sends = tavor_ddr_flush_sends,
    .flush_receives = tavor_ddr_flush_receives,
    .query_queues = tavor_ddr_query_queues,
    .free_queues = tavor_ddr_discard_sends,
    .read_address_vector = tavor_ddr_read_address_vector,
};
