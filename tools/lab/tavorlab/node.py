# SPDX-License-Identifier: GPL-2.0
"""One running machine."""

import contextlib
import re
import shlex
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping

from . import machine
from .agent import DEFAULT_TIMEOUT, Agent, Job, Listener, Result
from .cards import CardKind
from .config import Config
from .errors import LabError, Timeout
from .qmp import Qmp

BOOT_TIMEOUT = 300
POLL_SECONDS = 0.1
REPORT_LINES = 70
KERNEL_WARNING = re.compile(
    r"^\[[ \d.]+\] (WARNING:|BUG[: ]|kernel BUG|Oops|Kernel panic"
    # ib_mthca shifts an int by the card's region size, which needs more bits.
    r"|UBSAN:(?! shift-out-of-bounds in \S*/mthca_cmd\.c)"
    r"|general protection|INFO: (task|trying)|rcu: INFO|watchdog: BUG"
    r"|DMAR: .*[Ff]ault|DMA-API: .*(driver|leak)|irq \d+: nobody cared"
    # A check that has given up would pass everything from then on.
    r"|DMA-API: .*disabl|ODEBUG: Out of memory"
    r"|kmemleak: Cannot (?!allocate a scan area))",
    re.MULTILINE)
# When any driver refuses a context, the RDMA core's GET_CONTEXT ioctl keeps its
# reference to the calling task.
PART_OF_A_TASK = re.compile(r"\b(copy_process|prepare_creds|groups_alloc)\+")
VIOLATION = re.compile(r"^tavor: violation: .*", re.MULTILINE)


class Log:
    """A file that grows, and how far it has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0
        path.touch()

    def text(self) -> str:
        return self.path.read_text(errors="replace")

    def news(self) -> str:
        """The whole lines added since the last call."""
        with open(self.path, "rb") as file:
            file.seek(self._offset)
            data = file.read()
        data = data[:data.rfind(b"\n") + 1]
        self._offset += len(data)
        return data.decode(errors="replace").replace("\r", "")


def wait_for(condition: Callable[[], object], what: str,
             timeout: float = DEFAULT_TIMEOUT) -> None:
    """Poll until a condition holds; 'what' completes "waiting for"."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise Timeout(f"timed out after {timeout:g} s waiting for {what}")
        time.sleep(POLL_SECONDS)


class Node:
    """A QEMU process, its guest and its cards. Cards count from 0."""

    def __init__(self, config: Config, files: machine.Images, number: int,
                 logs: Path, cables: Mapping[str, socket.socket]) -> None:
        self.config = config
        self.number = number
        self.name = f"node {number}"
        self.address = f"192.0.2.{number}"
        #: The driver that load() loaded last, or "none".
        self.driver = "none"
        #: With Config.loose_cables, the far ends by (card, port).
        self.cable_ends: dict[tuple[int, int], socket.socket] = {}
        self.console = Log(logs / f"node{number}.console")
        self.qemu_log = Log(logs / f"node{number}.qemu")

        self._sockets, theirs = {}, dict(cables)
        for name in ("agent", "qmp", "labctl"):
            self._sockets[name], theirs[name] = socket.socketpair()
        descriptors = {name: end.fileno() for name, end in theirs.items()}
        with open(self.qemu_log.path, "ab") as log:
            self._process = subprocess.Popen(
                machine.command(config, files, number, logs, descriptors),
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                pass_fds=list(descriptors.values()), start_new_session=True)
        for end in theirs.values():
            end.close()
        self._qmp = Qmp(self._sockets["qmp"])
        self.agent = Agent(self.name, self._sockets["agent"], self._epitaph)
        threading.Thread(target=self._serve_labctl, daemon=True).start()

    def _epitaph(self, what: str = "has stopped") -> str:
        lines = [f"{self.name} {what}"]
        for log in (self.console, self.qemu_log):
            if text := log.text().splitlines()[-REPORT_LINES:]:
                lines += [f"The end of {log.path}:", *text]
        return "\n".join(lines)

    def wait_for_boot(self, count: int = 1) -> None:
        """Wait until the guest has come up this many times."""
        if not self.agent.wait(lambda: self.agent.boots >= count,
                               BOOT_TIMEOUT):
            raise Timeout(self._epitaph(f"did not boot in {BOOT_TIMEOUT} s"))

    def power_off(self) -> None:
        # Quitting lets the model finish its capture file.
        self._sockets["qmp"].settimeout(5)
        try:
            with contextlib.suppress(LabError, subprocess.TimeoutExpired):
                self.qmp("quit")
                self._process.wait(5)
        finally:
            self._process.kill()
            self._process.wait()
        self._qmp.close()
        for end in (*self._sockets.values(), *self.cable_ends.values()):
            end.close()

    # Commands

    def start(self, command: str, stdin: bytes | None = b"",
              listener: Listener | None = None) -> Job:
        """Start a bash command. With stdin=None, Job.write() feeds it."""
        job = self.agent.start(command, listener)
        if stdin:
            job.write(stdin)
        if stdin is not None:
            job.write(b"")
        return job

    def run(self, command: str, timeout: float | None = DEFAULT_TIMEOUT,
            check: bool = True, stdin: bytes = b"") -> Result:
        """Run a bash command. With check, a status other than 0 raises."""
        return self.start(command, stdin).wait(timeout, check)

    def out(self, command: str, timeout: float = DEFAULT_TIMEOUT) -> str:
        """Run a command that must succeed and return its output, stripped."""
        return self.run(command, timeout).stdout.strip()

    def wait_until(self, command: str,
                   timeout: float = DEFAULT_TIMEOUT) -> None:
        """Repeat a command until it succeeds."""
        # The loop runs in the guest, where each new shell is slow. Its pause
        # is a wait for input that never comes, which starts no program.
        job = self.start(f"until (eval {shlex.quote(command)}) </dev/null "
                         f"&>/dev/null; do read -t {POLL_SECONDS}; done; :",
                         stdin=None)
        if not self.agent.wait(lambda: job.status is not None, timeout):
            job.kill()
            raise Timeout(f"timed out after {timeout:g} s waiting for "
                          f"'{command}' on {self.name}")
        job.wait()

    def dmesg(self, clear: bool = False) -> str:
        return self.out("dmesg --read-clear" if clear else "dmesg")

    def last_words(self) -> str:
        """The end of the kernel's log, if the guest can still tell it."""
        try:
            return f"{self.name}'s log:\n{self.out('dmesg | tail -25', 10)}"
        except LabError:
            return f"{self.name} does not answer"

    def load(self, driver: str, parameters: str = "") -> None:
        """Load "tavor" or "mthca", and what user space needs above it."""
        self.run(f"modprobe ib_{driver} {parameters} && "
                 "modprobe -a ib_umad ib_uverbs rdma_ucm ib_ipoib")
        self.driver = driver

    def unload(self) -> None:
        with self.cables_out() if self.driver == "mthca" \
                else contextlib.nullcontext():
            self.run(f"rmmod ib_{self.driver}")
        self.driver = "none"

    def configure_ipoib(self) -> None:
        """Give ib0 its address, and wait until it has joined its group."""
        self.run(f"ip address replace {self.address}/24 dev ib0 && "
                 "ip link set ib0 up")
        self.wait_until("[[ $(</sys/class/net/ib0/carrier) = 1 ]]")

    # The model

    def qmp(self, command: str, /, **arguments: Any) -> Any:
        try:
            return self._qmp.execute(command, arguments)
        except OSError as error:
            raise LabError(self._epitaph(f"does not answer: {error}"))

    def _card(self, card: int, name: str, value: str | None = None) -> Any:
        if not 0 <= card < self.config.cards:
            raise LabError(f"{self.name} has no card {card}")
        where = {"path": f"/machine/peripheral/card{card}", "property": name}
        if value is None:
            return self.qmp("qom-get", **where)
        return self.qmp("qom-set", **where, value=value)

    def card_property(self, name: str, value: Any = None) -> Any:
        """Read a property of the first card, or set it."""
        return self._card(0, name, value)

    def kind(self, card: int = 0) -> CardKind:
        """What a card is: its id, its ports, and whether it is mem-free."""
        return self.config.card_kind(self.number, card)

    def stats(self, card: int = 0) -> dict[str, int]:
        pairs = map(str.split, self._card(card, "stats").splitlines())
        return {name: int(value) for name, value in pairs}

    def fault(self, fault: str, card: int = 0) -> None:
        """Inject "NAME ARGUMENTS", or clear all faults with "none"."""
        self._card(card, "fault", fault)

    def cable(self, port: int, action: str, card: int = 0) -> None:
        """The action is "pull", "plug" or "loss PERCENT SEED"."""
        self._card(card, "cable", f"{port} {action}")

    @contextlib.contextmanager
    def cables_out(self) -> Iterator[None]:
        """Keep every link down, as ib_mthca needs while it is unloaded.

        It closes the ports once its device has left the RDMA core. If a link
        drops then, the core's work for that event can meet freed memory.
        """
        def every_cable(action: str) -> None:
            for card in range(self.config.cards):
                for port in self.kind(card).ports:
                    self.cable(port, action, card)

        every_cable("pull")
        yield
        every_cable("plug")

    def guid(self, port: int = 0, card: int = 0) -> int:
        """A port's GUID, or for port 0 the card's."""
        properties = machine.card_properties(self.config, self.number, card)
        return int(properties["guid"], 0) + port

    def unplug(self, card: int = 0) -> None:
        """Ask the guest to give up an Express card, and wait until it has."""
        self.qmp("device_del", id=f"card{card}")
        wait_for(lambda: all(
            child["name"] != f"card{card}"
            for child in self.qmp("qom-list", path="/machine/peripheral")),
            f"{self.name} to release card {card}")

    def plug(self, card: int = 0) -> None:
        """Put back a card that unplug() took out."""
        refusal = self.qmp("human-monitor-command", **{
            "command-line": "device_add " + machine.card_device(
                self.config, self.number, card)})
        if refusal:
            raise LabError(refusal.strip())

    def suspend(self) -> None:
        """Suspend to RAM and wake again. Needs Config.ram."""
        job = self.start("echo deep >/sys/power/mem_sleep && "
                         "echo mem >/sys/power/state")
        wait_for(lambda: job.status is not None
                 or self.qmp("query-status")["status"] == "suspended",
                 f"{self.name} to suspend")
        if job.status is None:
            self.qmp("system_wakeup")
        job.wait()

    def _serve_labctl(self) -> None:
        connection = self._sockets["labctl"]
        with contextlib.suppress(OSError), \
                connection.makefile(errors="replace") as requests:
            for request in requests:
                asker, _, words = request.strip().partition(" ")
                answer = self._labctl(words).replace("\n", "\\n")
                connection.sendall(f"{asker} {answer}\n".encode())

    def _labctl(self, words: str) -> str:
        match = re.fullmatch(r"(\d+) (?:stats|(fault|cable) (.+))", words)
        if not match:
            return f"error cannot understand card and request '{words}'"
        try:
            text = self._card(int(match[1]), match[2] or "stats", match[3])
        except LabError as error:
            return f"error {error}"
        return f"ok {text or ''}"

    # Health

    def kernel_warnings(self) -> list[str]:
        """The kernel's reports since the last call, from the first on."""
        news = self.console.news()
        if first := KERNEL_WARNING.search(news):
            return news[first.start():].splitlines()
        return []

    def violations(self) -> list[str]:
        """The model's violations since the last call."""
        return VIOLATION.findall(self.qemu_log.news())

    def leaks(self) -> str:
        """What kmemleak newly finds in the debug kernel."""
        # It reports objects that are 5 s old and that two scans saw unchanged.
        report = self.out("set -e; cd /sys/kernel/debug; sleep 5 & "
                          "echo scan >kmemleak; wait; echo scan >kmemleak; "
                          "cat kmemleak; echo clear >kmemleak", 300)
        return "".join(leak for leak in re.split("(?=unreferenced )", report)
                       if not PART_OF_A_TASK.search(leak))

    def problems(self) -> list[str]:
        """Describe what has gone wrong since the last call."""
        if self.agent.ended:
            return [self._epitaph()]
        found = []
        for what, lines, log in (
                ("the kernel warned", self.kernel_warnings(), self.console),
                ("the model saw violations", self.violations(),
                 self.qemu_log)):
            if lines:
                found.append("\n".join([f"{self.name}: {what}; see {log.path}",
                                        *lines[:REPORT_LINES]]))
        return found
