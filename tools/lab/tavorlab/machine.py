# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line for one node."""

import os
import re
import shlex
import socket
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Collection, Mapping

from . import architectures, base, build, cache, kernel_tree, layers, sandbox
from .config import Config
from .errors import UsageError
from .sources import RECIPES

FIRST_SLOT = 4
GUID_BASE = 0x0002_c902_0000_0000
KVM_TRIAL_SECONDS = 5
#: In a lab's logs, which only their owner can enter.
GDB_SOCKET = "node1.gdb"
#: The kernel takes these for any module.
COMMON_PARAMETERS = ("async_probe", "dyndbg")
# Only warnings go to the console: each character there is slow.
KERNEL_WORDS = ("console=ttyS0 loglevel=5 panic=-1 nokaslr mitigations=off "
                "no_timer_check tsc=reliable cryptomgr.notests audit=0 "
                "printk.devkmsg=on")
# Each buffer of a receive queue costs the debug kernel a millisecond.
DEBUG_WORDS = ("kasan_multi_shot rcupdate.rcu_expedited=1 pty.legacy_count=0 "
               "ib_core.recv_queue_size=64 ib_ipoib.recv_queue_size=64")


@dataclass(frozen=True)
class Images:
    """The folders that a machine is made of."""

    qemu: Path
    payload: Path
    initrd: Path
    root: Path
    #: The file of the payload that QEMU boots.
    kernel: str
    #: QEMU's words for a machine that is not a PC.
    board: str = ""


def _root(config: Config) -> Path:
    below = config.root or layers.root("base" if config.minimal
                                       else layers.ORDER[-1])
    return layers.with_packages(below, config.packages)


def _check_parameters(config: Config, payload: Path) -> None:
    """The kernel would only mention an unknown one in its log."""
    known = {name.decode() for driver in ("tavor", "mthca")
             for module in payload.glob(f"modules/*/*/ib_{driver}.ko")
             for name in re.findall(rb"\0parm(?:type)?=(\w+):",
                                    module.read_bytes())}
    for word in shlex.split(config.parameters):
        name = word.partition("=")[0]
        if name.replace("-", "_") not in (*known, *COMMON_PARAMETERS):
            raise UsageError(f"neither driver has a parameter '{name}': "
                             f"choose from {', '.join(sorted(known))}")


def images(config: Config) -> Images:
    """Build whatever is stale."""
    # First, since another lab can build the rest while this one waits for it.
    kernel = kernel_tree.kernel(config.kernel_tree) if config.kernel_tree \
        else base.kernel(config.kernel)
    root, qemu = _root(config), build.qemu(config.sanitize)
    payload = build.payload(kernel, need_driver="tavor" in config.drivers,
                            minimal=config.minimal, symbols=config.gdb)
    if config.parameters:
        _check_parameters(config, payload)
    initrd = build.ram_root(payload) if config.ram else payload
    # An unpacked kernel boots sooner, but not with KASAN, and QEMU would load
    # it again over the running one on waking from a suspend.
    packed = kernel.name in ("debug", "tree") or config.ram
    return Images(qemu, payload, config.initrd or initrd, root,
                  "vmlinuz" if packed else "vmlinux")


def node_guid(node: int, card: int) -> int:
    return GUID_BASE | node << 8 | card << 4


def qemu_command(qemu: Path, arguments: list[str], read: sandbox.Mounts = {},
                 write: sandbox.Mounts = {}) -> list[str]:
    return sandbox.wrap(
        layers.root("base"),
        ["/opt/qemu/qemu", "-nodefaults", "-display", "none", "-no-reboot",
         *arguments],
        read={"/opt/qemu": qemu, **read}, write=write,
        options=["--dev-bind-try", "/dev/kvm", "/dev/kvm",
                 "--setenv", "ASAN_OPTIONS", "detect_leaks=0",
                 "--setenv", "UBSAN_OPTIONS", "print_stacktrace=1"])


def launch(line: list[str], log: Path,
           ends: Collection[socket.socket]) -> "subprocess.Popen[bytes]":
    """Start a QEMU, which takes over these ends of sockets."""
    with open(log, "ab") as output:
        process = subprocess.Popen(
            line, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            pass_fds=[end.fileno() for end in ends], start_new_session=True)
    for end in ends:
        end.close()
    return process


def _wrap(files: Images, arguments: list[str], write: sandbox.Mounts = {}
          ) -> list[str]:
    return qemu_command(
        files.qemu, ["-kernel", f"/opt/lab/{files.kernel}", *arguments],
        {"/opt/lab": files.payload, "/opt/initrd": files.initrd,
         "/opt/root": files.root}, write)


def _once_per_host_boot(kind: str, make: Callable[[Path], None]) -> Path:
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return cache.entry(kind, cache.digest([boot]), make)


def _kvm_works(files: Images) -> bool:
    """Some hosts have a /dev/kvm that is broken or slow, so try it once."""
    if os.environ.get("TAVOR_LAB_KVM") == "0" or \
            not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False

    def make(new: Path) -> None:
        command = _wrap(files, [
            "-machine", "q35,accel=kvm", "-cpu", "host", "-m", "512",
            "-serial", "stdio", "-append", KERNEL_WORDS])
        try:
            trial = subprocess.run(command, stdin=subprocess.DEVNULL,
                                   capture_output=True,
                                   timeout=KVM_TRIAL_SECONDS)
        except subprocess.TimeoutExpired:
            return
        if b"Unable to mount root" in trial.stdout:
            (new / "works").touch()

    return (_once_per_host_boot("kvm", make) / "works").exists()


def _tsc_khz(config: Config) -> int:
    """A guest's TSC runs at the host's rate, or counts instructions.

    Left to measure that on a busy host, a guest can be wrong severalfold.
    """
    def make(new: Path) -> None:
        (new / "khz").write_text(cache.step("the clock rate", sandbox.wrap(
            layers.root("base"),
            ["sh", "-c", "cc -o /tmp/tsc /opt/tsc.c && /tmp/tsc"],
            read={"/opt/tsc.c": RECIPES / "tsc.c"}), quiet=True))

    if config.icount:
        return 1_000_000
    return int((_once_per_host_boot("tsc", make) / "khz").read_text())


def card_properties(config: Config, node: int, card: int) -> dict[str, str]:
    """The properties of a 'tavor' device, its place included."""
    options = config.card_options(node, card)
    options.pop("id", None)
    kind = config.card_kind(node, card)
    properties = {"id": f"card{card}", "bus": f"slot{card}", "addr": "0",
                  "device-id": f"0x{kind.id}",
                  "vendor-id": f"0x{options.pop('vendor', '15b3')}",
                  "guid": hex(node_guid(node, card))}
    if options.pop("bridge", "on") == "off" and not kind.express:
        properties |= {"bus": "pcie.0", "addr": f"{FIRST_SLOT + card:x}"}
    if config.nodes == 1 and not (config.loose_cables or config.switch):
        properties["loopback"] = "on"
    else:
        properties |= {f"cable{port}": f"cable{card}.{port}"
                       for port in config.cabled_ports(node, card)}
    if config.pcap and (node, card) == (1, 0):
        properties["pcap"] = "/opt/pcap"
    return properties | options


def card_device(config: Config, node: int, card: int) -> str:
    properties = card_properties(config, node, card).items()
    return ",".join(["tavor", *(f"{k}={v}" for k, v in properties)])


def _card(config: Config, node: int, card: int) -> list[str]:
    properties = card_properties(config, node, card)
    device = ["-device", card_device(config, node, card)]
    if properties["bus"] in ("pcie.0", "pci.0"):
        return device
    slot = f"id=slot{card},addr={FIRST_SLOT + card:x}"
    if config.card_kind(node, card).express:
        return ["-device", f"pcie-root-port,{slot},chassis={card + 1}",
                *device]
    vendor = properties["vendor-id"]
    return ["-device", f"tavor-bridge,{slot},vendor-id={vendor}", *device]


def _board(config: Config, files: Images) -> list[str]:
    if files.board:
        return f"{files.board} -m {config.memory} -smp {config.cpus}".split()
    if not config.icount and _kvm_works(files):
        words = "-machine q35,accel=kvm,kernel-irqchip=split -cpu host"
    else:
        # Newer CPUs' vector and string instructions are slow to emulate.
        words = "-machine q35,accel=tcg -cpu Nehalem,+rdrand"
    words += f" -machine sata=off,smbus=off -m {config.memory}"
    words += f" -smp {config.cpus}"
    if config.icount:
        words += " -icount shift=0,sleep=off"
    if config.iommu:
        words += " -device intel-iommu,intremap=on"
    return words.split()


def _folders(config: Config) -> list[str]:
    exports = {} if config.ram else {"root": "on", "lab": "on"}
    if config.share:
        exports["share"] = "off"
    return [word for slot, (tag, readonly) in enumerate(exports.items(), 0x10)
            for word in (
                "-fsdev", f"local,id={tag},path=/opt/{tag},multidevs=remap,"
                f"security_model=none,readonly={readonly}",
                "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},"
                f"addr={slot:x}")]


def _kernel_line(config: Config, node: int) -> str:
    debug, driver = config.kernel == "debug", config.drivers[node - 1]
    optional = {DEBUG_WORDS: debug,
                # It leaves parts of a region unset, which stock kernels zero.
                "init_on_alloc=1": debug and driver == "mthca",
                "intel_iommu=on iommu.strict=1": config.iommu,
                # udev would rename the ib0 that the lab configures.
                "net.ifnames=0": config.systemd and driver != "none",
                "LAB_SHARE=1": config.share, "LAB_SYSTEMD=1": config.systemd}
    # udev loads the driver before the lab can, and modprobe looks here.
    parameters = [f"ib_{driver}.{word}"
                  for word in config.parameters.split() if config.systemd]
    return " ".join([KERNEL_WORDS, f"tsc_early_khz={_tsc_khz(config)}",
                     f"LAB_NODE={node}", *parameters, config.append,
                     *(words for words, on in optional.items() if on)])


def _other_architecture(config: Config, root: Path) -> tuple[Config, Images]:
    name = config.architecture
    target = architectures.ARCHITECTURES[name]
    card = config.card
    if config.card_kind(2).express:
        card += f" {target.express_place}"
    # The MP table, which a PC without ACPI goes by, has one CPU of each socket.
    return (replace(config, ram=True, card=card,
                    qemu=f"-smp sockets={config.cpus} {config.qemu}",
                    append=f"console={target.console} {config.append}"),
            Images(architectures.qemu(name), architectures.kernel(name),
                   architectures.initrd(name), root, "kernel", target.board))


def command(config: Config, files: Images, node: int, logs: Path,
            sockets: Mapping[str, int]) -> list[str]:
    """The host command for a node, given its chardevs' descriptors."""
    if config.architecture and node == 2:
        config, files = _other_architecture(config, files.root)
    line = _board(config, files) + _folders(config) + [
        "-initrd", "/opt/initrd/initrd", "-append", _kernel_line(config, node),
        "-serial", f"file:/opt/logs/node{node}.console", "-mon",
        "qmp,mode=control", "-device", "virtio-serial-pci,max_ports=3,addr=3",
        "-device", "virtserialport,chardev=agent,nr=1",
        "-device", "virtserialport,chardev=labctl,nr=2"]
    for name, descriptor in sockets.items():
        line += ["-chardev", f"socket,id={name},fd={descriptor}"]
    for card in range(config.cards):
        line += _card(config, node, card)
    if config.gdb and node == 1:
        line += ["-gdb", f"unix:/opt/logs/{GDB_SOCKET},server=on,wait=off"]
    shared = {"/opt/logs": logs, "/opt/share": config.share,
              "/opt/pcap": config.pcap}
    return _wrap(files, line + shlex.split(config.qemu),
                 {inside: path.resolve() for inside, path in shared.items()
                  if path})
