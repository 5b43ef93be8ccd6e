# SPDX-License-Identifier: GPL-2.0
"""ssh from the host to a node, through a socket in the lab's private folder.

Each connection gets its own sshd, behind the agent, and so needs no IPoIB.
"""

import contextlib
import os
import queue
import socket
import threading
from pathlib import Path
from typing import Callable, Sequence

from . import sandbox
from .agent import STDOUT
from .errors import LabError
from .node import Node
from .sources import LAB

CHUNK = 32768


def socket_name(number: int) -> str:
    return f"node{number}.ssh"


def listen(logs: Path, number: int) -> socket.socket:
    """Clients wait until serve() is called."""
    server = socket.socket(socket.AF_UNIX)
    # The folder's own name may be too long for a socket's address.
    folder = os.open(logs, os.O_PATH)
    server.bind(f"/proc/self/fd/{folder}/{socket_name(number)}")
    os.close(folder)
    server.listen()
    return server


def _in_thread(action: Callable[[], None]) -> None:
    threading.Thread(target=action, daemon=True).start()


def _relay(node: Node, client: socket.socket) -> None:
    # The agent must never wait for a client. ssh's windows bound the queue.
    replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    job = node.start("lab-sshd -i", stdin=None, listener=lambda stream, data:
                     replies.put(data) if stream == STDOUT else None)

    def to_node() -> None:
        with contextlib.suppress(OSError):
            while data := client.recv(CHUNK):
                job.write(data)
        job.write(b"")

    def to_client() -> None:
        with client, contextlib.suppress(OSError):
            while data := replies.get():
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)

    def await_end() -> None:
        with contextlib.suppress(LabError):
            job.wait(None, check=False)
        replies.put(b"")

    for action in to_node, to_client, await_end:
        _in_thread(action)


def serve(node: Node, server: socket.socket) -> None:
    def accept() -> None:
        while True:
            _relay(node, server.accept()[0])

    _in_thread(accept)


def client_command(root: Path, logs: Path, number: int,
                   command: Sequence[str]) -> list[str]:
    """The host command that runs the ssh of the nodes' own root."""
    return sandbox.wrap(root, [
        "ssh", "-F", "/opt/ssh_config", "-o",
        f"ProxyCommand socat - UNIX-CONNECT:/opt/logs/{socket_name(number)}",
        "--", f"node{number}", *command],
        read={"/opt/logs": logs, "/opt/ssh_config": LAB / "guest/ssh_config"},
        options=["--setenv", "TERM", "xterm", "--setenv", "SHELL", "/bin/sh"])
