/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The multicast group table (MGM): a hash table with chained overflow. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "command.h"
#include "qp.h"

enum {
    MGM_NEXT = FLD(0x00, 31, 6),
    MGM_GID = 0x10,
    MGM_MEMBERS = 0x20,
    MEMBER_VALID = FLAG(0, 31),
    MEMBER_QPN = FLD(0, 23, 0),
};

static unsigned mgm_entry_size(const Tavor *t)
{
    return 1 << tavor_get(t->hca, HCA_LOG_MGM_SIZE);
}

static uint64_t mgm_offset(const Tavor *t, uint32_t index)
{
    return t->tables[TABLE_MGM].offset + index * mgm_entry_size(t);
}

static void mgm_read(Tavor *t, uint32_t index, uint8_t *entry)
{
    tavor_context_read(t, mgm_offset(t, index), entry, mgm_entry_size(t));
}

static bool mgm_is_in_use(Tavor *t, uint32_t index)
{
    uint8_t gid[GID_SIZE];

    tavor_context_read(t, mgm_offset(t, index) + MGM_GID, gid, GID_SIZE);
    return !buffer_is_zero(gid, GID_SIZE);
}

static uint32_t mgm_hash_size(const Tavor *t)
{
    return tavor_get(t->hca, HCA_MGM_HASH_SIZE) ?: t->tables[TABLE_MGM].count;
}

/* The real hash is unknown. This one lets tests make collisions easily. */
static uint32_t mgm_hash(const Tavor *t, const uint8_t *gid)
{
    uint32_t sum = 0;

    for (int i = 0; i < GID_SIZE; i += 2) {
        sum += lduw_be_p(gid + i);
    }
    return sum % mgm_hash_size(t);
}

static bool mgm_find_group(Tavor *t, const uint8_t *gid, uint8_t *entry)
{
    uint32_t count = t->tables[TABLE_MGM].count, index = mgm_hash(t, gid);

    for (uint32_t hops = 0; hops < count && index < count; hops++) {
        mgm_read(t, index, entry);
        if (!memcmp(entry + MGM_GID, gid, GID_SIZE)) {
            return true;
        }
        index = tavor_get(entry, MGM_NEXT);
        if (!index) {
            return false;
        }
    }
    tavor_violation(t, VIOLATION_LAYOUT, "multicast chain %u has no end",
                    mgm_hash(t, gid));
    return false;
}

void tavor_multicast_deliver(TavorPort *port, const TavorPacket *packet)
{
    Tavor *t = port->card;
    uint8_t group[1 << MAX_LOG_MGM_SIZE];

    if (t->faults.multicast_lost ||
        !mgm_find_group(t, packet->grh + GRH_DGID, group)) {
        return;
    }
    for (unsigned at = MGM_MEMBERS; at < mgm_entry_size(t); at += 4) {
        TavorQP *qp;

        if (!tavor_get(group + at, MEMBER_VALID)) {
            continue;
        }
        qp = tavor_object_find(t, TABLE_QP, tavor_get(group + at, MEMBER_QPN));
        if (qp && qp_can_receive(qp) && qp_port(qp) == port) {
            tavor_datagram_receive(qp, port, packet);
        }
    }
}

static TavorStatus mgm_check_index(Tavor *t, const TavorCommand *cmd)
{
    if (cmd->modifier >= t->tables[TABLE_MGM].count) {
        return tavor_refuse(t, cmd, STATUS_BAD_INDEX,
                            "entry %u is outside the table", cmd->modifier);
    }
    return STATUS_OK;
}

TavorStatus tavor_read_mgm(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = mgm_check_index(t, cmd);

    if (!status) {
        cmd->out_size = mgm_entry_size(t);
        mgm_read(t, cmd->modifier, cmd->out);
    }
    return status;
}

TavorStatus tavor_write_mgm(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = mgm_check_index(t, cmd);
    uint32_t next;

    if (status) {
        return status;
    }
    if (!tavor_mailbox_copy(t, cmd, cmd->input, cmd->in, mgm_entry_size(t),
                            false)) {
        return STATUS_INTERNAL;
    }
    next = tavor_get(cmd->in, MGM_NEXT);
    if (next && (next < tavor_get(t->hca, HCA_MGM_HASH_SIZE) ||
                 next >= t->tables[TABLE_MGM].count ||
                 !mgm_is_in_use(t, next))) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "entry %u links to %u, no overflow entry in use",
                            cmd->modifier, next);
    }
    tavor_context_write(t, mgm_offset(t, cmd->modifier), cmd->in,
                        mgm_entry_size(t));
    return STATUS_OK;
}

TavorStatus tavor_mgid_hash(Tavor *t, TavorCommand *cmd)
{
    cmd->result = mgm_hash(t, cmd->in);
    return STATUS_OK;
}
