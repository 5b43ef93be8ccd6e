/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The family's table of operations, and those too small for another file. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "icm.h"

enum { ALWAYS = IF_DISABLED | IF_STARTED };

static const TavorCommandType icm_commands[] = {
    /* Linux sends this where it means DISABLE_LAM. */
    { 0x02, "SYS_DIS", tavor_icm_disable_lam, IF_DISABLED, 1, 0, 0 },
    { 0x03, "QUERY_DEV_LIM", tavor_icm_query_dev_lim, IF_STARTED, 1, 0, 0x100 },
    { 0x04, "QUERY_FW", tavor_icm_query_fw, ALWAYS, 1, 0, 0x100 },
    { 0x06, "QUERY_ADAPTER", tavor_icm_query_adapter, IF_STARTED, 1, 0, 0x100 },
    { 0x08, "CLOSE_HCA", tavor_icm_close_hca, IF_RUNNING, 3, 0, 0 },
    { 0x13, "SW2HW_EQ", tavor_icm_sw2hw_eq, IF_RUNNING, 1, 0x40, 0 },
    { 0x14, "HW2SW_EQ", tavor_icm_hw2sw_eq, IF_RUNNING, 3, 0, 0x40 },
    { 0x15, "QUERY_EQ", tavor_icm_query_eq, IF_RUNNING, 1, 0, 0x40 },
    { 0x16, "SW2HW_CQ", tavor_icm_sw2hw_cq, IF_RUNNING, 1, 0x40, 0 },
    { 0x17, "HW2SW_CQ", tavor_icm_hw2sw_cq, IF_RUNNING, 3, 0, 0x40 },
    { 0x18, "QUERY_CQ", tavor_icm_query_cq, IF_RUNNING, 1, 0, 0x40 },
    { 0x2c, "RESIZE_CQ", tavor_icm_resize_cq, IF_RUNNING, 2, 0x40, 0 },
    { 0x35, "SW2HW_SRQ", tavor_icm_sw2hw_srq, IF_RUNNING, 1, SRQC_SIZE, 0 },
    { 0x36, "HW2SW_SRQ", tavor_icm_hw2sw_srq, IF_RUNNING, 3, 0, SRQC_SIZE },
    { 0x37, "QUERY_SRQ", tavor_icm_query_srq, IF_RUNNING, 1, 0, SRQC_SIZE },
    { 0xff6, "RUN_FW", tavor_icm_run_fw, IF_DISABLED, 1, 0, 0 },
    { 0xff7, "DISABLE_LAM", tavor_icm_disable_lam, IF_DISABLED, 1, 0, 0 },
    { 0xff8, "ENABLE_LAM", tavor_icm_enable_lam, IF_DISABLED, 3, 0, 0x100 },
    { 0xff9, "UNMAP_ICM", tavor_icm_unmap, IF_STARTED, 1, 0, 0 },
    { 0xffa, "MAP_ICM", tavor_icm_map, IF_STARTED, 1, 0, 0 },
    { 0xffb, "UNMAP_ICM_AUX", tavor_icm_unmap_aux, IF_STARTED, 1, 0, 0 },
    { 0xffc, "MAP_ICM_AUX", tavor_icm_map_aux, IF_ENABLED, 1, 0, 0 },
    { 0xffd, "SET_ICM_SIZE", tavor_icm_set_size, IF_ENABLED, 1,
      0, OUT_IMMEDIATE },
    { 0xffe, "UNMAP_FA", tavor_icm_unmap_fa, ALWAYS, 1, 0, 0 },
    { 0xfff, "MAP_FA", tavor_icm_map_fa, IF_DISABLED, 1, 0, 0 },
    { }
};

static bool tavor_icm_init(Tavor *t, Error **errp)
{
    TavorICM *icm = tavor_icm(t);

    QTAILQ_INIT(&icm->marked_claims);
    QTAILQ_INIT(&icm->watched);
    timer_init_ns(&icm->patrol_timer, QEMU_CLOCK_VIRTUAL, tavor_icm_patrol, t);
    timer_init_ns(&icm->watch_timer, QEMU_CLOCK_VIRTUAL, tavor_icm_poll_watched,
                  t);
    if (t->has_local_memory && t->chip->sinai) {
        error_setg(errp, "an MT25204 cannot have local-memory");
        return false;
    }
    if (t->has_local_memory) {
        return tavor_memory_init(t, errp);
    }
    if (t->ddr_hidden || t->ddr_mib != DEFAULT_DDR_MIB) {
        error_setg(errp, "a mem-free card takes ddr and ddr-hidden only with "
                   "local-memory=on");
        return false;
    }
    return true;
}

static void tavor_icm_reset(Tavor *t)
{
    tavor_icm_drop_maps(t);
    timer_del(&tavor_icm(t)->watch_timer);
    tavor_icm(t)->local_memory_enabled = false;
    tavor_memory_free(t);
}

static void tavor_icm_print_state(const Tavor *t, GString *text)
{
    const TavorPageMap *maps = tavor_icm(t)->maps;
    const TavorTable *uars = &t->tables[TABLE_UAR_CONTEXT];
    uint64_t record_bytes = 0;

    if (uars->size) {
        record_bytes = tavor_map_count_bytes(&maps[AREA_ICM], uars->offset,
                                             uars->size);
    }
    tavor_stats_print(text, "firmware_pages", maps[AREA_FIRMWARE].pages);
    tavor_stats_print(text, "aux_pages", maps[AREA_AUX].pages);
    tavor_stats_print(text, "icm_pages", maps[AREA_ICM].pages);
    tavor_stats_print(text, "doorbell_pages", record_bytes / ICM_PAGE);
}

static bool tavor_icm_doorbell(Tavor *t, uint32_t page, unsigned offset,
                               const uint8_t *doorbell)
{
    return offset == DOORBELL_SEND ? tavor_icm_send_doorbell(t, page, doorbell)
                                   : tavor_icm_cq_doorbell(t, page, doorbell);
}

static uint32_t tavor_icm_mpt_key(uint32_t key)
{
    return ror32(key, 8);
}

const TavorFamily tavor_icm_family = {
    .state_size = sizeof(TavorICM),
    .init = tavor_icm_init,
    .reset = tavor_icm_reset,
    .commands = icm_commands,
    .log_in_flight = 4,
    .features = FEATURE_ICM,
    .print_state = tavor_icm_print_state,
    /* A quarter, an eighth and a half of 10 Gb/s, at ten bits a byte. */
    .ns_per_byte = { [1] = 4, [2] = 8, [3] = 2 },
    /* iPXE writes the codes of a later card. */
    .ignored_rates = 0xf0,

    .write_register = tavor_icm_write_eq_register,
    .doorbells = BIT(DOORBELL_SEND / 8) | BIT(DOORBELL_CQ / 8),
    .doorbell = tavor_icm_doorbell,

    .reserved = {
        [TABLE_QP] = 1024, [TABLE_SRQ] = 64, [TABLE_CQ] = 128, [TABLE_MPT] = 16,
        [TABLE_EXTENDED_QP] = 1024, [TABLE_RESERVED_MTT] = 16,
    },
    .place_tables = tavor_icm_place_tables,
    .clear_tables = tavor_icm_drop_claims,
    .context_offset = tavor_icm_offset,
    .context_copy = tavor_icm_copy,
    .context_is_backed = tavor_icm_is_mapped,
    .claim_entry = tavor_icm_claim_entry,
    .release_claims = tavor_icm_release_claims,
    .check_host_memory = tavor_icm_check_marks,

    .invalid_mpt_states = BIT(MPT_INVALID) | BIT(MPT_FREE),
    .mpt_key = tavor_icm_mpt_key,
    .mtt_address = tavor_icm_mtt_address,
    .check_mpt = tavor_icm_check_mpt,

    .update_consumer = tavor_icm_update_consumer,
    .name_wqe = tavor_icm_name_wqe,

    .qp_size = sizeof(TavorICMQP),
    .schedule_queue = QPC_SCHEDULE_QUEUE,
    .rdb_address = tavor_icm_rdb_address,
    .check_queues = tavor_icm_check_queues,
    .start_queues = tavor_icm_start_queues,
    .fetch_send = tavor_icm_fetch_send,
    .fetch_receive = tavor_icm_fetch_receive,
    .receives_posted = tavor_icm_receives_posted,
    .flush_sends = tavor_icm_flush_sends,
    .flush_receives = tavor_icm_flush_receives,
    .query_queues = tavor_icm_query_queues,
    .free_queues = tavor_icm_free_queues,
    .read_address_vector = tavor_icm_read_address_vector,
    .insert_checksums = tavor_icm_insert_checksums,
    .report_checksums = tavor_icm_report_checksums,
};
