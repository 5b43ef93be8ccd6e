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


def function_code(node, name, module=""):
    # Only a module's symbols are not listed by address.
    order = "sort" if module else "cat"
    start, end = node.out(f"grep -F '{module}' /proc/kallsyms | {order} | "
                          f"grep -m 1 -A 1 -E ' {name}(\\s|$)' | "
                          "cut -c -16").split()
    return int(start, 16), int(end, 16)


@contextlib.contextmanager
def only_single_pages(node):
    """Fail every larger allocation of the driver's queues and tables."""
    def store(addresses, probability):
        node.run(f"""set -e; cd /sys/kernel/debug/fail_page_alloc
            echo 0 >verbose; echo N >ignore-gfp-wait; echo 1 >min-order
            echo 16 >stacktrace-depth; echo -1 >times
            echo {addresses[0]:#x} >require-start
            echo {addresses[1]:#x} >require-end
            echo {probability} >probability""")

    store(function_code(node, "tavor_buf_alloc_chunks", "[ib_tavor]"), 100)
    yield
    store(EVERYWHERE, 0)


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
