# SPDX-License-Identifier: GPL-2.0
"""A lab that stays up between commands.

One process keeps it, and the machines die with that process. For as long as it
lives it locks a record in the cache, so a record can be stale but cannot lie.
"""

import contextlib
import fcntl
import json
import os
import re
import shlex
import signal
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any, NoReturn, Sequence

from . import cache, machine, ssh
from .config import Config
from .errors import LabError, Timeout, UsageError, say
from .lab import Lab
from .node import wait_for
from .sources import CHECKOUT

#: In the lab's logs: what its process says once it has left the terminal.
LAST_WORDS = "problems"
POLITE_SECONDS = 20
WATCH_SECONDS = 0.5


def _record_path() -> Path:
    name = os.environ.get("TAVOR_LAB_NAME") or "default"
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(f"TAVOR_LAB_NAME is not a simple name: '{name}'")
    return cache.directory("up") / name


def _is_up(path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError), open(path) as record:
        try:
            fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _note(record: IO[str], **facts: object) -> None:
    print(json.dumps(facts, default=str), file=record, flush=True)


def _facts(path: Path) -> dict[str, Any]:
    """A record has a line for each _note(), and the last value counts."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {name: value for line in lines
            for name, value in json.loads(line).items()}


def _describe(path: Path) -> str:
    facts = _facts(path)
    return "\n".join([path.name, *(
        f"    {name}: {facts[name]}"
        for name in ("command", "checkout", "process", "logs")
        if name in facts)])


def _labs_up() -> list[Path]:
    return list(filter(_is_up, sorted(cache.directory("up").iterdir())))


def _absence(path: Path) -> str:
    if others := [other.name for other in _labs_up()]:
        return (f"no lab named {path.name} is up; TAVOR_LAB_NAME can name one "
                f"of: {', '.join(others)}")
    return "no lab is up"


def _end_when_deleted(record: IO[str], thread: int) -> None:
    """Without its record, nobody could find the lab."""
    while os.fstat(record.fileno()).st_nlink:
        time.sleep(WATCH_SECONDS)
    signal.pthread_kill(thread, signal.SIGTERM)


def _keep(config: Config, root: Path, record: IO[str], parent: int) -> NoReturn:
    """Run the lab until a signal comes or its record is deleted."""
    def leave_terminal() -> None:
        nonlocal parent
        if parent < 0:
            return
        os.chdir("/")
        with open(os.devnull) as nothing, \
                open(lab.logs / LAST_WORDS, "a") as log:
            for stream, file in enumerate((nothing, log, log)):
                os.dup2(file.fileno(), stream)
        os.write(parent, b"!")
        parent = -1

    threading.Thread(target=_end_when_deleted, daemon=True,
                     args=(record, threading.get_ident())).start()
    lab = Lab(config, while_gdb_is_awaited=leave_terminal)
    servers = [ssh.listen(lab.logs, number + 1)
               for number in range(config.nodes)]
    _note(record, logs=lab.logs, root=root, nodes=config.nodes)
    with lab:
        for node, server in zip(lab, servers):
            ssh.serve(node, server)
        try:
            leave_terminal()
            while True:
                time.sleep(WATCH_SECONDS)
                for node in lab:
                    if node.agent.ended:
                        (lab.logs / ssh.socket_name(node.number)).unlink(True)
        finally:
            for problem in lab.problems():
                say(problem)


def up(config: Config) -> int:
    """Returns once the lab is ready, and leaves a child process to keep it."""
    path = _record_path()
    record = open(path, "a")
    try:
        fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise LabError("end this lab first, with 'lab down': "
                       + _describe(path)) from None
    record.truncate(0)
    _note(record, process=os.getpid(), checkout=CHECKOUT,
          command=shlex.join(["lab", *sys.argv[1:]]))
    # While there is still a terminal, on which sudo can ask.
    root = machine.images(config).root

    listening, telling = os.pipe()
    child = os.fork()
    if not child:
        os.setsid()
        os.close(listening)
        _note(record, process=os.getpid())
        _keep(config, root, record, telling)
    os.close(telling)
    record.close()
    try:
        ready = os.read(listening, 1)
    except BaseException:
        os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)
        raise
    if not ready:
        os.waitpid(child, 0)
        return 1
    say("'lab ssh NODE' enters a node, and 'lab down' ends the lab")
    return 0


def down() -> int:
    """End the lab, and tell what went wrong in it."""
    path = _record_path()
    if not _is_up(path):
        say(_absence(path))
    for number in signal.SIGTERM, signal.SIGKILL:
        if _is_up(path):
            with contextlib.suppress(KeyError, ProcessLookupError, Timeout):
                os.kill(_facts(path)["process"], number)
                os.kill(_facts(path)["process"], signal.SIGCONT)
                wait_for(lambda: not _is_up(path), "its end", POLITE_SECONDS)
    if _is_up(path):
        raise LabError(f"this lab does not end: {_describe(path)}")
    problems = ""
    with contextlib.suppress(KeyError, FileNotFoundError):
        problems = Path(_facts(path)["logs"], LAST_WORDS).read_text()
    path.unlink(missing_ok=True)
    print(problems, end="", file=sys.stderr)
    return bool(problems)


def status() -> int:
    print("\n".join(map(_describe, _labs_up())) or "no lab is up")
    return 0


def enter(number: int, command: Sequence[str]) -> NoReturn:
    path = _record_path()
    facts = _facts(path)
    if not _is_up(path):
        raise LabError(_absence(path))
    if "logs" not in facts:
        raise LabError("the lab is still being built")
    if not 1 <= number <= facts["nodes"]:
        raise UsageError(f"there is no node {number}: the lab has "
                         f"{facts['nodes']}")
    logs = Path(facts["logs"])
    if not (logs / ssh.socket_name(number)).exists():
        raise LabError(f"node {number} has stopped; see "
                       f"{logs}/node{number}.console")
    line = ssh.client_command(Path(facts["root"]), logs, number, command)
    os.execvp(line[0], line)
