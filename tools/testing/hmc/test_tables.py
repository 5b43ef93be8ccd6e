# SPDX-License-Identifier: GPL-2.0
"""The context tables: fitted to any card, sized on request, and run out."""

import re

import pytest
from card_memory import Regions, observe, pool, small_tables, tables
from helpers import (MIB, UNUSUAL_CARDS, in_long_run, labs, ping_both_ways,
                     transfer)

FIRMWARE_AREA = 6 * MIB
ENTRY_BYTES = dict(qp=256, extended_qp=32, rdb=32, srq=32, cq=64, eq=64,
                   mpt=64, mcg=256, av=32, uar_scratch=32, mtt=64,
                   uar_context=0)
DEFAULTS = dict(qp=65536, extended_qp=65536, rdb=4 * 65536, cq=65536,
                mpt=131072, mcg=8192, av=32768)
PARAMETERS = dict(num_qp="qp", num_cq="cq", num_mpt="mpt", num_mcg="mcg",
                  num_udav="av", num_mtt="mtt")
SHRUNK = (r"default tables shrunk to fit (\d+) MiB of card memory: "
          r"(\d+) QPs, (\d+) CQs, (\d+) regions")

no_driver = pytest.mark.lab(nodes=1, driver="none")


def sizes(node):
    return {name: table.size for name, table in tables(node).items()}


def limits(node):
    """The numbers that ibv_devinfo shows."""
    return {name: int(value) for name, value in re.findall(
        r"(max_\w+):\s+(\d+)$", node.out("ibv_devinfo -v"), re.MULTILINE)}


def unused_bytes(found, mebibytes):
    return mebibytes * MIB - FIRMWARE_AREA - sum(
        size * ENTRY_BYTES[name] for name, size in found.items())


@labs(ddr_64_32=UNUSUAL_CARDS, ddr_128=dict(),
      ddr_256_512=dict(card="1:ddr=256 2:ddr=512"), long=["ddr_256_512"])
def test_any_card_works_without_parameters_and_wastes_nothing(lab):
    ping_both_ways(lab)
    transfer(lab[1], lab[2], 1)
    for node in lab:
        mebibytes = int(node.config.card_options(node.number).get("ddr", 128))
        found = sizes(node)
        assert found.keys() == ENTRY_BYTES.keys()
        # Aligning the tables may leave a gap.
        assert 0 <= unused_bytes(found, mebibytes) < MIB

        if mebibytes >= 128:
            assert found.items() >= DEFAULTS.items()
            assert not re.search(SHRUNK, node.dmesg())
        else:
            assert found["qp"] < DEFAULTS["qp"]
            assert re.findall(SHRUNK, node.dmesg()) == [tuple(map(str, (
                mebibytes, found["qp"], found["cq"], found["mpt"])))]


def run_out(node, name):
    """Fill a table twice. Return how many it gave, and its use when full."""
    before = tables(node)
    output, seen = observe(node, f"hmc-tables run_out {name}", tables)
    first, second = map(int, re.findall(r"had (\d+)", output))
    assert first == second > 0
    assert seen[0] == seen[2] == seen[4] and seen[1] == seen[3]
    assert tables(node) == before
    return first, seen[0], seen[1]


@small_tables
@pytest.mark.parametrize("name", [
    "qp", *in_long_run("cq", "srq", "mpt", "uar_scratch")])
@pytest.mark.every_card
def test_table_runs_out_and_all_comes_back(node, name):
    count, empty, full = run_out(node, name)
    assert full[name].used == full[name].size == empty[name].used + count
    if name == "qp":
        for follower in ("extended_qp", "rdb"):
            assert full[follower].used == full[follower].size


@small_tables
@pytest.mark.every_card
def test_multicast_table_runs_out_and_all_comes_back(node):
    count, empty, full = run_out(node, "mcg")
    # A hashed entry that no group hashes to stays free.
    assert limits(node)["max_mcast_grp"] <= full["mcg"].used <= full["mcg"].size
    assert full["mcg"].used == empty["mcg"].used + count


@small_tables
@pytest.mark.long
def test_protection_domains_run_out_and_all_come_back(node):
    held = len(node.out("rdma resource show pd").splitlines())
    # The program has one already, and libmthca one for its CQs.
    assert run_out(node, "pd")[0] == limits(node)["max_pd"] - held - 2


@small_tables
def test_address_vectors_go_to_host_memory_when_their_table_is_full(node):
    assert tables(node)["av"] == (1, 1)
    node.run("set -e; ip netns add far; ip link set ib1 netns far; "
             "ip -n far address add 192.0.2.2/24 dev ib1; "
             "ip -n far link set ib1 up")
    node.wait_until("ping -n -c 1 -W 1 192.0.2.2")
    node.run("ip -n far link set ib1 netns 1 && ip netns delete far")


@small_tables
@pytest.mark.every_card
def test_stale_key_misses(node):
    rotation = 8 if node.kind().mem_free else 0
    node.run(f"hmc-tables stale_key 2048 16 {rotation}")


@small_tables
@pytest.mark.every_card
def test_stale_qp_number_misses(node):
    node.run("hmc-tables stale_qp_number 2048 1028")


@pytest.mark.lab(nodes=1)
def test_use_of_event_queues_is_shown(node):
    reserved = 1
    assert tables(node)["eq"] == (64, reserved + node.stats()["eqs"])


def words(parameters):
    return " ".join(f"{name}={value}" for name, value in parameters.items())


def probe(node, parameters):
    """Load the driver afresh. Return its log, and whether it took the card."""
    node.run(f"modprobe -r ib_tavor && dmesg -C && "
             f"modprobe ib_tavor {parameters} && modprobe ib_uverbs")
    return node.dmesg(), bool(node.out("ls /sys/class/infiniband"))


@pytest.fixture
def unloads(node):
    yield
    node.run("modprobe -r ib_tavor")


def check_honoured(node, asked):
    found = sizes(node)
    for name, value in asked.items():
        if name == "rdb_per_qp":
            assert found["rdb"] == value * found["qp"]
            assert limits(node)["max_qp_rd_atom"] == value
        else:
            assert found[PARAMETERS[name]] == value, name
    assert found["extended_qp"] == found["qp"]


@no_driver
def test_sizing_parameters_are_those_of_ib_mthca(node):
    ours, theirs = (set(re.findall(
        r"^(num_\w+|\w+_per_\w+|fmr\w+):", node.out(f"modinfo -p {module}"),
        re.MULTILINE)) for module in ("ib_tavor", "ib_mthca"))
    assert ours == theirs - {"fmr_reserved_mtts"} == {
        *PARAMETERS, "rdb_per_qp", "log_mtts_per_seg"}


@no_driver
@pytest.mark.parametrize("asked", [
    dict(num_qp=4096, rdb_per_qp=16, num_cq=512, num_mcg=128, num_mpt=1024,
         num_mtt=16384, num_udav=256),
    *in_long_run(dict(num_cq=1 << 18, num_mpt=1 << 19, num_udav=1 << 16),
                 dict(num_qp=1 << 17)),
], ids=words)
def test_sizes_are_honoured(node, unloads, asked):
    log, taken = probe(node, words(asked))
    assert taken and "rounded" not in log, log
    check_honoured(node, asked)
    if "num_mtt" not in asked:
        assert 0 <= unused_bytes(sizes(node), 128) < 128 * MIB // 8


@no_driver
def test_sizes_are_rounded_up_with_a_warning(node, unloads):
    asked = dict(num_qp=3000, rdb_per_qp=3, num_cq=257, num_mcg=100,
                 num_mpt=1023, num_mtt=10000, num_udav=5)
    rounded = {name: 1 << value.bit_length() for name, value in asked.items()}
    log, taken = probe(node, words(asked))
    assert taken, log
    check_honoured(node, rounded)
    for name, value in asked.items():
        assert f"{name}={value} rounded up to {rounded[name]}" in log


@no_driver
def test_zero_and_less_mean_the_default(node, unloads):
    log, taken = probe(node, "num_qp=0 num_cq=-1 rdb_per_qp=-4 num_mtt=0 "
                       "log_mtts_per_seg=6")
    assert taken and "log_mtts_per_seg=6 is not 1 to 5; using 3" in log
    assert sizes(node).items() >= DEFAULTS.items()


@no_driver
@pytest.mark.parametrize("asked", [
    dict(num_qp=16),
    *in_long_run(
        dict(num_qp=1 << 20), dict(rdb_per_qp=256), dict(num_cq=1 << 22),
        dict(num_mcg=1 << 14), dict(num_mpt=1 << 30), dict(num_mtt=1 << 21),
        dict(num_udav=1 << 23), dict(num_mpt=1), dict(num_mtt=1)),
    # Each of these would fit by itself.
    dict(num_qp=1 << 17, num_mpt=1 << 19, num_mtt=1 << 20),
], ids=words)
def test_size_is_refused_with_advice_that_fits(node, unloads, asked):
    log, taken = probe(node, words(asked))
    assert not taken and node.stats()["objects"] == 0
    refusal = re.search(r": (\S+=.*) does not fit .*; (.*) would fit", log)
    assert refusal, log
    refused, advice = ({name: int(value) for name, value in
                        re.findall(r"(\w+)=(\d+)", part)}
                       for part in refusal.groups())
    assert refused.items() <= asked.items() and refused.keys() == advice.keys()

    log, taken = probe(node, words(asked | advice))
    assert taken, log
    check_honoured(node, asked | advice)

    if len(asked) == 1:
        ((name, value),) = advice.items()
        closer = value * 2 if value < asked[name] else value // 2
        assert closer == asked[name] or not probe(node, f"{name}={closer}")[1]


@no_driver
@pytest.mark.parametrize("log_pages", [1, 5])
def test_num_mtt_counts_segments_of_the_size_asked_for(node, unloads,
                                                       log_pages):
    segments = 4096
    assert probe(node, f"num_mtt={segments} log_mtts_per_seg={log_pages}")[1]
    # A run starts on one of firmware's segments, which have 8 entries.
    pages = max(1 << log_pages, 8)
    assert sizes(node)["mtt"] * pages == segments << log_pages
    with Regions(node, 100) as regions:
        before = pool(node)["segments_used"]
        assert regions.register(100) >= 0
        assert pool(node)["segments_used"] - before == -(-100 // pages)
