"""Memory of the owners, and of the host."""

import re

import pytest

from support.either import both_front_ends, group, has, start
from support.owners import Verbs
from support.product import report

MIB = 1 << 20
POOL = "/sys/kernel/mm/hugepages/hugepages-2048kB"


def sizes(guest, path):
    text = guest.run(["cat", path]).stdout
    return {name: int(kib) * 1024 for name, kib in re.findall(r"^(\w+):\s+(\d+) kB", text, re.M)}


def limited(guest, soft, *commands, user="nobody", under=()):
    """Raising a hard limit takes a privilege, so the limit is set before the user changes."""
    drop = ["setpriv", f"--reuid={user}"] if user else []
    limit = ["prlimit", f"--memlock={soft}:unlimited"]
    return Verbs(guest, "open rxe0", *commands, under=[*limit, *drop, *under])


@pytest.fixture
def huge_pages(guest):
    guest.run(f"echo 5 > {POOL}/nr_hugepages")
    yield
    guest.run(f"echo 0 > {POOL}/nr_hugepages")


@both_front_ends
def test_memory_equals_the_kernels_own_figures(guest, huge_pages, front_end):
    owner = Verbs(guest, "open rxe0", f"mr {3 * MIB}", f"mr {4 * MIB} huge", "mr 1")
    status, host = sizes(guest, f"/proc/{owner.pid}/status"), sizes(guest, "/proc/meminfo")

    watcher = start(front_end, guest, group_by="pid")

    poll = watcher.until(lambda poll: group(poll, "pid", owner.pid))
    process = group(poll, "pid", owner.pid)
    assert has(process, pinned_bytes=7 * MIB + 4096, mr_bytes=7 * MIB + 1, hugetlb_bytes=4 * MIB)
    assert has(process, virtual_bytes=status["VmSize"], resident_bytes=status["VmRSS"])
    assert process["shared_bytes"] == status["RssFile"] + status["RssShmem"]
    percent = 100 * status["VmRSS"] / host["MemTotal"]
    assert process["memory_percent"] == pytest.approx(percent, abs=0.01)
    assert has(poll.under("rdma_host"), memory_total_bytes=host["MemTotal"], page_bytes=4096)
    assert poll.under("rdma_host")["hugepage_default_bytes"] == 2 * MIB
    assert poll.under(f"rdma_hugepages-{2 * MIB}") == {"pages": 5, "free_pages": 3}


@both_front_ends
def test_a_group_shows_its_member_nearest_the_memlock_limit(guest, front_end):
    limited(guest, 64 * MIB, f"mr {16 * MIB}")
    near = limited(guest, 4 * MIB, f"mr {3 * MIB}")
    watcher = start(front_end, guest, group_by="name")

    poll = watcher.until(lambda poll: group(poll, "name", "verbs"))
    wanted = dict(memlock_limit_bytes=4 * MIB, memlock_percent=75, pinned_bytes=19 * MIB)
    assert has(group(poll, "name", "verbs"), **wanted)

    # 100 is exactly where the kernel starts to refuse.
    near.do(f"mr {MIB}")
    watcher.until(lambda poll: group(poll, "name", "verbs")["memlock_percent"] == 100)
    with pytest.raises(RuntimeError, match="Cannot allocate memory"):
        near.do("mr 1")


def test_only_a_limit_that_binds_is_reported(guest):
    unlimited = limited(guest, "unlimited", f"mr {MIB}")
    exempt = limited(guest, MIB, f"mr {2 * MIB}", user=None)
    # Capabilities in a user namespace of its own do not lift the limit.
    contained = limited(
        guest, 2 * MIB, f"mr {MIB}", user=None, under=["unshare", "--map-root-user"]
    )
    with pytest.raises(RuntimeError, match="Cannot allocate memory"):
        contained.do(f"mr {2 * MIB}")

    single = report(guest)

    for owner in unlimited, exempt:
        gauges = single.process(owner.pid)["gauges"]
        assert gauges["pinned_bytes"]
        assert not {"memlock_limit_bytes", "memlock_percent"} & gauges.keys()
    assert has(single.process(contained.pid)["gauges"], memlock_percent=50)
