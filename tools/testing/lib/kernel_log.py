# SPDX-License-Identifier: GPL-2.0
"""Follow a node's kernel log, and time what it says."""

import itertools
import re

import pytest

TIMEOUT = 90
# Under emulation the debug kernel is too slow for the driver's time limits. It
# gets this many times as long, which is still less than a command's timeout.
DEBUG_SLOWNESS = 8


class KernelLog:
    """The kernel's log from now on. Times are the guest's, in seconds."""

    def __init__(self, node):
        self.node = node
        self._marks = itertools.count()
        self._follower = node.start("dmesg --clear; echo '<6>test: following' "
                                    ">/dev/kmsg; exec dmesg --follow")
        self.wait("test: following")

    def wait(self, pattern, after=0):
        """The time of the first line that matches, later than a time."""
        def found():
            return [time for time in self._times(pattern) if time > after]

        if not self.node.agent.wait(lambda: bool(found()), TIMEOUT):
            pytest.fail(f"the log has no '{pattern}'")
        return found()[0]

    def _times(self, pattern):
        return [float(match[1]) for match in re.finditer(
            rf"^\[ *([\d.]+)\] .*(?:{pattern})", self._follower.stdout, re.M)]

    def mark(self, command="true"):
        """Run a command, and return the time just after it."""
        text = f"test: mark {next(self._marks)}."
        self.node.run(f"{command} && echo '<6>{text}' >/dev/kmsg")
        return self.wait(re.escape(text))

    def within(self, seconds, start, end, what):
        if self.node.config.kernel == "debug":
            seconds *= DEBUG_SLOWNESS
        print(f"{what}: {end - start:.2f} s")
        if not 0 <= end - start <= seconds:
            pytest.fail(f"{what} took {end - start:.2f} s, not {seconds} s")

    def count(self, pattern):
        self.mark()
        return len(self._times(pattern))

    def close(self):
        self._follower.kill()
