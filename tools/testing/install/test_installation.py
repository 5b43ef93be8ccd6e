# SPDX-License-Identifier: GPL-2.0
"""Each way of installing that the manual gives, and going back."""

import re

import pytest
from helpers import copy_checkout, in_long_run, in_root
from installation import (as_owner, boot, checkout, drivers, initramfs_drivers,
                          log, look, manual, owner, ping_over_ipoib, release)
from tavorlab import layers

OUR_FILES = ("find /etc /usr/lib /usr/src /usr/share/doc /var/lib/dkms "
             "-name '*ib[-_]tavor*'; lsinitramfs /boot/initrd.img-* | "
             "sed -n '/ib_tavor/p'")
CLONE = """
git init -q
git add .
git -c user.name=test -c user.email=test@test.invalid commit -q -m test
git clone -q file://$PWD /tmp/clone
cd /tmp/clone
"""
NO_COMPILER = """
for compiler in /usr/bin/*gcc-[0-9]*; do ln -sf /bin/false $compiler; done
"""
UNLOAD = "rmmod ib_mthca ib_tavor; ! grep -E '^ib_(tavor|mthca)' /proc/modules"
#: What udev does at boot, and for a card that is plugged in.
COLDPLUG = "modprobe -b $(grep -h bc0Csc06 /sys/bus/pci/devices/*/modalias)"


def install(way, before=""):
    return layers.add(owner(), f"the {way} installation",
                      as_owner(before + manual(way)), checkout())


def remove(way, stack):
    return layers.add(stack, f"the {way} removal",
                      as_owner(manual(f"{way}-remove")), checkout())


def installed(way):
    return install(way, CLONE if way == "dkms" else "")


def parameter(node, name, module="ib_tavor"):
    return node.out(f"cat /sys/module/{module}/parameters/{name}")


def check_ib_tavor_works(lab):
    for node in lab:
        assert drivers(node) == ["ib_tavor"]
        # The owner's options for ib_mthca.
        assert "MSI-X: Enable-" in node.out("lspci -v -d ::0c06")
        assert re.search(r"max_cq:\s+3968\n", node.out("ibv_devinfo -v"))
    ping_over_ipoib(lab)


def test_lintian_accepts_the_package(tmp_path):
    folder = copy_checkout(tmp_path)
    # What an earlier 'make' leaves must stay out of the package.
    for name in ("ib_tavor.mod.c", "main.o", ".main.o.cmd"):
        (folder / "drivers/infiniband/hw/tavor" / name).touch()
    output = in_root("sh", "-e", "-c", """
        cd /mnt/share
        DEBFULLNAME='A & B' make deb
        lintian --pedantic --fail-on error,warning,info,pedantic build/*.deb
        dpkg-deb --extract build/*.deb /tmp
        make -C $KDIR M=$(echo /tmp/usr/src/ib_tavor-*) clean >&2
        dpkg-deb --contents build/*.deb
        dpkg-deb --field build/*.deb""", share=folder).stdout
    assert "/tavor/main.c\n" in output and "Maintainer: A & B <" in output
    assert not re.search(r"\.(mod\.c|o|cmd)$", output, re.MULTILINE)


def test_make_deb_names_the_missing_tools(tmp_path):
    result = in_root("sh", "-c", """
        cd /mnt/share
        for tool in dirname realpath; do ln -s /usr/bin/$tool /tmp; done
        PATH=/tmp /usr/bin/make deb""", share=copy_checkout(tmp_path),
                     check=False)
    assert result.returncode and "install debhelper dh-dkms" in result.stderr


def test_shared_files_go_with_the_last_kernels_module(tmp_path):
    def system_files(action):
        in_root("env", "DESTDIR=/mnt/share", "tools/packaging/system-files",
                action, share=tmp_path)
        return [path for path in tmp_path.glob("etc/**/*") if path.is_file()]

    module = tmp_path / "lib/modules/6.1/updates/dkms/ib_tavor.ko.xz"
    module.parent.mkdir(parents=True)
    module.touch()
    assert len(system_files("install")) == len(system_files("remove")) == 2
    module.unlink()
    assert not system_files("remove")


@pytest.mark.parametrize("way", ["deb", *in_long_run("dkms", "make")])
def test_installs_and_leaves_nothing_behind(way):
    stack = installed(way)
    assert "warning:" not in look(
        stack, "find /var/lib/dkms -name make.log -exec cat {} +") + log(stack)
    needed = look(stack, f"modprobe -S {release()} --show-depends ib_mthca")
    assert re.search(r"install .* ib_tavor .*/ib_mthca.ko", needed, re.DOTALL)
    files = look(stack, OUR_FILES)
    assert "/udev/rules.d/75-ib_tavor.rules" in files
    assert re.search(r"^usr/lib/modules/.*/ib_tavor.ko", files, re.MULTILINE)

    stack = remove(way, stack)
    assert look(stack, OUR_FILES) == ""
    assert "ib_tavor" not in look(stack, f"modprobe -S {release()} -c")


class TestChoiceOfDriver:
    """One host with the package."""

    @pytest.fixture(scope="class")
    def booted(self):
        with boot(installed("deb"), systemd=False, nodes=1) as lab, \
                lab[1].cables_out():
            yield lab[1]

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

    def test_mem_free_cards_are_left_to_ib_mthca(self, host):
        """The model has none, so ask as udev would for each."""
        aliases = [f"pci:v0000{vendor}d0000{device}sv00000000sd00000000"
                   "bc0Csc06i00" for vendor in ("15B3", "1867")
                   for device in ("6282", "6274", "5E8C")]
        assert host.out(f"modprobe -a -R {' '.join(aliases)}").split() == \
            ["ib_mthca"] * len(aliases)
        host.run(f"modprobe -b {aliases[0]} && test -d /sys/module/ib_mthca")
        assert drivers(host) == ["ib_tavor"]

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
        ("options ib_tavor num_qp=1073741824", "ib_mthca")])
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


@pytest.mark.long
def test_failed_build_leaves_ib_mthca():
    stack = layers.add(owner(), "the failed installation", as_owner(
        f"{NO_COMPILER}! (\n{manual('deb')})\nupdate-initramfs -u"), checkout())
    assert "Bad return status for module build" in log(stack)
    assert re.search("^usr/lib/modprobe.d/ib_tavor", look(stack, OUR_FILES),
                     re.MULTILINE)
    with boot(stack, cards=2) as lab:
        assert drivers(lab[1]) == ["ib_mthca"] * 2
        assert parameter(lab[1], "num_cq", "ib_mthca") == "4096"
        ping_over_ipoib(lab)


@pytest.mark.long
def test_removing_the_package_brings_ib_mthca_back():
    with boot(remove("deb", installed("deb"))) as lab:
        assert initramfs_drivers(lab[1]) == drivers(lab[1]) == ["ib_mthca"]
        ping_over_ipoib(lab)


@pytest.mark.long
def test_reboot_with_the_package_and_the_initramfs():
    with boot(installed("deb"), card="2:id=6278") as lab:
        for node in lab:
            assert initramfs_drivers(node) == ["ib_tavor"]
            assert "driver in use: ib_tavor" in node.out(manual("check"))
        check_ib_tavor_works(lab)


@pytest.mark.parametrize("way", ["dkms", "make"])
@pytest.mark.long
def test_reboot_without_the_initramfs(way):
    with boot(installed(way), initramfs=False, card="2:vendor=1867") as lab:
        check_ib_tavor_works(lab)
