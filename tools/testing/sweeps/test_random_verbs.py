# SPDX-License-Identifier: GPL-2.0
"""Random verbs from processes on two CPUs, amid faults and kills."""

import random
import re

import pytest
from faults import two_cpus
from kernel_log import KernelLog
from seed import SEED
from tavorlab import wait_for

pytestmark = [two_cpus, pytest.mark.leaks, pytest.mark.every_card,
              pytest.mark.every_kernel]


def counts_of(job):
    asked = job.stdout.count("counts ")
    job.write(b"\n")
    job.expect(rf"\A(?:(?:(?!counts ).*\n)*counts .*\n){{{asked + 1}}}")
    line = re.findall(r"counts (.*)\n", job.stdout)[-1]
    return {name: int(count)
            for name, count in re.findall(r"(\w+)=(\d+)", line)}


def await_progress(job, calls):
    goal = sum(counts_of(job).values()) + calls
    wait_for(lambda: sum(counts_of(job).values()) > goal, "random verbs", 300)


def test_random_verbs_with_faults_and_kills(node, card, long):
    chance, idle = random.Random(SEED), card.holdings()
    card.activate()
    job, log = node.start(f"random-verbs {SEED}", stdin=None), KernelLog(node)
    for _ in range(20 if long else 1):
        for fault in ("cmd-fail", "cmd-late ms=300") * 2:
            command = chance.choice(["SW2HW_MPT", "SW2HW_CQ", "SW2HW_SRQ",
                                     "RST2INIT_QP", "QUERY_QP", "RESIZE_CQ"])
            fired = card.stats()["faults_fired"]
            card.fault(f"{fault} op={command} nth={chance.randint(1, 5)}")
            wait_for(lambda: card.stats()["faults_fired"] > fired, command)
            await_progress(job, 400)
        card.fault("none")
        start = log.mark()
        card.fault(chance.choice(["catastrophic", "all-ones", "eq-overflow",
                                  "cmd-fail op=HW2SW_MPT"]))
        log.wait("recovered", after=start)
        card.activate()

    wait_for(lambda: all(counts_of(job).values()), "every verb to succeed")
    print(counts_of(job))
    job.write(b"")
    job.wait()
    card.check_holds(idle)
    card.check_works()
