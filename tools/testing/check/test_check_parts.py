# SPDX-License-Identifier: GPL-2.0
"""The parts of tavor-check that need no card."""

import os
import signal
import time
from types import SimpleNamespace

import pytest
from tavorcheck import mad, management
from tavorcheck.child import Verdict, isolated
from tavorcheck.outcome import Failed, Skipped, expect_data
from tavorcheck.scrub import REMOVED, scrub

NAMES = {"ada.example.org", "ada", "rack 7 (left)", "c9", ""}


@pytest.mark.parametrize("secret", [
    "0x0002c90200a1b2c3", "0002C90200A1B2C3", "2c90200a1b2c3",
    "0002:c902:00a1:b2c3", "0002.c902.00a1.b2c3", "00-02-c9-02-00-a1-b2-c3",
    "00 02 c9 02 00 a1 b2 c3", "fe800000000000000002c90200a1b2c3",
    "00000000000000000002c90200a1b2c3", "fe80::202:c902:a1:b2c3",
    "fe80:0000:0000:0000:0002:c902:00a1:b2c3", "fe80:0:0:0:2:c902:a1:b2c3",
    "80:00:04:04:fe:80:00:00:00:00:00:00:00:02:c9:02:00:a1:b2:c3",
    "00:02:c9:a1:b2:c3", "0002.c9a1.b2c3", "192.0.2.1", "2001:db8::1",
    "ada", "ADA", "ada.example.org", "ada.lan", "rack 7 (left)"])
def test_identifier_is_removed(secret):
    for line in "{}", "port GUID:{}, up", "a [{}] b\n", "to={}.":
        assert scrub(line.format(secret), NAMES) == line.format(REMOVED)


@pytest.mark.parametrize("line, secret", [
    ("ibx{}: renamed from ib0", "0002c90200a1b2c3"),
    ("\t[SN] Serial number: {}\n\t[V0] PCI-X", "MT0512X01234"),
    ("  serial_number {}", "MT0512X01234"),
    ("Node Description:....{}", "elsewhere HCA-1")])
def test_identifier_is_known_by_its_place(line, secret):
    assert scrub(line.format(secret), NAMES) == line.format(REMOVED)


@pytest.mark.parametrize("line", [
    "[   12.345678] ib_tavor 0000:01:00.0: mthca0: board MT_0030000001, "
    "firmware 4.8.200", "01:00.0 InfiniBand [0c06]: Mellanox [15b3:5a44]",
    "max_mr_size: 0xffffffffffffffff", "page_size_cap: 0xfffffffffffff000",
    "R10: 0000000000000246", "tavor_cmd+0x1c/0x90 [ib_tavor]", "an adapter",
    "has an entry for no request: " + "00000404" * 8])
def test_evidence_is_kept(line):
    assert scrub(line, NAMES) == line


def skip():
    raise Skipped("no link")


@pytest.mark.parametrize("check, verdict, text", [
    (lambda: "fine", Verdict.PASSED, "fine"),
    (skip, Verdict.SKIPPED, "no link"),
    (lambda: expect_data("it", b"ab", b"ac"), Verdict.FAILED, "byte 1 is 0x62"),
    (lambda: 1 / 0, Verdict.FAILED, "ZeroDivisionError"),
    (lambda: os.kill(os.getpid(), signal.SIGKILL), Verdict.FAILED, "signal 9")])
def test_each_end_of_a_check_has_its_verdict(check, verdict, text):
    outcome = isolated(check, 60)
    assert (outcome.verdict, outcome.stuck) == (verdict, False)
    assert text in outcome.text


def test_check_that_overruns_is_ended():
    outcome = isolated(lambda: time.sleep(600), 0.2)
    assert (outcome.verdict, outcome.stuck) == (Verdict.FAILED, True)
    assert outcome.text.startswith("not finished after 0.2 s")


@pytest.mark.parametrize("folder, index", [("gids", 9), ("pkeys", 40)])
def test_wrong_entry_in_a_later_block_is_named(monkeypatch, folder, index):
    def get_directed(attribute, hops, block):
        if block:
            raise mad.BadStatus
        return b"\xff" * 64

    tables = {"gids": [(1 << 128) - 1] * 8 + [0] * 24,
              "pkeys": [0xffff] * 32 + [0] * 32}
    port = SimpleNamespace(table=tables.get)
    monkeypatch.setattr(mad, "Agent", lambda *_: SimpleNamespace(
        get_directed=get_directed))
    assert management.tables(port).startswith("32 GUIDs and 64 P_Keys")
    tables[folder][index] = 1
    with pytest.raises(Failed, match=f" {index} is not as firmware has it"):
        management.tables(port)
