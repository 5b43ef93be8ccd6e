# SPDX-License-Identifier: GPL-2.0
"""Each way of installing, and going back."""

import re

import pytest
from faults import Card
from helpers import copy_checkout, in_long_run, in_root
from installation import (ManagerHost, as_owner, boot, checkout, drivers,
                          initramfs_drivers, installed, log, look, manual,
                          owner, parameter, ping_over_ipoib, release, upgraded)
from tavorlab import layers, wait_for

OUR_FILES = ("find /etc /usr /var/lib/dkms -name '*ib[-_]tavor*' "
             "-o -name 'tavor-check*'; "
             "lsinitramfs /boot/initrd.img-* | sed -n '/ib_tavor/p'")
NO_COMPILER = """
for compiler in /usr/bin/*gcc-[0-9]*; do ln -sf /bin/false $compiler; done
"""


def remove(way, stack):
    return layers.add(stack, f"the {way} removal",
                      as_owner(manual(f"{way}-remove")), checkout())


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
        return [path for path in tmp_path.rglob("*")
                if path.is_file() and path != module]

    module = tmp_path / "lib/modules/6.1/updates/dkms/ib_tavor.ko.xz"
    module.parent.mkdir(parents=True)
    module.touch()
    assert len(system_files("install")) == len(system_files("remove")) == 3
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
    rules = re.search(r".*/udev/rules.d/75-ib_tavor.rules", files)[0]
    helper = re.search(r'RUN\+="(\S+)', look(stack, f"cat {rules}"))[1]
    assert "usage" in look(stack, f"! {helper} 2>&1")
    assert re.search(r"^usr/lib/modules/.*/ib_tavor.ko", files, re.MULTILINE)

    stack = remove(way, stack)
    assert look(stack, OUR_FILES) == ""
    assert "ib_tavor" not in look(stack, f"modprobe -S {release()} -c")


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
def test_upgrade_takes_the_mem_free_cards_with_their_options():
    stack = upgraded()
    assert "over (0.1.0)" in log(stack)
    assert "0.1.0" not in look(stack, OUR_FILES + "; ls /var/lib/dkms/*")
    with boot(stack, card="2:id=6274") as lab:
        for node in lab:
            assert initramfs_drivers(node) == ["ib_tavor"]
        check_ib_tavor_works(lab)


@pytest.mark.long
def test_one_family_can_stay_with_ib_mthca():
    stack = layers.add(installed("deb"), "the owner's choice",
                       as_owner(manual("one-family")))
    with boot(stack, nodes=1, cards=2, card="id=6278+6282") as lab:
        assert drivers(lab[1]) == ["ib_tavor", "ib_mthca"]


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


@pytest.mark.long
def test_make_install_restarts_opensm_on_its_own_cards_only():
    with boot(installed("make"), initramfs=False, nodes=1, cards=2) as lab:
        host, node = ManagerHost(lab), lab[1]
        other = Card(node, 1)
        other.unbind()
        node.run(f"echo ib_mthca >{other.path}/driver_override")
        node.run(f"modprobe ib_mthca && echo {other.address} "
                 ">/sys/bus/pci/drivers_probe && udevadm settle")
        assert drivers(node) == ["ib_tavor", "ib_mthca"]
        node.run(f"systemctl start {host.unit(1)} {host.unit(1, card=1)}")
        host.wait_active()
        before = host.managers()

        host.fail()
        host.wait_active()
        after = host.managers()
        assert after.keys() == before.keys()
        assert [after[guid] == before[guid] for guid in sorted(before)] == \
            [False, True]

        # What 'make uninstall' does to the files, while a restart is waiting
        host.lose_card()
        wait_for(host.restarts, "a restart to be waiting")
        node.run("rm /usr/local/libexec/ib_tavor-opensm")
        host.wait_for_restarts()
