# SPDX-License-Identifier: GPL-2.0
"""The lint check of the driver's includes objects to each kind of leak."""

import pytest
from tavorlab import includes


def objections(file, header):
    return list(includes.objections(
        {f"{includes.DRIVER}/{file}": f"#include {header}\n"}))


@pytest.mark.parametrize("file, header, reason", [
    ("fw/fw.h", "<rdma/ib_verbs.h>", "RDMA core"),
    ("main.c", "<uapi/rdma/rdma_netlink.h>", "RDMA core"),
    ("fw/eq.c", '"hmc/hmc.h"', "above"),
    ("verbs/cq.c", '"tavor.h"', "above"),
    ("fw/eq.c", '"fw/../tavor.h"', "top folder"),
    ("start.c", '"verbs/queue.h"', "register.h"),
    ("verbs/cq.c", '"fw/ddr/doorbell.h"', "family"),
    ("hmc/region.c", "<linux/tavor/ddr.h>", "family"),
    ("verbs/icm/cq.c", '"verbs/ddr/ddr.h"', "family")])
def test_leak_is_named(file, header, reason):
    (objection,) = objections(file, header)
    assert file in objection and reason in objection


@pytest.mark.parametrize("file, header", [
    ("verbs/cq.c", "<rdma/ib_verbs.h>"), ("verbs/cq.c", '"fw/cmd.h"'),
    ("verbs/ddr/cq.c", '"fw/ddr/doorbell.h"'), ("main.c", '"verbs/ddr/ops.h"')])
def test_call_down_is_allowed(file, header):
    assert not objections(file, header)
