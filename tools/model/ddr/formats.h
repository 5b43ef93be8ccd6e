/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields that only the cards with tables in card memory have. */
#ifndef HW_TAVOR_DDR_FORMATS_H
#define HW_TAVOR_DDR_FORMATS_H

#include "../core/formats.h"

enum {
    HCA_PROTECTED_AV = FLAG(0x14, 2),
    HCA_AV_KEY = WORD(0xb0),
    HCA_AV_TRANSLATE = FLAG(0xb4, 29),
    HCA_AV_PD = FLD(0xb4, 23, 0),
    HCA_LOG_SEGMENT = FLD(0xf8, 18, 16),

    RING_TRANSLATE = FLAG(0x00, 18),

    EQC_STATE = FLD(0x00, 9, 8),
    EQC_PD = FLD(0x10, 23, 0),
    EQC_LOST = WORD(0x18),

    QPC_SCHEDULE_QUEUE = FLD(0x04, 3, 0),

    MPT_MEMORY_CYCLES = FLAG(0x00, 17),

    LINK_OWN_DOORBELL = FLAG(0x04, 7),

    WQE_UD_AV_KEY = WORD(0x14),
    WQE_UD_AV_ADDRESS = 0x18,
};

enum {
    SRQC_SIZE = 0x20,
    SRQC_WQE_BASE = WORD(0x00),
    SRQC_NEXT_WQE = FLD(0x04, 31, 6),
    SRQC_WQE_UNITS = FLD(0x04, 5, 0),
    SRQC_STATE = FLD(0x08, 31, 28),
    SRQC_PD = FLD(0x08, 23, 0),
    SRQC_KEY = WORD(0x0c),
    SRQC_UAR = FLD(0x10, 23, 0),
    SRQC_LIMIT = FLD(0x14, 31, 16),
    SRQC_COUNT = FLD(0x14, 15, 0),
};

#endif
