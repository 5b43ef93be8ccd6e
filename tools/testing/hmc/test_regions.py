# SPDX-License-Identifier: GPL-2.0
"""The translation pool, and the page sizes of regions."""

import errno

import pytest
from card_memory import (PAGE, SEGMENT_PAGES, SMALL_POOL_SEGMENTS, Regions,
                         observe, pool, small_tables, tables)
from helpers import MIB
from tavorlab import Node

HUGE_PAGE = 2 * MIB
CHUNK_SEGMENTS = 4096

pytestmark = [pytest.mark.lab(nodes=1), pytest.mark.main,
              pytest.mark.tavor_only("shows no pool, and uses no large pages")]


def gain(before, after):
    return {name: after[name] - before[name] for name in before}


@pytest.mark.long
def test_128_mib_card_holds_36_gib_of_65_mib_regions(node):
    if node.kind().mem_free:
        pytest.skip("it has no card memory to fill")
    pages = 65 * MIB // PAGE
    needed = -(-36 * 1024 // 65)
    start = pool(node)
    with Regions(node, pages) as regions:
        before = node.stats()
        for _ in range(needed):
            assert regions.register(pages) >= 0
        gained = gain(before, node.stats())
        assert gained["regions"] == needed
        assert gained["mtt_entries"] == needed * 16640
        assert gain(start, pool(node))["segments_used"] == needed * 2080
    assert pool(node)["largest_free_run"] == start["largest_free_run"]


def test_runs_are_exact(node):
    # The last spans two of the chunks that the pool's bitmap is kept in.
    sizes = (1, 8, 9, 17, 65, 1025, CHUNK_SEGMENTS * SEGMENT_PAGES + 9)
    with Regions(node, max(sizes)) as regions:
        for pages in sizes:
            segments = -(-pages // SEGMENT_PAGES)
            before, shown = pool(node), tables(node)["mtt"].used
            assert regions.register(pages) >= 0
            gained = gain(before, pool(node))
            assert (gained["segments_used"], gained["allocations"],
                    gained["failures"]) == (segments, 1, 0)
            assert tables(node)["mtt"].used == shown + segments


def fill(node, regions, segments):
    """Take all of the pool, first in runs of this size. Return those runs."""
    def take_all(size):
        taken = []
        while (region := regions.register(size * SEGMENT_PAGES)) >= 0:
            taken.append(region)
        assert region == -errno.ENOMEM
        return taken

    runs, rest = take_all(segments), []
    if node.kind().mem_free:
        # Its gaps may be too badly aligned to take in one run.
        for order in reversed(range(segments.bit_length())):
            rest += take_all(1 << order)
        assert not pool(node)["largest_free_run"]
    while free := pool(node)["largest_free_run"]:
        assert free < segments
        rest.append(regions.register(free * SEGMENT_PAGES))
        assert rest[-1] >= 0
    return runs, rest


@small_tables
def test_pool_runs_out_and_all_comes_back(node):
    start = pool(node)
    counts = []
    with Regions(node, 512 * SEGMENT_PAGES) as regions:
        for _ in range(2):
            before = pool(node)
            runs, rest = fill(node, regions, 300)
            counts.append((len(runs), len(rest)))
            assert regions.register(1) == -errno.ENOMEM
            full, table = pool(node), tables(node)["mtt"]
            assert table.used == table.size == SMALL_POOL_SEGMENTS
            assert full["segments_peak"] == full["segments_used"]
            assert gain(before, full)["allocations"] == len(runs + rest)
            failures = gain(before, full)["failures"]
            assert failures == 2 or failures > 2 and node.kind().mem_free

            regions.release(*runs[::2], *rest, *runs[1::2])
            assert pool(node) == full | {
                name: start[name]
                for name in ("segments_used", "largest_free_run")}
    assert counts[0] == counts[1]
    assert counts[0][0] >= start["largest_free_run"] // (
        512 if node.kind().mem_free else 300)


@small_tables
def test_freed_runs_merge(node):
    if node.kind().mem_free:
        pytest.skip("its runs are aligned, and so are not neighbours")
    run = 300
    largest = pool(node)["largest_free_run"]
    assert largest > CHUNK_SEGMENTS
    with Regions(node, (largest + 1) * SEGMENT_PAGES) as regions:
        runs, rest = fill(node, regions, run)
        left, middle, right = runs[-3:]
        regions.release(left, right)
        assert pool(node)["largest_free_run"] == run
        assert regions.register(run * SEGMENT_PAGES + 1) == -errno.ENOMEM

        regions.release(middle)
        assert pool(node)["largest_free_run"] == 3 * run
        merged = regions.register(3 * run * SEGMENT_PAGES)
        assert merged >= 0

        regions.release(merged, *runs[:-3], *rest)
        assert regions.register(largest * SEGMENT_PAGES + 1) == -errno.ENOMEM
        assert regions.register(largest * SEGMENT_PAGES) >= 0


def test_physical_region_takes_no_translations(node):
    """A new interface has some queues, and a PD with a physical region."""
    def look():
        return pool(node) | {name: table.used
                             for name, table in tables(node).items()}

    before = look()
    node.run("ip link add link ib0 name child type ipoib")
    gained = gain(before, look())
    node.run("ip link delete child")
    queues = gained["qp"] + gained["cq"] + gained["srq"]
    assert (gained["mpt"], gained["allocations"]) == (queues + 1, queues)


def rdma(node, pages, size, offset, length, iova):
    """Check RDMA all over a region. Return what registering it counted."""
    # A sweep of the subnet would add commands and address vectors to the count.
    node.run("kill -STOP $(cat /run/opensm/*/pid)")
    _, seen = observe(node, f"hmc-regions rdma {pages} {size} {offset} "
                      f"{length} {iova}", Node.stats)
    node.run("kill -CONT $(cat /run/opensm/*/pid)")
    return gain(*seen)


def blocks(iova, length, page):
    return (iova + length - 1) // page - iova // page + 1


@pytest.fixture(params=["hugetlb", "transparent"])
def huge(request, node):
    setting = "/proc/sys/vm/nr_hugepages"
    if request.param == "hugetlb":
        node.run(f"echo 128 >{setting}")
    yield request.param
    node.run(f"echo 0 >{setting}")


def test_256_mib_of_huge_pages_take_at_most_128_entries(node, huge):
    counted = rdma(node, huge, 256 * MIB, 0, 256 * MIB, 1 << 40)
    assert 1 <= counted["mtt_entries"] <= 128
    assert counted["ddr_writes"] == (
        0 if node.kind().mem_free else counted["mtt_entries"])


# The lowest bit in which the iova differs from the offset bounds the page size.
@pytest.mark.parametrize("offset, iova, page", [
    (0x123457, 0x7654_3232_3457, HUGE_PAGE),
    (0x1fffff, 0x3fffff, HUGE_PAGE),
    (0x123457, 0xabc_0013_3457, 0x10000),
    (0x000001, 0x5001, PAGE),
], ids=hex)
def test_rdma_at_odd_offsets_and_iovas(node, huge, offset, iova, page):
    size = 16 * MIB
    length = size - offset - 12345
    counted = rdma(node, huge, size, offset, length, iova)
    # Huge pages that happen to be neighbours make larger ones.
    most = blocks(iova, length, page)
    assert (1 if page == HUGE_PAGE else most) <= counted["mtt_entries"] <= most


@pytest.mark.lab(card="ddr-hidden=on")
@pytest.mark.long
def test_hidden_card_memory_is_written_by_command(node):
    assert tables(node)["av"] == (0, 0)
    offset, size = 0x777, 8 * MIB
    # Odd and even counts, and one command or many
    for length in (3 * PAGE, 4 * PAGE, size - PAGE, size - 2 * PAGE):
        counted = rdma(node, "small", size, offset, length, offset)
        assert counted["mtt_entries"] == blocks(offset, length, PAGE)
        assert counted["cmd_WRITE_MTT"] == counted["commands"] - 1 > 0
    counted = rdma(node, "transparent", size, 0, size, HUGE_PAGE)
    assert 1 <= counted["mtt_entries"] <= size // HUGE_PAGE
    assert node.stats()["ddr_writes"] == 0
