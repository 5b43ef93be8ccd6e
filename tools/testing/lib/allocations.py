# SPDX-License-Identifier: GPL-2.0
"""Choose the allocations that fail-nth counts, in the debug kernel."""

import contextlib

# From the injector up to the caller, through the allocators and one helper
FRAMES = 7
EVERYWHERE = 0, (1 << 64) - 1


def driver_code(node):
    ends = node.out(r"grep -i ' t .*\[ib_tavor\]' /proc/kallsyms | "
                    "grep -v -E '_module|_init|_exit|_sub_' | cut -c -16 | "
                    "sort | sed -n '1p;$p'").split()
    return int(ends[0], 16), int(ends[1], 16) + 4096


def function_code(node, name):
    start, end = node.out(f"grep -m 1 -A 1 ' {name}$' /proc/kallsyms | "
                          "cut -c -16").split()
    return int(start, 16), int(end, 16)


@contextlib.contextmanager
def failing_allocations(node, only_the_drivers=False):
    """Let fail-nth reach every kind of allocation."""
    def store(name, addresses):
        node.run(f"""set -e; cd /sys/kernel/debug
            for kind in failslab fail_page_alloc; do
                echo 0 >$kind/verbose
                echo N >$kind/ignore-gfp-wait
                echo {FRAMES} >$kind/stacktrace-depth
                echo {addresses[0]:#x} >$kind/{name}-start
                echo {addresses[1]:#x} >$kind/{name}-end
            done
            echo 0 >fail_page_alloc/min-order""")

    # DMA debugging turns itself off for good if it lacks memory.
    store("reject", function_code(node, "add_dma_entry"))
    if only_the_drivers:
        store("require", driver_code(node))
    yield
    store("require", EVERYWHERE)
