"""The hosts on which a build shows every name of its contract: see contract.py."""

import json
import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Iterator

from support import gpud
from support.cards import INIT, LINK_LOCAL, POLLING, Card, aer, pcie, rate
from support.gpus import H100, Nvml
from support.guest import Guest
from support.machine import Host
from support.owners import ConnectedPair, HookedDevice, Verbs, in_cgroup
from support.standin import Adapter, Multiplane, Roce, StandIns
from support.tree import Tree, write

MLX5 = """
    rx_write_requests out_of_buffer out_of_sequence packet_seq_err local_ack_timeout_err
    rnr_nak_retry_err req_transport_retries_exceeded roce_adp_retrans np_cnp_sent rp_cnp_handled
    np_ecn_marked_roce_packets req_cqe_error
""".split()
PAUSES = [f"{way}_prio{priority}_pause" for way in ("rx", "tx") for priority in range(8)]
DEVICES = ["ib0", "roce0", "hook0", "xdr0", "smi0"]
CGROUPS = "/sys/fs/cgroup"
JOB = "/system.slice/slurmstepd.scope/job_815/step_0"
POD = "/kubepods/pod0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192/" + "5d" * 32
GPU_ADDRESS = "@rdma-contract"


class Cards:
    """A saved tree, for what the guest lacks: PCIe links, sensors and many like adapters."""

    def __init__(self, host: Host) -> None:
        self.tree = tree = Tree(host.folder())
        self.infiniband = [Card(tree, f"mlx5_{slot}", slot) for slot in range(8)]
        self.roce = [Card(tree, f"roce_{n}", 8 + n, board="ROCE", ethernet=True) for n in range(3)]
        bond = Card(tree, "bond_0", 11, board="BOND", ethernet=True)
        bond.set({"gid_attrs/ndevs/0": "bond0"})
        self.netdevs = tree.root / "sys/class/net"
        write(self.netdevs / "bond0", {"speed": 400_000, "bonding/slaves": "p0 p1"})
        write(self.netdevs / "bond0", {"bonding/mode": "802.3ad 4"})
        write(self.netdevs, {f"{name}/bonding_slave/mii_status": "up" for name in ("p0", "p1")})

    def break_all(self) -> None:
        """Breaks each rule that a saved tree can, and each on an adapter of its own."""
        cards = self.infiniband
        cards[0].unregister()
        cards[1].set(POLLING)
        cards[2].set(INIT)
        cards[3].set(rate(200))
        cards[4].count(link_downed=3)
        cards[5].count(symbol_error=500)
        cards[6].count(port_rcv_errors=65535)
        for end in cards[7].function, cards[7].downstream:
            write(end, pcie("current", 8, 4))
        write(self.roce[0].function, aer("fatal", 1))
        write(self.roce[1].sensors, {"temp1_input": 110_000})
        self.roce[1].remove_uverbs()
        self.roce[2].set_gids(LINK_LOCAL)
        write(self.netdevs, {"p1/bonding_slave/mii_status": "down"})


@dataclass
class Scene:
    host: Host
    guest: Guest
    hook: HookedDevice
    pids: list[int]
    healthy: Cards
    nvml: Nvml
    polls: int  # how long a section looks for names that need several polls

    def without_pids(self, text: str) -> str:
        return re.sub(rf"(?<=-)({'|'.join(map(str, self.pids))})\b", "PID", text)

    def start_owner(self, place: str) -> Verbs:
        under = [*in_cgroup(self.guest, place), "setpriv", "--reuid=nobody"]
        return Verbs(self.guest, "open hook0", "qp 1 rts", "mr 4096", under=under)


@contextmanager
def fixed_scene(host: Host, guest: Guest, polls: int) -> Iterator[Scene]:
    """Stand-ins, and a Soft-RoCE device that a Slurm job and a pod use, each with a GPU."""
    with ExitStack() as stack:
        standins, counters = StandIns(guest), dict.fromkeys(MLX5, 1)
        stack.callback(standins.remove_all)
        standins.add(
            Adapter("ib0", hw=counters, pma={}, device_hw={"submitted_cmds": 1, "tx_pkts": 1}),
            Roce("roce0", "roce0p1", hw=counters, ethtool=dict.fromkeys(PAUSES, 1)),
            Multiplane("xdr0"),
        )
        hook = HookedDevice(guest, 0)
        stack.callback(hook.remove)
        stack.callback(guest.run, f"find {CGROUPS} -mindepth 1 -type d -delete")
        stack.callback(guest.kill_processes, list(guest.processes))
        hook.set(attributes=1)
        hook.bind_sets_by_pid()

        nvml = Nvml(host.folder(), H100, "link 4 1 1")
        scene = Scene(host, guest, hook, [], Cards(host), nvml, polls)
        for place in JOB, POD:
            owner = scene.start_owner(place)
            scene.pids.append(owner.pid)
            hook.count(owner.pid, completer_retry_err=1)
            guest.run(hook.shift_psns(owner.do("qp 1 rts"), rate=1000))

        uses = [[pid] for pid in scene.pids]
        gpus = json.dumps([{"bus_id": "00000000:10:00.0", "uses": uses}])
        daemon = guest.start(["python3", "-ISB", gpud.__file__, GPU_ADDRESS, "2.13", gpus])
        daemon.stdout.until("ready")
        yield scene


@contextmanager
def rare_owners(scene: Scene) -> Iterator[None]:
    """Two QPs that rdma_cm has connected, and one that a second thread has made."""
    earlier = list(scene.guest.processes)
    ConnectedPair(scene.guest)
    threaded = Verbs(scene.guest, "open hook0")
    with threaded.thread("park"):
        threaded.do("qp 1")
    try:
        yield
    finally:
        scene.guest.kill_processes(keep=earlier)
