"""The rows of the benchmark. Each yields its figures, ours with their targets."""

from dataclasses import dataclass
from typing import Any, Callable, Iterator

from bench.scene import MINUTE, TEN_MINUTES, Bench
from bench.meter import Cost
from support.product import RDMASTAT

MILLION = 1e6
MIB = 1 << 20
PORTS = 8
QPS = 10_000
LEAN = "--preset lean"

# How much dearer a unit may get, from one size to the next, and still count as linear.
LINEAR = 1.25


@dataclass
class Figure:
    what: str
    value: float
    unit: str
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.value > self.at_most


Figures = Iterator[Figure]


def instructions(what: str, cost: Cost) -> Figure:
    return Figure(what, cost.instructions / MILLION, "M instructions")


def ratio(cost: Cost, base: Cost, name: str, at_most: float) -> Figure:
    return Figure("  compared", cost.instructions / base.instructions, f"x {name}", at_most)


def floor(bench: Bench, work: str, interval: int = 10, **job: Any) -> Cost:
    return bench.measure(f"floor {interval}", bench.floor, work, interval, interval=interval, **job)


def poller(bench: Bench, options: str, label: str = "", interval: int = 10, **job: Any) -> Cost:
    command = [RDMASTAT, "-f", "json", *options.split(), interval]
    label = f"rdmastat {options} {label}"
    cost = bench.measure(label, *command, ours=True, interval=interval, **job)
    if abs(cost.lines - 1) > 0.02:
        raise RuntimeError(f"{label} printed {cost.lines} reports an interval")
    return cost


def dumping_poller(bench: Bench, qps: int, label: str = "", **job: Any) -> Cost:
    cost = poller(bench, "--qp-interval 1", label, **job)
    if round(cost.commands / qps, 2) != 1:
        raise RuntimeError(f"a poll queried {cost.commands} of {qps} QPs")
    return cost


def stock_plugin(bench: Bench) -> Cost:
    return bench.measure_collectd("stock plugin", "infiniband")


def firmware(
    what: str, cost: Cost, ports: int, at_most: float | None = None, rtnl: float | None = None
) -> Figures:
    yield Figure(what, cost.firmware / ports, "commands", at_most)
    if cost.under_rtnl or rtnl:
        yield Figure("  under RTNL", cost.under_rtnl / ports, "commands", rtnl)


def peers(bench: Bench) -> Figures:
    """the floor and the other collectors on 8 ports, with their firmware commands a port"""
    for layer in "InfiniBand", "RoCE":
        if layer == "RoCE":
            bench.with_roce_ports(PORTS)
        else:
            bench.with_ports(PORTS)
        costs = {
            "floor": floor(bench, "ports", **MINUTE),
            "collectd's infiniband plugin": stock_plugin(bench),
            "node_exporter": bench.measure_node_exporter(),
            "rdma statistic show": bench.measure(
                "rdma", "rdma", "statistic", "show", one_shot=True
            ),
        }
        for name, cost in costs.items():
            if layer == "InfiniBand":
                yield instructions(name, cost)
            yield from firmware(f"{name}, {layer}", cost, PORTS)


def ports(bench: Bench) -> Figures:
    """rdmastat -f json -g none on 8 ports of 50 counters"""
    bench.with_ports(PORTS)
    base, cost = floor(bench, "ports", **MINUTE), poller(bench, "-g none", **MINUTE)
    yield instructions("floor", base)
    yield instructions("rdmastat", cost)
    yield ratio(cost, base, "floor", 2)
    yield Figure("  resident memory", cost.peak_resident_bytes / MIB, "MiB", 4)


def infiniband(bench: Bench) -> Figures:
    """firmware commands of an InfiniBand port whose port_xmit_wait rises"""
    bench.with_ports(PORTS)
    yield from firmware("default", poller(bench, "", **TEN_MINUTES), PORTS, 16)
    yield from firmware("lean", poller(bench, LEAN, **TEN_MINUTES), PORTS, 12)
    yield from firmware("default, every second", poller(bench, "", "at 1 s", **MINUTE), PORTS, 16)
    yield from firmware("everything", poller(bench, "--slow-interval 10"), PORTS)
    yield from firmware("node_exporter", bench.measure_node_exporter(), PORTS)
    bench.with_ports(PORTS, timing_out=True)
    yield from firmware("default, timeouts in each poll", poller(bench, "", **TEN_MINUTES), PORTS)


def roce(bench: Bench) -> Figures:
    """firmware commands of a RoCE port whose FEC corrects bits"""
    for paused, most, rtnl in (False, 26, 14), (True, 56, None):
        bench.with_roce_ports(PORTS, paused)
        costs = {
            "default": (poller(bench, "", **TEN_MINUTES), most, rtnl),
            "lean": (poller(bench, LEAN, **TEN_MINUTES), 19, 10),
            "default, every second": (poller(bench, "", "at 1 s", **MINUTE), most, rtnl),
        }
        for name, (cost, *targets) in costs.items():
            yield from firmware(name + ", paused" * paused, cost, PORTS, *targets)
    yield from firmware("everything", poller(bench, "--slow-interval 10"), PORTS)
    yield from firmware("node_exporter", bench.measure_node_exporter(), PORTS)
    with_ethtool = bench.measure_node_exporter(with_ethtool=True)
    if with_ethtool.under_rtnl / PORTS < 39:
        raise RuntimeError("node_exporter did not read the ethtool statistics")
    yield from firmware("  with its ethtool collector", with_ethtool, PORTS)


def switchdev(bench: Bench) -> Figures:
    """firmware commands of a switchdev card with 8 ports in use"""
    for count in 128, 300:
        bench.with_switchdev(count, in_use=8)
        yield from firmware(f"of {count} ports", poller(bench, "", **MINUTE), 1, 150)


def plugin_beside_stock(bench: Bench, label: str, block: str, at_most: float) -> Figures:
    stock, cost = stock_plugin(bench), bench.measure_collectd(label, "rdma", block)
    yield instructions("stock plugin", stock)
    yield Figure("  series", stock.series, "a poll")
    yield instructions(label, cost)
    yield Figure("  series", cost.series, "a poll")
    yield ratio(cost, stock, "stock", at_most)
    yield from firmware("  firmware, a port", cost, PORTS, 16)


def plugin(bench: Bench) -> Figures:
    """the same through collectd and its network writer"""
    bench.with_ports(PORTS)
    yield from plugin_beside_stock(bench, "rdma plugin", "", 1.05)


def standard(bench: Bench) -> Figures:
    """the same, limited to the 21 standard counters"""
    bench.with_ports(PORTS)
    metrics = "".join(f'Metric "{name}"\n' for name in bench.standard_counters())
    block = f"<Plugin rdma>\n{metrics}</Plugin>"
    yield from plugin_beside_stock(bench, "rdma plugin with Metric", block, 0.5)


def peaks(bench: Bench) -> Figures:
    """what --peak-interval 100ms adds, for each sample of a port"""
    bench.with_ports(PORTS)
    base = poller(bench, "-g none", "every 10 s")
    cost = poller(bench, "-g none --peak-interval 100ms", warm_polls=2, polls=3)
    samples = PORTS * 100
    yield Figure("a sample", (cost.instructions - base.instructions) / samples, "instructions")
    yield Figure("  firmware", (cost.firmware - base.firmware) / samples, "commands", 2)


def growth(unit: str, own_share: dict[int, float]) -> Figures:
    """Compares what each further unit costs over the lower and the upper range."""
    small, middle, large = own_share
    for count, share in own_share.items():
        yield Figure(f"own share, {count:,} {unit}s", share / MILLION, "M instructions")
    slopes = []
    for low, high in (small, middle), (middle, large):
        slopes.append((own_share[high] - own_share[low]) / (high - low))
        yield Figure(f"each {unit} from {low:,} to {high:,}", slopes[-1], "instructions")
    yield Figure("  compared", slopes[1] / slopes[0], "x the first", LINEAR)


def device_growth(bench: Bench) -> Figures:
    """rdmastat's cost above the floor, from 8 to 256 devices, reopened files included"""
    own_share = {}
    for count in PORTS, 64, 256:
        bench.with_ports(count)
        cost = poller(bench, "-g none", "every 10 s")
        own_share[count] = cost.instructions - floor(bench, "ports").instructions
    yield from growth("device", own_share)
    yield instructions("256 devices, the floor included", cost)
    limited = poller(bench, "-g none", "with 1024 descriptors", descriptors=1024)
    yield instructions("  under ulimit -n 1024", limited)


def dump(bench: Bench) -> Figures:
    """a poll that dumps 10,000 QPs"""
    bench.with_qps(QPS)
    base = floor(bench, "qps", warm_polls=2, polls=3)
    yield instructions("floor", base)
    listing = bench.measure("rdma", "rdma", "res", "show", "qp", one_shot=True, polls=1)
    yield instructions("rdma res show qp", listing)
    cost = dumping_poller(bench, QPS, warm_polls=3, polls=3)
    yield instructions("rdmastat", cost)
    yield ratio(cost, base, "floor", 1.2)


def resting_poller(bench: Bench) -> Cost:
    return poller(bench, "--qp-interval 3600")


def unchanged(bench: Bench) -> Figures:
    """a poll of 10,000 QPs that did not change"""
    bench.with_qps(QPS)
    cost = resting_poller(bench)
    yield instructions("rdmastat", cost)
    yield ratio(cost, floor(bench, "qps", warm_polls=2, polls=3), "floor", 0.05)
    yield Figure("  QPs queried", cost.commands, "a poll", 0)


def churn(bench: Bench) -> Figures:
    """10,000 QPs whose number changes five times a second, polled every second"""
    owner = bench.with_qps(QPS)
    resting = resting_poller(bench)
    owner.do("churn 200000")
    cost = poller(bench, "", "under churn", interval=1, warm_polls=10, polls=120)
    owner.do("churn 0")
    if not cost.commands:
        raise RuntimeError("the changes went unnoticed")
    yield Figure("time between dumps", QPS / cost.commands, "s")
    yield Figure("time in dumps", (cost.instructions - resting.instructions) / 1e9 * 100, "%", 5)


def registrations(bench: Bench) -> Figures:
    """10,000 QPs while only MRs come and go, polled every second"""
    owner = bench.with_qps(QPS)
    owner.do("churn_mr 200000")
    cost = poller(bench, "--qp-interval 3600", "while MRs change", **MINUTE | {"warm_polls": 10})
    owner.do("churn_mr 0")
    yield Figure("QPs queried", cost.commands, "a poll", 0)


def qp_growth(bench: Bench) -> Figures:
    """rdmastat's cost outside the kernel's dump, from 1,000 to 100,000 QPs (takes minutes)"""
    own_share = {}
    for count, interval, polls in (1000, 10, 10), (QPS, 10, 3), (100_000, 600, 1):
        bench.with_qps(count)
        job = {"interval": interval, "warm_polls": 2, "polls": polls}
        cost = dumping_poller(bench, count, "timed", preload=str(bench.netlink_clock), **job)
        if not cost.netlink_instructions:
            raise RuntimeError("netlink_clock.c no longer sees the poller's socket calls")
        own_share[count] = cost.instructions - cost.netlink_instructions
    yield from growth("QP", own_share)
    yield instructions("100,000 QPs, the kernel included", cost)
    yield Figure("  resident memory", cost.peak_resident_bytes / MIB, "MiB", 8)


ROWS: dict[str, Callable[[Bench], Figures]] = {
    row.__name__.replace("_", "-"): row
    for row in (peers, ports, plugin, standard, peaks, infiniband, roce, switchdev, device_growth)
    + (dump, unchanged, churn, registrations, qp_growth)
}
