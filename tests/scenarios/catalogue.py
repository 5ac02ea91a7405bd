"""Real machines, healthy, and four small hosts for scenarios.

`scale` multiplies a host's rails, for measuring how costs grow.
"""

from dataclasses import replace
from pathlib import Path
from typing import Callable

from scenarios.drivers import BNXT, EFA, ICE, MLX5
from scenarios.hardware import Adapter, Host, Master, Model

CX7 = Model(MLX5, 0x1021, "MT_0000000838", "28.39.1002", "InfiniBand", 400)
CX7_ROCE = replace(CX7, link_layer="Ethernet")
CX7_DUAL = replace(CX7, board="MT_0000000834", gbps=200)
# Its own PCIe 6 switch hangs on a PCIe 5 link, which carries less than the port.
CX8 = Model(MLX5, 0x1023, "NVD0000000072", "40.44.1036", "InfiniBand", 800, ((64, 16), (32, 16)))
CX6_DX = Model(MLX5, 0x101D, "MT_0000000359", "22.39.1002", "Ethernet", 100, ((16, 16),))
CX6_LX = Model(MLX5, 0x101F, "MT_0000000531", "26.39.1002", "Ethernet", 25, ((16, 8),))
BLUEFIELD3 = Model(MLX5, 0xA2DC, "MT_0000000884", "32.39.2048", "Ethernet", 200)
NVLINK_MANAGEMENT = replace(CX7, board="MT_0000001121", gbps=100, pcie=((16, 2),))
E810 = Model(ICE, 0x1592, None, "1.71", "Ethernet", 100, ((16, 16),))
THOR2 = Model(BNXT, 0x1760, None, "231.2.63.0", "Ethernet", 400)

LACP, ACTIVE_BACKUP = "802.3ad 4", "active-backup 1"
BUSES = [0x18, 0x40, 0x4F, 0x5E, 0x9A, 0xC0, 0xCE, 0xDC]


def _rail_address(rail: int, function: int = 0) -> str:
    return f"{rail // len(BUSES):04x}:{BUSES[rail % len(BUSES)]:02x}:00.{function}"


def _add_rails(host: Host, model: Model, names: list[str]) -> None:
    prefix = "eth" if model.link_layer == "Ethernet" else "ib"
    for rail, name in enumerate(names):
        host.rails.append(Adapter(host, model, name, _rail_address(rail), f"{prefix}{rail}"))


def _numbered(count: int, first: int = 0, prefix: str = "mlx5_") -> list[str]:
    return [f"{prefix}{number}" for number in range(first, first + count)]


def _add_card(host: Host, bus: int, models: list[Model], names: list[str]) -> list[Adapter]:
    """A function for each port."""
    return [
        Adapter(host, model, name, f"0000:{bus:02x}:00.{function}", f"enp{bus}s0f{function}")
        for function, (model, name) in enumerate(zip(models, names))
    ]


def _leave_unused(*adapters: Adapter) -> None:
    for adapter in adapters:
        adapter.link.state, adapter.addresses = "down", []


def _bond_in_card(host: Host, name: str, mode: str, first: Adapter, second: Adapter) -> None:
    """mlx5 keeps one RDMA device for both ports, on the first function."""
    first.members.append(second.link)
    second.has_device = False
    Master(host, name, mode, first.members)


def dgx_h100(host: Host, scale: int) -> None:
    """Two further cards have a port for storage and one for management, bonded across the cards."""
    names = [f"mlx5_{number}" for number in (0, 3, 4, 5, 6, 9, 10, 11)]
    _add_rails(host, CX7, names + _numbered(8 * scale - 8, first=12))
    models = [CX7_DUAL, replace(CX7_DUAL, link_layer="Ethernet", gbps=100)]
    cards = [_add_card(host, bus, models, _numbered(2, n)) for bus, n in ((0x29, 1), (0xAA, 7))]
    Master(host, "bond0", ACTIVE_BACKUP, [card[1].link for card in cards])
    _leave_unused(*_add_card(host, 0x82, [E810] * 2, ["irdma0", "irdma1"]))


def _hgx(host: Host, rail: Model, count: int, management_board: str) -> None:
    """Four ports manage NVLink. One DPU is the front end, and the other has no driver."""
    _add_rails(host, rail, _numbered(count))
    management = replace(NVLINK_MANAGEMENT, board=management_board)
    _add_card(host, 0x05, [management] * 4, _numbered(4, count))
    _leave_unused(_add_card(host, 0x29, [BLUEFIELD3] * 2, _numbered(2, count + 4))[1])
    for function in _add_card(host, 0xAA, [BLUEFIELD3] * 2, _numbered(2, count + 6)):
        function.is_bound = False


def hgx_b200(host: Host, scale: int) -> None:
    _hgx(host, CX7, 8 * scale, "MT_0000001121")


def hgx_b300(host: Host, scale: int) -> None:
    _hgx(host, replace(CX8, planes=4), 8 * scale, "NVD0000000079")


def azure_nd(host: Host, scale: int) -> None:
    """A virtual machine, each of whose functions is virtual, and alone in a PCI domain."""
    model = replace(CX7, device_id=0x101E, board="MSF0000000047", pcie=(), is_virtual=True)
    for rail in range(8 * scale):
        address = f"{0x101 + rail:04x}:00:00.0"
        host.rails.append(Adapter(host, model, f"mlx5_ib{rail}", address, f"ib{rail}"))
    model = replace(model, device_id=0x101A, board="MSF0000000041", firmware="16.30.1284")
    model = replace(model, link_layer="Ethernet", gbps=100)
    front_end = Adapter(host, model, "mlx5_an0", "7870:00:02.0", "enP30832s1")
    front_end.link.mtu = 1500
    Master(host, "eth0", "", [front_end.link])


def aws_p5(host: Host, scale: int) -> None:
    """EFA has no netdev, and its ports are always active."""
    model = Model(EFA, 0xEFA1, None, "0.0.0.0", "Unknown", 100, pcie=(), is_virtual=True)
    for rail in range(32 * scale):
        domain, bus = rail // 32, 79 + rail % 32 // 4 * 17 + rail % 4
        name = f"rdmaP{domain}p{bus}s0" if domain else f"rdmap{bus}s0"
        host.rails.append(Adapter(host, model, name, f"{domain:04x}:{bus:02x}:00.0"))


def _add_virtual_functions(host: Host, physfn: Adapter, names: list[str], plugged: bool) -> None:
    model = replace(physfn.model, device_id=0x101E, is_virtual=True)
    for number, name in enumerate(names):
        address, netdev = f"{physfn.address[:-1]}{number + 2}", f"{physfn.link.netdev}v{number}"
        function = Adapter(host, model, name, address, netdev)
        function.physfn, function.is_plugged = physfn, plugged


def roce_node(host: Host, scale: int) -> None:
    """RoCE rails, which can be given virtual functions, and a bond for management."""
    count = 8 * scale
    _add_rails(host, CX7_ROCE, _numbered(count))
    card = _add_card(host, 0x29, [CX6_LX] * 2, ["mlx5_bond_0", f"mlx5_{count}"])
    _bond_in_card(host, "bond0", ACTIVE_BACKUP, *card)
    for function in card:
        function.link.mtu = 1500
    for number, rail in enumerate(host.rails):
        _add_virtual_functions(host, rail, _numbered(1, count + 1 + number), plugged=False)


def mi300x(host: Host, scale: int) -> None:
    """Broadcom's rails, and a front end with one cable."""
    _add_rails(host, THOR2, _numbered(8 * scale, prefix="bnxt_re"))
    _leave_unused(_add_card(host, 0x29, [CX6_DX] * 2, _numbered(2))[1])


def dgx_spark(host: Host, scale: int) -> None:
    """One card on two PCIe links of 4 lanes, so each port shows twice. One port has a cable."""
    model = replace(CX7_ROCE, board="NVD0000000087", gbps=200, pcie=((32, 4),))
    for domain in range(0, 4 * scale, 2):
        stem = f"P{domain}p1s0f" if domain else "p1s0f"
        first, second = (
            Adapter(host, model, f"roce{stem}{n}", f"{domain:04x}:01:00.{n}", f"en{stem}{n}np{n}")
            for n in range(2)
        )
        host.rails.append(first)
        _leave_unused(second)


def infiniband(host: Host, scale: int) -> None:
    _add_rails(host, CX7, _numbered(4 * scale))


def roce(host: Host, scale: int) -> None:
    _add_rails(host, CX7_ROCE, _numbered(4 * scale))


def bonds(host: Host, scale: int) -> None:
    """Each rail is a card of two ports under LACP: mlx5_bond_0 has eth0 and eth1."""
    model = replace(CX7_DUAL, link_layer="Ethernet")
    for rail in range(3 * scale):
        first, second = (
            Adapter(host, model, name, _rail_address(rail, n), f"eth{2 * rail + n}")
            for n, name in enumerate([f"mlx5_bond_{rail}", f"mlx5_{2 * rail + 1}"])
        )
        _bond_in_card(host, f"bond{rail}", LACP, first, second)
        host.rails.append(first)


def virtual_functions(host: Host, scale: int) -> None:
    """Three RoCE rails, of which the first has two virtual functions."""
    _add_rails(host, CX7_ROCE, _numbered(3 * scale))
    _add_virtual_functions(host, host.rails[0], _numbered(2, 3 * scale), plugged=True)


def _by_name(*builders: Callable[[Host, int], None]) -> dict[str, Callable[[Host, int], None]]:
    return {builder.__name__.replace("_", "-"): builder for builder in builders}


REAL_HOSTS = _by_name(dgx_h100, hgx_b200, hgx_b300, azure_nd, aws_p5, roce_node, mi300x, dgx_spark)
SMALL_HOSTS = _by_name(infiniband, roce, bonds, virtual_functions)
HOSTS = REAL_HOSTS | SMALL_HOSTS


def build(name: str, scale: int = 1, number: int = 1) -> Host:
    """A host whose files are not yet shown, so that it can still be changed."""
    host = Host(number)
    HOSTS[name](host, scale)
    return host


def save(name: str, root: Path, scale: int = 1, number: int = 1) -> Host:
    """Write a host out as a saved tree, for `rdmastat --root` and the plugin's `Root`."""
    host = build(name, scale, number)
    host.show()
    host.sysfs.save(root)
    return host
