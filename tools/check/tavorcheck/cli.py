# SPDX-License-Identifier: GPL-2.0
"""The command: its options, its lines and its exit status."""

import argparse
import os
import shutil
import sys
import time
from functools import partial
from typing import Callable, NoReturn, Sequence

from . import cards, plan
from .cards import Card
from .child import Outcome, Verdict
from .report import PROGRAMS, Report, driver_facts, host_facts

DEFAULT_SECONDS = 30
MAX_SECONDS = 86400


def _refuse(reason: str) -> NoReturn:
    print(f"tavor-check: {reason}", file=sys.stderr)
    sys.exit(2)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tavor-check", description="Check this host's InfiniHost cards, "
        "under ib_tavor or ib_mthca, and write a report that names no host.",
        epilog="The exit status is 0 if no check failed, 1 if one did, and 2 "
        "if none could be run.")
    parser.add_argument("checks", nargs="*", metavar="CHECK",
                        help=f"run only these of: {', '.join(plan.NAMES)}")
    parser.add_argument("--reset", action="store_true",
                        help="then reset each card, which cuts off all its "
                        "users, and check it again")
    parser.add_argument("--report", metavar="FILE",
                        help="default: tavor-check-DATE-TIME.txt")
    parser.add_argument("--timeout", metavar="SECONDS", type=float,
                        default=DEFAULT_SECONDS,
                        help="for each check (default: %(default)s)")
    options = parser.parse_args()
    for name in set(options.checks) - set(plan.NAMES):
        parser.error(f"'{name}' is not one of {', '.join(plan.NAMES)}")
    if not 0 < options.timeout <= MAX_SECONDS:
        parser.error(f"--timeout must be above 0, and at most {MAX_SECONDS}")
    return options


class Tally:
    """Shows each outcome, on the terminal and in the report."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.names: dict[Verdict, list[str]] = {kind: [] for kind in Verdict}

    def say(self, text: str) -> None:
        self.report.write(text)
        print(text, end="", flush=True)

    def run(self, card: Card, name: str,
            check: Callable[[], Outcome]) -> Outcome:
        # The name goes first, so that it shows which check crashed a host.
        self.say(f"{card.address}  {name:<10}  ")
        outcome = check()
        self.say(f"{outcome.verdict.value:<4}  "
                 f"{'; '.join(filter(None, outcome.text.splitlines()))}\n")
        self.names[outcome.verdict].append(name)
        return outcome

    def sum_up(self) -> None:
        self.say(", ".join(f"{len(names)} {verdict.name.lower()}"
                           for verdict, names in self.names.items()) + "\n")
        if failed := self.names[Verdict.FAILED]:
            self.say(f"Failed: {', '.join(dict.fromkeys(failed))}\n")


def _check(found: Sequence[Card], options: argparse.Namespace,
           tally: Tally) -> None:
    names = options.checks or plan.NAMES
    for card in found:
        plan.check_card(card, names, options.timeout, partial(tally.run, card))
    for card in found if options.reset else ():
        run = partial(tally.run, card)
        if plan.reset_card(card, options.timeout, run):
            plan.check_card(card, names, options.timeout, run)


def main() -> int:
    options = _options()
    if os.geteuid():
        _refuse("run it as root: it sends MADs and reads the kernel's log")
    for program, package in PROGRAMS.items():
        if not shutil.which(program):
            _refuse(f"install {package}: {program} is not on the PATH")
    if not (found := cards.find()):
        _refuse("this host has no MT23108, MT25208 or MT25204")
    path = options.report or time.strftime("tavor-check-%Y%m%d-%H%M%S.txt")
    try:
        # Root must not follow a link that someone has left under our name.
        with open(path, "w" if options.report else "x",
                  encoding="utf-8") as file:
            report = Report(file, found)
            report.add_facts(host_facts(found), options.timeout)
            report.write("\n== Checks\n")
            tally = Tally(report)
            _check(found, options, tally)
            tally.sum_up()
            report.add_facts(driver_facts(found), options.timeout)
    except OSError as error:
        _refuse(f"cannot write the report: {error}")
    except KeyboardInterrupt:
        print(f"\nInterrupted. The report so far is in {path}")
        return 130
    print(f"The report is in {path}")
    return 1 if tally.names[Verdict.FAILED] else 0
