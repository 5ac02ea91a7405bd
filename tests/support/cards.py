"""Saved trees of PCI cards, each behind a PCIe switch of its own, with all that health looks at."""

import shutil
from pathlib import Path
from typing import Mapping

from support.tree import Tree, link, write

LINK_ERRORS = ["symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors"]
SENSORS = ("asic", 61000, 105000), ("Module0", 48000, 80000)  # the label, the value and the limit
NO_GID = ":".join(["0000"] * 8)
LINK_LOCAL = "fe80:0000:0000:0000:0a1b:2cff:fe3d:4e5f"
IPV4 = "0000:0000:0000:0000:0000:ffff:c000:0201"
IPV6 = "2001:0db8:0000:0000:0000:0000:0000:0001"

ACTIVE = {"state": "4: ACTIVE", "phys_state": "5: LinkUp"}
POLLING = {"state": "1: DOWN", "phys_state": "2: Polling"}
DISABLED = {"state": "1: DOWN", "phys_state": "3: Disabled"}
INIT = {"state": "2: INIT", "phys_state": "5: LinkUp"}


def rate(gbps: int) -> dict[str, str]:
    modes = {10: "4X SDR", 25: "1X EDR", 40: "4X QDR", 100: "4X EDR", 200: "2X NDR", 400: "4X NDR"}
    return {"rate": f"{gbps} Gb/sec ({modes[gbps]})"}


def pcie(which: str, speed: float, width: int) -> dict[str, object]:
    """The files of a link's `current` or `max` values."""
    return {f"{which}_link_speed": f"{speed:.1f} GT/s PCIe", f"{which}_link_width": width}


def aer(kind: str, total: int) -> dict[str, object]:
    last = {"correctable": "COR", "nonfatal": "NONFATAL", "fatal": "FATAL"}[kind]
    return {f"aer_dev_{kind}": f"RxErr {total}\nBadTLP 0\nTOTAL_ERR_{last} {total}"}


class Card:
    """A healthy function with one port at 400 Gb/s, on PCIe 5 x16. Cards differ in their `slot`."""

    def __init__(
        self,
        tree: Tree,
        name: str,
        slot: int,
        function: int = 0,
        board: str = "MT_0000000838",
        ethernet: bool = False,
    ) -> None:
        self._tree, self.name = tree, name
        buses = [f"0000:{16 * slot + hop:02x}" for hop in range(4)]
        self.address = f"{buses[3]}:00.{function}"
        self.root_port = tree.root / f"sys/devices/pci{buses[0]}/{buses[0]}:01.0"
        self.upstream = self.root_port / f"{buses[1]}:00.0"
        self.downstream = self.upstream / f"{buses[2]}:00.0"
        self.function = self.downstream / self.address
        self._uverbs = tree.root / f"sys/class/infiniband_verbs/uverbs{8 * slot + function}"
        for end in self.root_port, self.upstream, self.downstream, self.function:
            ids = {"vendor": "0x1000", "class": "0x060400"}
            write(end, {**pcie("current", 32, 16), **pcie("max", 32, 16), **ids})
            link(tree.root / "sys/bus/pci/devices" / end.name, end)
        write(self.function, {"vendor": "0x15b3", "class": "0x020000" if ethernet else "0x020700"})
        write(self.function, aer("correctable", 7) | aer("nonfatal", 1) | aer("fatal", 0))
        self.sensors = self.function / "hwmon/hwmon3"
        for channel, (label, value, limit) in enumerate(SENSORS, 1):
            files = {"label": label, "input": value, "crit": limit}
            write(self.sensors, {f"temp{channel}_{what}": text for what, text in files.items()})
        self.bind("mlx5_core")
        self._board, self._ethernet = board, ethernet
        self.register()

    @property
    def device(self) -> Path:
        return self.function / "infiniband" / self.name

    @property
    def port(self) -> Path:
        return self.device / "ports/1"

    def bind(self, driver: str) -> None:
        link(self.function / "driver", self._tree.root / "sys/bus/pci/drivers" / driver)

    def register(self, name: str = "") -> None:
        """Give the function a healthy RDMA device."""
        self.name = name or self.name
        layer = "Ethernet" if self._ethernet else "InfiniBand"
        write(self.device, {"board_id": self._board, "node_type": "1: CA"})
        self.set(ACTIVE, rate(400), {"link_layer": layer})
        self.count(**dict.fromkeys([*LINK_ERRORS, "port_xmit_data", "port_xmit_wait"], 0))
        if self._ethernet:
            self.set_gids(LINK_LOCAL, IPV4)
        write(self._uverbs, {"ibdev": self.name})
        (self.device / "device").symlink_to(f"../../../{self.address}")
        link(self._tree.devices / self.name, self.device)

    def unregister(self) -> None:
        """Take the RDMA device away, and leave the PCI function."""
        (self._tree.devices / self.name).unlink()
        shutil.rmtree(self.device.parent)
        self.remove_uverbs()

    def unplug(self) -> None:
        self.unregister()
        (self._tree.root / "sys/bus/pci/devices" / self.address).unlink()
        shutil.rmtree(self.function)

    def remove_uverbs(self) -> None:
        shutil.rmtree(self._uverbs, ignore_errors=True)

    def set(self, *files: Mapping[str, object]) -> None:
        for some in files:
            write(self.port, some)

    def count(self, **totals: int) -> None:
        write(self.port / "counters", totals)

    def set_gids(self, *addresses: str) -> None:
        """Each address takes two entries, for RoCE v1 and v2, as in the kernel."""
        for index in range(8):
            address = addresses[index // 2] if index // 2 < len(addresses) else NO_GID
            kind = None if address == NO_GID else ["IB/RoCE v1", "RoCE v2"][index % 2]
            write(self.port, {f"gids/{index}": address, f"gid_attrs/types/{index}": kind})
