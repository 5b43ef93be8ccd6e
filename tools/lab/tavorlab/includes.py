# SPDX-License-Identifier: GPL-2.0
"""The driver's layer rule, as far as its #include lines can show it."""

import re
from pathlib import PurePosixPath
from typing import Iterator, Mapping

DRIVER = PurePosixPath("drivers/infiniband/hw/tavor")
#: From the bottom up. The files in no folder are the top layer.
LAYERS = ("fw", "hmc", "verbs", "top")
FAMILIES = ("ddr", "icm")
#: The one common file that knows the families, since it chooses among them
CHOOSER = PurePosixPath("main.c")
INCLUDE = re.compile(r'^#\s*include\s*([<"])(.*)[>"]', re.MULTILINE)


def _layer(path: PurePosixPath) -> str:
    return path.parts[0] if path.parts[0] in LAYERS else "top"


def _family(path: PurePosixPath) -> str | None:
    """A family has a folder in each layer, and a header of formats."""
    return next((name for name in FAMILIES
                 if name in path.with_suffix("").parts), None)


def _objection(file: PurePosixPath, header: PurePosixPath,
               is_ours: bool) -> str | None:
    if "rdma" in header.parts and _layer(file) != "verbs":
        return "only verbs/ may include the RDMA core's headers"
    if _family(header) not in (None, _family(file)) and file != CHOOSER:
        return "only a family's own files may include its headers"
    if not is_ours:
        return None
    if ".." in header.parts:
        return "a header is named from the driver's top folder"
    if LAYERS.index(_layer(header)) > LAYERS.index(_layer(file)):
        return "a layer may not include one above it"
    if (_layer(file), _layer(header)) == ("top", "verbs") and \
            header.name not in ("register.h", "ops.h"):
        return "the top layer sees verbs/ only through register.h and ops.h"
    return None


def objections(files: Mapping[str, str]) -> Iterator[str]:
    """Takes the text of the driver's files, by their paths in the checkout."""
    for name, text in files.items():
        file = PurePosixPath(name).relative_to(DRIVER)
        for quote, header in INCLUDE.findall(text):
            if reason := _objection(file, PurePosixPath(header), quote == '"'):
                yield f"{name} includes {header}: {reason}"
