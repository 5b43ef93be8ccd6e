# SPDX-License-Identifier: GPL-2.0
"""Run the guest programs that are built on guest/lib."""

import itertools
import re

import pytest
from tavorlab import base


def cases(program):
    """The names in a program's table of cases."""
    source = base.CHECKOUT / "tools/testing/guest" / f"{program}.c"
    found = re.findall(r"^\tCASE\((\w+)\),$", source.read_text(), re.MULTILINE)
    assert found, f"{source} has no cases"
    return found


def every_case(program, but=(), tavor_only={}):
    """Run a test once for each case, with the command in 'case'.

    'tavor_only' says of some cases why ib_mthca fails them.
    """
    marks = {name: pytest.mark.tavor_only(why)
             for name, why in tavor_only.items()}
    return pytest.mark.parametrize("case", [
        pytest.param(f"{program} {name}", id=name, marks=marks.get(name, ()))
        for name in cases(program) if name not in but])


def _turn(node, job, number, timeout):
    """Wait for a program's peer_swap(). Return (action, line), or None."""
    def turns():
        return re.findall(r"^(?:action (.*)\n)?(peer .*\n)", job.stdout,
                          re.MULTILINE)

    node.agent.wait(lambda: len(turns()) > number or job.status is not None,
                    timeout)
    if len(turns()) > number:
        return turns()[number]
    return None


def converse(*speakers, timeout=300, **actions):
    """Run one or two (node, command) and relay their peer_swap() calls.

    A lone program hears itself. peer_pause("name") calls actions["name"].
    Returns the results, all of which must be successes.
    """
    running = [(node, node.start(command, stdin=None))
               for node, command in speakers]
    jobs = [job for _, job in running]
    for number in itertools.count():
        turns = [_turn(node, job, number, timeout) for node, job in running]
        if not all(turns):
            break
        for name in {name for name, _ in turns if name}:
            actions[name]()
        for job, (_, line) in zip(reversed(jobs), turns):
            job.write(line.encode())
    for job in jobs:
        job.write(b"")
    results = [job.wait(30, check=False) for job in jobs]
    assert not any(result.status for result in results), "\n".join(
        f"{node.name}: '{job.command}' gave {job.status}\n{job.stderr}"
        for node, job in running)
    return results
