/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A page map is a tree of pieces, each contiguous on the bus. */
#include "qemu/osdep.h"
#include "page_map.h"

enum { MAX_PIECES = 1 << 21 };

typedef struct Piece {
    IntervalTreeNode range;
    uint64_t bus_address;
} Piece;

static Piece *to_piece(IntervalTreeNode *node)
{
    return node ? container_of(node, Piece, range) : NULL;
}

static Piece *map_first_piece(const TavorPageMap *map, uint64_t first,
                              uint64_t last)
{
    return to_piece(interval_tree_iter_first((IntervalTreeRoot *)&map->pieces,
                                             first, last));
}

static void map_insert_piece(TavorPageMap *map, uint64_t first, uint64_t last,
                             uint64_t bus_address)
{
    Piece *piece = g_new0(Piece, 1);

    piece->range.start = first;
    piece->range.last = last;
    piece->bus_address = bus_address;
    interval_tree_insert(&piece->range, &map->pieces);
    map->piece_count++;
    map->pages += (last - first + 1) / ICM_PAGE;
}

bool tavor_map_is_full(const TavorPageMap *map)
{
    return map->piece_count >= MAX_PIECES;
}

void tavor_map_remove(TavorPageMap *map, uint64_t address, uint64_t size)
{
    uint64_t last = address + size - 1;
    Piece *piece;

    while ((piece = map_first_piece(map, address, last))) {
        const IntervalTreeNode *old = &piece->range;

        interval_tree_remove(&piece->range, &map->pieces);
        map->piece_count--;
        map->pages -= (old->last - old->start + 1) / ICM_PAGE;
        if (old->start < address) {
            map_insert_piece(map, old->start, address - 1, piece->bus_address);
        }
        if (old->last > last) {
            map_insert_piece(map, last + 1, old->last,
                             piece->bus_address + (last + 1 - old->start));
        }
        g_free(piece);
    }
}

void tavor_map_add(TavorPageMap *map, uint64_t address, uint64_t size,
                   uint64_t bus_address)
{
    tavor_map_remove(map, address, size);
    map_insert_piece(map, address, address + size - 1, bus_address);
}

void tavor_map_clear(TavorPageMap *map)
{
    tavor_map_remove(map, 0, UINT64_MAX);
}

uint64_t tavor_map_count_bytes(const TavorPageMap *map, uint64_t address,
                               uint64_t size)
{
    uint64_t last = address + size - 1, bytes = 0;

    for (Piece *piece = map_first_piece(map, address, last); piece;
         piece = to_piece(interval_tree_iter_next(&piece->range, address,
                                                  last))) {
        bytes += MIN(piece->range.last, last) -
                 MAX(piece->range.start, address) + 1;
    }
    return bytes;
}

bool tavor_map_find_next(const TavorPageMap *map, uint64_t *address)
{
    const Piece *piece = map_first_piece(map, *address, UINT64_MAX);

    if (piece) {
        *address = MAX(*address, piece->range.start);
    }
    return piece;
}

bool tavor_map_copy(Tavor *t, const TavorPageMap *map, uint64_t address,
                    void *buf, size_t size, bool write)
{
    while (size) {
        const Piece *piece = map_first_piece(map, address, address);
        size_t part;

        if (!piece) {
            return false;
        }
        part = MIN(size, piece->range.last - address + 1);
        if (!tavor_dma(t, piece->bus_address + (address - piece->range.start),
                       buf, part, write)) {
            return false;
        }
        address += part;
        buf += part;
        size -= part;
    }
    return true;
}
