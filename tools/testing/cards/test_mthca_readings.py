# SPDX-License-Identifier: GPL-2.0
"""Unmodified ib_mthca works under every reading of the model.

It has shipped, so a reading that it cannot bear is one that no real card has.
"""

import pytest
from helpers import labs, ping_both_ways, pingpong
from programs import converse

# Between them, these have every reading.
SEEDS = {f"reading{seed}": dict(driver="mthca",
                                card=f"reading={seed} 2:msix=off")
         for seed in (1, 2, 3)}


@labs(**SEEDS, long=SEEDS)
@pytest.mark.spoils
def test_mthca_bears_the_readings(lab):
    ping_both_ways(lab)
    # The second run's regions get the translation entries of the first's.
    pingpong(lab[1], lab[2], "rc")
    pingpong(lab[2], lab[1], "rc")
    # A buffer registered again, with error completions; a busy send queue.
    for case in "verbs-errors foreign_and_stale_keys", "verbs-traffic fence":
        converse((lab[1], case), (lab[2], case))
    assert lab[1].stats()["interrupts_vector0"] > 0
    assert lab[2].stats()["interrupts_intx"] > 0

    # Leaving its groups is quick only while a node can reach OpenSM.
    for node in reversed(lab.nodes):
        node.unload()
        stats = node.stats()
        assert (stats["objects"], stats["objects_left_at_close"]) == (0, 0)
        assert stats["violations"] == 0
