/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that lend the card pages, and access to ICM through them. */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    MAX_LIST_ENTRIES = 256,
    LIST_ENTRY_SIZE = 16,
    LIST_ICM_ADDRESS = 0x00,
    LIST_BUS_ADDRESS = 0x08,
    LIST_LOG_PAGES = FLD(0x0c, 5, 0),
    MAX_LOG_PAGES = 26,
};

/* This fits the one published case: 310 pages for 629104 KiB. */
static uint64_t aux_pages_needed(const Tavor *t)
{
    return DIV_ROUND_UP(tavor_icm(t)->size, 512 * ICM_PAGE) + 2;
}

bool tavor_icm_aux_is_mapped(const Tavor *t)
{
    return tavor_icm(t)->marked_pages[AREA_AUX];
}

bool tavor_icm_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset)
{
    *offset = address;
    return address < tavor_icm(t)->size && size <= tavor_icm(t)->size - address;
}

bool tavor_icm_is_mapped(const Tavor *t, uint64_t address, uint64_t size)
{
    return tavor_map_count_bytes(&tavor_icm(t)->maps[AREA_ICM], address,
                                 size) == size;
}

/* A read that fails gives zeros. */
void tavor_icm_copy(Tavor *t, uint64_t address, void *buf, size_t size,
                    bool write)
{
    if (tavor_map_copy(t, &tavor_icm(t)->maps[AREA_ICM], address, buf, size,
                       write)) {
        return;
    }
    if (!tavor_icm_is_mapped(t, address, size)) {
        tavor_violation(t, VIOLATION_ICM,
                        "%s of %zu bytes at 0x%" PRIx64 ", which are not "
                        "mapped", write ? "write" : "read", size, address);
    }
    if (!write) {
        memset(buf, 0, size);
    }
}

static TavorStatus check_unused(Tavor *t, const TavorCommand *cmd,
                                uint64_t address, uint64_t size,
                                bool records_count)
{
    g_autofree char *use = NULL;

    tavor_icm_vacate(t, address, size);
    use = tavor_icm_describe_use(t, address, size, records_count);
    if (use) {
        tavor_violation(t, VIOLATION_ICM,
                        "%s: the %" PRIu64 " pages at 0x%" PRIx64 " hold %s",
                        tavor_command_name(t, cmd->opcode), size / ICM_PAGE,
                        address, use);
        return STATUS_BUSY;
    }
    return STATUS_OK;
}

/* It is tried in a map of its own, so that a refusal unmaps nothing. */
static bool piece_is_too_dirty(Tavor *t, TavorArea area, uint64_t address,
                               uint64_t size, uint64_t bus_address)
{
    TavorPageMap trial = { 0 };
    bool refused;

    tavor_map_add(&trial, address, size, bus_address);
    refused = tavor_icm_refuses_dirty_pages(t, area, &trial);
    tavor_map_clear(&trial);
    return refused;
}

static TavorStatus map_piece(Tavor *t, const TavorCommand *cmd, TavorArea area,
                             const uint8_t *entry)
{
    TavorPageMap *map = &tavor_icm(t)->maps[area];
    unsigned log = tavor_get(entry, LIST_LOG_PAGES);
    uint64_t size = (uint64_t)ICM_PAGE << MIN(log, MAX_LOG_PAGES);
    uint64_t bus_address = ldq_be_p(entry + LIST_BUS_ADDRESS) & -ICM_PAGE;
    uint64_t address = area == AREA_ICM
                       ? ldq_be_p(entry + LIST_ICM_ADDRESS) & -ICM_PAGE
                       : map->pages * ICM_PAGE;

    if (log > MAX_LOG_PAGES || bus_address % size) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "no piece of 2^%u pages can be at 0x%" PRIx64, log,
                            bus_address);
    }
    if (address > MAX_ICM_SIZE - size || tavor_map_is_full(map)) {
        return tavor_refuse(t, cmd, STATUS_BEYOND_LIMITS,
                            "no room for 2^%u pages at 0x%" PRIx64, log,
                            address);
    }
    /* Linux maps a process's doorbell page again for each first user of it. */
    if (area == AREA_ICM && check_unused(t, cmd, address, size, false)) {
        return STATUS_BUSY;
    }
    /* Before INIT_HCA, nothing says which pages of ICM may be dirty. */
    if ((area != AREA_ICM || t->state == FIRMWARE_RUNNING) &&
        piece_is_too_dirty(t, area, address, size, bus_address)) {
        return STATUS_INTERNAL;
    }
    tavor_map_add(map, address, size, bus_address);
    return STATUS_OK;
}

/* The pieces before one that is refused stay mapped. */
static TavorStatus map_list(Tavor *t, const TavorCommand *cmd, TavorArea area)
{
    uint8_t list[MAX_LIST_ENTRIES][LIST_ENTRY_SIZE];
    TavorStatus status = STATUS_OK;

    if (!cmd->modifier || cmd->modifier > MAX_LIST_ENTRIES) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "a page list cannot have %u entries",
                            cmd->modifier);
    }
    if (!tavor_mailbox_copy(t, cmd, cmd->input, list,
                            cmd->modifier * LIST_ENTRY_SIZE, false)) {
        return STATUS_INTERNAL;
    }
    for (unsigned i = 0; !status && i < cmd->modifier; i++) {
        status = map_piece(t, cmd, area, list[i]);
    }
    return status;
}

static TavorStatus check_hca_closed(Tavor *t, const TavorCommand *cmd)
{
    if (t->state == FIRMWARE_RUNNING) {
        tavor_violation(t, VIOLATION_ICM, "%s: the HCA is still open",
                        tavor_command_name(t, cmd->opcode));
        return STATUS_BAD_FIRMWARE_STATE;
    }
    return STATUS_OK;
}

/* The auxiliary area holds the map of ICM, so that goes too. */
static void drop_aux_area(Tavor *t)
{
    TavorICM *icm = tavor_icm(t);

    tavor_map_clear(&icm->maps[AREA_ICM]);
    tavor_map_clear(&icm->maps[AREA_AUX]);
    icm->marked_pages[AREA_AUX] = 0;
}

void tavor_icm_drop_maps(Tavor *t)
{
    TavorICM *icm = tavor_icm(t);

    drop_aux_area(t);
    tavor_map_clear(&icm->maps[AREA_FIRMWARE]);
    icm->marked_pages[AREA_FIRMWARE] = 0;
    icm->marks_spoiled = false;
    icm->size = 0;
    timer_del(&icm->patrol_timer);
}

TavorStatus tavor_icm_map_fa(Tavor *t, TavorCommand *cmd)
{
    return map_list(t, cmd, AREA_FIRMWARE);
}

TavorStatus tavor_icm_unmap_fa(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = check_hca_closed(t, cmd);

    if (!status) {
        tavor_icm_check_marks(t);
        t->stats.icm_pages_left += tavor_icm(t)->maps[AREA_ICM].pages;
        tavor_firmware_reset(t);
        tavor_icm_drop_maps(t);
    }
    return status;
}

TavorStatus tavor_icm_set_size(Tavor *t, TavorCommand *cmd)
{
    if (tavor_icm(t)->maps[AREA_AUX].pages) {
        return tavor_refuse(t, cmd, STATUS_BAD_FIRMWARE_STATE,
                            "the auxiliary area is mapped already");
    }
    if (!cmd->input || cmd->input > MAX_ICM_SIZE) {
        return tavor_refuse(t, cmd, STATUS_BEYOND_LIMITS,
                            "ICM cannot have %" PRIu64 " bytes", cmd->input);
    }
    tavor_icm(t)->size = cmd->input;
    cmd->result = aux_pages_needed(t);
    return STATUS_OK;
}

TavorStatus tavor_icm_map_aux(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;

    if (!tavor_icm(t)->size) {
        return tavor_refuse(t, cmd, STATUS_BAD_FIRMWARE_STATE,
                            "SET_ICM_SIZE must come first");
    }
    status = map_list(t, cmd, AREA_AUX);
    if (!status && !tavor_icm_aux_is_mapped(t) &&
        tavor_icm(t)->maps[AREA_AUX].pages >= aux_pages_needed(t) &&
        !tavor_icm_mark_area(t, AREA_AUX, aux_pages_needed(t))) {
        return STATUS_INTERNAL;
    }
    return status;
}

TavorStatus tavor_icm_unmap_aux(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = check_hca_closed(t, cmd);

    if (!status) {
        tavor_icm_check_area(t, AREA_AUX);
        t->stats.icm_pages_left += tavor_icm(t)->maps[AREA_ICM].pages;
        drop_aux_area(t);
    }
    return status;
}

TavorStatus tavor_icm_map(Tavor *t, TavorCommand *cmd)
{
    if (!tavor_icm_aux_is_mapped(t)) {
        tavor_violation(t, VIOLATION_ICM,
                        "MAP_ICM: the auxiliary area is not all mapped");
        return STATUS_BAD_FIRMWARE_STATE;
    }
    return map_list(t, cmd, AREA_ICM);
}

/* Linux unmaps more than it has mapped, so holes are no mistake. */
TavorStatus tavor_icm_unmap(Tavor *t, TavorCommand *cmd)
{
    TavorPageMap *map = &tavor_icm(t)->maps[AREA_ICM];
    uint64_t address = cmd->input, size = (uint64_t)cmd->modifier * ICM_PAGE;
    TavorStatus status;

    if (!size || address % ICM_PAGE || address >= MAX_ICM_SIZE) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "there are no %u pages at 0x%" PRIx64,
                            cmd->modifier, address);
    }
    /* A hole in the middle of a piece makes two of it. */
    if (tavor_map_is_full(map) &&
        tavor_icm_is_mapped(t, address - 1, size + 2)) {
        return STATUS_BEYOND_LIMITS;
    }
    status = check_unused(t, cmd, address, size, true);
    if (!status) {
        tavor_map_remove(map, address, size);
    }
    return status;
}
