/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A card's end of a cable. It always consumes at once what arrives, so that
 * cards and switches cannot deadlock.
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "../core/tavor.h"

bool tavor_cable_send(TavorPort *port, const uint8_t *wire, size_t size)
{
    return tavor_frames_queue_packet(&port->cable, wire, size);
}

bool tavor_cable_is_congested(const TavorPort *port)
{
    return tavor_frames_are_congested(&port->cable);
}

void tavor_cable_flush(TavorPort *port)
{
    tavor_frames_flush(&port->cable);
}

void tavor_cable_announce(TavorPort *port)
{
    if (port->card->loopback) {
        TavorPort *peer = tavor_other_port(port);

        peer->cable.peer_widths = port->training_widths;
        tavor_port_update_link(peer);
    } else {
        tavor_frames_queue_state(&port->cable, FRAME_TRAINING,
                                 port->training_widths);
        tavor_engine_wake(port->card);
    }
}

static void cable_receive(void *port, const uint8_t *wire, size_t size)
{
    tavor_route_receive(port, wire, size);
}

static void cable_bad_frame(void *port)
{
    tavor_count(((TavorPort *)port)->counters, COUNTER_RECEIVE_ERRORS, 1);
}

static void cable_link_changed(void *port)
{
    tavor_port_update_link(port);
}

static bool cable_enter(void *port)
{
    return tavor_engine_enter(((TavorPort *)port)->card);
}

static void cable_leave(void *port, bool was_engaged)
{
    tavor_engine_leave(((TavorPort *)port)->card, was_engaged);
}

static void cable_connected(void *port)
{
    tavor_cable_announce(port);
}

static const TavorCableOps card_cable_ops = {
    .stall_ms = 10000,
    .receive = cable_receive,
    .bad_frame = cable_bad_frame,
    .link_changed = cable_link_changed,
    .enter = cable_enter,
    .leave = cable_leave,
    .connected = cable_connected,
};

void tavor_cable_init(TavorPort *port)
{
    port->cable.loss_rand = g_rand_new_with_seed(0);
    tavor_frames_init(&port->cable, &card_cable_ops, port);
}

void tavor_cable_destroy(TavorPort *port)
{
    tavor_frames_destroy(&port->cable);
    g_rand_free(port->cable.loss_rand);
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
    tavor_frames_queue_state(&port->cable, FRAME_PULLED, pulled);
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
