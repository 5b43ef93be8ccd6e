# SPDX-License-Identifier: GPL-2.0
"""Each reading of an open point does what Documentation/model.rst says."""

import itertools

import pytest
from bare_card import (BAR0, BY_EVENT, CARD, CAUSES, CQ, CQ_RING, CQN, DATA, EQ,
                       EQ_RING, KERNEL_PAGE, KEY, MLX, MS, OUTBOX, PD, QPN, UD,
                       USER_PAGE, VECTOR, WQES, BareCard, box, packet, pointer,
                       smp, word, words)
from model_cases import POINTS, each_value, running
from tavorlab import LabError

OTHER_RING = 0x40000
NOP, SEND, FLUSHED = 0x00, 0x0a, (0xff, 0x05)
COMMAND_DONE, ARM, SET_INDEX, ALWAYS_ARM = 0x0a, 2 << 24, 4 << 24, 5 << 24
OWN_DOORBELL = 0x80


@pytest.fixture
def card(request):
    with running(BareCard, request.param) as started:
        yield started


def readings(properties):
    with BareCard(properties) as card:
        return card.readings()


def picked_by(seed):
    """The manual's generator."""
    picked = {}
    for number, (name, values) in enumerate(POINTS.items()):
        increment = 0x100001ff if number < 12 else 0x68e3f1ff
        seed = ((seed ^ seed >> 16) * 0x9e3779b1 + increment) % 2 ** 32
        picked[name] = values[seed * len(values) >> 32]
    return picked


def interrupts(card, nanoseconds=1):
    card.run(nanoseconds)
    return card.stats()["interrupts"]


def commands_to_eq_1(card, **options):
    card.create_eq(1, OTHER_RING, **options)
    card.must("MAP_EQ", 1 << COMMAND_DONE, 1)


def complete(card, count):
    for _ in range(count):
        card.post_send(NOP)
        card.run()


def test_three_seeds_have_every_reading():
    seen = set(readings("").items())
    assert seen == {(name, values[0]) for name, values in POINTS.items()}
    for seed in 1, 2, 3:
        found = readings(f"reading={seed}")
        assert found == picked_by(seed)
        seen.update(found.items())
    assert seen == {(name, value) for name in POINTS for value in POINTS[name]}


def test_twenty_seeds_have_every_pair():
    picks = [picked_by(seed) for seed in range(1, 21)]
    for one, other in itertools.combinations(POINTS, 2):
        assert {(pick[one], pick[other]) for pick in picks} == set(
            itertools.product(POINTS[one], POINTS[other]))


def test_name_overrides_the_seed_for_its_point_only():
    assert readings("eq-always-armed=once,reading=1") == \
        picked_by(1) | {"eq-always-armed": "once"} != picked_by(1)


def test_bad_reading_is_explained():
    with BareCard("doorbells=late") as card:
        assert "doorbells cannot be 'late'; there are: immediate, posted" in \
            card.refusal()
    with BareCard() as card, pytest.raises(LabError, match="from power-on"):
        card.set("doorbells", "posted")


@each_value("eq-always-armed")
def test_always_armed_eq(card, value):
    if value == "refused":
        context = box({0: 3 << 8, 8: OTHER_RING, 0x0c: 4 << 24 | KERNEL_PAGE})
        assert card.command("SW2HW_EQ", context, 1) == 0x03
        commands_to_eq_1(card, state=2)
        card.ring(EQ, ALWAYS_ARM | 1)
    else:
        commands_to_eq_1(card, state=3)
    before = interrupts(card)
    card.command("NOP", flags=BY_EVENT)
    assert card.events(OTHER_RING) == [(COMMAND_DONE, 0)]
    raised = interrupts(card, MS) - before
    assert raised > 40 if value == "level" else raised == (value == "once")
    card.ring(EQ, SET_INDEX | 1, 1)
    assert interrupts(card, MS) == before + raised


@each_value("early-tables")
def test_table_blocks_before_init_ib(card, value):
    def statuses(port):
        found = []
        for attribute in 0x14, 0x16:
            for block in 0, 1:
                request = box({0: smp(1, attribute), 20: block}, 256)
                card.must("MAD_IFC", request, port, 3)
                found.append(card.register(OUTBOX + 4) >> 16)
        return found

    assert statuses(1) == [0] * 4
    assert statuses(2) == [0, 0x1c if value == "refused" else 0] * 2


@each_value("high-vectors")
def test_high_vectors(card, value):
    vectors = [0, 1, 2, 3, 4, 5, 30, 31]
    card.configure(CARD, 0x40, 1 << 31)
    for vector in vectors:
        entry = BAR0 + 0x82000 + 16 * vector
        card.write(entry, (DATA + 4 * vector).to_bytes(8, "little"))
        card.write(entry + 8, (1).to_bytes(8, "little"))
        card.create_eq(1 + vector, OTHER_RING, log=2, selector=0x80 + vector)
        card.set("fault", f"event type=ecc eqn={1 + vector}")
        assert card.events(OTHER_RING) == [(0x0e, 0)]
    assert [vector for vector in vectors if card.register(DATA + 4 * vector)] \
        == ([0, 1, 2, 4, 30] if value == "lost" else vectors)


@each_value("cq-arm")
def test_arming_with_an_index_that_the_card_was_not_told(card, value):
    card.create_qp()
    complete(card, 2)
    card.ring(CQ, ARM | CQN, 1)
    assert card.events() == [(0, CQN)] * (value == "index")


@each_value("cq-refire")
def test_arming_with_entries_that_an_event_covered(card, value):
    card.create_qp()
    complete(card, 1)
    for expected in True, value == "on":
        card.ring(CQ, ARM | CQN, 0xffffffff)
        assert card.events() == [(0, CQN)] * expected
        card.ring(EQ, 3 << 24, CQN)


@each_value("reserved-bits")
def test_reserved_bits(card, value):
    def check(entry, expected, reserved):
        found = [word(entry, at) for at in range(0, 32, 4)]
        assert [one & ~mask for one, mask in zip(found, reserved)] == expected
        for one, mask in zip(found, reserved):
            if mask >> 24 == 0xff:
                assert bool(one >> 24) == (value == "junk")
            assert value == "junk" or not one & mask

    top, whole = 0xff000000, 0xffffffff
    card.create_qp()
    complete(card, 1)
    card.must("TO_ERROR", 0, QPN)
    complete(card, 1)
    good, bad = card.entries(CQ_RING)
    check(good, [QPN, 0, 0, 0, 0, 0, WQES | 1, 1 << 23],
          [0, top, top, 0x0e000000, 0, 0, 0, 0x7fff7f])
    check(bad, [QPN, 0, 0, 0, 5 << 24, 0, WQES | 1, top],
          [top, whole, whole, whole, 0, whole, 0, 0x7fff7f])

    card.command("MGID_HASH", bytes(15) + b"\3", flags=BY_EVENT, token=9)
    card.ring(CQ, ARM | CQN, whole)
    card.set("cable", "1 pull")
    command, completion, port = card.entries(EQ_RING)
    check(command, [COMMAND_DONE << 16, 9, 0, 0, 0, 3, 0, 0],
          [0xff00ff00, 0xffff0000, whole, 0xffffff00, 0, 0, whole, 0xffffff7f])
    check(completion, [0, CQN, 0, 0, 0, 0, 0, 0],
          [0xff00ff00, top, whole, 0xefffff00, whole, whole, whole, 0xffffff7f])
    check(port, [0x090001, 0, 0, 1 << 28, 0, 0, 0, 0],
          [0xff00ff00, whole, whole, 0xcfffffff] + [whole] * 3 + [0xffffff7f])

    card.create_cq(CQN + 1, OTHER_RING, page=USER_PAGE)
    card.set("fault", f"cqe cqn={CQN + 1} object={QPN} syndrome=5")
    entry, = card.entries(OTHER_RING)
    assert word(entry, 0) == QPN, "libmthca needs the whole word"


@each_value("release-status")
def test_release_commands_do_their_work(card, value):
    status = 0x03 if value == "failed" else 0
    card.must("CONF_SPECIAL_QP", 0, 0x400)
    assert card.command("CONF_SPECIAL_QP", 0, 0) == status
    card.send(packet(0x64, bytes(8) + smp(1, 0x11), qpn=0))
    assert len(card.sent()) == 1, "QP0 is the firmware's again"
    assert card.command("MAP_EQ", 1 << 0x09, 1 << 31) == status
    assert card.command("CLOSE_IB", 0, 1) == status
    assert (card.stats()["port1_state"], card.events()) == (1, [])


@each_value("intx-order")
def test_intx_and_its_entry(card, value):
    done, late = [(COMMAND_DONE, 0)], value == "before"
    commands_to_eq_1(card)
    before = interrupts(card)
    card.command("NOP", flags=BY_EVENT)
    assert (interrupts(card), card.register(CAUSES) & 2) == (before + 1, 2)
    assert card.events(OTHER_RING) == done * (not late)
    card.ring(EQ, ARM | 1)
    assert interrupts(card) == before + 2
    assert card.events(OTHER_RING) == done * late

    card.ring(EQ, SET_INDEX | 1, 1)
    card.ring(EQ, ARM | 1)
    card.command("NOP", flags=BY_EVENT)
    assert card.events(OTHER_RING) == done * (not late)
    assert interrupts(card, MS) == before + 3
    assert card.events(OTHER_RING) == done * late


@each_value("doorbells")
def test_what_delivers_a_doorbell(card, value):
    posted = value == "posted"
    card.create_qp()
    for deliver in (lambda: card.register(CAUSES), lambda: card.run(100_000),
                    lambda: card.configure(CARD, 0),
                    lambda: card.write(CAUSES + 8, words(0))):
        card.post_send(NOP)
        assert card.completions() == [(NOP, 0)] * (not posted)
        deliver()
        assert card.completions() == [(NOP, 0)] * posted
    for _ in range(70):
        card.ring(EQ, 3 << 24, CQN)
    assert card.stats()["doorbells_eq_disarm_cq"] == (64 if posted else 70)


@each_value("send-queue")
def test_busy_send_queue(card, value):
    """On a process's page, where a wrong link is no violation."""
    def post(slot, link=(0, 0)):
        card.post_send(SEND, pointer(4, DATA + 4 * slot), at=WQES + 64 * slot,
                       link=link, page=USER_PAGE)

    def heard():
        return [sent.body for sent in card.sent()]

    stale = (WQES + 64 * 3 | SEND, OWN_DOORBELL | 2)
    second = b"dddd" if value == "links" else b"bbbb"
    card.write(DATA, b"aaaabbbbccccdddd")
    card.write(WQES + 64 * 3, bytes(16) + pointer(4, DATA + 12))
    card.create_qp(changes={0x0c: USER_PAGE})
    post(0, stale)
    post(1)
    assert heard() == [b"aaaa", second]

    post(0, stale)
    assert heard() == [b"aaaa"]
    card.write(WQES, words(WQES + 64 | SEND, OWN_DOORBELL | 2))
    post(1)
    assert heard() == [second], "the link was corrected after its fetch"

    post(2, (WQES + 128 | SEND, OWN_DOORBELL | 2))
    assert heard() == [b"cccc"]
    post(0, stale)
    assert heard() == [b"aaaa"], "a link to the WQE itself is not followed"
    card.send(packet(0x11, words(0), psn=5))
    post(1)
    assert heard() == [b"bbbb"], "an idle queue starts from the doorbell"


@pytest.mark.parametrize("value", POINTS["flushed-wqe"])
def test_send_posted_in_the_error_state(value):
    def complaints(qpn, segments=b"", **options):
        before = card.stats()["violations"]
        card.post_send(SEND, segments, qpn, **options)
        assert card.completions() == [FLUSHED]
        return card.stats()["violations"] - before

    def datagram(key=KEY, vector=VECTOR):
        return box({4: key, 12: vector}, 48)

    bad = int(value == "read")
    rc, ud, users, mlx = QPN, QPN + 1, QPN + 2, 0x400
    headers = words(1 << 31 | 28) + packet(0x64, bytes(8), qpn=0)[:28]
    with running(BareCard, f"flushed-wqe={value}") as card:
        card.must("CONF_SPECIAL_QP", 0, mlx)
        card.create_qp()
        card.create_qp(UD, users, {0x0c: USER_PAGE})
        card.create_qp(MLX, mlx)
        card.must("RST2INIT", card.qp_box(UD), ud)
        for qpn in rc, ud, users, mlx:
            card.must("TO_ERROR", 0, qpn)
        card.write(VECTOR, box({0: 1 << 24 | PD, 4: 2, 0x1c: 2}, 64))

        assert complaints(rc) == 0
        assert complaints(ud, datagram() + pointer(300)) == 0
        assert complaints(mlx, headers) == 0
        assert complaints(users, datagram(key=0), page=USER_PAGE) == 0
        assert complaints(ud) == bad
        assert complaints(ud, datagram(key=0)) == bad
        assert complaints(ud, datagram(vector=VECTOR + 32)) == bad
        assert complaints(mlx) == bad
        card.write(WQES + 64, bytes(16))
        assert complaints(mlx, headers, link=(WQES + 64 | SEND, 1)) == bad
        assert complaints(rc, link=(WQES | SEND, 1)) == 0, "an endless chain"
        assert card.violations() == ({"wqe": 5} if bad else {})
        assert len(card.calls()) == 5 * bad
