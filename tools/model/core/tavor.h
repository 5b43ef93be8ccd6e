/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of the Mellanox InfiniHost ("Tavor") InfiniBand adapters.
 *
 * Register writes and doorbells only record what was asked. The engine
 * (engine.c) does the work a moment later, all of it under the BQL.
 */
#ifndef HW_TAVOR_CORE_TAVOR_H
#define HW_TAVOR_CORE_TAVOR_H

#include "hw/pci/pci_device.h"
#include "qemu/bitmap.h"
#include "qemu/interval-tree.h"
#include "qemu/units.h"
#include "../wire/port.h"
#include "cache.h"
#include "fault.h"
#include "formats.h"
#include "readings.h"
#include "region.h"
#include "table.h"

#define TYPE_TAVOR_BRIDGE "tavor-bridge"

enum {
    VENDOR_MELLANOX = 0x15b3,
    DEVICE_MT23108 = 0x5a44,
    DEVICE_MT23108_BRIDGE = 0x5a46,
    DEVICE_MT25208_COMPAT = 0x6278,
    DEVICE_MT25208 = 0x6282,
    DEVICE_MT25204 = 0x6274,
    DEVICE_MT25204_EARLY = 0x5e8c,

    BAR_REGISTERS = 0,
    BAR_UAR = 2,
    BAR_DDR = 4,
    TAVOR_BARS = 3,

    REGISTERS_SIZE = 1 * MiB,
    UAR_AREA_SIZE = 8 * MiB,
    MAX_UARS = UAR_AREA_SIZE / (4 * KiB),
    FIRMWARE_PAGE = 0,
    MASTER_PAGE = 1,            /* may ring the doorbell of any object */
    SCRATCH_ENTRY_SIZE = 32,
    MAX_POSTED_DOORBELLS = 64,
    MAX_EQS = 64,

    REG_CLEAR_PIN_HIGH = 0xf00d8,
    ERROR_BUFFER = 0x82a50,
    ERROR_BUFFER_WORDS = 16,
    DEFAULT_DDR_MIB = 128,
    LOG_MAX_CQ_ENTRIES = 17,
    LOG_MAX_SRQS = 10,
    MIN_LOG_MGM_SIZE = 6,
    MAX_LOG_MGM_SIZE = 9,
};

typedef enum TavorFirmwareState {
    FIRMWARE_DISABLED,
    FIRMWARE_ENABLED,
    FIRMWARE_RUNNING,
} TavorFirmwareState;

/* The first word of a doorbell that is written in two halves. */
typedef struct TavorUARLatch {
    uint32_t word;
    uint8_t offset;             /* of its doorbell; 0 while empty */
} TavorUARLatch;

/* A doorbell that has been written, and has not yet reached the card. */
typedef struct TavorPostedDoorbell {
    uint32_t page, offset;
    uint64_t value;
} TavorPostedDoorbell;

typedef struct TavorCommandType TavorCommandType;
typedef struct TavorFamily TavorFamily;

/* What a PCI device id stands for. */
typedef struct TavorChip {
    uint16_t device_id;
    const TavorFamily *family;
    uint8_t revision, ports, data_lanes;
    bool pci_express;           /* otherwise PCI-X */
    bool sinai;                 /* optimises keys, and has no memory bus */
    /* The static rate codes that work, and those if firmware reports none. */
    uint8_t static_rates, unreported_rates;
    const char *node_description;
    const char *board_id;       /* NULL if it depends on the card's memory */
    /* Major, minor and subminor. The old firmware has no SRQs. */
    uint16_t firmware[3], old_firmware[3];
} TavorChip;

typedef struct TavorQP TavorQP;
typedef QTAILQ_HEAD(TavorQPList, TavorQP) TavorQPList;

struct Tavor {
    PCIDevice parent_obj;

    /* Properties */
    uint16_t vendor_id, device_id, static_rates;
    uint64_t guid;
    uint32_t ddr_mib, reset_ms, sync_us;
    uint8_t inta_pin;
    bool ddr_hidden, has_msix, has_srq, loopback;
    bool has_local_memory, has_checksums;
    char *capture_path, *power_on_fault, *firmware_text;
    uint16_t firmware[3];       /* firmware_text, if there is one, parsed */
    uint32_t reading_seed;
    uint32_t readings_named;    /* bit n: the nth point was set by its name */
    TavorReadings readings;

    /* Chosen once, from device_id */
    const TavorChip *chip;
    const TavorFamily *family;
    void *family_state;
    const TavorCommandType *command_types[TAVOR_OPCODES];

    /* The board */
    MemoryRegion bars[TAVOR_BARS];
    uint64_t bar_sizes[TAVOR_BARS];
    uint8_t **memory;           /* the chunks of card memory */
    uint8_t power_on_config[PCI_CONFIG_SPACE_SIZE];
    QEMUTimer reset_timer, catastrophe_timer;
    bool powered, resetting;
    TavorPort ports[TAVOR_PORTS];
    FILE *capture;
    TavorFaults faults;
    TavorStats stats;

    /* Registers */
    uint8_t hcr[HCR_SIZE];
    bool hcr_accepted;          /* firmware has seen the present go bit */
    uint64_t event_causes;      /* bit n: EQ n has interrupted */
    uint32_t error_buffer[ERROR_BUFFER_WORDS];
    TavorUARLatch latches[MAX_UARS];
    TavorPostedDoorbell posted[MAX_POSTED_DOORBELLS];
    unsigned posted_count;
    QEMUTimer posted_timer;
    bool firmware_dead, reads_all_ones;

    /* Firmware */
    TavorFirmwareState state;
    GQueue in_flight;
    uint64_t node_guid, system_guid;
    int log_srqs;               /* negative: no SRQs */
    uint8_t hca[HCA_SIZE];      /* the mailbox of INIT_HCA */
    TavorTable tables[TABLE_KINDS];
    GHashTable *objects[OBJECT_KINDS];
    /* The ranges of context memory that live regions and QPs use. */
    IntervalTreeRoot mtt_claims, rdb_claims;
    uint64_t mtt_entries;
    unsigned retired_regions;   /* as far as the card has noticed */
    TavorCache cache;
    uint32_t junk_state;        /* of the generator of junk in reserved bits */
    int8_t event_map[EVENT_TYPES];      /* an EQ number, or negative */
    uint8_t eqs_on_uar[MAX_UARS];
    uint32_t kernel_uar;        /* for a family whose EQs name no page */
    DECLARE_BITMAP(uars_used, MAX_UARS);        /* since INIT_HCA */
    uint32_t special_qps[2];    /* the QPNs of port 1's QP0 and QP1, or 0 */

    /* The engine */
    QEMUTimer engine_timer, sleep_timer;
    TavorQPList runnable;
    TavorQPList blocked[TAVOR_PORTS];   /* QPs whose port is congested */
    IntervalTreeRoot sleeping;
    /* Packets for this card's own ports: waiting, and being delivered. */
    GByteArray *local_packets, *local_delivering;
};

static inline int64_t tavor_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static inline bool tavor_is_port(const Tavor *t, unsigned number)
{
    return number >= 1 && number <= t->chip->ports;
}

/* The far end of a loopback cable. A card's only port is cabled to itself. */
static inline TavorPort *tavor_other_port(TavorPort *port)
{
    Tavor *t = port->card;

    return t->chip->ports == 1 ? port : &t->ports[TAVOR_PORTS - port->number];
}

static inline uint64_t tavor_memory_size(const Tavor *t)
{
    return t->ddr_mib * MiB;
}

/* chip.c */
const TavorChip *tavor_chip_find(uint16_t device_id, Error **errp);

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
bool tavor_bar_accepts(Tavor *t, int bar, hwaddr address, bool write);

/* QEMU must not split or merge accesses: the referee checks their size. */
#define TAVOR_BAR_OPS(reader, writer) { \
    .read = reader, \
    .write = writer, \
    .endianness = DEVICE_BIG_ENDIAN, \
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = 1 }, \
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = 1 }, \
}

/* memory.c */
extern const MemoryRegionOps tavor_memory_bar_ops;
/* Checks the memory's size, and sizes BAR 4. */
bool tavor_memory_init(Tavor *t, Error **errp);
/* The bytes are contiguous up to the next multiple of 4 KiB. */
uint8_t *tavor_memory_bytes(Tavor *t, uint64_t offset);
void tavor_memory_copy(Tavor *t, uint64_t offset, void *buf, size_t size,
                       bool write);
void tavor_memory_free(Tavor *t);

/* doorbell.c */
bool tavor_doorbell_may_ring(Tavor *t, uint32_t page, uint32_t owner,
                             TavorTableKind kind, uint32_t number);
void *tavor_doorbell_find(Tavor *t, uint32_t page, TavorTableKind kind,
                          uint32_t number);
/* These also check the page. */
TavorQP *tavor_doorbell_find_qp(Tavor *t, uint32_t page,
                                const uint8_t *doorbell);
void *tavor_doorbell_find_ring(Tavor *t, uint32_t page, TavorTableKind kind,
                               uint32_t number);

/* uar.c */
void tavor_uar_write(Tavor *t, hwaddr address, uint64_t value, unsigned size);
/* The first is for the BARs' handlers, the second for any other caller. */
void tavor_uar_deliver_posted(Tavor *t);
void tavor_uar_enter_and_deliver_posted(void *card);
uint32_t tavor_uar_count(const Tavor *t);
bool tavor_uar_is_kernel(const Tavor *t, uint32_t page);

/* engine.c */
void tavor_engine_init(Tavor *t);
void tavor_engine_wake(Tavor *t);
void tavor_engine_wake_at(Tavor *t, int64_t time);
/* Call these around work that starts from a timer, a socket or the monitor. */
bool tavor_engine_enter(Tavor *t);
void tavor_engine_leave(Tavor *t, bool was_engaged);

/* interrupt.c */
bool tavor_interrupt_is_valid(unsigned selector);
bool tavor_interrupt_is_intx(unsigned selector);
void tavor_interrupt_raise(Tavor *t, unsigned selector);

/* dma.c */
bool tavor_is_bus_master(Tavor *t);
bool tavor_can_dma(Tavor *t);
bool tavor_dma(Tavor *t, uint64_t address, void *buf, size_t size, bool write);

/* firmware.c */
bool tavor_firmware_parse_version(Tavor *t, Error **errp);
void tavor_firmware_reset(Tavor *t);
void tavor_firmware_enable(Tavor *t);

#endif
