# SPDX-License-Identifier: GPL-2.0
"""Stop a node for gdb, with its driver loaded but not yet bound to a card.

That is the first moment at which the driver's addresses are known.
"""

import re
from pathlib import Path
from typing import Iterator

from . import cache, kernel_tree, layers, sandbox
from .machine import GDB_SOCKET, Images
from .node import Node
from .sources import CHECKOUT

PCI = "/sys/bus/pci"
INFINIBAND_CLASS = "0c06"


def _symbols_from_kallsyms(node: Node, logs: Path) -> Path:
    """Debian strips its kernels, so make an empty one with the same names."""
    table = node.out("sed -n '/ _stext$/,/ _etext$/p' /proc/kallsyms")
    names = {name: int(address, 16) for address, _, name
             in map(str.split, table.splitlines()) if "__pfx_" not in name}
    start = names["_stext"]
    (logs / "kallsyms.s").write_text('.section .code,"ax",@nobits\n' + "".join(
        f'.org {names[name] - start}\n.globl "{name}"\n"{name}":\n'
        for name in sorted(names, key=names.__getitem__)))
    cache.step("the kernel's symbols", sandbox.wrap(
        layers.root("base"),
        ["sh", "-c", "as -o /tmp/k.o kallsyms.s && rm kallsyms.s && ld "
         f"-e _stext --section-start=.code={start:x} -o kallsyms /tmp/k.o"],
        write={"/opt/logs": logs}, folder=Path("/opt/logs")), quiet=True)
    return logs / "kallsyms"


def _module_symbols(node: Node, files: Images) -> Iterator[str]:
    tree = node.config.kernel_tree
    # The last of a name wins. The payload's copies of a tree's are stripped.
    paths = {path.stem.replace("-", "_"): path for path in (
        *files.payload.rglob("*.ko"),
        *(kernel_tree.modules(tree.resolve()) if tree else ()),
        *files.payload.glob("modules/*/updates/*.ko"))}
    sections: dict[str, str] = {}
    for module, section, address in re.findall(
            r"/(\w+)/sections/(\.(?:text|data|rodata|bss)\S*):(\w+)",
            node.run("grep -rs . /sys/module/*/sections", check=False).stdout):
        sections[module] = f"{sections.get(module, '')} -s {section} {address}"
    for module, places in sections.items():
        yield f'add-symbol-file "{paths[module]}"{places}'


def stop(node: Node, files: Images, logs: Path) -> Path:
    """Return the file of commands with which gdb attaches."""
    config = node.config
    node.wait_for_boot()
    node.run(f"echo 0 >{PCI}/drivers_autoprobe")
    if (driver := config.drivers[node.number - 1]) != "none":
        node.load(driver, config.parameters)
    kernel = config.kernel_tree.resolve() / "vmlinux" if config.kernel_tree \
        else _symbols_from_kallsyms(node, logs)
    script = logs / "attach.gdb"
    script.write_text("\n".join([
        f'file "{kernel}"', *_module_symbols(node, files),
        f'set substitute-path /opt/work "{CHECKOUT}"',
        f"target remote {logs / GDB_SOCKET}", ""]))
    node.qmp("stop")
    return script


def probe(node: Node) -> None:
    """Once gdb lets the node go on, give the driver its cards."""
    node.run(f"echo 1 >{PCI}/drivers_autoprobe; "
             f"lspci -Dn -d ::{INFINIBAND_CLASS} | while read -r card _; do "
             f"echo $card >{PCI}/drivers_probe; done")
