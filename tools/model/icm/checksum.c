/* SPDX-License-Identifier: GPL-2.0-or-later */
/* IPoIB checksum offload, for IPv4 in the datagrams of UD QPs. */
#include "qemu/osdep.h"
#include "net/checksum.h"
#include "icm.h"

enum {
    IPOIB_HEADER_SIZE = 4,
    IPOIB_TYPE = FLD(0, 31, 16),
    TYPE_IPV4 = 0x0800,

    IPV4_MIN_HEADER_SIZE = 20,
    IPV4_VERSION = FLD(0, 31, 28),
    IPV4_HEADER_WORDS = FLD(0, 27, 24),
    IPV4_LENGTH = FLD(0, 15, 0),
    IPV4_FRAGMENT = FLD(4, 13, 0),      /* the offset, and "more fragments" */
    IPV4_PROTOCOL = FLD(8, 23, 16),
    IPV4_CHECKSUM = 10,
    IPV4_ADDRESSES = 12,
    IPV4_ADDRESSES_SIZE = 8,

    TCP_CHECKSUM = 16,
    UDP_CHECKSUM = 6,
    SUM_OF_GOOD_DATA = 0xffff,
};

typedef struct IPPacket {
    uint8_t *header, *segment;
    size_t header_size, segment_size;
    uint8_t *segment_checksum;  /* NULL unless it is all of TCP's or UDP's */
} IPPacket;

static bool ip_parse(IPPacket *ip, uint8_t *payload, size_t size)
{
    unsigned protocol, at;
    size_t length;

    if (size < IPOIB_HEADER_SIZE + IPV4_MIN_HEADER_SIZE ||
        tavor_get(payload, IPOIB_TYPE) != TYPE_IPV4) {
        return false;
    }
    ip->header = payload + IPOIB_HEADER_SIZE;
    ip->header_size = tavor_get(ip->header, IPV4_HEADER_WORDS) * 4;
    length = tavor_get(ip->header, IPV4_LENGTH);
    if (tavor_get(ip->header, IPV4_VERSION) != 4 ||
        ip->header_size < IPV4_MIN_HEADER_SIZE || ip->header_size > length ||
        length > size - IPOIB_HEADER_SIZE) {
        return false;
    }
    ip->segment = ip->header + ip->header_size;
    ip->segment_size = length - ip->header_size;
    ip->segment_checksum = NULL;
    protocol = tavor_get(ip->header, IPV4_PROTOCOL);
    at = protocol == IPPROTO_TCP ? TCP_CHECKSUM : UDP_CHECKSUM;
    if ((protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) &&
        !tavor_get(ip->header, IPV4_FRAGMENT) && at + 2 <= ip->segment_size) {
        ip->segment_checksum = ip->segment + at;
    }
    return true;
}

static uint16_t sum_header(const IPPacket *ip)
{
    return ~net_raw_checksum(ip->header, ip->header_size);
}

static uint16_t sum_segment(const IPPacket *ip, bool with_pseudo_header)
{
    uint32_t sum = net_checksum_add(ip->segment_size, ip->segment);

    if (with_pseudo_header) {
        sum += net_checksum_add(IPV4_ADDRESSES_SIZE,
                                ip->header + IPV4_ADDRESSES) +
               tavor_get(ip->header, IPV4_PROTOCOL) + ip->segment_size;
    }
    return ~net_checksum_finish(sum);
}

void tavor_icm_insert_checksums(TavorQP *qp, const uint8_t *wqe,
                                uint8_t *payload, size_t size)
{
    Tavor *t = qp->object.card;
    bool adds_pseudo_header = tavor_get(t->hca, HCA_SEND_PSEUDO_HEADER);
    IPPacket ip;

    if (!tavor_get(t->hca, HCA_CHECKSUMS) || !ip_parse(&ip, payload, size)) {
        return;
    }
    if (tavor_get(wqe, WQE_IP_CHECKSUM)) {
        stw_be_p(ip.header + IPV4_CHECKSUM, 0);
        stw_be_p(ip.header + IPV4_CHECKSUM, ~sum_header(&ip));
    }
    if (tavor_get(wqe, WQE_TRANSPORT_CHECKSUM) && ip.segment_checksum) {
        uint16_t checksum;

        /* Otherwise the host has left the pseudo-header's sum in the field. */
        if (adds_pseudo_header) {
            stw_be_p(ip.segment_checksum, 0);
        }
        checksum = ~sum_segment(&ip, adds_pseudo_header);
        /* To UDP, 0 would mean that there is none. */
        stw_be_p(ip.segment_checksum, checksum ?: 0xffff);
        t->stats.checksums_inserted++;
    }
}

void tavor_icm_report_checksums(TavorQP *qp, const TavorPacket *packet,
                                uint8_t *cqe)
{
    Tavor *t = qp->object.card;
    IPPacket ip;

    if (!tavor_get(t->hca, HCA_CHECKSUMS) ||
        !ip_parse(&ip, (uint8_t *)packet->payload, packet->length) ||
        sum_header(&ip) != SUM_OF_GOOD_DATA) {
        return;
    }
    tavor_set(cqe, CQE_IP_OK, true);
    if (ip.segment_checksum) {
        uint16_t sum = sum_segment(&ip, tavor_get(t->hca,
                                                  HCA_RECEIVE_PSEUDO_HEADER));

        tavor_set(cqe, CQE_CHECKSUM_HIGH, sum >> 8);
        tavor_set(cqe, CQE_CHECKSUM_LOW, sum);
        t->stats.checksums_verified += sum == SUM_OF_GOOD_DATA;
    }
}
