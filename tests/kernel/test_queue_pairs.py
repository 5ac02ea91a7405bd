"""The listing of queue pairs, and what drivers add to it."""

import re

from support.either import both_front_ends, group, has, start
from support.owners import Verbs
from support.product import rdmastat, report


def iproute2_listing(guest):
    """From the text, since iproute2's JSON narrows driver values to int."""
    listing = []
    for line in guest.run("rdma -dd resource show qp").stdout.splitlines():
        words = line.split()
        qp = {"driver": {}}
        for key, word in zip(words[::2], words[1::2]):
            value = int(word, 0) if re.fullmatch(r"-?\d+|0x[0-9a-f]+", word) else word
            if key == "link":
                qp["device"], port = word.split("/")
                qp |= {} if port == "-" else {"port": int(port)}
            elif key == "comm":
                qp["name"] = word.strip("[]")
            elif key.startswith("drv_"):
                qp["driver"][key.removeprefix("drv_")] = value
            else:
                qp[key.replace("-", "_")] = value
        listing.append(qp)
    return listing


def test_the_listing_equals_iproute2s_field_by_field(guest, hook0):
    hook0.set(attributes=1)
    states = "reset", "init", "rtr", "rts", "err"
    Verbs(
        guest, "open hook0", *(f"qp 1 {s} {kind} 8" for s in states for kind in ("rc", "uc", "ud"))
    )
    Verbs(guest, "open rxe0", "pd 2", "qp 2 rts")

    ours, theirs = report(guest, "--qps")["qps"], iproute2_listing(guest)

    def identity(qp):
        return qp["device"], qp["lqpn"]

    assert len(theirs) == 15 + 2 + 2
    assert sorted(ours, key=identity) == sorted(theirs, key=identity)
    driver = dict(text="lab", u32=4_000_000_000, u64=2**64 - 1, s32=-32, s64=-6_400_000_000)
    assert all(has(qp["driver"], **driver) for qp in ours if qp["device"] == "hook0")


def test_a_threads_qp_is_listed_under_its_process(guest):
    owner = Verbs(guest, "open rxe0")
    with owner.thread("park") as thread:
        number = owner.do("qp 1")

    assert has(report(guest, "--qps").find("qps", lqpn=number), pid=owner.pid, tid=thread)


def test_the_table_follows_the_drivers_hex_hint(guest, hook0):
    hook0.set(attributes=1)
    Verbs(guest, "open hook0", "qp 1 rts rc 100")

    table = rdmastat(guest, "--qps", "--deadline", 30, "-d", "hook0", 0.2, 1).stdout

    for key, value in dict(sq_wqe_cnt="0x7f", hex64="0xfedcba9876", u32="4000000000").items():
        assert re.search(rf"\b{key}\W+{value}\b", table), table
    assert re.search(r"\bs64[ =:]+-6400000000\b", table), table


@both_front_ends
def test_queue_capacities_add_up_where_the_driver_tells(guest, hook0, front_end):
    hook0.set(attributes=1)
    owner = Verbs(guest, "open hook0", "qp 2 rts rc 100", "qp 1 init rc 8", "open rxe0", "qp 1")
    tables = [qp["driver"] for qp in iproute2_listing(guest) if "pid" in qp and qp["driver"]]
    wanted = {f"{q}_wqes": sum(table[f"{q}_wqe_cnt"] for table in tables) for q in ("sq", "rq")}

    watcher = start(front_end, guest, group_by="pid")

    poll = watcher.until(lambda poll: group(poll, "pid", owner.pid)["qp"] == 4)
    assert wanted["rq_wqes"] > wanted["sq_wqes"] >= 208
    assert has(group(poll, "pid", owner.pid), **wanted)
    assert has(group(poll, "pid", owner.pid, "hook0"), **wanted)
    assert not wanted.keys() & group(poll, "pid", owner.pid, "rxe0").keys()
