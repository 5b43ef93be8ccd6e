# SPDX-License-Identifier: GPL-2.0
"""Run a function in a child process, which may crash or never return."""

import contextlib
import enum
import os
import select
import signal
import sys
import traceback
from pathlib import Path
from typing import Callable, NamedTuple, NoReturn

from .outcome import Failed, Skipped

SKIP_STATUS = 77
KILL_SECONDS = 1


class Verdict(enum.Enum):
    PASSED = "ok"
    FAILED = "FAIL"
    SKIPPED = "skip"


class Outcome(NamedTuple):
    verdict: Verdict
    #: What the function returned or raised, after whatever it printed.
    text: str
    stuck: bool = False


def _finish(text: str, status: int) -> NoReturn:
    os.write(1, text.encode(errors="replace"))
    os._exit(status)


def _be_child(function: Callable[[], str], output: int) -> NoReturn:
    try:
        os.setpgid(0, 0)
        # A child that cannot be killed must not keep our caller's pipes open.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        _finish(function(), 0)
    except Skipped as reason:
        _finish(str(reason), SKIP_STATUS)
    except Failed as reason:
        _finish(str(reason), 1)
    except Exception as error:
        here = [frame for frame in traceback.extract_tb(error.__traceback__)
                if Path(frame.filename).parent == Path(__file__).parent][-1]
        _finish(f"{error} ({type(error).__name__} at "
                f"{Path(here.filename).name}:{here.lineno})", 1)
    finally:
        os._exit(1)


def _wait(pid: int, seconds: float) -> int | None:
    """The child's exit code, or None if it is still there."""
    handle = os.pidfd_open(pid)
    try:
        if select.select([handle], [], [], seconds)[0]:
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return None
    finally:
        os.close(handle)


def _kill(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _give_up(pid: int, seconds: float) -> str:
    text = f"not finished after {seconds:g} s"
    with contextlib.suppress(OSError):
        if (place := Path(f"/proc/{pid}/wchan").read_text()) != "0":
            text += f", waiting in {place}"
    _kill(pid)
    if _wait(pid, KILL_SECONDS) is None:
        text += f"; process {pid} is stuck in the kernel"
    return text


def isolated(function: Callable[[], str], seconds: float) -> Outcome:
    sys.stdout.flush()
    with open(os.memfd_create("tavor-check"), errors="replace") as output:
        if not (pid := os.fork()):
            _be_child(function, output.fileno())
        try:
            code = _wait(pid, seconds)
        except KeyboardInterrupt:
            _kill(pid)
            raise
        ending = (_give_up(pid, seconds) if code is None else
                  f"died of signal {-code}" if code < 0 else "")
        output.seek(0)
        text = f"{output.read()}\n{ending}".strip()
    verdict = (Verdict.PASSED if code == 0 else
               Verdict.SKIPPED if code == SKIP_STATUS else Verdict.FAILED)
    return Outcome(verdict, text, stuck=code is None)
