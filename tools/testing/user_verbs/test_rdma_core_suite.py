# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own suite, on an ib_tavor node and an ib_mthca node at once."""

import json

import pytest


@pytest.mark.lab(driver="tavor,mthca")
@pytest.mark.long
@pytest.mark.every_card
def test_suite_does_at_least_as_well_as_on_ib_mthca(lab):
    ours, theirs = (json.loads(result.stdout.splitlines()[-1]) for result in
                    lab.run("rdma-core-suite --dev mthca0", timeout=1200))
    for name, outcomes in (("ib_tavor", ours), ("ib_mthca", theirs)):
        print(name, {kind: len(tests) for kind, tests in outcomes.items()})
    assert not ours["failed"], "\n".join(ours["failed"].values())
    assert len(theirs["passed"]) >= 50, theirs["failed"]
    assert not {test: ours["skipped"].get(test) for test in theirs["passed"]
                if test not in ours["passed"]}
    assert "tests.test_cq.CQTest.test_resize_cq" in ours["passed"]
