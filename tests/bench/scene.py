"""The benchmark's guest: puts devices and queue pairs in place, and measures collectors there."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, Mapping

from bench.meter import PROFILE, SINK, Cost, Job
from support.guest import Guest
from support.kernel import build_program
from support.owners import HookedDevice, Verbs
from support.product import COLLECTD, PLUGIN
from support.standin import CONTROL, InfiniBand, Roce, Shape, StandIns, Switchdev

HERE = Path(__file__).resolve().parent
TIMEOUT = 3600
# A minute of polls at 1 s, which holds all that is read only now and then.
MINUTE: dict[str, Any] = {"interval": 1, "warm_polls": 5, "polls": 60}
TEN_MINUTES: dict[str, Any] = {"interval": 10, "warm_polls": 5, "polls": 60}

# What an mlx5 port publishes by default.
HARDWARE_COUNTERS = """
    rx_write_requests rx_read_requests rx_atomic_requests rx_dct_connect out_of_buffer
    out_of_sequence duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err
    local_ack_timeout_err resp_local_length_error resp_cqe_error req_cqe_error
    req_remote_invalid_request req_remote_access_errors resp_remote_access_errors
    resp_cqe_flush_error req_cqe_flush_error roce_adp_retrans roce_adp_retrans_to
    roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans rp_cnp_ignored
    rp_cnp_handled np_ecn_marked_roce_packets np_cnp_sent rx_icrc_encapsulated
""".split()

# A busy port, since long numbers cost more to print than zeros. Each is a growth per second.
TRAFFIC = {
    "port_xmit_data": 2_500_000_011,
    "port_rcv_data": 2_400_000_017,
    "port_xmit_packets": 2_500_009,
    "port_rcv_packets": 2_400_001,
    "unicast_xmit_packets": 2_500_009,
    "unicast_rcv_packets": 2_400_001,
    "rx_write_requests": 150_001,
    "rx_read_requests": 50_021,
}
WAITS = {"port_xmit_wait": 100_003}
TIMEOUTS = {"local_ack_timeout_err": 3}
CORRECTIONS = {"rx_corrected_bits_phy": 20_011}
PAUSES = {"rx_pause_ctrl_phy": 1009, "rx_prio3_pause": 1009, "rx_prio3_pause_duration": 50_021}
COUNTERS = dict.fromkeys(HARDWARE_COUNTERS, 0)


def address(card: int) -> str:
    return f"0000:{card:02x}:00.0"


class Bench:
    def __init__(self, guest: Guest, profile: bool) -> None:
        self.guest = guest
        self.floor = build_program("floor", "-lmnl", folder=HERE)
        self.netlink_clock = build_program("netlink_clock", "-shared", "-fPIC", folder=HERE)
        self.profiles: dict[str, str] = {}
        self._profile = profile
        self._standins = StandIns(guest)
        self._scene = ""
        self._qps = 0
        self._rxe: tuple[HookedDevice, Verbs] | None = None
        self._costs: dict[object, Cost] = {}
        guest.run("rdma link delete rxe0 && echo 1000000 > /proc/sys/vm/max_map_count")

    def with_ports(self, count: int, timing_out: bool = False) -> None:
        """Leaves only that many InfiniBand cards, each with one port of 50 counters."""
        cards = {f"mlx5_{i}": InfiniBand(f"mlx5_{i}", address(i), COUNTERS) for i in range(count)}
        rates = TRAFFIC | WAITS | (TIMEOUTS if timing_out else {})
        self._with_cards(f"{count} InfiniBand ports{', timing out' * timing_out}", cards, rates)

    def with_roce_ports(self, count: int, paused: bool = False) -> None:
        """The same on Ethernet, where FEC corrects bits."""
        cards = {
            f"mlx5_{i}": Roce(f"mlx5_{i}", f"p{i}", address(i), hw=COUNTERS) for i in range(count)
        }
        rates = TRAFFIC | CORRECTIONS | (PAUSES if paused else {})
        self._with_cards(f"{count} RoCE ports{', paused' * paused}", cards, rates)

    def with_switchdev(self, ports: int, in_use: int) -> None:
        """Leaves only one card, with an uplink, some representors, and unused ports."""
        card = Switchdev("mlx5_0", ports, vfs=in_use - 1, device_hw=COUNTERS)
        self._with_cards(f"switchdev with {ports} ports", {card.name: card}, {})

    def _with_cards(self, scene: str, cards: Mapping[str, Shape], rates: dict[str, int]) -> None:
        if scene == self._scene:
            return
        self._clear()
        self._standins.add(*cards.values())
        self._standins.do(
            *(f"{name} sensors" for name in cards),
            *(f"{name}:1 rate {c} {rate}" for name in cards for c, rate in rates.items()),
        )
        self._scene = scene

    def with_qps(self, count: int) -> Verbs:
        """Leaves only a Soft-RoCE device, where one process has that many queue pairs."""
        if not self._rxe or count < self._qps:
            self._clear()
            self._rxe = HookedDevice(self.guest, 0), Verbs(self.guest, "open hook0")
        owner = self._rxe[1]
        owner.do(f"qp {count - self._qps} init", timeout=TIMEOUT)
        self._qps = count
        return owner

    def _clear(self) -> None:
        self._standins.remove_all()
        if self._rxe:
            device, owner = self._rxe
            owner.exit()
            device.remove()
        self._rxe, self._scene, self._qps = None, "", 0

    def standard_counters(self) -> list[str]:
        return self.guest.run("ls /sys/class/infiniband/mlx5_0/ports/1/counters").stdout.split()

    def measure(self, label: str, *command: object, ours: bool = False, **job: Any) -> Cost:
        """The cost of a command here and now, measured once under each label."""
        key = label, self._scene, self._qps
        if key not in self._costs:
            tally = str(self._rxe[0].folder / "queries") if self._rxe else CONTROL
            profile = ours and self._profile
            described = asdict(Job([str(word) for word in command], tally, profile=profile, **job))
            meter = ["python3", "-ISB", HERE / "meter.py", json.dumps(described)]
            self._costs[key] = Cost(**json.loads(self.guest.run(meter, timeout=TIMEOUT).stdout))
            if profile:
                self.profiles[f"{label}, {self._scene or f'{self._qps} QPs'}"] = self._report()
        return self._costs[key]

    def _report(self) -> str:
        report = f"perf report -q --stdio -i {PROFILE} --sort"
        script = f"{report} dso; {report} dso,symbol | head -n 40"
        return re.sub(r" +\n", "\n", self.guest.run(script, timeout=TIMEOUT).stdout)

    def measure_node_exporter(self, with_ethtool: bool = False) -> Cost:
        """It ignores a device without hca_type, so it gets a view that has one."""
        self.guest.run(
            """set -e
            for device in /sys/class/infiniband/*; do
                rm -rf "/run$device" && mkdir -p "/run$device" && cd "/run$device"
                ln -sf "$(realpath "$device")"/* .
                echo stand-in > hca_type
            done
            ln -sfn /sys/class/net /run/sys/class/net
            """
        )
        address = "127.0.0.1:9100"
        command = f"""prometheus-node-exporter --path.sysfs=/run/sys --log.level=error
            --collector.disable-defaults --collector.infiniband
            --web.disable-exporter-metrics --web.listen-address={address}"""
        command += " --collector.ethtool" * with_ethtool
        label = "node_exporter" + " with ethtool" * with_ethtool
        return self.measure(label, *command.split(), scrape=f"http://{address}/metrics")

    def measure_collectd(self, label: str, plugin: str, block: str = "") -> Cost:
        """collectd polling every second, with one plugin and the network writer."""
        folder = self.guest.folder()
        ours = plugin == "rdma"
        (folder / "collectd.conf").write_text(
            f"""
Hostname "node1"
FQDNLookup false
Interval 1
BaseDir "/run"
PIDFile "/run/collectd.pid"
LoadPlugin network
<Plugin network>
  Server "{SINK[0]}" "{SINK[1]}"
</Plugin>
{f'PluginDir "{PLUGIN.parent}"' if ours else ""}
LoadPlugin {plugin}
{block}
"""
        )
        # How often the write threads preempt the reader varies, by some percent in one minute.
        job = MINUTE | {"polls": 300}
        cost = self.measure(label, COLLECTD, "-f", "-C", folder / "collectd.conf", ours=ours, **job)
        if not cost.series:
            raise RuntimeError(f"{label} sent nothing")
        return cost
