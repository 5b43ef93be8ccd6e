# SPDX-License-Identifier: GPL-2.0
"""A user process whose verbs a test calls one by one: guest/verb-steps.c."""

import pytest

TIMEOUT = 90

#: A process's life: each verb once, from opening the device to closing it.
SET_UP = """open query_device query_port query_gid alloc_pd reg_mr
    create_channel create_cq resize_cq create_srq modify_srq query_srq create_ud
    init_ud create_ah attach_mcast create_qp init_qp rtr_qp rts_qp drain_qp
    resume_qp query_qp""".split()
TEAR_DOWN = """fail_qp query_failed_qp reset_qp destroy_qp detach_mcast
    destroy_ah destroy_ud destroy_srq destroy_cq destroy_channel dereg_mr
    dealloc_pd close""".split()
LIFE = SET_UP + TEAR_DOWN


class Process:
    """A running verb-steps, on the device that a sysfs folder lists."""

    def __init__(self, node, folder):
        self.node = node
        self.job = node.start(f"cd {folder} && exec verb-steps *", stdin=None)
        self._asked = 0

    def begin(self, *verbs):
        self.job.write("".join(f"{verb}\n" for verb in verbs).encode())
        self._asked += len(verbs)

    def answers(self):
        """Wait for all the answers so far."""
        self.node.agent.wait(lambda: self.job.status is not None or
                             self.job.stdout.count("\n") >= self._asked,
                             TIMEOUT)
        lines = self.job.stdout.splitlines()
        if len(lines) != self._asked:
            pytest.fail(f"{len(lines)} answers to {self._asked} verbs, and "
                        f"status {self.job.status}: {self.job.stderr}")
        return lines

    def call(self, verb):
        self.begin(verb)
        return self.answers()[-1]

    def must(self, *verbs):
        first = self._asked
        self.begin(*verbs)
        for verb, answer in zip(verbs, self.answers()[first:]):
            if answer != "ok":
                pytest.fail(f"{verb} gave {answer}")
        return self

    def kill(self):
        self.job.kill()
        self.job.wait(check=False)
