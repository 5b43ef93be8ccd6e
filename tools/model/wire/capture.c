/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saves packets as pcap with ERF records, the form that Wireshark decodes. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "../core/tavor.h"

#define PCAP_MAGIC 0xa1b2c3d4

enum {
    PCAP_LINK_ERF = 197,
    PCAP_RECORD_HEADER = 16,
    ERF_HEADER = 16,
    ERF_INFINIBAND = 21,
    ERF_VARIABLE_LENGTH = 0x04,
};

bool tavor_capture_open(Tavor *t, Error **errp)
{
    uint8_t header[24] = { 0 };

    if (!t->capture_path) {
        return true;
    }
    t->capture = fopen(t->capture_path, "wbe");
    if (!t->capture) {
        error_setg_file_open(errp, errno, t->capture_path);
        return false;
    }
    stl_le_p(header, PCAP_MAGIC);
    stw_le_p(header + 4, 2);
    stw_le_p(header + 6, 4);
    stl_le_p(header + 16, UINT16_MAX);
    stl_le_p(header + 20, PCAP_LINK_ERF);
    fwrite(header, sizeof(header), 1, t->capture);
    tavor_capture_flush(t);
    return true;
}

/* Interfaces 0 and 1 are the cables, 2 and 3 the ports' own loops. */
void tavor_capture_packet(TavorPort *port, bool on_cable, const uint8_t *wire,
                          size_t size)
{
    uint8_t header[PCAP_RECORD_HEADER + ERF_HEADER] = { 0 };
    uint8_t *erf = header + PCAP_RECORD_HEADER;
    uint64_t now, seconds, micros;

    if (!port->card->capture) {
        return;
    }
    now = g_get_real_time();
    seconds = now / G_USEC_PER_SEC;
    micros = now % G_USEC_PER_SEC;
    stl_le_p(header, seconds);
    stl_le_p(header + 4, micros);
    stl_le_p(header + 8, ERF_HEADER + size);
    stl_le_p(header + 12, ERF_HEADER + size);
    stq_le_p(erf, seconds << 32 | (micros << 32) / G_USEC_PER_SEC);
    erf[8] = ERF_INFINIBAND;
    erf[9] = ERF_VARIABLE_LENGTH | (port->number - 1 + (on_cable ? 0 : 2));
    stw_be_p(erf + 10, ERF_HEADER + size);
    stw_be_p(erf + 14, size);
    fwrite(header, sizeof(header), 1, port->card->capture);
    fwrite(wire, size, 1, port->card->capture);
}

void tavor_capture_flush(Tavor *t)
{
    if (t->capture && (fflush(t->capture) || ferror(t->capture))) {
        error_report("tavor: the capture in %s ends here: %s", t->capture_path,
                     strerror(errno));
        tavor_capture_close(t);
    }
}

void tavor_capture_close(Tavor *t)
{
    g_clear_pointer(&t->capture, fclose);
}
