/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One end of a cable, as cards and switches share it. */
#ifndef HW_TAVOR_WIRE_FRAMES_H
#define HW_TAVOR_WIRE_FRAMES_H

#include "chardev/char-fe.h"
#include "qemu/timer.h"

enum {
    FRAME_PACKET = 0,
    FRAME_TRAINING = 1,         /* argument: the widths on offer, or 0 */
    FRAME_PULLED = 2,           /* argument: 1 pulled, 0 plugged in */

    /* Bytes that may wait for a link before senders are held back. */
    MAX_BACKLOG = 64 * 1024,
};

/* What a cable tells the port that it is plugged into. */
typedef struct TavorCableOps {
    /* If the peer reads nothing for this long, its packets are dropped. */
    unsigned stall_ms;
    /* Optional. While it is false, the socket is not read. */
    bool (*can_receive)(void *port);
    void (*receive)(void *port, const uint8_t *wire, size_t size);
    void (*bad_frame)(void *port);
    /* @peer_widths or @pulled may have changed. */
    void (*link_changed)(void *port);
    /* The three calls above lie between these. Leaving flushes the cables. */
    bool (*enter)(void *port);
    void (*leave)(void *port, bool entered);
    /* A peer has come, and must be told the port's widths. */
    void (*connected)(void *port);
} TavorCableOps;

typedef struct TavorCable {
    CharBackend socket;
    const TavorCableOps *ops;
    void *port;
    GByteArray *outgoing, *incoming;
    guint watch;
    QEMUTimer stall_timer;
    bool connected, pulled, stalled;
    uint8_t peer_widths;
    /* Only a card's end loses packets. */
    double loss;
    GRand *loss_rand;
} TavorCable;

void tavor_frames_init(TavorCable *cable, const TavorCableOps *ops, void *port);
void tavor_frames_destroy(TavorCable *cable);
/* Frames wait for tavor_frames_flush(). */
void tavor_frames_queue_state(TavorCable *cable, uint8_t type, uint8_t value);
/* Returns false if the packet was dropped. */
bool tavor_frames_queue_packet(TavorCable *cable, const uint8_t *wire,
                               size_t size);
void tavor_frames_flush(TavorCable *cable);
bool tavor_frames_are_congested(const TavorCable *cable);

#endif
