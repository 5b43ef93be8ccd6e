/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to the bit fields of structures made of big-endian words. */
#ifndef HW_TAVOR_CORE_FIELD_H
#define HW_TAVOR_CORE_FIELD_H

#include "qemu/bitops.h"
#include "qemu/bswap.h"

/* Bits high..low of the word at a byte offset. */
typedef unsigned TavorField;
#define FLD(offset, high, low) ((offset) << 10 | (high) << 5 | (low))
#define FLAG(offset, bit) FLD(offset, bit, bit)
#define WORD(offset) FLD(offset, 31, 0)
/* A field of a structure that is embedded at a byte offset. */
#define WITHIN(offset, field) (((offset) << 10) + (field))

static inline uint32_t tavor_get(const uint8_t *buf, TavorField field)
{
    int high = field >> 5 & 31, low = field & 31;

    return extract32(ldl_be_p(buf + (field >> 10)), low, high - low + 1);
}

static inline void tavor_set(uint8_t *buf, TavorField field, uint32_t value)
{
    int high = field >> 5 & 31, low = field & 31;
    uint8_t *word = buf + (field >> 10);

    stl_be_p(word, deposit32(ldl_be_p(word), low, high - low + 1, value));
}

static inline void tavor_copy_field(uint8_t *to, const uint8_t *from,
                                    TavorField f)
{
    tavor_set(to, f, tavor_get(from, f));
}

/* Adds to a counter field, which saturates. */
static inline void tavor_count(uint8_t *buf, TavorField field, uint32_t amount)
{
    uint64_t sum = (uint64_t)tavor_get(buf, field) + amount;

    tavor_set(buf, field, sum);
    if (tavor_get(buf, field) != sum) {
        tavor_set(buf, field, UINT32_MAX);
    }
}

#endif
