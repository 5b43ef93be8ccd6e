/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cable is a stream socket. Each frame on it has a type (1 byte), an
 * argument (1), a length (2, big-endian) and that many bytes.
 *
 * The socket never blocks, and what arrives is always consumed at once, so two
 * cards cannot deadlock. A backlog holds the senders back instead.
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "../core/tavor.h"

enum {
    FRAME_HEADER = 4,
    FRAME_PACKET = 0,
    FRAME_TRAINING = 1,         /* argument: the widths on offer, or 0 */
    FRAME_PULLED = 2,           /* argument: 1 pulled, 0 plugged in */

    /* Requests stop at MAX_BACKLOG. ACKs do not wait, and are dropped here. */
    HARD_BACKLOG_LIMIT = 4 * MiB,
    /* If the peer reads nothing for this long, drop packets instead. */
    STALL_MS = 10000,
};

static void cable_queue_frame(TavorCable *cable, uint8_t type, uint8_t argument,
                              const uint8_t *data, uint16_t size)
{
    uint8_t header[FRAME_HEADER] = { type, argument, size >> 8, size };

    /* Twice the limit for packets, so that link state frames still fit. */
    if (cable->connected && cable->outgoing->len < 2 * HARD_BACKLOG_LIMIT) {
        g_byte_array_append(cable->outgoing, header, sizeof(header));
        g_byte_array_append(cable->outgoing, data, size);
    }
}

bool tavor_cable_send(TavorPort *port, const uint8_t *wire, size_t size)
{
    TavorCable *cable = &port->cable;

    if (cable->stalled || cable->outgoing->len >= HARD_BACKLOG_LIMIT) {
        return false;
    }
    cable_queue_frame(cable, FRAME_PACKET, 0, wire, size);
    return true;
}

bool tavor_cable_is_congested(const TavorPort *port)
{
    return port->cable.outgoing->len >= MAX_BACKLOG && !port->cable.stalled;
}

void tavor_cable_announce(TavorPort *port)
{
    if (port->card->loopback) {
        TavorPort *peer = tavor_other_port(port);

        peer->cable.peer_widths = port->training_widths;
        tavor_port_update_link(peer);
    } else {
        cable_queue_frame(&port->cable, FRAME_TRAINING, port->training_widths,
                          NULL, 0);
        tavor_engine_wake(port->card);
    }
}

static gboolean cable_writable(void *unused G_GNUC_UNUSED,
                               GIOCondition condition G_GNUC_UNUSED,
                               void *opaque)
{
    TavorPort *port = opaque;

    port->cable.watch = 0;
    tavor_engine_leave(port->card, tavor_engine_enter(port->card));
    return G_SOURCE_REMOVE;
}

static void cable_stall_timeout(void *opaque)
{
    TavorPort *port = opaque;

    port->cable.stalled = true;
    tavor_engine_wake(port->card);
}

void tavor_cable_flush(TavorPort *port)
{
    TavorCable *cable = &port->cable;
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
                                             cable_writable, port);
        timer_mod_anticipate_ns(&cable->stall_timer,
                                tavor_now() + (int64_t)STALL_MS * SCALE_MS);
    }
}

static void cable_receive_frame(TavorPort *port, const uint8_t *frame,
                                size_t size)
{
    switch (frame[0]) {
    case FRAME_PACKET:
        tavor_route_receive(port, frame + FRAME_HEADER, size);
        return;
    case FRAME_TRAINING:
        port->cable.peer_widths = frame[1];
        break;
    case FRAME_PULLED:
        port->cable.pulled = frame[1];
        break;
    default:
        tavor_count(port->counters, COUNTER_RECEIVE_ERRORS, 1);
    }
    tavor_port_update_link(port);
}

static int cable_can_read(void *opaque G_GNUC_UNUSED)
{
    return MAX_BACKLOG;
}

static void cable_read(void *opaque, const uint8_t *bytes, int count)
{
    TavorPort *port = opaque;
    GByteArray *incoming = port->cable.incoming;
    bool was_engaged = tavor_engine_enter(port->card);
    size_t at = 0;

    g_byte_array_append(incoming, bytes, count);
    while (incoming->len - at >= FRAME_HEADER) {
        size_t size = lduw_be_p(incoming->data + at + 2);

        if (incoming->len - at < FRAME_HEADER + size) {
            break;
        }
        cable_receive_frame(port, incoming->data + at, size);
        at += FRAME_HEADER + size;
    }
    g_byte_array_remove_range(incoming, 0, at);
    tavor_engine_leave(port->card, was_engaged);
}

static void cable_disconnect(TavorCable *cable)
{
    g_clear_handle_id(&cable->watch, g_source_remove);
    timer_del(&cable->stall_timer);
    g_byte_array_set_size(cable->outgoing, 0);
    g_byte_array_set_size(cable->incoming, 0);
    cable->connected = cable->stalled = false;
    cable->peer_widths = 0;
}

static void cable_event(void *opaque, QEMUChrEvent event)
{
    TavorPort *port = opaque;

    if (event == CHR_EVENT_OPENED) {
        port->cable.connected = true;
        tavor_cable_announce(port);
    } else if (event == CHR_EVENT_CLOSED) {
        bool was_engaged = tavor_engine_enter(port->card);

        cable_disconnect(&port->cable);
        tavor_port_update_link(port);
        tavor_engine_leave(port->card, was_engaged);
    }
}

void tavor_cable_init(TavorPort *port)
{
    TavorCable *cable = &port->cable;

    cable->outgoing = g_byte_array_new();
    cable->incoming = g_byte_array_new();
    cable->loss_rand = g_rand_new_with_seed(0);
    timer_init_ns(&cable->stall_timer, QEMU_CLOCK_VIRTUAL, cable_stall_timeout,
                  port);
    qemu_chr_fe_set_handlers(&cable->socket, cable_can_read, cable_read,
                             cable_event, NULL, port, NULL, true);
}

void tavor_cable_destroy(TavorPort *port)
{
    TavorCable *cable = &port->cable;

    tavor_cable_flush(port);
    qemu_chr_fe_deinit(&cable->socket, false);
    cable_disconnect(cable);
    g_byte_array_unref(cable->outgoing);
    g_byte_array_unref(cable->incoming);
    g_rand_free(cable->loss_rand);
}

bool tavor_cable_loses_packet(TavorPort *port)
{
    bool lost = port->cable.loss &&
                g_rand_double(port->cable.loss_rand) < port->cable.loss;

    port->card->stats.packets_lost += lost;
    return lost;
}

static void cable_set_pulled(TavorPort *port, bool pulled)
{
    port->cable.pulled = pulled;
    cable_queue_frame(&port->cable, FRAME_PULLED, pulled, NULL, 0);
    tavor_port_update_link(port);
    if (port->card->loopback) {
        tavor_other_port(port)->cable.pulled = pulled;
        tavor_port_update_link(tavor_other_port(port));
    }
}

static bool cable_set_loss(TavorCable *cable, char **words)
{
    unsigned seed = 0;
    double percent;

    if (!words[0] || qemu_strtod_finite(words[0], NULL, &percent) ||
        percent < 0 || percent > 100 ||
        (words[1] && (words[2] || qemu_strtoui(words[1], NULL, 0, &seed)))) {
        return false;
    }
    cable->loss = percent / 100;
    g_rand_set_seed(cable->loss_rand, seed);
    return true;
}

void tavor_cable_control(Tavor *t, const char *request, Error **errp)
{
    g_auto(GStrv) words = g_strsplit(request, " ", 0);
    unsigned number;

    if (g_strv_length(words) >= 2 &&
        !qemu_strtoui(words[0], NULL, 10, &number) &&
        tavor_is_port(t, number)) {
        TavorPort *port = &t->ports[number - 1];
        bool pull = g_str_equal(words[1], "pull");

        if ((pull || g_str_equal(words[1], "plug")) && !words[2]) {
            cable_set_pulled(port, pull);
            return;
        }
        if (g_str_equal(words[1], "loss") &&
            cable_set_loss(&port->cable, words + 2)) {
            return;
        }
    }
    error_setg(errp, "expected %s, then pull, plug or loss PERCENT [SEED]",
               t->chip->ports == 1 ? "1, the only port" : "1 or 2");
}
