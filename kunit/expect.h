/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Checks in the notation of the hardware reference: big-endian words, byte
 * offsets and bit ranges. The suites spell every number out, and use no mask
 * or struct of include/linux/tavor, so that a slip there cannot hide.
 */
#ifndef _TAVOR_KUNIT_EXPECT_H
#define _TAVOR_KUNIT_EXPECT_H

#include <kunit/test.h>

/* In place of a word that the card ignores */
#define ANY	0xa5a55a5aU

static inline u32 word_at(const void *base, u32 offset)
{
	return be32_to_cpup(base + offset);
}

static inline u64 address_at(const void *base, u32 offset)
{
	return (u64)word_at(base, offset) << 32 | word_at(base, offset + 4);
}

static inline void set_word(void *base, u32 offset, u32 value)
{
	*(__be32 *)(base + offset) = cpu_to_be32(value);
}

void expect_bits(struct kunit *test, int line, const void *base, u32 offset, u32 high, u32 low,
		 u32 value);
void expect_words(struct kunit *test, int line, const void *base, const u32 *words, u32 count);
void expect_box(struct kunit *test, int line, const void *base, u32 size, const u32 *pairs,
		u32 count);

/* For a macro that stands for several arguments */
#define SEVERAL(...)	__VA_ARGS__
#define WORD_LIST(...) \
	SEVERAL(((const u32[]){ __VA_ARGS__ }), sizeof((u32[]){ __VA_ARGS__ }) / sizeof(u32))

#define EXPECT_BITS(test, base, offset, high, low, value) \
	expect_bits(test, __LINE__, base, offset, high, low, value)

/* Consecutive words */
#define EXPECT_WORDS(test, base, ...)	expect_words(test, __LINE__, base, WORD_LIST(__VA_ARGS__))

/* Pairs of offset and word, by rising offset. All other words must be 0. */
#define EXPECT_BOX(test, base, size, ...) \
	expect_box(test, __LINE__, base, size, WORD_LIST(__VA_ARGS__))

#endif
