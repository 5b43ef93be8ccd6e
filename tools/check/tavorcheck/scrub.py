# SPDX-License-Identifier: GPL-2.0
"""Take out of a text whatever identifies a host, a card or a subnet."""

import re
from typing import Iterable

_HEX = "[0-9a-f]"
_IDENTIFIER = re.compile("|".join([
    # A GUID, GID, MAC or IPoIB address in one piece, but no small number and
    # no mask. Longer runs are dumps of the card's queue entries.
    rf"(?<!{_HEX})(?:0x)?(?!(?:f{{8}}|0{{8}}){_HEX}{{,8}}\b)"
    rf"{_HEX}{{11,40}}(?!{_HEX})",
    # The same in groups. A PCI address has only three.
    rf"(?<![0-9a-z])(?:{_HEX}{{1,4}}(?::{_HEX}{{1,4}})*)?::"
    rf"{_HEX}{{1,4}}(?::{_HEX}{{1,4}})*",
    rf"(?<![0-9a-z]){_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{3,}}",
    rf"(?<![0-9a-z]){_HEX}{{2}}(?:[- ]{_HEX}{{2}}){{5,}}(?![0-9a-z])",
    rf"(?<![0-9a-z]){_HEX}{{4}}(?:[-.]{_HEX}{{4}}){{2,}}",
    # IPv4
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w)"]), re.IGNORECASE)
_LABELLED = re.compile(
    r"((?:serial[ _]?(?:number|no\b)|\bserial(?=[:=])|asset tag"
    r"|node[ _]?desc(?:ription)?)[:=. \t]*).*", re.IGNORECASE)
REMOVED = "<removed>"


def scrub(text: str, names: Iterable[str]) -> str:
    """The names are host names and the like, which no pattern can find."""
    # Patterns first: a short name could break up an identifier, and so hide it.
    text = _IDENTIFIER.sub(REMOVED, _LABELLED.sub(rf"\1{REMOVED}", text))
    if words := sorted(filter(None, names), key=len, reverse=True):
        text = re.sub(rf"(?<![0-9a-z])(?:{'|'.join(map(re.escape, words))})"
                      r"(?:\.[a-z][\w-]*)*(?![0-9a-z])", REMOVED, text,
                      flags=re.IGNORECASE)
    return text
