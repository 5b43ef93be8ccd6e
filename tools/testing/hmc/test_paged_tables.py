# SPDX-License-Identifier: GPL-2.0
"""A mem-free card's tables take host memory on demand, and give it back."""

import errno
import re

import pytest
from allocations import only_single_pages
from card_memory import PAGE, Regions, host_pages, observe, tables
from faults import Card, one_card, parameters, sinai
from helpers import MIB, labs
from kernel_log import KernelLog
from tavorlab import wait_for

pytestmark = pytest.mark.usefixtures("tavor_only")

CHUNK_PAGES = 64
#: The entries of a region this large are aligned to a chunk of their own.
ALIGNED_PAGES = 16384 + 1


def check_shown_pages(card):
    """devlink, the counters and the card itself agree. Returns the pages."""
    shown, stats = host_pages(card.node), card.stats()
    parts = {name: pages for name, pages in shown.items() if name != "total"}
    assert shown["total"] == sum(parts.values())
    assert shown["firmware"] == stats["firmware_pages"] + stats["aux_pages"]
    assert shown["total"] - shown["firmware"] == stats["icm_pages"]
    assert shown["uar_context"] == stats["doorbell_pages"]
    counted = re.findall(r"host_pages_(\w+):(\d+)", card.node.out(
        f"grep . {card.path}/infiniband/*/hw_counters/host_pages_*"))
    assert {name: int(pages) for name, pages in counted} == parts
    return shown


def free_bytes(node):
    """Free pages, with those that the CPUs hold, once caches are emptied."""
    text = node.out("sync; echo 3 >/proc/sys/vm/drop_caches; "
                    "echo 1 >/proc/sys/vm/stat_refresh; cat /proc/zoneinfo")
    return PAGE * sum(map(int, re.findall(
        r"(?:nr_free_pages|count:|nr_file_pages) +(\d+)", text)))


@sinai
@pytest.mark.parametrize("qps, regions", [
    (3000, 6000),
    pytest.param(50000, 100000, marks=[
        pytest.mark.long, pytest.mark.lab(parameters="num_mpt=262144")])])
def test_host_memory_comes_back(node, qps, regions):
    card = Card(node)
    # The kernel's own caches fill at their first use.
    observe(node, "hmc-tables come_and_go 100 100", tables)
    idle, before = check_shown_pages(card), free_bytes(node)
    _, (full,) = observe(node, f"hmc-tables come_and_go {qps} {regions}",
                         lambda _: check_shown_pages(card), timeout=1200)
    assert full["qp"] * PAGE >= 256 * qps
    assert full["mpt"] * PAGE >= 64 * (qps + regions)
    assert full["total"] - idle["total"] > MIB // PAGE

    wait_for(lambda: host_pages(node) == idle, "the chunks to go")
    wait_for(lambda: free_bytes(node) > before - MIB, "the memory", 60)
    print("host memory kept:", before - free_bytes(node))
    check_shown_pages(card)


@sinai
def test_region_at_a_chunks_edge_is_not_mapped_each_time(node):
    rounds, log = 60, KernelLog(node)
    with Regions(node, ALIGNED_PAGES) as regions:
        idle, before, start = host_pages(node), node.stats(), log.mark()
        for _ in range(rounds):
            regions.release(regions.register(ALIGNED_PAGES))
        seconds = log.mark() - start
        maps = node.stats()["cmd_MAP_ICM"] - before["cmd_MAP_ICM"]
        assert 1 <= maps <= seconds + 1 < rounds / 2
        wait_for(lambda: host_pages(node) == idle, "the chunk to go")


@sinai
def test_refused_mapping_is_a_lack_of_memory(node):
    pages = 2 * ALIGNED_PAGES
    with Regions(node, pages) as regions:
        idle, used = host_pages(node), tables(node)
        # The second of the region's two chunks
        node.fault("cmd-fail op=MAP_ICM nth=2")
        assert regions.register(pages) == -errno.ENOMEM
        assert tables(node) == used
        wait_for(lambda: host_pages(node) == idle, "the first chunk to go")
        assert regions.register(pages) >= 0
        assert host_pages(node)["mtt"] == idle["mtt"] + 2 * CHUNK_PAGES
    assert Card(node).counter("card_failures") == 0


@sinai
@pytest.mark.spoils
def test_card_that_keeps_a_chunk_is_stopped_before_it_is_freed(node, card):
    log = KernelLog(node)
    with parameters(node, catas_reset_disable=1):
        with Regions(node, ALIGNED_PAGES) as regions:
            card.fault("cmd-fail op=UNMAP_ICM")
            regions.release(regions.register(ALIGNED_PAGES))
            log.wait("card stopped: UNMAP_ICM failed")
        assert not card.stats()["bus_master"]
        card.recover()
    card.check_works()


# Not behind an IOMMU, which would make larger pieces of single pages.
@pytest.mark.lab(**one_card.kwargs, card="id=6274")
@pytest.mark.leaks
@pytest.mark.long
def test_single_pages_will_do(node, card):
    card.unbind()
    before = card.stats()["cmd_MAP_FA"]
    with only_single_pages(node):
        card.bind()
        card.check_works()
    # A command maps 256 pieces.
    stats = card.stats()
    assert stats["cmd_MAP_FA"] - before == -(-stats["firmware_pages"] // 256)


@labs(small=dict(memory=256), large=dict(memory=17000), long=["small", "large"])
@sinai
def test_translations_follow_the_hosts_memory(lab, node):
    gibibytes = 64 if lab.config.memory > 16384 else 32
    assert tables(node)["mtt"].size * 8 * PAGE == gibibytes << 30
