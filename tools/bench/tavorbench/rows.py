# SPDX-License-Identifier: GPL-2.0
"""The table: what each row measures, where, and its regression limit."""

from dataclasses import dataclass
from typing import Callable, Literal

from tavorlab import Config, Lab

from . import counts, instructions
from .tools import Figures


@dataclass(frozen=True, eq=False)
class Bench:
    """Machines that are booted afresh for each driver."""

    config: Config
    #: Whether its experiments want the driver loaded and the ports active.
    up: bool = True


@dataclass(frozen=True)
class Experiment:
    bench: Bench
    run: Callable[[Lab, str], Figures]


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
class Floor:
    """The least that the hardware allows."""

    value: float
    reason: str


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    unit: str
    experiment: Experiment
    #: Which of the experiment's figures this is.
    figure: str
    limit: Limit | None = None
    floor: Floor | None = None


def ratio(value: float) -> Limit:
    return Limit("ratio", value)


ONE_NODE = Config(driver="none", nodes=1)

BARE = Bench(ONE_NODE, up=False)
PLAIN = Bench(ONE_NODE)
PAIR = Bench(Config(driver="none"))
EXACT = Bench(Config(driver="none", nodes=1, icount=True))
FOUR_CPUS = Bench(Config(driver="none", nodes=1, cpus=counts.CQS))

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

PER_COMMAND = 5
BUS = "an instruction for each bus access"
PACKETS_PER_MIB = 527

COUNT_ROWS = [
    Row("modprobe", "modprobe", "commands", LOADING, "modprobe commands",
        ratio(0.25), Floor(
            43, "6 to start the card, 3 for a key and an EQ, 2 for the ports, "
            "16 for the MAD layer's CQs and QPs, and 16 to read the "
            "attributes, GIDs and P_Keys that the core asks for")),
    Row("opensm", "OpenSM brings two ports up", "commands", LOADING,
        "opensm commands", ratio(0.2), Floor(
            8, "each of the 7 requests from the wire goes to firmware, and "
            "SET_IB announces the SM; the local port's Sets come on top")),
    Row("memory", "host memory after load, one completion vector", "KiB",
        LOADING, "memory", ratio(1)),
    Row("command-reads", "one firmware command", "register reads", COMMAND,
        "mmio_reads", ratio(0.5), Floor(
            1, "the go bit must be seen clear before the register is written")),
    Row("command-accesses", "one firmware command", "accesses", COMMAND,
        "accesses", ratio(0.8), Floor(
            PER_COMMAND, "that read, three 64-bit writes of parameters and "
            "the go bit")),
    Row("huge-pages", "register 256 MiB of huge pages", "card memory writes",
        Experiment(PLAIN, counts.huge_pages), "ddr_writes", ratio(0.002),
        Floor(1, "one entry if all the pages are neighbours, though 128 if "
              "none are")),
    Row("ping", "IPoIB ping, both ends", "doorbells",
        Experiment(PAIR, counts.ping), "doorbells", ratio(1.05), Floor(
            12, "each end posts a send and a receive, and disarms and arms "
            "two CQs")),
    Row("multicast", "multicast attach and detach", "commands",
        Experiment(PLAIN, counts.multicast), "commands", ratio(0.5),
        Floor(3, "only firmware knows the hash; then a write to join and one "
              "to leave")),
]


def _datapath_rows(name: str, work: str, each: int, once: int, reason: str
                   ) -> list[Row]:
    return [Row(f"{name}-{length}", work.format(length), "instructions",
                CHAINS[length], name, ratio(limit),
                Floor(each * length + once, reason))
            for length, limit in ((1, 0.8), (16, 0.7))]


DATAPATH_ROWS = [
    *_datapath_rows("post-send", "post_send, chain of {}", 3, 1,
                    "64-bit stores: a link and two for the data pointer in "
                    "each WQE, and one doorbell"),
    *_datapath_rows("post-recv", "post_recv, chain of {}", 2, 1,
                    "64-bit stores: two for the data pointer in each WQE, and "
                    "one doorbell"),
    *_datapath_rows("poll-send", "poll_cq, {} sent", 3, 0,
                    "for each CQE, load its QP and its WQE, and store its "
                    "owner"),
    *_datapath_rows("poll-recv", "poll_cq, {} received", 4, 0,
                    "for each CQE, load its QP, its length and its WQE, and "
                    "store its owner"),
]


def _pair_rows(name: str, work: str, exact: Experiment, figure: str,
               plain: Experiment, floor: Floor, limit: float = 1) -> list[Row]:
    return [Row(f"{name}-instructions", work, "instructions", exact, figure,
                ratio(limit), Floor(floor.value, BUS)),
            Row(f"{name}-accesses", work, "accesses", plain, "accesses",
                ratio(1), floor)]


EVERYDAY_ROWS = [
    *_pair_rows("tcp", "IPoIB TCP stream, a MiB, both ends", STREAM,
                "instructions", STREAM, Floor(
                    2 * PACKETS_PER_MIB, "IPoIB posts each of 527 packets, "
                    "and each receive for one, by itself")),
    *_pair_rows("qp", "QP from create to RTS to destroy",
                Experiment(EXACT, instructions.qp), "instructions",
                Experiment(PLAIN, counts.qp), Floor(
                    4 * PER_COMMAND, "three transitions and a return to Reset, "
                    "if the queue lies in a region that exists"), limit=1.05),
    Row("register-page", "register and release one 4 KiB page", "instructions",
        SMALL_PAGES, "page", ratio(1), Floor(1 + 2 * PER_COMMAND, BUS)),
    *_pair_rows("register", "register and release 1 MiB of 4 KiB pages",
                SMALL_PAGES, "MiB", Experiment(PLAIN, counts.small_pages),
                Floor(256 + 2 * PER_COMMAND, "a write for each page, and two "
                      "commands"), limit=1.03),
    *_pair_rows("ah", "create and destroy an address handle",
                Experiment(EXACT, instructions.address), "instructions",
                Experiment(PLAIN, counts.address), Floor(
                    4, "32 bytes in card memory; in host memory, every send "
                    "would cost a read over the bus")),
]


def _growth_rows(name: str, work: str, experiment: Experiment, figure: str,
                 sizes: tuple[str, str], bound: float) -> list[Row]:
    return [Row(f"{name}-few", f"{work}, {sizes[0]}", "instructions",
                experiment, f"{figure} few"),
            Row(f"{name}-many", f"{work}, {sizes[1]}", "instructions",
                experiment, f"{figure} many"),
            Row(f"{name}-growth", "the second over the first", "factor",
                experiment, f"{figure} growth", Limit("at most", bound),
                Floor(1, "the card finds a context by its index"))]


QP_SIZES = ("1,000 live QPs", "10,000 live QPs")
SCALE_ROWS = [
    *_growth_rows("scale-qp", "QP from create to destroy", LIVE_QPS, "qp",
                  QP_SIZES, 1.1),
    *_growth_rows("scale-poll", "poll_cq, 16 QPs' sends", LIVE_QPS, "poll",
                  QP_SIZES, 1.1),
    *_growth_rows("scale-register", "register a page", LIVE_REGIONS, "register",
                  ("10,000 live regions", "100,000 live regions"), 1.2),
    Row("vectors-cpus", "four CQs over all vectors, four CPUs",
        "CPUs interrupted", VECTORS, "cpus", Limit("at least", counts.CQS)),
    Row("vectors-locks", "those four interrupts", "locks shared", VECTORS,
        "shared", Limit("at most", 0),
        Floor(0, "each vector has its own EQ and its own MSI-X message")),
]

ROWS = COUNT_ROWS + DATAPATH_ROWS + EVERYDAY_ROWS + SCALE_ROWS
