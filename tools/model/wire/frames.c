/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cable is a stream socket. Each frame on it has a type (1 byte), an
 * argument (1), a length (2, big-endian) and that many bytes.
 *
 * The socket never blocks. A backlog holds the senders back instead.
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/units.h"
#include "frames.h"

enum {
    FRAME_HEADER = 4,
    /* Requests stop at MAX_BACKLOG. ACKs do not wait, and are dropped here. */
    HARD_BACKLOG_LIMIT = 4 * MiB,
};

static void queue_frame(TavorCable *cable, uint8_t type, uint8_t argument,
                        const uint8_t *data, uint16_t size)
{
    uint8_t header[FRAME_HEADER] = { type, argument, size >> 8, size };

    /* Twice the limit for packets, so that link state frames still fit. */
    if (cable->connected && cable->outgoing->len < 2 * HARD_BACKLOG_LIMIT) {
        g_byte_array_append(cable->outgoing, header, sizeof(header));
        g_byte_array_append(cable->outgoing, data, size);
    }
}

void tavor_frames_queue_state(TavorCable *cable, uint8_t type, uint8_t value)
{
    queue_frame(cable, type, value, NULL, 0);
}

bool tavor_frames_queue_packet(TavorCable *cable, const uint8_t *wire,
                               size_t size)
{
    if (cable->stalled || cable->outgoing->len >= HARD_BACKLOG_LIMIT) {
        return false;
    }
    queue_frame(cable, FRAME_PACKET, 0, wire, size);
    return true;
}

bool tavor_frames_are_congested(const TavorCable *cable)
{
    return cable->outgoing->len >= MAX_BACKLOG && !cable->stalled;
}

/* Has the port flush its cables, and look again at what was held back. */
static void prod_port(TavorCable *cable)
{
    cable->ops->leave(cable->port, cable->ops->enter(cable->port));
}

static gboolean socket_writable(void *unused G_GNUC_UNUSED,
                                GIOCondition condition G_GNUC_UNUSED,
                                void *opaque)
{
    TavorCable *cable = opaque;

    cable->watch = 0;
    prod_port(cable);
    return G_SOURCE_REMOVE;
}

static void stall_timeout(void *opaque)
{
    TavorCable *cable = opaque;

    cable->stalled = true;
    prod_port(cable);
}

void tavor_frames_flush(TavorCable *cable)
{
    int written;

    if (!cable->outgoing->len || cable->watch) {
        return;
    }
    written = qemu_chr_fe_write(&cable->socket, cable->outgoing->data,
                                cable->outgoing->len);
    if (written < 0 && errno != EAGAIN) {
        written = cable->outgoing->len;
    }
    if (written > 0) {
        g_byte_array_remove_range(cable->outgoing, 0, written);
        cable->stalled = false;
        timer_del(&cable->stall_timer);
    }
    if (cable->outgoing->len) {
        cable->watch = qemu_chr_fe_add_watch(&cable->socket,
                                             G_IO_OUT | G_IO_HUP,
                                             socket_writable, cable);
        timer_mod_anticipate(&cable->stall_timer,
                             qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) +
                             cable->ops->stall_ms);
    }
}

static void receive_frame(TavorCable *cable, const uint8_t *frame, size_t size)
{
    switch (frame[0]) {
    case FRAME_PACKET:
        cable->ops->receive(cable->port, frame + FRAME_HEADER, size);
        return;
    case FRAME_TRAINING:
        cable->peer_widths = frame[1];
        break;
    case FRAME_PULLED:
        cable->pulled = frame[1];
        break;
    default:
        cable->ops->bad_frame(cable->port);
        return;
    }
    cable->ops->link_changed(cable->port);
}

static int socket_can_read(void *opaque)
{
    TavorCable *cable = opaque;

    return !cable->ops->can_receive || cable->ops->can_receive(cable->port)
           ? MAX_BACKLOG : 0;
}

static void socket_read(void *opaque, const uint8_t *bytes, int count)
{
    TavorCable *cable = opaque;
    GByteArray *incoming = cable->incoming;
    bool entered = cable->ops->enter(cable->port);
    size_t at = 0;

    g_byte_array_append(incoming, bytes, count);
    while (incoming->len - at >= FRAME_HEADER) {
        size_t size = lduw_be_p(incoming->data + at + 2);

        if (incoming->len - at < FRAME_HEADER + size) {
            break;
        }
        receive_frame(cable, incoming->data + at, size);
        at += FRAME_HEADER + size;
    }
    g_byte_array_remove_range(incoming, 0, at);
    cable->ops->leave(cable->port, entered);
}

static void disconnect(TavorCable *cable)
{
    g_clear_handle_id(&cable->watch, g_source_remove);
    timer_del(&cable->stall_timer);
    g_byte_array_set_size(cable->outgoing, 0);
    g_byte_array_set_size(cable->incoming, 0);
    cable->connected = cable->stalled = false;
    cable->peer_widths = 0;
}

static void socket_event(void *opaque, QEMUChrEvent event)
{
    TavorCable *cable = opaque;

    if (event == CHR_EVENT_OPENED) {
        cable->connected = true;
        cable->ops->connected(cable->port);
    } else if (event == CHR_EVENT_CLOSED) {
        bool entered = cable->ops->enter(cable->port);

        disconnect(cable);
        cable->ops->link_changed(cable->port);
        cable->ops->leave(cable->port, entered);
    }
}

void tavor_frames_init(TavorCable *cable, const TavorCableOps *ops, void *port)
{
    cable->ops = ops;
    cable->port = port;
    cable->outgoing = g_byte_array_new();
    cable->incoming = g_byte_array_new();
    timer_init_ms(&cable->stall_timer, QEMU_CLOCK_VIRTUAL, stall_timeout,
                  cable);
    qemu_chr_fe_set_handlers(&cable->socket, socket_can_read, socket_read,
                             socket_event, NULL, cable, NULL, true);
}

void tavor_frames_destroy(TavorCable *cable)
{
    tavor_frames_flush(cable);
    qemu_chr_fe_deinit(&cable->socket, false);
    disconnect(cable);
    g_byte_array_unref(cable->outgoing);
    g_byte_array_unref(cable->incoming);
}
