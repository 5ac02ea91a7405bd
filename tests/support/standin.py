"""Stand-in adapters in a guest. tests/lab/module/standin/standin.h lists the commands."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Iterator, Mapping, Protocol, Sequence

from support.machine import Machine, Process, eventually

CONTROL = "/proc/standin"
FIRMWARE = "/proc/standin-firmware"

# Arguments of the commands `state`, `speed` and `layer`.
ACTIVE, DOWN = "4 5", "1 2"
GBPS = {2.5: "1 1", 40: "2 4", 100: "2 32", 200: "2 64", 400: "2 128"}
NDR_ON_TWO_LANES = "16 128"
INVALID_WIDTH = "0 32"
ETHERNET = 2
# Arguments of `down_reason`.
NO_CABLE, BAD_SIGNAL = "4 0", "3 1"

# The cap_mask of an InfiniBand port of mlx5, and the bits in which multiplane cards differ.
CAPS, CAP_SM_DISABLED, CAP_CM = 0xA751E848, 1 << 10, 1 << 16

# Some of mlx5's queue counters, in the driver's order.
MLX5_QUEUE_COUNTERS = [
    "rx_write_requests",
    "out_of_buffer",
    "out_of_sequence",
    "rnr_nak_retry_err",
    "packet_seq_err",
    "local_ack_timeout_err",
    "req_transport_retries_exceeded",
]
MLX5_HW = dict.fromkeys([*MLX5_QUEUE_COUNTERS, "rp_cnp_handled", "np_cnp_sent"], 0)
MLX5_VPORT_HW = {f"vport_{name}": 0 for name in MLX5_QUEUE_COUNTERS}
# Some of the statistics of a physical port's netdev, with PFC on priority 3.
MLX5_ETHTOOL = dict.fromkeys(
    """
    rx_out_of_buffer rx_crc_errors_phy rx_symbol_err_phy rx_pause_ctrl_phy tx_pause_ctrl_phy
    rx_discards_phy tx_discards_phy link_down_events_phy rx_pcs_symbol_err_phy
    rx_corrected_bits_phy rx_prio3_pause rx_prio3_pause_duration tx_prio3_pause
    tx_prio3_pause_duration tx_pause_storm_error_events outbound_pci_stalled_rd_events
    outbound_pci_stalled_wr_events
    """.split(),
    0,
)
BNXT_HW = dict.fromkeys("rx_pkts rx_bytes tx_pkts tx_bytes to_retransmits".split(), 0)
BNXT_ETHTOOL = dict.fromkeys(
    """
    rx_fcs_err_frames rx_pause_frames tx_pause_frames rx_pfc_frames tx_pfc_frames link_down_events
    rx_bits rx_pcs_symbol_err rx_corrected_bits rx_fec_corrected_blocks rx_fec_uncorrectable_blocks
    """.split(),
    0,
)
REPRESENTOR_ETHTOOL = {"vport_rx_packets": 0, "rx_vport_rdma_unicast_bytes": 0}


def _settings(target: str, verb: str, values: Mapping[str, int]) -> Iterator[str]:
    for name, value in values.items():
        escaped = name.replace("\\", r"\134").replace(" ", r"\040")
        yield f"{target} {verb} {escaped} {value}"


class Shape(Protocol):
    def commands(self) -> Iterator[str]:
        ...


@dataclass
class Adapter:
    """A device whose ports start alike: InfiniBand, active at 100 Gb/s."""

    name: str
    hw: Mapping[str, int] = field(default_factory=dict)
    pma: Mapping[str, int] | None = None  # with any mapping, all the standard counters exist
    pma_width: int = 64
    optional: Mapping[str, int] = field(default_factory=dict)
    device_hw: Mapping[str, int] = field(default_factory=dict)
    ethtool: Mapping[str, int] | None = None  # makes it Ethernet, on netdevs named NAMEpPORT
    ports: int = 1  # 0 is a switch

    def commands(self) -> Iterator[str]:
        numbers = range(min(self.ports, 1), self.ports + 1)
        yield f"{self.name} new {self.ports}"
        yield f"{self.name} pma_width {0 if self.pma is None else self.pma_width}"
        yield from _settings(self.name, "hw", self.device_hw)
        for number in numbers:
            for verb in "hw", "optional", "pma", "ethtool":
                yield from _settings(f"{self.name}:{number}", verb, getattr(self, verb) or {})
        if self.ethtool is not None:
            for number in numbers:
                yield f"{self.name}:{number} layer {ETHERNET}"
                yield f"{self.name}:{number} netdev {self.name}p{number}"
        yield f"{self.name} register"
        if self.ethtool is not None:
            yield from (f"{self.name}:{n} attach {self.name}p{n}" for n in numbers)


def _mlx5(name: str, ports: int, address: str) -> Iterator[str]:
    yield f"{name} new {ports}"
    yield f"{name} function {address} mlx5_core"
    yield f"{name} pma_width 64"


def _physical_netdev(
    port: str, netdev: str, port_name: str, gbps: int, ethtool: Mapping[str, int]
) -> Iterator[str]:
    yield from _settings(port, "ethtool", {**MLX5_ETHTOOL, **ethtool})
    yield f"{port} mbps {gbps * 1000}"
    if port_name:
        yield f"{port} port_name {port_name}"
    yield f"{port} netdev {netdev}"


@dataclass
class InfiniBand:
    """An mlx5 function on InfiniBand."""

    name: str
    address: str = "0000:02:00.0"
    hw: Mapping[str, int] = field(default_factory=lambda: MLX5_HW)
    guid: int = 0  # 0 takes the next free one

    def commands(self) -> Iterator[str]:
        yield from _mlx5(self.name, 1, self.address)
        yield f"{self.name} infiniband"
        yield f"{self.name}:1 caps {CAPS}"
        if self.guid:
            yield f"{self.name} guid {self.guid}"
        yield from _settings(f"{self.name}:1", "hw", self.hw)
        yield f"{self.name} register"


@dataclass
class Roce:
    """An mlx5 function on Ethernet. Its counters are added to MLX5_HW and MLX5_ETHTOOL.

    The port's state is its netdev's, so it is down until that is set up.
    """

    name: str
    netdev: str
    address: str = "0000:03:00.0"
    gbps: int = 200
    hw: Mapping[str, int] = field(default_factory=dict)
    pma: Mapping[str, int] = field(default_factory=dict)
    ethtool: Mapping[str, int] = field(default_factory=dict)
    physfn: str = ""  # the device whose virtual function this is
    mode: str = "roce"
    few_hooks: bool = False  # ethtool gives no standard statistics but those of FEC

    def commands(self) -> Iterator[str]:
        port, port_name = f"{self.name}:1", "" if self.physfn else "p0"
        yield from _mlx5(self.name, 1, self.address)
        yield f"{self.name} mode {self.mode}"
        if self.physfn:
            yield f"{self.name} physfn {self.physfn}"
        if self.few_hooks:
            yield f"{port} few_hooks"
        yield f"{port} speed {GBPS[self.gbps]}"
        yield from _settings(port, "hw", {**MLX5_HW, **self.hw})
        yield from _settings(port, "pma", self.pma)
        yield from _physical_netdev(port, self.netdev, port_name, self.gbps, self.ethtool)
        yield f"{self.name} register"


@dataclass
class Bnxt:
    """A Broadcom function. Its statistics are added to BNXT_ETHTOOL."""

    name: str
    netdev: str
    address: str = "0000:07:00.0"
    gbps: int = 400
    ethtool: Mapping[str, int] = field(default_factory=dict)

    def commands(self) -> Iterator[str]:
        port = f"{self.name}:1"
        yield f"{self.name} new 1"
        yield f"{self.name} function {self.address} bnxt_en"
        yield f"{self.name} mode roce"
        yield f"{port} speed {GBPS[self.gbps]}"
        yield f"{port} mbps {self.gbps * 1000}"
        yield from _settings(port, "hw", BNXT_HW)
        yield from _settings(port, "ethtool", {**BNXT_ETHTOOL, **self.ethtool})
        yield f"{port} netdev {self.netdev}"
        yield f"{self.name} register"


@dataclass
class Switchdev:
    """An mlx5 function in switchdev mode. Each netdev is named like its phys_port_name.

    Port 1 is the function's own vport and has no netdev. The representors of `vfs` virtual
    functions follow, then unused ports, and the last is the uplink p0. A card whose functions
    share one switch has other `uplinks`.
    """

    name: str
    ports: int = 4
    vfs: int = 2
    uplinks: Sequence[int] = ()
    address: str = "0000:04:00.0"
    gbps: int = 200
    device_hw: Mapping[str, int] = field(default_factory=dict)
    pma: Mapping[str, int] = field(default_factory=dict)
    ethtool: Mapping[str, int] = field(default_factory=dict)  # of each uplink
    vport_counters: bool = True  # older kernels and cards give ports no hw_counters

    @property
    def netdevs(self) -> dict[int, str]:
        representors = {vf + 2: f"pf0vf{vf}" for vf in range(self.vfs)}
        return representors | {n: f"p{i}" for i, n in enumerate(self.uplinks or [self.ports])}

    def commands(self) -> Iterator[str]:
        every = f"{self.name}:1-{self.ports}"
        yield from _mlx5(self.name, self.ports, self.address)
        yield f"{self.name} mode switchdev"
        yield f"{every} speed {GBPS[self.gbps]}"
        yield from _settings(self.name, "hw", {**MLX5_HW, **self.device_hw})
        yield from _settings(every, "hw", MLX5_VPORT_HW if self.vport_counters else {})
        yield from _settings(f"{self.name}:1", "pma", self.pma)
        for number, netdev in self.netdevs.items():
            port = f"{self.name}:{number}"
            if netdev.startswith("pf"):
                yield from _settings(port, "ethtool", REPRESENTOR_ETHTOOL)
                yield f"{port} port_name {netdev}"
                yield f"{port} netdev {netdev}"
            else:
                yield from _physical_netdev(port, netdev, netdev, self.gbps, self.ethtool)
        yield f"{self.name} register"


@dataclass
class Multiplane:
    """An InfiniBand card of mlx5, and its sub-device, whose ports share the card's traffic."""

    name: str
    sub_device: str = "smi0"
    planes: int = 4
    address: str = "0000:05:00.0"
    pma: Mapping[str, int] = field(default_factory=dict)

    def commands(self) -> Iterator[str]:
        every = f"{self.sub_device}:1-{self.planes}"
        shares = {name: total // self.planes for name, total in self.pma.items()}
        yield from _mlx5(self.name, 1, self.address)
        yield f"{self.name}:1 speed {GBPS[400]}"
        yield f"{self.name}:1 caps {CAPS | CAP_SM_DISABLED}"
        yield from _settings(f"{self.name}:1", "hw", MLX5_HW)
        yield from _settings(f"{self.name}:1", "pma", self.pma)
        yield f"{self.name} register"
        yield f"{self.sub_device} new {self.planes}"
        yield f"{self.sub_device} pma_width 64"
        yield f"{every} caps {CAPS & ~CAP_CM}"
        yield from _settings(every, "pma", shares)
        yield f"{self.sub_device} planes_of {self.name}"


class StandIns:
    def __init__(self, guest: Machine) -> None:
        self._guest = guest
        self._bonds: list[str] = []

    def do(self, *commands: str) -> None:
        """Run commands such as "a0:1 rate tx_bytes 1000" or "a0 hang all"."""
        script = "".join(f"{command}\n" for command in commands)
        result = self._guest.run(
            ["busybox", "dd", f"of={CONTROL}", "bs=64k"], stdin=script, check=False
        )
        if result.status:
            raise RuntimeError(self._guest.run("dmesg | grep standin: | tail -n 1").stdout)

    def add(self, *adapters: Shape) -> None:
        """The netdevs of Roce, Bnxt and Switchdev are set up, which makes their ports active."""
        self.do(*(command for adapter in adapters for command in adapter.commands()))
        netdevs = [a.netdev for a in adapters if isinstance(a, (Roce, Bnxt))]
        netdevs += [n for a in adapters if isinstance(a, Switchdev) for n in a.netdevs.values()]
        if netdevs:
            self.ip(*(f"link set {netdev} up" for netdev in netdevs))

    def ip(self, *commands: str) -> None:
        """Run commands of `ip`, such as "link set p1 carrier off"."""
        self._guest.run(["ip", "-batch", "-"], stdin="".join(f"{c}\n" for c in commands))

    def add_bond(
        self,
        name: str = "mlx5_bond_0",
        mode: str = "balance-xor",
        gbps: int = 200,
        pma: Mapping[str, int] = {},
    ) -> None:
        """Both functions of an mlx5 card, with the netdevs p0 and p1, in the bond bond0.

        Commands reach the first as NAME:1 and the second, which is no RDMA device, as p1:1.
        """
        first = Roce(name, "p0", "0000:06:00.0", gbps, pma=pma, mode="lag")
        second = _physical_netdev("p1:1", "p1", "p1", gbps, {})
        self.do(*first.commands(), *_mlx5("p1", 1, "0000:06:00.1"), *second)
        self._guest.run(["modprobe", "bonding", "max_bonds=0"])
        self.ip(f"link add bond0 type bond mode {mode} miimon 20")
        self._bonds.append("bond0")
        self.ip("link set p0 master bond0", "link set p1 master bond0", "link set bond0 up")
        self._wait_for("class/net/bond0/carrier", "1")
        self._wait_for(f"class/infiniband/{name}/ports/1/gid_attrs/ndevs/0", "bond0")

    def set_member(self, netdev: str, up: bool) -> None:
        """Give or take the carrier of a bond's member, and wait until the bond has noticed."""
        self.ip(f"link set {netdev} carrier {'on' if up else 'off'}")
        self._wait_for(f"class/net/{netdev}/bonding_slave/mii_status", "up" if up else "down")

    def move_to_pod(self, function: Roce, new_name: str = "eth0") -> Process:
        """Move the netdev to a new network namespace, and return the process that holds that."""
        pod = self._guest.start(["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"])
        pod.stdout.line()
        self.ip(f"link set {function.netdev} netns {pod.pid}")
        rename = ["ip", "link", "set", function.netdev, "name", new_name, "up"]
        self._guest.run(["nsenter", f"--net=/proc/{pod.pid}/ns/net", *rename])
        self._wait_for(f"class/infiniband/{function.name}/ports/1/gid_attrs/ndevs/0", new_name)
        return pod

    def flap(self, function: Roce | Bnxt) -> None:
        """The link fails and returns: both the adapter and the carrier count it."""
        count = "link_down_events" if isinstance(function, Bnxt) else "link_down_events_phy"
        self.do(f"{function.name}:1 add {count} 1")
        self.ip(*(f"link set {function.netdev} carrier {state}" for state in ("off", "on")))

    @contextmanager
    def holding(self, lock: str) -> Iterator[None]:
        """Hold "rtnl", or the devlink lock of the function at this address."""
        self.do(f"{lock} hold")
        try:
            yield
        finally:
            self.do(f"{lock} release")

    def _wait_for(self, file: str, line: str) -> None:
        command = ["busybox", "cat", f"/sys/{file}"]
        eventually(lambda: self._guest.run(command, check=False).stdout == f"{line}\n", file)

    def tallies(self) -> dict[str, dict[str, int]]:
        """For each device, its commands so far by kind, and the callers `waiting` in it now."""
        return self._table(CONTROL)

    def firmware(self, name: str) -> tuple[int, int]:
        """How many firmware commands mlx5 would have sent so far, and how many under RTNL."""
        row = self._table(FIRMWARE)[name]
        return row["firmware"], row["rtnl"]

    def _table(self, file: str) -> dict[str, dict[str, int]]:
        text = self._guest.run(["busybox", "cat", file]).stdout
        return {
            name: {kind: int(count) for kind, count in (pair.split("=") for pair in pairs)}
            for name, *pairs in map(str.split, text.splitlines())
        }

    def commands(self, name: str) -> int:
        """How many commands a device has had."""
        return sum(count for kind, count in self.tallies()[name].items() if kind != "waiting")

    def remove_all(self) -> None:
        names = list(self.tallies())
        releases = [f"{name} hang none" for name in names]
        self.do(*releases, *(f"{name} remove" for name in names), "unloaded remove")
        while self._bonds:
            self.ip(f"link delete {self._bonds.pop()}")
