# SPDX-License-Identifier: GPL-2.0
"""Connect commands in the guests to the user's terminal."""

import contextlib
import os
import shutil
import sys
import termios
import threading
import time
import tty
from typing import Iterator

from .agent import STDERR, STDOUT, Job
from .errors import Timeout, say
from .lab import Lab
from .node import Node

STDIN = 0
_printing = threading.Lock()


def _write(descriptor: int, data: bytes) -> None:
    # As with '| head', the reader may leave before the command ends.
    with _printing, contextlib.suppress(BrokenPipeError):
        while data:
            data = data[os.write(descriptor, data):]


class Labelled:
    """Prints one node's output in whole lines, each behind its number."""

    def __init__(self, node: Node) -> None:
        self._label = f"[{node.number}] ".encode()
        self._partial = {STDOUT: b"", STDERR: b""}

    def __call__(self, stream: int, data: bytes) -> None:
        *lines, self._partial[stream] = (
            self._partial[stream] + data).split(b"\n")
        _write(stream, b"".join(self._label + line + b"\n" for line in lines))

    def flush(self) -> None:
        for stream, partial in self._partial.items():
            if partial:
                self(stream, b"\n")


def run(lab: Lab, command: str, timeout: float | None) -> int:
    """Run a command on every node. Return the first status that is not 0."""
    printers = {node: Labelled(node) for node in lab if len(lab.nodes) > 1}
    jobs = [node.start(command, listener=printers.get(node, _write))
            for node in lab]
    start = time.monotonic()
    statuses = []
    try:
        for node, job in zip(lab, jobs):
            left = timeout and timeout + start - time.monotonic()
            status = job.wait(left, check=False).status
            if status:
                say(f"{node.name}: the command ended with status {status}")
                statuses.append(status)
    except Timeout:
        raise Timeout(f"{node.name}: the command timed out after "
                      f"{timeout:g} s; the logs are in {lab.logs}") from None
    finally:
        for printer in printers.values():
            printer.flush()
    return statuses[0] if statuses else 0


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    saved = termios.tcgetattr(STDIN)
    tty.setraw(STDIN)
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSADRAIN, saved)


def _forward_input(job: Job) -> None:
    while data := os.read(STDIN, 4096):
        job.write(data)
    job.write(b"")


def shell(node: Node, timeout: float | None) -> int:
    """Give the user a shell, or run the script on the standard input."""
    command = "bash"
    with contextlib.ExitStack() as stack:
        if sys.stdin.isatty():
            say(f"this is {node.name}; 'exit' powers the lab off")
            columns, rows = shutil.get_terminal_size()
            command = (f"TERM=xterm SHELL=/bin/bash script -qec 'stty rows "
                       f"{rows} columns {columns}; exec bash' /dev/null")
            stack.enter_context(_raw_terminal())
        job = node.start(command, stdin=None, listener=_write)
        threading.Thread(target=_forward_input, args=[job],
                         daemon=True).start()
        return job.wait(timeout, check=False).status
