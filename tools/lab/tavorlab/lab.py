# SPDX-License-Identifier: GPL-2.0
"""A set of machines, their cables and their subnet."""

import math
import shlex
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator, Sequence

from . import cache, debugger, machine
from .agent import DEFAULT_TIMEOUT, Result
from .config import Config
from .errors import LabError, say
from .node import Node, wait_for
from .switch import Switch

KEEP_LOGS = 200
SWEEP_SECONDS = 2


class Lab:
    """Machines that are up from 'with Lab(config)' to the end of the block.

    lab[1] is node 1. They die with the thread that started them.
    """

    def __init__(self, config: Config,
                 while_gdb_is_awaited: Callable[[], None] = lambda: None
                 ) -> None:
        self.config = config
        self._while_gdb_is_awaited = while_gdb_is_awaited
        self._switch: Switch | None = None
        self.nodes: list[Node] = []
        with cache.lock("runs"):
            self.logs = Path(tempfile.mkdtemp(
                prefix=time.strftime("%Y%m%d-%H%M%S-"),
                dir=cache.directory("runs")))
            cache.hold(self.logs)
            cache.prune(self.logs.parent, KEEP_LOGS)

    def __getitem__(self, number: int) -> Node:
        return {node.number: node for node in self.nodes}[number]

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __enter__(self) -> "Lab":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Build, boot, load the drivers and bring the subnet up."""
        try:
            files = machine.images(self.config)
            self._power_on(files)
            if self.config.gdb:
                self._await_gdb(files)
            self._each(self._prepare)
            self.bring_up()
            for node in self:
                node.agent.patient = False
        except LabError as error:
            problems = [problem for problem in self.problems()
                        if problem != str(error)]
            self.stop()
            raise type(error)("\n".join([str(error), *problems])) from None
        except BaseException:
            # Under gdb, this is how a session with a faulty probe ends.
            for problem in self.problems() if self.config.gdb else ():
                say(problem)
            self.stop()
            raise

    def stop(self) -> None:
        while self.nodes:
            self.nodes.pop().power_off()
        if self._switch:
            self._switch.power_off()
            self._switch = None

    def _power_on(self, files: machine.Images) -> None:
        config = self.config
        if config.pcap:
            config.pcap.write_bytes(b"")
        far: dict[tuple[int, int], socket.socket] = {}
        to_switch: dict[int, socket.socket] = {}
        for number in range(1, config.nodes + 1):
            if config.switch or config.loose_cables or number < config.nodes:
                pairs = {(card, port): socket.socketpair()
                         for card in range(config.cards)
                         for port in config.cabled_ports(number, card)}
                near = {place: pair[0] for place, pair in pairs.items()}
                far = {place: pair[1] for place, pair in pairs.items()}
            else:
                near = far
            self.nodes.append(Node(config, files, number, self.logs, {
                f"cable{card}.{port}": end
                for (card, port), end in near.items()}))
            if config.loose_cables:
                self.nodes[-1].cable_ends = far
            elif config.switch:
                to_switch |= {config.switch_port(number, port, card): end
                              for (card, port), end in far.items()}
        if config.switch:
            self._switch = Switch(files.qemu, self.logs, to_switch)

    def _await_gdb(self, files: machine.Images) -> None:
        script = debugger.stop(self[1], files, self.logs)
        say(f"node 1 waits for: gdb -x {shlex.quote(str(script))}")
        self._while_gdb_is_awaited()
        for node in self:
            node.agent.patient = True
        debugger.probe(self[1])

    def _each(self, action: Callable[[Node], object]) -> None:
        pool = ThreadPoolExecutor(len(self.nodes))
        try:
            list(pool.map(action, self.nodes))
        finally:
            pool.shutdown(wait=False)

    def _prepare(self, node: Node) -> None:
        node.wait_for_boot()
        if self.config.ssh:
            node.run("lab-sshd")
        driver = self.config.drivers[node.number - 1]
        if driver == "none":
            return
        node.load(driver, self.config.parameters)
        if self.config.systemd:
            # udev renames the device, which an OpenSM that is starting loses.
            node.run("udevadm settle")
        if len(node.run("ls /sys/class/infiniband", check=False)
               .stdout.split()) < self.config.cards:
            raise LabError(f"{node.name}: ib_{driver} did not take the card. "
                           + node.last_words())

    def run(self, command: str, timeout: float | None = DEFAULT_TIMEOUT,
            check: bool = True) -> list[Result]:
        """Run a command on every node at once."""
        jobs = [node.start(command) for node in self]
        return [job.wait(timeout, check) for job in jobs]

    def bring_up(self) -> None:
        """Make the ports ACTIVE and configure ib0, as after a boot.

        Call it again after a driver has been reloaded. With a node that has
        no driver there are no links, so it does nothing.
        """
        if self.config.loose_cables or \
                any(node.driver == "none" for node in self):
            return
        self.start_sm()
        self.wait_active(timeout=math.inf if self.config.gdb
                         else DEFAULT_TIMEOUT)
        self._each(Node.configure_ipoib)

    def start_sm(self, node: int = 1, options: str = "") -> None:
        """Run OpenSM on one node, in place of any that run: one a subnet."""
        self.stop_sm()
        if self.config.switch:
            self[node].run(f"lab-sm start {self[node].guid(1):#x} {options}")
            return
        for card in range(self.config.cards):
            ports = self.config.cabled_ports(node, card)
            # OpenSM takes a port that is cabled to itself for a GUID's double.
            looped = self.config.nodes == len(ports) == 1
            for port in ports[:self.config.nodes]:
                self[node].run(f"lab-sm start {self[node].guid(port, card):#x}"
                               f"{' --stay_on_fatal' * looped} {options}")

    def stop_sm(self) -> None:
        self.run("lab-sm stop")

    def sweep(self) -> None:
        """Have OpenSM look at the subnet now, not in up to 10 s."""
        self.run("lab-sm sweep")

    def wait_active(self, ports: Sequence[int] = (1, 2),
                    timeout: float = DEFAULT_TIMEOUT) -> None:
        """Wait until those of these ports that have a cable are ACTIVE."""
        names = "".join(map(str, ports))
        command = f"cat /sys/class/infiniband/*/ports/[{names}]/state"
        last_sweep = time.monotonic()

        def cabled(node: Node) -> int:
            return sum(port in ports for card in range(self.config.cards)
                       for port in self.config.cabled_ports(node.number, card))

        def active() -> bool:
            nonlocal last_sweep
            if time.monotonic() > last_sweep + SWEEP_SECONDS:
                self.sweep()
                last_sweep = time.monotonic()
            return all(node.run(command, check=False).stdout.count("ACTIVE")
                       == cabled(node) for node in self)

        wait_for(active, "the ports to become ACTIVE", timeout)

    def problems(self) -> list[str]:
        """Warnings, violations and dead machines since the last call."""
        parts = [*self, self._switch] if self._switch else self.nodes
        return [problem for part in parts for problem in part.problems()]
