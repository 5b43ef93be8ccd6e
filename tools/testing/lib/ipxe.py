# SPDX-License-Identifier: GPL-2.0
"""A machine that runs Debian's iPXE, at the far end of a node's cable."""

import re
import socket
import subprocess

from tavorlab import build, layers, sandbox, wait_for
from tavorlab.node import VIOLATION, Log
from tavorlab.qmp import Qmp

GUID = 0x0002_c902_0000_0200
MEMORY, HEAP = 512 << 20, 32 << 20


class Ipxe:
    """It runs a script, and takes over the cable that it is given."""

    def __init__(self, folder, card_id, cable, script):
        root = layers.with_packages(layers.root(), ["ipxe"])
        (folder / "script").write_text(script)
        self.console, self.qemu_log = (Log(folder / f"ipxe.{name}")
                                       for name in ("console", "qemu"))
        ours, monitor = socket.socketpair()
        line = f"""/opt/qemu/qemu -nodefaults -display none -no-reboot
            -m {MEMORY}B
            -machine q35,accel=tcg,graphics=off,sata=off,smbus=off
            -kernel /opt/ipxe/ipxe.lkrn -initrd /opt/logs/script
            -serial file:/opt/logs/ipxe.console
            -chardev socket,id=qmp,fd={monitor.fileno()} -mon qmp,mode=control
            -chardev socket,id=wire,fd={cable.fileno()}
            -device pcie-root-port,id=slot0,chassis=1 -device
            tavor,id=card,bus=slot0,device-id=0x{card_id},guid={GUID},cable1=wire
            """.split()
        with open(self.qemu_log.path, "ab") as log, monitor, cable:
            self._process = subprocess.Popen(
                sandbox.wrap(layers.root("base"), line,
                             read={"/opt/qemu": build.qemu(),
                                   "/opt/ipxe": root / "usr/lib/ipxe"},
                             write={"/opt/logs": folder}),
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                pass_fds=[monitor.fileno(), cable.fileno()])
        self._qmp = Qmp(ours)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self._process.kill()
        self._process.wait()
        self._qmp.close()
        if error:
            print(self.screen(), self.qemu_log.text())

    def screen(self):
        """What it has printed, less the terminal's escape sequences."""
        return re.sub(r"\x1b\[[\d;?]*\w|\r", "", self.console.text())

    def expect(self, pattern):
        def printed():
            assert self._process.poll() is None, "iPXE's machine has stopped"
            return re.search(pattern, self.screen())

        wait_for(printed, f"iPXE to print '{pattern}'")

    def heap(self):
        """The top of its memory, where it keeps what it has downloaded."""
        self._qmp.execute("pmemsave", dict(val=MEMORY - HEAP, size=HEAP,
                                           filename="/opt/logs/heap"))
        dump = self.console.path.with_name("heap")
        contents = dump.read_bytes()
        dump.unlink()
        return contents

    def stats(self):
        text = self._qmp.execute("qom-get", dict(path="card", property="stats"))
        return {name: int(value)
                for name, value in map(str.split, text.splitlines())}

    def violations(self):
        return VIOLATION.findall(self.qemu_log.text())
