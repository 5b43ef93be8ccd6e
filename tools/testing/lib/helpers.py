# SPDX-License-Identifier: GPL-2.0
"""Marks and checks that tests of any subject use."""

import re
import shutil
import subprocess
import textwrap

import pytest
from tavorlab import base, lint, wait_for

MIB = 1 << 20
TRANSFER_PORT = 5001
PINGPONG_PORT = 18515
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
TRACING = "/sys/kernel/tracing"


def in_long_run(*values):
    """Values for parametrize() that only the long run uses."""
    return [pytest.param(value, marks=pytest.mark.long) for value in values]


def labs(long=(), **configurations):
    """Run a test once for each name=dict(Config fields).

    The names in 'long' are left to the long run.
    """
    assert set(long) <= set(configurations)
    return pytest.mark.parametrize("lab", [
        pytest.param(name, id=name, marks=[pytest.mark.lab(**fields)]
                     + [pytest.mark.long] * (name in long))
        for name, fields in configurations.items()], indirect=True)


_PEERS = dict(tavor=dict(), mthca=dict(driver="tavor,mthca"))
#: Against another ib_tavor, and in the long run against ib_mthca on node 2.
both_peers = labs(**_PEERS, long=["mthca"])
#: The other way round, for the sample of interoperation in every run.
mthca_peer_first = labs(**_PEERS, long=["tavor"])

#: For labs(): two cards that between them have each option that is not the
#: default, so that one boot tries them all.
UNUSUAL_CARDS = dict(card="1:id=5a44 1:msix=off 1:ddr-hidden=on 1:ddr=64 "
                     "2:id=6278 2:vendor=1867 2:ddr=32")


def directions(lab):
    """(node 1, node 2), then (node 2, node 1)."""
    return (lab[1], lab[2]), (lab[2], lab[1])


def port_path(name, port=1, device="mthca0"):
    return f"/sys/class/infiniband/{device}/ports/{port}/{name}"


def port_file(node, name, port=1):
    return node.out(f"cat {port_path(name, port)}")


def lid(node, port=1):
    return int(port_file(node, "lid", port), 16)


def wait_port(node, state, port=1):
    node.wait_until(f"grep -q {state} {port_path('state', port)}")


def fields(text):
    """Parse the 'Name:....value' lines of infiniband-diags."""
    return dict(re.findall(r"^\s*(\w[\w /]*):?\.+(.*)$", text, re.MULTILINE))


def pci_address(node, card=0):
    """A card's address, such as 0000:01:00.0, whatever driver has it."""
    found = node.out("lspci -Dn -d ::0c06").splitlines()
    return found[card].split()[0]


def masking(node):
    """Actions for converse(): MSI-X's function mask holds interrupts back."""
    control = f"setpci -s {pci_address(node)} CAP_MSIX+2.w"
    return dict(mask=lambda: node.run(f"{control}=4000:4000"),
                unmask=lambda: node.run(f"{control}=0:4000"))


def ping(node, address, options="", count=3):
    """Fail unless every one of some pings is answered with the right bytes."""
    # The first may have to wait for the neighbour and its path.
    node.wait_until(f"ping -n -c 1 -W 1 {options} {address}", 60)
    output = node.out(f"ping -n -c {count} -i 0.05 -w 20 {options} {address}")
    answered = re.findall(r"bytes from .* icmp_seq=(\d+)", output)
    assert set(map(int, answered)) >= set(range(1, count + 1)), output
    assert "wrong data" not in output and "DUP" not in output, output


def ping_both_ways(lab):
    for source, target in directions(lab):
        ping(source, target.address)


def client_server(server, server_command, client, client_command, port,
                  timeout=120):
    """Run a pair that meets on a TCP port. Return the results in that order."""
    serving = server.start(server_command)
    wait_for(lambda: serving.status is not None or not server.run(
        f"grep -q ':{port:04X} 0*:0000 0A' /proc/net/tcp*", check=False).status,
        f"'{server_command}' to listen")
    assert serving.status is None, serving.stdout + serving.stderr
    result = client.run(client_command, timeout)
    return serving.wait(timeout), result


def pingpong(server, client, transport, options="--events", iterations=20):
    """Run one of the ibv_*_pingpong programs, and have it check the data."""
    command = f"ibv_{transport}_pingpong --chk --iters {iterations} {options}"
    for result in client_server(server, command, client,
                                f"{command} {server.address}", PINGPONG_PORT):
        assert f"{iterations} iters in" in result.stdout
        assert "invalid data" not in result.output


def transfer(source, target, mebibytes, address=None):
    """Send a stream over TCP, and fail unless every byte arrives right."""
    size = mebibytes * MIB
    received, sent = client_server(
        target, f"tcp-stream receive {TRANSFER_PORT}",
        source, f"tcp-stream send {address or target.address} "
        f"{TRANSFER_PORT} {size}", TRANSFER_PORT, timeout=600)
    assert received.stdout == sent.stdout
    assert int(received.stdout.split()[0]) == size


def in_root(*command, check=True, **options):
    """Run a program of the Debian root on the host, as 'lab exec' does."""
    result = subprocess.run(base.enter(command, **options), text=True,
                            capture_output=True, cwd=base.CHECKOUT)
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def manual_blocks(page):
    """The literal blocks of a page of the manual."""
    text = (base.CHECKOUT / f"Documentation/{page}.rst").read_text()
    return [textwrap.dedent(block) for block, _ in re.findall(
        r"^(?!\.\. ).*::\n\n(( +)\S.*\n(?:\2.*\n)*)", text, re.MULTILINE)]


def copy_checkout(folder):
    """Make a folder what a clone would be once all work is committed."""
    for name in lint.checkout_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(base.CHECKOUT / name, folder / name)
    return folder
