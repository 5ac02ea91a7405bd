"""What the host offers for registered memory."""

import os
from pathlib import Path

from support.either import both_front_ends, has, start
from support.product import report
from support.tree import write

MIB = 1 << 20


@both_front_ends
def test_each_huge_page_size_has_its_pool(host, tree, front_end):
    """The sizes are those of arm64 with 64 KiB pages."""
    tree.add_port("mlx5_0", 1)
    files = {"proc/meminfo": "MemTotal:       1056964608 kB\nHugepagesize:     524288 kB"}
    pools = {2 * MIB: (512, 12), 512 * MIB: (64, 64), 16384 * MIB: (0, 0)}
    for size, (pages, free) in pools.items():
        folder = f"sys/kernel/mm/hugepages/hugepages-{size // 1024}kB"
        files |= {f"{folder}/nr_hugepages": pages, f"{folder}/free_hugepages": free}
    write(tree.root, files)

    poll = start(front_end, host, root=tree.root).next()

    assert has(
        poll.under("rdma_host"),
        memory_total_bytes=1056964608 * 1024,
        hugepage_default_bytes=512 * MIB,
        page_bytes=os.sysconf("SC_PAGESIZE"),
    )
    for size, (pages, free) in pools.items():
        assert poll.under(f"rdma_hugepages-{size}") == {"pages": pages, "free_pages": free}


def test_pmem_flush_is_the_best_that_this_cpu_has(host, tree):
    tree.add_port("mlx5_0", 1)
    flags = [*Path("/proc/cpuinfo").read_text().split(), "none"]
    best = next(name for name in ("clwb", "clflushopt", "clflush", "none") if name in flags)

    assert report(host, "--root", tree.root)["system"]["pmem_flush"] == best
