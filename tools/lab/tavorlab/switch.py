# SPDX-License-Identifier: GPL-2.0
"""The switch. It has a QEMU to itself, so that it outlives any node."""

import socket
from pathlib import Path
from typing import Mapping

from . import machine

GUID = machine.GUID_BASE | 0xff00


class Switch:
    """Runs with the given ends of cables, by port, until power_off()."""

    def __init__(self, qemu: Path, logs: Path,
                 cables: Mapping[int, socket.socket]) -> None:
        self._log = logs / "switch.qemu"
        device = f"tavor-switch,guid={GUID:#x}"
        line = ["-machine", "none"]
        for port, end in cables.items():
            line += ["-chardev", f"socket,id=cable{port},fd={end.fileno()}"]
            device += f",cable{port}=cable{port}"
        self._process = machine.launch(
            machine.qemu_command(qemu, [*line, "-device", device]), self._log,
            cables.values())

    def power_off(self) -> None:
        self._process.kill()
        self._process.wait()

    def problems(self) -> list[str]:
        if self._process.poll() is None:
            return []
        return [f"the switch has stopped\n{self._log.read_text()}".strip()]
