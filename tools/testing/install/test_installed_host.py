# SPDX-License-Identifier: GPL-2.0
"""What a systemd host does once it has the package."""

import re
import time

import pytest
from helpers import ping
from installation import (ManagerHost, boot, drivers, installed, interface,
                          manual, parameter)
from tavorlab import wait_for

pytestmark = pytest.mark.long

UNLOAD = "rmmod ib_mthca ib_tavor; ! grep -E '^ib_(tavor|mthca)' /proc/modules"
#: What udev does at boot, and for a card that is plugged in.
COLDPLUG = "modprobe -b $(grep -h bc0Csc06 /sys/bus/pci/devices/*/modalias)"


@pytest.fixture(scope="module")
def shared():
    """A host with the package, and its peer."""
    with boot(installed("deb"), plain_node=2) as lab:
        yield lab


class TestSubnetComesBack:
    @pytest.fixture(scope="class")
    def configured(self, shared):
        shared[2].run("modprobe ib_ipoib && ip link set ib0 up && "
                      f"ip address add {shared[2].address}/24 dev ib0")
        host = ManagerHost(shared)
        assert interface(host.node) == host.card.name() == "ibp1s0"
        host.node.run("set -e\n" + manual("networkd", "operating"))
        return host

    @pytest.fixture
    def host(self, configured):
        if len(configured.managers()) < 2:
            configured.node.run("systemctl restart opensm")
        configured.check_subnet()
        return configured

    @pytest.mark.parametrize("event", ["fail", "reset", "suspend"])
    def test_with_nobodys_help(self, host, event):
        before = host.managers()
        getattr(host, event)()
        host.check_subnet()
        after = host.managers()
        assert after.keys() == before.keys()
        assert not set(after.values()) & set(before.values())

    def test_packaged_tavor_check_passes_and_resets(self, host):
        output = host.node.out(
            "/usr/bin/tavor-check --reset --report /tmp/report rc ipoib",
            timeout=300)
        assert len(re.findall(r" (?:rc/[12]|reset) +ok", output)) == 5
        assert "ibp1s0, ib_tavor" in output
        host.check_subnet()

    def test_opensm_waits_for_the_card_unless_it_is_stopped(self, host):
        host.lose_card()
        assert not host.managers()
        host.node.run(f"systemctl stop {host.unit(2)}")
        host.card.recover()
        host.wait_active([1])
        ping(host.lab[2], host.node.address)
        host.wait_for_restarts()
        assert list(host.managers()) == [host.node.guid(1)]

    def test_stopped_opensm_stays_stopped(self, host):
        host.lose_card()
        host.node.run("systemctl stop opensm")
        assert not host.restarts()
        host.card.recover()
        host.reset()
        host.wait_for_restarts()
        assert not host.managers()

    def test_opensm_that_is_leaving_is_not_restarted(self, host):
        """'systemctl stop opensm' returns before the processes have ended."""
        host.node.run("systemctl stop opensm && "
                      f"echo 1 >{host.card.path}/reset")
        wait_for(lambda: not host.managers(), "OpenSM to end", 30)
        host.wait_for_restarts()
        assert not host.managers()

    def test_log_rests_while_the_driver_is_unloaded(self, host):
        """The device comes back as mthca0, and is renamed again."""
        host.node.run("rmmod ib_tavor && udevadm settle")
        size = host.log_size()
        time.sleep(8)
        assert host.log_size() == size and not host.managers()
        host.node.run("modprobe ib_tavor")
        host.check_subnet()

    def test_quick_resets_meet_no_start_limit(self, host):
        # One start an hour, since emulation is too slow for the usual limit
        limit = "/run/systemd/system/opensm@.service.d"
        host.node.run(f"mkdir {limit} && cat >{limit}/limit.conf && "
                      "systemctl daemon-reload", stdin=(
                          b"[Unit]\nStartLimitBurst=1\n"
                          b"StartLimitIntervalSec=1h\n"))
        host.reset(times=5)
        host.check_subnet()
        host.reset()
        host.check_subnet()
        host.node.run(f"rm -r {limit} && systemctl daemon-reload")

    def test_card_leaves_again_while_opensm_starts(self, host):
        """OpenSM then finds no port, and exits as if all were well."""
        once = f"/run/systemd/system/{host.unit(1)}.d"
        host.node.run(f"mkdir {once} && cat >{once}/once.conf && "
                      "systemctl daemon-reload", stdin=(
                          "[Service]\nExecStartPre=-sh -c 'mkdir /run/once && "
                          f"{host.card.unbinding}'\n").encode())
        host.wait_for_restarts()
        host.reset()
        host.node.wait_until("grep 'Unable to find requested CA' "
                             "/var/log/opensm.*1.log && test -d /run/once")
        host.card.bind()
        host.check_subnet()
        host.node.run(f"rm -r {once} && systemctl daemon-reload")

    def test_stale_neighbour_lasts_less_than_a_minute(self, host):
        """The peer keeps its neighbours, as it would behind a switch."""
        peer, address = host.lab[2], host.node.address
        peer.run("sysctl net.ipv4.conf.ib0.arp_evict_nocarrier=0")
        old = host.node.out("cat /sys/class/net/ibp1s0/address")
        host.reset()
        host.wait_active()
        peer.wait_until("grep 1 /sys/class/net/ib0/carrier")
        assert old in peer.out(f"ip neighbour show {address} dev ib0")
        assert old != host.node.out("cat /sys/class/net/ibp1s0/address")
        peer.wait_until(f"ping -n -c 1 -W 1 {address}", 60)
        peer.run("sysctl net.ipv4.conf.ib0.arp_evict_nocarrier=1")

    def test_which_listeners_are_lost(self, host):
        node, peer = host.node, host.lab[2]
        peer.run("modprobe -a ib_uverbs rdma_ucm")

        def tcp(port, option):
            return (f"socat TCP-LISTEN:{port},fork,reuseaddr,{option} "
                    "EXEC:'echo hello'",
                    f"socat -u TCP:{node.address}:{port} - | grep hello")

        def rdma(port, address):
            return (f"rping -s -P -a {address} -p {port}",
                    f"timeout 20 rping -c -C 1 -V -a {node.address} -p {port}")

        kept = [tcp(7001, f"bind={node.address}"), rdma(7002, "0.0.0.0")]
        lost = [tcp(7003, "so-bindtodevice=ibp1s0"), rdma(7004, node.address)]
        jobs = {server: node.start(server) for server, _ in kept + lost}
        for _, client in kept + lost:
            peer.wait_until(client, 30)

        host.reset()
        host.check_subnet()
        for server, client in lost:
            assert peer.run(client, check=False).status
            jobs[server].kill()
            jobs[server].wait(check=False)
            jobs[server] = node.start(server)
        for server, client in kept + lost:
            peer.wait_until(client, 30)
            jobs[server].kill()

    def test_bond_is_lost_until_networkd_restarts(self, host):
        node, peer = host.node, host.lab[2]
        files = {
            "bond.netdev": "[NetDev]\nName=bond0\nKind=bond\n"
                           "[Bond]\nMode=active-backup\nMIIMonitorSec=0.1\n"
                           "FailOverMACPolicy=active\n",
            "bond.network": "[Match]\nName=bond0\n"
                            "[Network]\nAddress=198.51.100.1/24\n"
                            "IPv6AcceptRA=no\n",
            "port.network": f"[Match]\nName={interface(node, 2)}\n"
                            "[Network]\nBond=bond0\n"}
        for name, text in files.items():
            node.run(f"cat >/etc/systemd/network/{name}", stdin=text.encode())
        peer.run("ip address add 198.51.100.2/24 dev ib1 && ip link set ib1 up")
        node.run("systemctl restart systemd-networkd")
        ping(peer, "198.51.100.1")

        host.reset()
        host.check_subnet()
        assert "bond0" not in node.out("ip link")
        node.run("systemctl restart systemd-networkd")
        ping(peer, "198.51.100.1")


class TestChoiceOfDriver:
    @pytest.fixture(scope="class")
    def booted(self, shared):
        """Node 1, where only the tests load modules from now on."""
        shared[1].run("systemctl stop 'opensm*' 'systemd-udevd*' "
                      "'systemd-networkd*' && modprobe -r ib_ipoib")
        with shared[1].cables_out():
            yield shared[1]

    @pytest.fixture
    def host(self, booted):
        """The host with neither driver loaded."""
        booted.run(UNLOAD)
        yield booted
        booted.run("rm -f /etc/modprobe.d/test.conf")

    def test_swapping_without_a_reboot(self, host):
        for way, driver in (("swap-back", "ib_mthca"), ("swap", "ib_tavor"),
                            ("swap-back", "ib_mthca")):
            host.run("set -e\n" + manual(way))
            assert drivers(host) == [driver]

    def test_every_card_of_ib_mthca_is_ours_too(self, host):
        ours, theirs = (set(host.out(f"modinfo -F alias {module}").split())
                        for module in ("ib_tavor", "ib_mthca"))
        assert ours == theirs and len(ours) == 10

    def test_own_options_override_those_of_ib_mthca(self, host):
        host.run("cat >/etc/modprobe.d/test.conf", stdin=(
            b"options ib_tavor num_cq=8192 num_qp=2048\n"
            b"options ib-mthca num_qp=1024 num_mcg=512\n"))
        host.run("modprobe ib_tavor num_qp=4096")
        assert [parameter(host, name) for name in (
            "msi_x", "num_mcg", "num_cq", "num_qp")] == \
            ["0", "512", "8192", "4096"]
        host.run("modprobe ib_mthca")
        assert parameter(host, "num_cq", "ib_mthca") == "4096"

    @pytest.mark.parametrize("line, driver", [
        ("blacklist ib_mthca", "ib_tavor"), ("blacklist ib_tavor", "ib_mthca"),
        ("options ib_tavor num_qp=1073741824", "ib_mthca"),
        ("options ib_tavor drive_ddr=0", "ib_mthca"),
        ("options ib_tavor drive_mem_free=0", "ib_tavor")])
    def test_owner_can_choose(self, host, line, driver):
        host.run(f"echo {line} >/etc/modprobe.d/test.conf && {COLDPLUG}")
        assert drivers(host) == [driver]

    def test_key_that_is_not_enrolled_leaves_ib_mthca(self, host):
        """Last, since this switch, which Secure Boot sets, stays on."""
        assert host.out(manual("signer")) == "DKMS module signing key"
        host.run("echo 1 >/sys/module/module/parameters/sig_enforce")
        host.run(COLDPLUG, check=False)
        assert drivers(host) == ["ib_mthca"]
        assert "module with unavailable key is rejected" in host.dmesg()
