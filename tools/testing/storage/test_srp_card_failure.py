# SPDX-License-Identifier: GPL-2.0
"""A card that fails at an awkward moment for ib_srp or ib_srpt."""

import json
import re

import pytest
from faults import Card, parameters
from helpers import TRACING, in_long_run, ping_both_ways, port_file
from kernel_log import KernelLog
from srp import SrpDisk
from tavorlab import wait_for

pytestmark = [pytest.mark.lab(kernel="6.12"), pytest.mark.every_card,
              pytest.mark.every_kernel]

SENT_MADS = f"{TRACING}/events/ib_mad/ib_mad_ib_send_mad"
CM_REQUEST = "class 0x7 "


def read_a_block(disk):
    disk.initiator.run(f"dd if={disk.device} of=/dev/null count=1 iflag=direct")


def restore(lab):
    lab.bring_up()
    ping_both_ways(lab)


def test_reconnect_fails_with_a_send_unpolled(lab):
    """An idle ib_srp has not yet polled the send of its last command."""
    node, card = lab[2], Card(lab[2])
    disk, log = SrpDisk(node, lab[1]), KernelLog(node)
    disk.serve()
    node.run("modprobe ib_srp reconnect_delay=1")
    # One buffer then serves every command, so the kernel sees it freed twice.
    disk.log_in(",max_cmd_per_lun=1,ch_count=1")
    read_a_block(disk)

    with parameters(node, catas_reset_disable=1):
        card.fault("catastrophic")
        log.wait("reconnect attempt 1 failed")
    card.recover()
    assert card.name() == "mthca0"
    assert not node.kernel_warnings()

    disk.log_out()
    disk.stop_serving()
    restore(lab)


def sent_mads(node, pattern=""):
    """How many MADs of a kind the MAD layer has tried to post."""
    return len(re.findall(f"ib_send_mad: .*{pattern}",
                          node.out(f"cat {TRACING}/trace")))


def wait_for_request(node, earlier=0):
    wait_for(lambda: sent_mads(node, CM_REQUEST) > earlier, "a CM request")


def hold_back_next_request(card):
    """With its CQ dead, QP1 completes nothing more."""
    qps = json.loads(card.node.out(
        "rdma -j -dd resource show qp link mthca0/1 type GSI"))
    card.fault(f"cq-overrun qpn={qps[0]['drv_card_qpn']} send")
    wait_for_request(card.node, sent_mads(card.node, CM_REQUEST))


@pytest.mark.parametrize("queued", (False, *in_long_run(True)),
                         ids=("sent", "queued"))
def test_card_fails_during_an_unanswered_login(lab, queued):
    """ib_srp waits for the CM without a timeout, and holds the device."""
    node, peer, card = lab[2], lab[1], Card(lab[2])
    log = KernelLog(node)
    gid = port_file(peer, "gids/0").replace(":", "")
    peer.run("modprobe -r ib_ipoib rdma_ucm ib_cm")
    node.run(f"modprobe ib_srp && : >{TRACING}/trace && cd {SENT_MADS} && "
             "echo 'qp_num == 1' >filter && echo 1 >enable")
    login = node.start(f"echo id_ext=1,ioc_guid=1,dgid={gid},pkey=ffff,"
                       "service_id=1 "
                       ">/sys/class/infiniband_srp/srp-mthca0-1/add_target")
    wait_for_request(node)
    # Its sweeps would leave answers outstanding at any moment.
    lab.stop_sm()
    if queued:
        hold_back_next_request(card)

    card.fault("catastrophic")
    log.wait("mthca0 recovered")
    assert login.wait(check=False).status
    assert log.count("Sending CM REQ failed") == 1
    assert log.count("ib_mad_send_error") == 0

    node.run(f"rmmod ib_srp && cd {SENT_MADS} && echo 0 | tee enable filter")
    peer.run("modprobe -a ib_ipoib rdma_ucm")
    restore(lab)


@pytest.mark.parametrize("use_srq", (False, True), ids=("plain", "srq"))
@pytest.mark.spoils
@pytest.mark.long
def test_card_of_the_target_fails(lab, use_srq):
    target, log = lab[2], KernelLog(lab[2])
    disk = SrpDisk(lab[1], target, use_srq)
    disk.serve()
    disk.log_in()
    reader = lab[1].start(
        f"while dd if={disk.device} of=/dev/null bs=64k count=4 "
        "iflag=direct status=none; do echo read; done")
    reader.expect("read")

    Card(target).fault("catastrophic")
    log.wait("mthca0 recovered")
    disk.check_target_warnings()
    restore(lab)
