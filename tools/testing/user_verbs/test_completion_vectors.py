# SPDX-License-Identifier: GPL-2.0
"""Each CPU has a completion vector, with an interrupt of its own."""

import pytest
from faults import two_cpus
from helpers import labs


def interrupts(node):
    """The count of each completion vector."""
    lines = node.out("grep ib_tavor-comp /proc/interrupts").splitlines()
    return [sum(map(int, line.split()[1:1 + node.config.cpus]))
            for line in lines]


@two_cpus
@pytest.mark.every_card
@labs(two={}, three=dict(kernel="6.12", cpus=3), long=["three"])
def test_one_completion_vector_for_each_cpu(node):
    cpus = node.config.cpus
    assert int(node.out("verbs-cq count_vectors")) == cpus
    for vector in range(cpus):
        before = interrupts(node)
        node.run(f"verbs-cq raise_interrupts {vector} 300")
        # A handler on another CPU can now and then take two events at once.
        busy = [new - old >= 150 for old, new in zip(before, interrupts(node))]
        assert busy == [other == vector for other in range(cpus)]
