# SPDX-License-Identifier: GPL-2.0
"""Stock programs, unchanged. Against ib_mthca each node serves in turn."""

import re

import pytest
from helpers import (PINGPONG_PORT, both_peers, client_server, directions,
                     in_long_run, mthca_peer_first, ping, ping_both_ways,
                     pingpong, transfer)

pytestmark = pytest.mark.main

#: perftest listens there too.
PORT = PINGPONG_PORT
ITERATIONS = 100


def roles(lab):
    """(server, client). Between equal drivers, one direction is enough."""
    return directions(lab)[:len(set(lab.config.drivers))]


def meet_on_rdma_cm(lab, serve, ask):
    for server, client in roles(lab):
        serving = server.start(serve.format(server.address))
        server.wait_until("rdma resource show cm_id | grep 'LISTEN .* pid'")
        asked = client.run(ask.format(server.address))
        yield asked.output, serving.wait().output


@both_peers
@pytest.mark.parametrize("mode", (*in_long_run(""), "--events"),
                         ids=("polled", "events"))
@pytest.mark.parametrize("kind", ("rc", "uc", "ud", "srq"))
def test_pingpong(lab, kind, mode):
    for server, client in roles(lab):
        pingpong(server, client, kind, mode, ITERATIONS)


@both_peers
@pytest.mark.parametrize("test", (
    "write_bw",
    *in_long_run("send_bw", "read_bw", "atomic_bw",
                 "send_lat", "write_lat", "read_lat", "atomic_lat",
                 "atomic_bw -A CMP_AND_SWAP", "send_bw -c UC",
                 "send_bw -c UD -s 2048", "write_bw -c UC",
                 "send_bw --use-srq")))
def test_perftest(lab, test):
    command = f"ib_{test} --CPU-freq --iters {ITERATIONS}"
    for server, client in roles(lab):
        _, asked = client_server(server, command, client,
                                 f"{command} {server.address}", PORT)
        assert re.search(rf"^ \d+ +{ITERATIONS} +\d", asked.output, re.M)


@mthca_peer_first
def test_rping(lab):
    options = "-V -v -C 10 -S 5000 -a {}"
    for asked, served in meet_on_rdma_cm(lab, f"rping -s {options}",
                                         f"rping -c {options}"):
        assert asked.count("ping data: rdma-ping-") == 10
        assert served.count("ping data: rdma-ping-") == 10


@both_peers
def test_ucmatose(lab):
    options = "-c 4 -C 20 -S 3000"
    for outputs in meet_on_rdma_cm(lab, f"ucmatose {options} -b {{}}",
                                   f"ucmatose {options} -s {{}}"):
        for output in outputs:
            assert "data transfers complete" in output
            assert "return status 0" in output


@both_peers
def test_mckey(lab):
    for receiver, sender in roles(lab):
        command = "stdbuf -oL mckey -m 239.3.0.1 -C 20 -S 1000 -b"
        receiving = receiver.start(f"{command} {receiver.address}")
        receiving.expect("joined dgid")
        assert "data transfers complete" in sender.out(
            f"{command} {sender.address} -s")
        assert "data transfers complete" in receiving.wait().output


@both_peers
@pytest.mark.parametrize("endpoint", ("msg", "rdm", "dgram"))
@pytest.mark.long
def test_fi_pingpong(lab, endpoint):
    command = (f"FI_UNIVERSE_SIZE=16 fi_pingpong -p verbs -e {endpoint} -c "
               "-I 20 -S 1024")
    for server, client in roles(lab):
        for result in client_server(
                server, f"{command} -B {PORT}",
                client, f"{command} -P {PORT} {server.address}", PORT):
            assert re.search(r"^1k +20 +=20 ", result.stdout, re.MULTILINE)


@both_peers
def test_ipoib_in_connected_mode(lab, long):
    def set_mode(mode, mtu):
        lab.run(f"echo {mode} >/sys/class/net/ib0/mode && "
                f"ip link set ib0 mtu {mtu} && ip neighbour flush dev ib0")

    set_mode("connected", 65520)
    for source, target in directions(lab):
        ping(source, target.address, f"-M do -s {65520 - 28}")
        transfer(source, target, 30 if long else 2)
        assert re.search(r"type RC state RTS .*\[ib_ipoib\]",
                         source.out("rdma resource show qp"))
    set_mode("datagram", 2044)
    ping_both_ways(lab)
