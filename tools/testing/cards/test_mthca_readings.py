# SPDX-License-Identifier: GPL-2.0
"""Unmodified ib_mthca works under every reading of the model.

It has shipped, so a reading that it cannot bear is one that no real card has.
"""

import pytest
from helpers import labs, ping_both_ways, pingpong, transfer
from programs import converse

# Between them, these have every reading.
SEEDS = {f"reading{seed}": dict(driver="mthca",
                                card=f"reading={seed} 2:msix=off")
         for seed in (1, 2, 3)}
# Each seed runs on both chips, and has other options of the card with it.
MEM_FREE_SEEDS = {
    f"reading{seed}": dict(
        driver="mthca", iommu=seed == 2,
        card=f"reading={seed} 2:msix=off ipoib-checksum=on {cards}")
    for seed, cards in {
        1: "1:id=6282 1:local-memory=on 2:id=6274 static-rates=0",
        2: "1:id=6274 2:id=6282 vendor=1867",
        3: "1:id=5e8c 2:id=6282 2:local-memory=on 2:ddr-hidden=on"}.items()}


@labs(**SEEDS, long=SEEDS)
@pytest.mark.spoils
def test_mthca_bears_the_readings(lab):
    use_and_unload(lab)


@labs(**MEM_FREE_SEEDS, long=MEM_FREE_SEEDS)
@pytest.mark.spoils
def test_mthca_bears_the_readings_on_mem_free_cards(lab):
    transfer(lab[1], lab[2], 1)
    assert lab[1].stats()["checksums_inserted"] > 500
    assert lab[2].stats()["checksums_verified"] > 500
    pingpong(lab[1], lab[2], "srq")
    # Node 2's kernel checks for itself what node 1's card has inserted.
    lab[2].run("ethtool --offload ib0 rx off")
    transfer(lab[1], lab[2], 1)

    use_and_unload(lab)
    for node in lab:
        stats = node.stats()
        assert stats["cmd_UNMAP_FA"] == 1 and stats["icm_checks"] > 0
        assert stats["firmware_pages"] == stats["icm_pages_left"] == 0


def use_and_unload(lab):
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
