# SPDX-License-Identifier: GPL-2.0
"""Changes in the subnet, as seen by node 2, which does not run OpenSM."""

import pytest
from helpers import (fields, labs, lid, ping_both_ways, port_file, port_path,
                     wait_port)

pytestmark = pytest.mark.main

M_KEY = 0x1122334455667788
IS_SM = 1 << 1

either_sm = labs(tavor=dict(), sm_on_mthca=dict(driver="mthca,tavor"),
                 long=["sm_on_mthca"])


@pytest.fixture
def events(lab):
    """Node 2's asynchronous events, as a process gets them."""
    job = lab[2].start("ibv_asyncwatch")
    job.expect("async event FD")
    return job


def sm_folder(lab):
    return f"/run/opensm/{lab[1].guid(1):#x}"


def restart_sm(lab, options):
    """Return once the new OpenSM, which flushes its log, has swept."""
    lab.start_sm(options=f"--debug 2 {options}")
    lab[1].wait_until(f"grep -q 'SUBNET UP' {sm_folder(lab)}/log")


@either_sm
def test_cable_pulled_and_plugged(lab, events):
    lab[2].run("labctl cable 1 pull")
    events.expect(r"IBV_EVENT_PORT_ERR \(10\), port 1")
    for node in lab:
        wait_port(node, "DOWN")
        assert port_file(node, "phys_state") == "2: Polling"
        for other in node.kind().ports[1:]:
            assert port_file(node, "state", other) == "4: ACTIVE"
        node.wait_until("grep -q 0 /sys/class/net/ib0/carrier")
    assert lab[1].run(f"ping -c 1 -W 0.3 {lab[2].address}", check=False).status

    lab[2].run("labctl cable 1 plug")
    lab.wait_active()
    events.expect(r"IBV_EVENT_PORT_ACTIVE \(9\), port 1")
    ping_both_ways(lab)


@either_sm
def test_trap_reaches_the_other_host(lab, own_sm):
    """Opening issm sets IsSM, and the firmware reports that with trap 144."""
    def is_sm():
        return bool(int(port_file(lab[2], "cap_mask"), 16) & IS_SM)

    restart_sm(lab, "")
    notice = (f"grep -q 'Received Generic Notice.* num:144 .*"
              f"from LID:{lid(lab[2])} ' {sm_folder(lab)}/log")
    assert lab[1].run(notice, check=False).status and not is_sm()
    holder = lab[2].start("exec 3<>/dev/infiniband/issm0; echo open; "
                          "exec sleep infinity")
    holder.expect("open")
    assert is_sm()
    lab[1].wait_until(notice, 30)
    holder.kill()
    holder.wait(check=False)
    assert not is_sm()


@either_sm
def test_restarted_sm_with_new_lids(lab, own_sm, events):
    ping_both_ways(lab)
    new = {node: lid(node) + 0x120 for node in lab}
    lab.stop_sm()
    table = "".join(f"{node.guid(1):#018x} {number:#06x} {number:#06x}\n\n"
                    for node, number in new.items())
    lab[1].run(f"mkdir -p {sm_folder(lab)}; cat >{sm_folder(lab)}/guid2lid",
               stdin=table.encode())
    restart_sm(lab, "")

    events.expect(r"IBV_EVENT_LID_CHANGE \(11\), port 1")
    if lab[2].driver == "tavor":
        events.expect(r"IBV_EVENT_SM_CHANGE \(13\), port 1")
    events.expect(r"IBV_EVENT_CLIENT_REREGISTER \(17\), port 1")
    assert {node: lid(node) for node in lab} == new
    assert int(port_file(lab[2], "sm_lid"), 16) == new[lab[1]]
    ping_both_ways(lab)


@pytest.mark.tavor_only("raises no event when GIDs change")
def test_new_subnet_prefix(lab, own_sm):
    """With no reregistration, only a GID event makes the core look again."""
    lab[1].run("cat >/tmp/opensm.conf", stdin=b"no_clients_rereg TRUE\n"
               b"subnet_prefix 0xfec0000000000007\n")
    restart_sm(lab, "--config /tmp/opensm.conf")
    lab[2].wait_until(f"grep -q ^fec0:0000:0000:0007 {port_path('gids/0')}", 30)


@pytest.mark.tavor_only("raises no event when GIDs change")
def test_alias_guid_replaces_the_remembered_one(lab):
    for guid in ("0002:c902:0000:7701", "0002:c902:0000:7702"):
        lab[1].run(f"alias-guid {lid(lab[2])} 0x{guid.replace(':', '')}")
        lab[2].wait_until(f"grep -q {guid}$ {port_path('gids/1')}", 30)
    lab[1].run(f"alias-guid {lid(lab[2])} 0")


def test_new_partition_key(lab, own_sm, events):
    lab[1].run("cat >/tmp/partitions", stdin=b"Default=0x7fff, ipoib: ALL=full;"
               b"\nOther=0x0123: ALL=limited;\n")
    restart_sm(lab, "--Pconfig /tmp/partitions")
    events.expect(r"IBV_EVENT_PKEY_CHANGE \(12\), port 1")
    lab[2].wait_until(f"grep -q 0x0123 {port_path('pkeys/*')}")


@either_sm
@pytest.mark.spoils
@pytest.mark.long
def test_wrong_m_key_is_refused_and_counted(lab):
    lab[1].run("cat >/tmp/opensm.conf", stdin=f"m_key {M_KEY:#x}\n"
               "m_key_protection_level 2\nm_key_lease_period 0\n".encode())
    restart_sm(lab, "--config /tmp/opensm.conf")

    def ask(key, attribute):
        return lab[1].run(f"smpquery -e -t 300 --m_key {key:#x} {attribute} "
                          f"{lid(lab[2])} 1", check=False)

    def violations():
        return int(fields(ask(M_KEY, "portinfo").stdout)["MkeyViolations"])

    # The attributes that a driver might be tempted to answer from memory.
    for attribute in ("portinfo", "pkeys", "nodedesc"):
        assert ask(M_KEY, attribute).status == 0
        before = violations()
        refused = ask(M_KEY + 1, attribute)
        assert refused.status
        if lab[2].driver == "tavor":
            assert "error status" not in refused.output
        assert violations() > before
    lab[1].wait_until(f"grep -q num:256 {sm_folder(lab)}/log", 30)
    assert "PORT_ACTIVE" in lab[2].out("ibv_devinfo")
    ping_both_ways(lab)
