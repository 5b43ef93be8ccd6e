# SPDX-License-Identifier: GPL-2.0
"""Run commands in a guest. guest/lab-agent.c is the other end."""

import contextlib
import itertools
import re
import signal
import socket
import struct
import threading
from dataclasses import dataclass
from typing import Callable

from .errors import LabError, Timeout

HEADER = struct.Struct("<III")
HELLO, STDOUT, STDERR, EXIT, RUN, INPUT, SIGNAL = range(7)
DEFAULT_TIMEOUT = 120.0
# Called with STDOUT or STDERR and the bytes, as they arrive.
Listener = Callable[[int, bytes], None]


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


class Job:
    """A command that was started in a guest."""

    def __init__(self, agent: "Agent", number: int, command: str,
                 listener: Listener | None) -> None:
        self.command = command
        self.status: int | None = None
        self._agent = agent
        self._number = number
        self._listener = listener
        self._streams = {STDOUT: bytearray(), STDERR: bytearray()}

    @property
    def stdout(self) -> str:
        return self._streams[STDOUT].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._streams[STDERR].decode(errors="replace")

    def receive(self, kind: int, data: bytes) -> None:
        if kind == EXIT:
            self.status = data[0]
        elif self._listener:
            self._listener(kind, data)
        else:
            self._streams[kind] += data

    def write(self, data: bytes) -> None:
        """Feed the standard input. No data ends it."""
        self._agent.send(INPUT, self._number, data)

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Signal the command and its children."""
        self._agent.send(SIGNAL, self._number, bytes([number]))

    def _report(self, what: str) -> str:
        output = (self.stdout + self.stderr).strip()[-8000:]
        return f"{self._agent.name}: '{self.command}' {what}\n{output}".strip()

    def wait(self, timeout: float | None = DEFAULT_TIMEOUT,
             check: bool = True) -> Result:
        """Wait for the end. A command that overruns is killed."""
        if not self._agent.wait(lambda: self.status is not None, timeout):
            self.kill()
            raise Timeout(self._report(f"timed out after {timeout:g} s"))
        assert self.status is not None
        if check and self.status:
            raise LabError(self._report(f"ended with status {self.status}"))
        return Result(self.status, self.stdout, self.stderr)

    def expect(self, pattern: str,
               timeout: float = DEFAULT_TIMEOUT) -> "re.Match[str]":
        """Wait until the output so far matches a regular expression."""
        def search() -> "re.Match[str] | None":
            return re.search(pattern, self.stdout + self.stderr, re.MULTILINE)

        self._agent.wait(lambda: bool(search()) or self.status is not None,
                         timeout)
        if match := search():
            return match
        error = Timeout if self.status is None else LabError
        raise error(self._report(f"did not print '{pattern}'"))


class Agent:
    """The connection to one guest's agent."""

    def __init__(self, name: str, connection: socket.socket,
                 explain_end: Callable[[], str]) -> None:
        self.name = name
        #: How often the guest has come up; a kexec adds one.
        self.boots = 0
        self.ended = False
        #: While this is set, no wait times out: gdb may hold a machine.
        self.patient = False
        self.jobs: dict[int, Job] = {}
        self._connection = connection
        self._explain_end = explain_end
        self._numbers = itertools.count(1)
        self._changed = threading.Condition()
        self._sending = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with contextlib.suppress(OSError, struct.error), \
                self._connection.makefile("rb") as stream:
            while True:
                kind, number, length = HEADER.unpack(stream.read(HEADER.size))
                self._dispatch(kind, number, stream.read(length))
        with self._changed:
            self.ended = True
            self._changed.notify_all()

    def _dispatch(self, kind: int, number: int, data: bytes) -> None:
        with self._changed:
            if kind == HELLO:
                self.boots += 1
                self.jobs.clear()
            elif number in self.jobs:
                self.jobs[number].receive(kind, data)
                if kind == EXIT:
                    del self.jobs[number]
            self._changed.notify_all()

    def wait(self, done: Callable[[], bool], timeout: float | None) -> bool:
        """Wait for news from the guest. Raise if the machine stops first."""
        with self._changed:
            self._changed.wait_for(lambda: done() or self.ended,
                                   None if self.patient else timeout)
            if done():
                return True
        if self.ended:
            raise LabError(self._explain_end())
        return False

    def send(self, kind: int, number: int, data: bytes) -> None:
        # If the machine has gone, wait() is the one to say so.
        with self._sending, contextlib.suppress(OSError):
            self._connection.sendall(HEADER.pack(kind, number, len(data))
                                     + data)

    def start(self, command: str, listener: Listener | None) -> Job:
        number = next(self._numbers)
        job = self.jobs[number] = Job(self, number, command, listener)
        self.send(RUN, number, command.encode(errors="surrogateescape"))
        return job
