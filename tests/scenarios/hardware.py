"""Hosts, their adapters and their links, and the files that Linux 6.12 shows of each.

An event changes an object's fields, and Host.show() then brings the files up to date.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Optional

from scenarios.drivers import BYTES_A_COUNT, ERROR_BITS, Driver
from scenarios.sysfs import Content, Folder, Rising, Symlink, Sysfs

Files = dict[str, Content]
PcieLink = tuple[float, int]  # GT/s and lanes

STATES = {
    "active": ("4: ACTIVE", "5: LinkUp"),
    "init": ("2: INIT", "5: LinkUp"),
    "down": ("1: DOWN", "2: Polling"),
}
MODES = {10: "4X SDR", 25: "1X EDR", 40: "4X QDR", 50: "1X HDR", 100: "2X HDR", 200: "4X HDR"}
MODES |= {400: "4X NDR", 800: "4X XDR"}
AER_KINDS = {"correctable": "COR", "nonfatal": "NONFATAL", "fatal": "FATAL"}
NO_GID = ":".join(["0000"] * 8)


@dataclass(frozen=True)
class Model:
    """A kind of card."""

    driver: Driver
    device_id: int
    board: Optional[str]
    firmware: str
    link_layer: str
    gbps: int
    # From the card up to the root port. In a virtual machine there are none to be seen.
    pcie: tuple[PcieLink, ...] = ((32, 16), (32, 16))
    is_virtual: bool = False
    planes: int = 0


class Link:
    """A cable, with the netdev and the counters at our end of it."""

    def __init__(self, adapter: "Adapter", netdev: str) -> None:
        self.adapter, self.netdev = adapter, netdev
        self.state, self.gbps = "active", adapter.model.gbps
        self.mtu = 9000 if adapter.is_ethernet else 4092
        self.pfc_priority = 3
        self.raw_ber = 1e-11
        self.paused_share = 0.0  # of the time, for which it pauses its switch
        self.is_in_pod = False
        self.master = ""
        self.counts: Counter[str] = Counter()

    def fall(self) -> None:
        """Count the loss of the link."""
        ethernet = self.adapter.is_ethernet
        self.counts.update([self.adapter.model.driver.link_downs if ethernet else "link_downed"])
        self.counts["carrier"] += 1

    def statistics(self) -> Files:
        driver, bps = self.adapter.model.driver, self.gbps * 10**9 * (self.state != "down")
        names = driver.statistics.format(prio=self.pfc_priority).split()
        rising = {
            "rx_bits": bps,
            "tx_packets_phy": bps // 10**6,
            "rx_packets_phy": bps // 10**6,
            driver.corrected_bits: int(bps * self.raw_ber),
            "tx_pause_ctrl_phy": int(self.paused_share * 10**4),
            f"tx_prio{self.pfc_priority}_pause": int(self.paused_share * 10**4),
            f"tx_prio{self.pfc_priority}_pause_duration": int(self.paused_share * 10**6),
        }
        return {n: Rising(rising[n]) if n in rising else self.counts[n] for n in names}


def netdev_files(path: str, index: int, is_up: bool, gbps: int, mtu: int) -> Files:
    return {
        f"/sys/class/net/{path.rsplit('/', 1)[1]}": Symlink(path),
        "ifindex": index,
        "address": f"a0:88:c2:00:{index >> 8:02x}:{index & 255:02x}",
        "dev_port": 0,
        "operstate": "up" if is_up else "down",
        "carrier": int(is_up),
        "speed": gbps * 1000 if is_up else -1,
        "mtu": mtu,
    }


class Adapter:
    """A PCI function, with one port. Its driver gives it a netdev and an RDMA device."""

    def __init__(
        self, host: "Host", model: Model, name: str, address: str, netdev: str = ""
    ) -> None:
        self.host, self.model, self.name = host, model, name
        self.number = len(host.adapters) + 1
        self.is_ethernet = model.link_layer == "Ethernet"
        self.link = Link(self, netdev)
        self.members = [self.link]  # those of the bond that its RDMA device spans
        self.physfn: Optional[Adapter] = None
        self.is_plugged = self.is_bound = self.has_device = self.has_uverbs = True
        self.is_leaving = False  # a virtual function loses its physfn link before all else
        self.faults: dict[str, int] = {}  # the errno with which each source fails, or HANG
        self.index = 0  # of its registration; 0 until that is made
        self.firmware, self.pkeys = model.firmware, ["0xffff"]
        self.addresses = ["ipv4"]
        self.pcie = list(model.pcie)
        self.celsius = {"chip": 61.0, "module": 48.0}
        self.module_label = "Module0"
        # Of AER's errors, as "WHERE KIND NAME", and of devlink's reporters.
        self.counts: Counter[str] = Counter()
        self.place(address)
        host.adapters.append(self)

    def place(self, address: str) -> None:
        """Seat the function at an address. Each link has a bridge above it, and a switch two."""
        self.address = address
        domain, bus = address[:4], int(address[5:7], 16)
        count = max(2 * len(self.model.pcie) - 1, 0)
        path = f"/sys/devices/pci{domain}:{bus - count:02x}"
        self.bridges: list[str] = []  # from the function up
        for above in range(count, 0, -1):
            path += f"/{domain}:{bus - above:02x}:00.0"
            self.bridges.insert(0, path)
        sysfs, path = self.host.sysfs, f"{path}/{address}"
        self.function = Folder(sysfs, path)
        self.device = Folder(sysfs, f"{path}/infiniband/{self.name}")
        self._planes = Folder(sysfs, f"{path}/infiniband/smi{self.number}")
        self._net = Folder(sysfs, f"{path}/net/{self.link.netdev}")
        self._hwmon = Folder(sysfs, f"{path}/hwmon/hwmon{self.number}")
        self._uverbs = Folder(sysfs, f"{path}/infiniband_verbs/uverbs{self.number}")
        self._statistics = Folder(sysfs, f"/kernel/ethtool/{self.link.netdev}")
        self._devlink = Folder(sysfs, f"/kernel/devlink/{address}")

    @property
    def is_registered(self) -> bool:
        return self.is_plugged and self.is_bound and self.has_device

    @property
    def state(self) -> str:
        """That of its port."""
        if self.physfn and self.physfn.state != "active":
            return self.physfn.state
        return next(s for s in STATES if any(link.state == s for link in self.members))

    def show(self) -> None:
        has_driver = self.is_plugged and self.is_bound
        has_netdev = has_driver and self.link.netdev and not self.link.is_in_pod
        is_physical = has_driver and not self.model.is_virtual
        driver = self.model.driver
        if self.is_registered and not self.index:
            self.index = self.host.next_index(2)
        if self.index and not self.is_registered:
            self.index = 0
            for folder in self._planes, self.device:
                folder.remove()
            self.host.sysfs.put(f"{self.function.path}/infiniband", None)
        for folder, is_there, files in [
            (self.device, self.is_registered, self._device_files),
            (self._planes, self.is_registered and self.model.planes, self._plane_files),
            (self._uverbs, self.is_registered and self.has_uverbs, self._uverbs_files),
            (self._net, has_netdev, self._netdev_files),
            (self._statistics, is_physical and self.is_ethernet, self.link.statistics),
            (self._hwmon, is_physical and driver.has_sensors, self._sensor_files),
            (self._devlink, is_physical, self._reporter_files),
            (self.function, self.is_plugged, self._function_files),
        ]:
            if is_there:
                folder.show(files())
            else:
                folder.remove()

    def _pci_files(self, path: str, hop: int, where: str) -> Files:
        """What every PCI function has. A virtual one has no link of its own."""
        files: Files = {f"/sys/bus/pci/devices/{path.rsplit('/', 1)[1]}": Symlink(path)}
        for which, links in ("current", self.pcie), ("max", self.model.pcie):
            is_seen = links and not (self.model.is_virtual and where == "card")
            speed, width = links[hop] if is_seen else (0, 0)
            files[f"{which}_link_speed"] = f"{speed:.1f} GT/s PCIe" if speed else "Unknown"
            files[f"{which}_link_width"] = width
        for kind, total in AER_KINDS.items() if not self.model.is_virtual else ():
            names = ["RxErr", "BadTLP"] if kind == "correctable" else ["CmpltTO", "UnsupReq"]
            counts = [self.counts[f"{where} {kind} {name}"] for name in names]
            lines = zip([*names, f"TOTAL_ERR_{total}"], [*counts, sum(counts)])
            files[f"aer_dev_{kind}"] = "\n".join(f"{name} {count}" for name, count in lines)
        return files

    def _function_files(self) -> Files:
        driver = self.model.driver
        files = self._pci_files(self.function.path, 0, "card")
        files |= {
            "vendor": f"{driver.vendor:#06x}",
            "device": f"{self.model.device_id:#06x}",
            "class": "0x020700" if self.model.link_layer == "InfiniBand" else "0x020000",
            "numa_node": self.number % 2,
            f"/sys/bus/pci/drivers/{driver.name}/{self.address}": Symlink(self.function.path),
            "driver": Symlink(f"/sys/bus/pci/drivers/{driver.name}") if self.is_bound else None,
            "physfn": Symlink(self.physfn.function.path)
            if self.physfn and not self.is_leaving
            else None,
            "sriov_vf_msix_count": 0 if self.physfn else None,
        }
        if self.address.endswith(":00.0") and not self.model.is_virtual:
            files[f"/sys/bus/pci/slots/{self.number}/address"] = self.address[:-2]
        return files

    def show_bridges(self) -> None:
        for end, path in enumerate(self.bridges):
            files = self._pci_files(path, (end + 1) // 2, "switch" if end else "bridge")
            files |= {"vendor": "0x1000", "class": "0x060400"}
            self.host.bridges.setdefault(path, Folder(self.host.sysfs, path)).show(files)

    def _sensor_files(self) -> Files:
        files: Files = {"name": "mlx5"}
        sensors = ("chip", "asic", 105), ("module", self.module_label, 70)
        for channel, (sensor, label, limit) in enumerate(sensors, 1):
            files[f"temp{channel}_label"] = label
            files[f"temp{channel}_input"] = round(self.celsius[sensor] * 1000)
            files[f"temp{channel}_crit"] = limit * 1000
        return files

    def _reporter_files(self) -> Files:
        return {name: self.counts[name] for name in self.model.driver.reporters.split()}

    def _uverbs_files(self) -> Files:
        entry = f"/sys/class/infiniband_verbs/uverbs{self.number}"
        return {"ibdev": self.name, entry: Symlink(self._uverbs.path)}

    def _netdev_files(self) -> Files:
        link = self.link
        is_up = link.state == "active"
        files = netdev_files(self._net.path, self.number + 1, is_up, link.gbps, link.mtu)
        files["type"] = 1 if self.is_ethernet else 32
        files["device"] = Symlink(self.function.path)
        files["carrier_down_count"] = link.counts["carrier"]
        if link.master:
            files["master"] = Symlink(self.host.masters[link.master].folder.path)
        if link.master and self.host.masters[link.master].mode:
            files["bonding_slave/mii_status"] = "up" if is_up else "down"
        return files

    def _class_files(self, folder: Folder, index: int) -> Files:
        guid = f"a088:c203:{self.host.number:04x}:{self.number:04x}"
        return {
            f"/sys/class/infiniband/{folder.path.rsplit('/', 1)[1]}": Symlink(folder.path),
            f"/kernel/rdma/{index}": Symlink(folder.path) if self.host.has_netlink else None,
            "device": Symlink(self.function.path),
            "node_type": "7: unspecified" if self.model.link_layer == "Unknown" else "1: CA",
            "node_guid": guid,
            "sys_image_guid": guid,
            "board_id": self.model.board,
            "fw_ver": self.firmware,
        }

    def _port_files(self, port: int, gbps: int, **folders: str) -> Files:
        state, phys_state = STATES[self.state]
        has_lid = self.model.link_layer == "InfiniBand" and self.state == "active"
        # mlx5's rate for a link that is down.
        gbps = gbps if self.link.state != "down" else 40 if self.is_ethernet else 10
        files: Files = {
            "state": state,
            "phys_state": phys_state,
            "rate": f"{gbps} Gb/sec ({MODES[gbps]})",
            "link_layer": self.model.link_layer,
            "lid": hex(self.number if has_lid else 0),
            "sm_lid": hex(has_lid),
        }
        bytes_a_second = int(gbps * 10**9 / 8 * self.host.load) * (self.state == "active")
        # A virtual function shows the error counters of the physical port.
        errors = (self.physfn or self).link.counts
        for folder, names in folders.items():
            for name in names.split():
                files[f"{folder}/{name}"] = (
                    Rising(bytes_a_second // BYTES_A_COUNT[name])
                    if name in BYTES_A_COUNT
                    else min(errors[name], 2 ** ERROR_BITS[name] - 1)
                    if name in ERROR_BITS
                    else self.link.counts[name]
                )
        return {f"ports/{port}/{name}": content for name, content in files.items()}

    def _gid_files(self) -> Files:
        """On Ethernet each address has two entries, for RoCE v1 and v2."""
        low = f"a088:c203:{self.host.number:04x}:{self.number:04x}"
        gids = {
            "link-local": f"fe80:0000:0000:0000:{low}",
            "ipv4": f"0000:0000:0000:0000:0000:ffff:0a{self.number:02x}:{self.host.number:04x}",
            "ipv6": f"2001:0db8:0000:0000:{low}",
        }
        table = [gids[kind] for kind in ["link-local", *self.addresses] for _ in range(2)]
        table = table if self.is_ethernet else table[:1]
        netdev = self.link.master if len(self.members) > 1 else self.link.netdev
        files: Files = {
            f"ports/1/gids/{i}": gid for i, gid in enumerate((table + [NO_GID] * 8)[:8])
        }
        for index in range(len(table) if self.is_ethernet else 0):
            files[f"ports/1/gid_attrs/types/{index}"] = ["IB/RoCE v1", "RoCE v2"][index % 2]
            files[f"ports/1/gid_attrs/ndevs/{index}"] = "net1" if self.link.is_in_pod else netdev
        return files

    def _device_files(self) -> Files:
        driver = self.model.driver
        files = self._class_files(self.device, self.index) | self._gid_files()
        files |= self._port_files(
            1, self.link.gbps, counters=driver.counters, hw_counters=driver.hw_counters
        )
        pkeys = (self.pkeys + ["0x0000"] * 4)[: 4 if self.model.link_layer == "InfiniBand" else 1]
        files |= {f"ports/1/pkeys/{index}": key for index, key in enumerate(pkeys)}
        for name in driver.device_counters.split():
            files[f"hw_counters/{name}"] = self.link.counts[name]
        return files

    def _plane_files(self) -> Files:
        files = self._class_files(self._planes, self.index + 1)
        for port in range(1, self.model.planes + 1):
            gbps = self.model.gbps // self.model.planes
            files |= self._port_files(port, gbps, counters=self.model.driver.counters)
        return files


class Master:
    """A bond; or, without a mode, Hyper-V's synthetic netdev above a virtual function."""

    def __init__(self, host: "Host", name: str, mode: str, links: list[Link]) -> None:
        self.mode, self._links = mode, links
        self._index = 1000 + len(host.masters)
        parent = "/sys/devices/virtual" if mode else "/sys/devices/vmbus/netvsc"
        self.folder: Folder = Folder(host.sysfs, f"{parent}/net/{name}")
        host.masters[name] = self
        for link in links:
            link.master = name

    def show(self) -> None:
        members = [
            link for link in self._links if link.adapter.is_plugged and link.adapter.is_bound
        ]
        speeds = [link.gbps for link in members if link.state == "active"]
        gbps = sum(speeds if self.mode.startswith("802.3ad") else speeds[:1])
        files = netdev_files(self.folder.path, self._index, gbps > 0, gbps, self._links[0].mtu)
        if self.mode:
            files["bonding/mode"] = self.mode
            files["bonding/slaves"] = " ".join(link.netdev for link in members)
        else:
            files["device"] = Symlink("/sys/devices/vmbus/netvsc")
            files["/sys/devices/vmbus/netvsc/driver"] = Symlink("/sys/bus/vmbus/drivers/hv_netvsc")
            files["/sys/bus/vmbus/drivers/hv_netvsc/uevent"] = ""
        self.folder.show(files)


class Host:
    """`number` tells the hosts of a cluster apart, in their GUIDs and addresses."""

    def __init__(self, number: int = 1) -> None:
        self.number = number
        self.sysfs = Sysfs()
        self.adapters: list[Adapter] = []
        self.rails: list[Adapter] = []  # those that jobs use
        self.masters: dict[str, Master] = {}
        self.bridges: dict[str, Folder] = {}
        self.has_netlink = True
        self.load = 0.5  # the share of its speed that each port moves
        self.boots = 1
        self._indexes = 0
        self._own = Folder(self.sysfs, "/proc/sys")

    @property
    def expect(self) -> str:
        """What its operator would give as Expect."""
        rail = self.rails[0]
        lanes = len(rail.members)
        return f"{len(self.rails)}x{rail.model.gbps * lanes}G"

    def next_index(self, count: int) -> int:
        self._indexes += count
        return self._indexes - count + 1

    def boot(self) -> None:
        """Register every device anew, with its counters at 0. Cables and slots stay as they are."""
        bound = [adapter for adapter in self.adapters if adapter.is_bound]
        for adapter in bound:
            adapter.is_bound = False
        self.show()
        self.boots += 1
        self._indexes = 0
        for adapter in self.adapters:
            adapter.is_bound = adapter in bound
            adapter.counts.clear()
            adapter.link.counts.clear()
        self.show()

    def show(self, *only: Adapter) -> None:
        """Bring the files up to date: all of them, or those that these adapters bear on."""
        self._own.show(
            {
                "kernel/random/boot_id": f"5d2c1f0e-7b3a-4c69-9e51-{self.boots:012x}",
                "kernel/osrelease": "6.12.0-1-amd64",
                "/kernel/rtnl": 0,
            }
        )
        if not self._indexes:
            self.sysfs.send("mkdir", "/sys/class/infiniband")
        for adapter in self.adapters:
            kin = [adapter.physfn, *(link.adapter for link in adapter.members)]
            if not only or any(other in only for other in kin):
                adapter.show()
                if adapter.address.endswith(":00.0"):
                    adapter.show_bridges()
        for master in self.masters.values():
            master.show()
