# SPDX-License-Identifier: GPL-2.0
"""Each kind of object, through the stock provider. The cases are in guest/."""

import pytest
from faults import one_card
from helpers import labs
from programs import every_case

pytestmark = [pytest.mark.lab(nodes=1), pytest.mark.main]


@every_case("verbs-qp", but=["values_that_do_not_fit"], tavor_only=dict(
    attributes_read_back="reads back only some attributes",
    static_rates="reads a rate back as the card holds it"))
def test_qp(node, case):
    node.run(case)


@labs(tavor={}, mthca=dict(driver="mthca"), long=["mthca"])
def test_values_that_do_not_fit_work_as_on_ib_mthca(node):
    """There a count of 20 loses its upper bits."""
    count = dict(tavor=7, mthca=4)[node.driver]
    assert node.out("verbs-qp values_that_do_not_fit") == \
        f"{count} retries, {count} after RNR"


@every_case("verbs-cq",
            but=("count_vectors", "raise_interrupts", "all_on_one_vector"),
            tavor_only=dict(refused_resize="refuses with another errno"))
def test_cq(node, case):
    node.run(case)


@every_case("verbs-srq")
def test_srq(node, case):
    node.run(case)


@every_case("verbs-mr",
            tavor_only=dict(refusals="takes a region that wraps around"))
def test_mr(node, case):
    node.run(f"sysctl vm.nr_hugepages=4 && {case} && sysctl vm.nr_hugepages=0")


@one_card
@every_case("verbs-events")
def test_event(node, active_card, case, long):
    """KASAN watches the races between an event and its object's end."""
    node.run(f"{case} {500 if long else 16}", timeout=600)
