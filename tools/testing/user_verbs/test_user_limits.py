# SPDX-License-Identifier: GPL-2.0
"""What query_device promises, on tables so small that they soon fill."""

import json
import re

import pytest
from card_memory import small_tables
from helpers import labs, masking
from programs import converse, every_case

COUNTED = ("qp", "cq", "srq", "mr", "pd")

pytestmark = [small_tables, pytest.mark.every_card]
#: Each vector has an EQ and a region of its own.
vectors = labs(one={}, three=dict(cpus=3), long=["three"])


def objects(node):
    """How many objects of each kind the RDMA core knows of."""
    return json.loads(node.out("rdma -j resource show"))[0]


@vectors
@pytest.mark.parametrize("kind", COUNTED)
def test_count_is_reached(node, kind):
    before, full = objects(node), {}
    result, = converse((node, f"verbs-limits {kind}"),
                       count=lambda: full.update(objects(node)))
    # QP0 and QP1 have contexts of their own. Each of the kernel's queues and
    # PDs has a region that the core does not list.
    full["qp"] -= 2 * len(node.kind().ports)
    full["mr"] += sum(before[other] for other in ("qp", "cq", "srq", "pd"))
    assert full[kind] == int(re.search(r"limit (\d+)", result.stdout)[1])
    assert objects(node) == before


@every_case("verbs-limits", but=COUNTED)
def test_size(node, case):
    node.run(case)


@every_case("verbs-multicast")
def test_multicast(node, case):
    node.run(case)


@vectors
def test_no_number_of_cqs_overflows_a_vector(node):
    result, = converse((node, "verbs-cq all_on_one_vector"), **masking(node))
    assert int(re.search(r"(\d+) CQs", result.stdout)[1]) > 350
