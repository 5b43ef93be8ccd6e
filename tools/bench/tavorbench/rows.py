# SPDX-License-Identifier: GPL-2.0
"""The table: what each row measures, where, and its regression limit."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Callable, Literal

from tavorlab import Config, Lab

from . import counts, instructions, memory, storage
from .tools import Figures

DRIVERS = ("mthca", "tavor")
#: One of each family. Both have two ports, for a cable between them.
CARDS = DDR, MEM_FREE = "5a44", "6282"


@dataclass(frozen=True, eq=False)
class Bench:
    """Machines that are booted afresh for each card and driver."""

    config: Config
    #: Whether its experiments want the driver loaded and the ports active.
    up: bool = True
    #: For ib_tavor's modprobe
    parameters: str = ""


@dataclass(frozen=True)
class Experiment:
    bench: Bench
    run: Callable[[Lab, str], Figures]
    drivers: tuple[str, ...] = DRIVERS


@dataclass(frozen=True)
class Limit:
    """Bounds the ratio of the two figures, or ib_tavor's own, for the tests."""

    kind: Literal["ratio", "at most", "at least"]
    value: float

    def holds(self, mthca: float, tavor: float) -> bool:
        if self.kind == "at least":
            return tavor >= self.value
        return tavor <= self.value * (mthca if self.kind == "ratio" else 1)


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    unit: str
    experiment: Experiment
    #: Which of the experiment's figures this is.
    figure: str
    limit: Limit | None = None
    #: In place of 'limit', on that card
    mem_free_limit: Limit | None = None
    cards: tuple[str, ...] = CARDS

    def limit_on(self, card: str) -> Limit | None:
        return card == MEM_FREE and self.mem_free_limit or self.limit


def ratio(value: float) -> Limit:
    return Limit("ratio", value)


ONE_NODE = Config(driver="none", nodes=1)
COUNTING = replace(ONE_NODE, icount=True)

BARE = Bench(ONE_NODE, up=False)
EIGHT_CPUS = Bench(replace(ONE_NODE, cpus=8), up=False)
PLAIN = Bench(ONE_NODE)
PAIR = Bench(Config(driver="none"))
EXACT = Bench(COUNTING)
FOUR_CPUS = Bench(replace(ONE_NODE, cpus=counts.CQS))
STORAGE = Bench(replace(COUNTING, packages=storage.PACKAGES),
                parameters="fast_reg=1")
CROWDED = Bench(COUNTING)

LOADING = Experiment(BARE, counts.loading)
COMMAND = Experiment(PLAIN, counts.command)
CHAINS = {1: Experiment(EXACT, instructions.single),
          16: Experiment(EXACT, instructions.chain)}
STREAM = Experiment(EXACT, instructions.stream)
SMALL_PAGES = Experiment(EXACT, instructions.small_pages)
VECTORS = Experiment(FOUR_CPUS, counts.vectors)
LIVE_QPS = Experiment(EXACT, instructions.live_qps)
# It leaves its regions behind, so its rows are the last on that machine.
LIVE_REGIONS = Experiment(EXACT, instructions.live_regions)
SRP = Experiment(STORAGE, storage.srp)
NVME = Experiment(STORAGE, storage.nvme, drivers=("tavor",))

COUNT_ROWS = [
    Row("modprobe", "modprobe", "commands", LOADING, "modprobe commands",
        ratio(0.25), ratio(0.3)),
    Row("opensm", "OpenSM brings two ports up", "commands", LOADING,
        "opensm commands", ratio(0.2)),
    Row("command-reads", "one firmware command", "register reads", COMMAND,
        "mmio_reads", ratio(0.5), ratio(1)),
    Row("command-accesses", "one firmware command", "accesses", COMMAND,
        "accesses", ratio(0.8), ratio(1)),
    Row("huge-pages", "register 256 MiB of huge pages", "card memory writes",
        Experiment(PLAIN, counts.huge_pages), "ddr_writes", ratio(0.002),
        cards=(DDR,)),
    Row("huge-pages-instructions", "register 256 MiB of huge pages",
        "instructions", Experiment(EXACT, instructions.huge_pages), "register",
        ratio(0.7)),
    Row("ping", "IPoIB ping, both ends", "doorbells",
        Experiment(PAIR, counts.ping), "doorbells", ratio(1.05)),
    Row("multicast", "multicast attach and detach", "commands",
        Experiment(PLAIN, counts.multicast), "commands", ratio(0.5)),
]


def _object_rows(number: int) -> list[Row]:
    experiment = Experiment(BARE, partial(memory.objects, number=number))
    return [Row(f"objects-{number}-{figure}",
                f"{number:,} QPs, CQs and regions", unit, experiment, figure,
                ratio(limit), cards=(MEM_FREE,))
            for figure, unit, limit in (("memory", "KiB", 1),
                                        ("commands", "commands", 1.001))]


MEMORY_ROWS = [
    Row("memory", "load, on one CPU", "KiB", Experiment(BARE, memory.loading),
        "memory", ratio(1)),
    Row("memory-8-cpus", "load, on 8 CPUs", "KiB",
        Experiment(EIGHT_CPUS, memory.loading), "memory", ratio(1)),
    *_object_rows(100), *_object_rows(10_000),
]

DATAPATH_ROWS = [
    Row(f"{name}-{length}", work.format(length), "instructions", CHAINS[length],
        name, ratio(limit))
    for name, work in {"post-send": "post_send, chain of {}",
                       "post-recv": "post_recv, chain of {}",
                       "poll-send": "poll_cq, {} sent",
                       "poll-recv": "poll_cq, {} received"}.items()
    for length, limit in ((1, 0.8), (16, 0.7))]


def _pair_rows(name: str, work: str, exact: Experiment, figure: str,
               plain: Experiment, limit: float = 1,
               cards: tuple[str, ...] = CARDS) -> list[Row]:
    return [Row(f"{name}-instructions", work, "instructions", exact, figure,
                ratio(limit)),
            Row(f"{name}-accesses", work, "accesses", plain, "accesses",
                ratio(1), ratio(1.02), cards)]


EVERYDAY_ROWS = [
    *_pair_rows("tcp", "IPoIB TCP, a MiB", STREAM, "instructions", STREAM),
    Row("tcp-connected", "IPoIB TCP, connected mode, a MiB", "instructions",
        Experiment(EXACT, partial(instructions.stream, mode="connected")),
        "instructions", ratio(1.02)),
    *_pair_rows("qp", "QP from create to RTS to destroy",
                Experiment(EXACT, instructions.qp), "instructions",
                Experiment(PLAIN, counts.qp), limit=1.03),
    Row("register-page", "register and release 4 KiB", "instructions",
        SMALL_PAGES, "page", ratio(1)),
    *_pair_rows("register", "register and release 1 MiB", SMALL_PAGES, "MiB",
                Experiment(PLAIN, counts.small_pages), limit=1.01),
    *_pair_rows("ah", "an address handle's life",
                Experiment(EXACT, instructions.address), "instructions",
                Experiment(PLAIN, counts.address), cards=(DDR,)),
]

STORAGE_ROWS = [
    Row("nfs", "NFS read, a MiB: RDMA against TCP", "instructions",
        Experiment(STORAGE, storage.nfs), "instructions", ratio(0.5)),
    Row("srp-4k", "SRP read of 4 KiB", "instructions", SRP, "4k", ratio(1.4)),
    Row("srp-1m", "SRP read of 1 MiB", "instructions", SRP, "1m", ratio(1.25)),
    Row("nvme-syncs", "NVMe read of 4 KiB, at depth 32", "SYNC_TPT commands",
        NVME, "syncs", Limit("at most", 0.25)),
]


def _growth_rows(name: str, work: str, experiment: Experiment, figure: str,
                 sizes: tuple[str, str], bound: float) -> list[Row]:
    return [Row(f"{name}-few", f"{work}, {sizes[0]}", "instructions",
                experiment, f"{figure} few"),
            Row(f"{name}-many", f"{work}, {sizes[1]}", "instructions",
                experiment, f"{figure} many"),
            Row(f"{name}-growth", "the second over the first", "factor",
                experiment, f"{figure} growth", Limit("at most", bound))]


QP_SIZES = ("1,000 live", "10,000 live")
CROWD_SIZES = ("each of 6,000 QPs", "each of 60,000 QPs")
SCALE_ROWS = [
    *_growth_rows("scale-qp", "a QP's life", LIVE_QPS, "qp", QP_SIZES, 1.1),
    *_growth_rows("scale-poll", "poll_cq, 16 QPs", LIVE_QPS, "poll",
                  QP_SIZES, 1.1),
    *_growth_rows("scale-register", "register a page", LIVE_REGIONS, "register",
                  ("10,000 live", "100,000 live"), 1.2),
    *_growth_rows("scale-exit", "exit",
                  Experiment(CROWDED, instructions.exit_of_a_crowd), "exit",
                  CROWD_SIZES, 1.2),
    # ib_mthca's recovery would wait for the process.
    *_growth_rows("scale-recovery", "recovery",
                  Experiment(CROWDED, instructions.recovery_of_a_crowd,
                             drivers=("tavor",)), "recovery", CROWD_SIZES, 1.2),
    Row("vectors-cpus", "four CQs over all vectors", "CPUs interrupted",
        VECTORS, "cpus", Limit("at least", counts.CQS)),
    Row("vectors-locks", "those four interrupts", "locks shared", VECTORS,
        "shared", Limit("at most", 0)),
]

ROWS = (COUNT_ROWS + MEMORY_ROWS + DATAPATH_ROWS + EVERYDAY_ROWS + STORAGE_ROWS
        + SCALE_ROWS)
