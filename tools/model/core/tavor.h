/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of the Mellanox InfiniHost MT23108 ("Tavor") InfiniBand adapter.
 *
 * Register writes and doorbells only record what was asked. The engine
 * (engine.c) does the work a moment later, all of it under the BQL.
 */
#ifndef HW_TAVOR_TAVOR_H
#define HW_TAVOR_TAVOR_H

#include "hw/pci/pci_device.h"
#include "qemu/interval-tree.h"
#include "qemu/units.h"
#include "../wire/port.h"

#define TYPE_TAVOR_BRIDGE "tavor-bridge"

enum {
    VENDOR_MELLANOX = 0x15b3,
    DEVICE_MT23108 = 0x5a44,
    DEVICE_MT23108_BRIDGE = 0x5a46,
    DEVICE_MT25208_COMPAT = 0x6278,

    BAR_REGISTERS = 0,
    BAR_UAR = 2,
    BAR_DDR = 4,
    TAVOR_BARS = 3,

    REGISTERS_SIZE = 1 * MiB,
    UAR_AREA_SIZE = 8 * MiB,
    FIRMWARE_AREA_SIZE = 6 * MiB,
    MAX_UARS = UAR_AREA_SIZE / (4 * KiB),
    MAX_EQS = 64,

    ERROR_BUFFER = 0x82a50,
    ERROR_BUFFER_WORDS = 16,
    LOG_MAX_IN_FLIGHT = 6,
    LOG_MAX_CQ_ENTRIES = 17,
    LOG_MAX_SRQS = 10,
};

typedef enum TavorFirmwareState {
    FIRMWARE_DISABLED,
    FIRMWARE_ENABLED,
    FIRMWARE_RUNNING,
} TavorFirmwareState;

typedef enum TavorTableKind {
    /* These hold objects, in the order in which they are given up. */
    TABLE_QP,
    TABLE_SRQ,
    TABLE_CQ,
    TABLE_EQ,
    TABLE_MPT,
    OBJECT_KINDS,
    TABLE_EXTENDED_QP = OBJECT_KINDS,
    TABLE_MGM,
    TABLE_SCRATCH,
    TABLE_RESERVED_MTT,
    TABLE_FIRMWARE,
    TABLE_KINDS,
} TavorTableKind;

typedef struct TavorTable {
    uint64_t offset, size;      /* in card memory */
    uint32_t count;
} TavorTable;

/* The start of every QP, SRQ, CQ, EQ and region. */
typedef struct TavorObject {
    Tavor *card;
    uint32_t number;
    unsigned users;
} TavorObject;

typedef struct TavorCatastrophe {
    uint8_t cause;
    bool quiet, answering, persistent;
    int64_t delay;
} TavorCatastrophe;

typedef enum TavorCommandFaultKind {
    COMMAND_FAILS,
    COMMAND_IS_LATE,
    COMMAND_HANGS,
    COMMAND_STICKS,
} TavorCommandFaultKind;

typedef struct TavorCommandFault {
    TavorCommandFaultKind kind;
    int opcode;                 /* negative: any */
    uint64_t skip, remaining;
    uint8_t status;
    int64_t delay;
} TavorCommandFault;

/* These outlast a reset of the card. */
typedef struct TavorFaults {
    GSList *commands;
    TavorCatastrophe catastrophe;
    bool messages_lost, interrupts_lost, no_srq, off_the_bus, reset_hangs;
} TavorFaults;

typedef struct TavorUARLatch {
    uint32_t word;
    uint8_t offset;             /* of its doorbell; 0 while empty */
} TavorUARLatch;

typedef struct TavorQP TavorQP;
typedef QTAILQ_HEAD(TavorQPList, TavorQP) TavorQPList;

struct Tavor {
    PCIDevice parent_obj;

    /* Properties */
    uint16_t vendor_id, device_id, static_rates;
    uint64_t guid;
    uint32_t ddr_mib, reset_ms;
    uint8_t inta_pin;
    bool ddr_hidden, has_msix, has_srq, loopback, cq_refire;
    char *capture_path, *power_on_fault;

    /* The board */
    MemoryRegion bars[TAVOR_BARS];
    uint64_t bar_sizes[TAVOR_BARS];
    uint8_t power_on_config[PCI_CONFIG_SPACE_SIZE];
    uint8_t **ddr_chunks;
    QEMUTimer reset_timer, catastrophe_timer;
    bool powered, resetting;
    TavorPort ports[TAVOR_PORTS];
    FILE *capture;
    TavorFaults faults;
    TavorStats stats;

    /* Registers */
    uint8_t hcr[HCR_SIZE];
    bool hcr_taken;             /* firmware has seen the present go bit */
    uint64_t event_causes;
    uint32_t error_buffer[ERROR_BUFFER_WORDS];
    TavorUARLatch latches[MAX_UARS];
    bool firmware_dead, reads_all_ones;

    /* Firmware */
    TavorFirmwareState state;
    GQueue in_flight;
    uint64_t ddr_start, node_guid, system_guid;
    int log_srqs;               /* negative: no SRQs */
    uint8_t hca[HCA_SIZE];
    TavorTable tables[TABLE_KINDS];
    GHashTable *objects[OBJECT_KINDS];
    IntervalTreeRoot mtt_claims, rdb_claims;
    uint64_t mtt_entries;
    int8_t event_map[EVENT_TYPES];      /* an EQ number, or negative */
    uint8_t eqs_on_uar[MAX_UARS];
    uint32_t special_qps[2];

    /* The engine */
    QEMUTimer engine_timer;
    TavorQPList runnable, blocked;
    GByteArray *local_packets, *local_spare;
};

static inline int64_t tavor_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static inline uint64_t tavor_ddr_size(const Tavor *t)
{
    return t->ddr_mib * MiB;
}

static inline bool tavor_is_express(const Tavor *t)
{
    return t->device_id == DEVICE_MT25208_COMPAT;
}

static inline bool tavor_is_port(unsigned number)
{
    return number >= 1 && number <= TAVOR_PORTS;
}

static inline TavorPort *tavor_other_port(const TavorPort *port)
{
    return &port->card->ports[TAVOR_PORTS - port->number];
}

/* device.c */
void tavor_start_reset(Tavor *t);
void tavor_finish_reset(Tavor *t);

/* bridge.c: @bridge may be any device, or none. */
void tavor_bridge_start_reset(PCIDevice *bridge);
bool tavor_bridge_finish_reset(PCIDevice *bridge);

/* config.c */
bool tavor_config_init(Tavor *t, Error **errp);
void tavor_config_destroy(Tavor *t);
void tavor_config_reset(Tavor *t);
uint32_t tavor_config_read(PCIDevice *pci, uint32_t address, int size);
void tavor_config_write(PCIDevice *pci, uint32_t address, uint32_t value,
                        int size);
void tavor_config_signal_error(Tavor *t, bool fatal);

/* bars.c */
void tavor_bars_init(Tavor *t);

/* doorbell.c */
void tavor_uar_write(Tavor *t, hwaddr address, uint64_t value, unsigned size);
uint32_t tavor_uar_count(const Tavor *t);
bool tavor_uar_is_kernel(const Tavor *t, uint32_t page);

/* engine.c */
void tavor_engine_init(Tavor *t);
void tavor_engine_wake(Tavor *t);
void tavor_engine_wake_at(Tavor *t, int64_t time);
/* Brackets work that does not start from a register access. */
bool tavor_engine_enter(Tavor *t);
void tavor_engine_leave(Tavor *t, bool was_inside);

/* dma.c */
bool tavor_is_bus_master(Tavor *t);
bool tavor_can_dma(Tavor *t);
bool tavor_dma(Tavor *t, uint64_t address, void *buf, size_t size, bool write);
bool tavor_ddr_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset);
/* The bytes are contiguous up to the next multiple of 4 KiB. */
uint8_t *tavor_ddr(Tavor *t, uint64_t offset);
void tavor_ddr_copy(Tavor *t, uint64_t offset, void *buf, size_t size,
                    bool write);
void tavor_ddr_forget(Tavor *t);

/* layout.c */
const char *tavor_table_name(TavorTableKind kind);
uint32_t tavor_table_reserved(TavorTableKind kind);
/* These name what a range of card memory overlaps, or return NULL. */
const char *tavor_layout_rdb_or_table_in(Tavor *t, uint64_t offset,
                                         uint64_t size);
const char *tavor_layout_anything_in(Tavor *t, uint64_t offset, uint64_t size);
void tavor_layout_check_write(Tavor *t, uint64_t offset, unsigned size);
void tavor_layout_clear(Tavor *t);

/* object.c */
void tavor_objects_init(Tavor *t);
void tavor_objects_clear(Tavor *t);
void tavor_objects_destroy(Tavor *t);
unsigned tavor_objects_held(const Tavor *t);
uint32_t tavor_object_index(const Tavor *t, TavorTableKind kind, uint32_t n);
void *tavor_object_find(Tavor *t, TavorTableKind kind, uint32_t number);
void *tavor_object_new(Tavor *t, TavorTableKind kind, uint32_t number,
                       size_t size);
void tavor_object_delete(TavorTableKind kind, TavorObject *object);

/* region.c */
typedef struct TavorAccess {
    uint32_t key, pd;
    TavorRight right;
    uint64_t address;
} TavorAccess;

bool tavor_region_allows(Tavor *t, const TavorAccess *access, uint64_t size);
bool tavor_region_copy(Tavor *t, const TavorAccess *access, void *buf,
                       size_t size, bool write);
bool tavor_region_bind(Tavor *t, uint32_t pd, const uint8_t *wqe);
void tavor_region_free(void *region);

/* firmware.c */
void tavor_firmware_reset(Tavor *t);
uint8_t tavor_revision(const Tavor *t);

/* fault.c */
bool tavor_fault_inject(Tavor *t, const char *request, Error **errp);
void tavor_fault_clear(Tavor *t);
void tavor_fault_strike(void *card);
const TavorCommandFault *tavor_fault_for_command(Tavor *t, unsigned opcode);

#endif
