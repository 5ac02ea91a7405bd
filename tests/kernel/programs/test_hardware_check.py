"""contrib/hardware-check, on stand-ins and Soft-RoCE."""

import gzip
import re
import tarfile

import pytest

from support.machine import write_script
from support.owners import Verbs
from support.product import RDMASTAT, report
from support.shipped import CONTRIB
from support.standin import NO_CABLE, Adapter, InfiniBand, Multiplane, Roce, Switchdev

# The script's own reads do not depend on the kernel's version, and Python is slow in the guest.
pytestmark = pytest.mark.kernel("6.12")

SCRIPT = CONTRIB / "hardware-check"


class Check:
    """One run. With `wrapper`, that shell script stands in for rdmastat, which it has as $REAL."""

    def __init__(self, guest, *args, wrapper="", under=(), **options):
        self.folder = guest.folder()
        self.archive = self.folder / "saved.tar.gz"
        program = RDMASTAT
        if wrapper:
            program = write_script(self.folder / "wrapper", f"REAL={RDMASTAT}\n{wrapper}")
        guest.open_to_all(CONTRIB)
        usual = ["--rdmastat", program, "-o", self.archive, "--interval", 2, "--timeout", 80]
        result = guest.run([*under, SCRIPT, *usual, *args], check=False, timeout=300, **options)
        self.status, self.text = result.status, result.stdout + result.stderr
        self.differences = re.findall(r"DIFFERS +(.*)", self.text)

    def block(self, heading):
        return re.search(rf"^{heading}\n((?:  .*\n)+)", self.text, re.M)[1]

    def unpack(self, host):
        folder = host.folder()
        host.run(["tar", "-xf", self.archive, "-C", folder])
        return folder / "rdma-hardware-check"


def editing(*expressions):
    """A wrapper that changes the JSON reports."""
    edits = " ".join(f"-e '{expression}'" for expression in expressions)
    return f'"$REAL" "$@" | sed -u -E {edits}'


def test_all_agrees_on_moving_counters_without_root(guest, standins):
    standins.add(
        Adapter(
            "ib",
            hw={"RNR received": 3, "active_qps": 2},
            device_hw={"cmds": 9},
            pma={"port_xmit_data": 2**40},
        ),
        Roce(
            "roce", "p0", ethtool={"rx_pause_ctrl_phy": 5, "rx_prio0_pause": 4, "tx_prio0_pause": 3}
        ),
    )
    standins.do(
        "ib:1 rate port_xmit_data 250000000",
        "roce:1 rate port_rcv_data 1000000",
        "roce:1 rate out_of_sequence 1000",
        "roce:1 rate rx_pause_ctrl_phy 1000",
    )
    Verbs(guest, "open rxe0", "qp 3")

    check = Check(guest, user="nobody")

    assert (check.status, check.differences) == (0, []), check.text
    for heading in "ib:1", "roce:1", "rxe0:1":
        for reference in "formulas", "rates", "rdma link", "rdma statistic", "sysfs":
            assert reference in check.block(heading)
    assert "rdma resource" in check.block("rxe0 as a whole")
    assert "nothing to compare" not in check.text


def test_each_wrong_figure_is_named(guest, standins):
    pma = {"port_xmit_data": 1000, "symbol_error": 6}
    standins.add(Roce("a0", "p0", hw={"np_cnp_sent": 7}, ethtool={"rx_pause_ctrl_phy": 5}))
    standins.add(Adapter("ib", pma=pma))
    standins.do("ib:1 rate port_rcv_packets 100000")
    wrapper = editing(
        r's/("tx_bytes": ?)4000/\14004/',
        r's/("symbol_error": ?)6/\15/',
        r's/("rx_pause": ?)5/\16/',
        r's/"cnp_sent": ?7/"other": 7/',
        r's/("link_speed_bps": ?)200/\1100/',
        r's/("qp": ?)0/\11/',
        r's/("rates": ?\{[^}]*"rx_pkts": ?)([1-9])/\19\2/',
    )

    check = Check(guest, "a0", "ib", wrapper=wrapper)

    assert check.status == 1
    assert "tx_bytes is 4004, but port_xmit_data x 4 (counters) gives 4000" in check.differences
    assert sorted(difference.split()[0] for difference in check.differences) == [
        "cnp_sent",
        "link_speed_bps",
        "qp",
        "rx_pause",
        "rx_pkts",
        "symbol_error",
        "tx_bytes",
    ]


def test_each_wrong_setting_label_and_sign_of_wear_is_named(guest, standins):
    ethtool = {"rx_pcs_symbol_err_phy": 4, "outbound_pci_stalled_rd_events": 6}
    standins.add(
        InfiniBand("ib"), Roce("a0", "p0", ethtool=ethtool), Roce("dark", "p1", "0000:03:00.1")
    )
    # rdmastat does not look as far as this P_Key.
    standins.do("ib:1 lid 17 3", "ib:1 pkey 100 0x8002", "0000:03:00.0 report fw")
    standins.do("a0:1 rate rx_corrected_bits_phy 2000000", f"dark:1 down_reason {NO_CABLE}")
    standins.ip("link set p1 carrier off")
    wrapper = editing(
        r's/("(firmware_errors|pcie_stalled_seconds|fec_uncorrected|sm_lid)":)([1-9])/\19\3/g',
        r's/("(mtu|pfc_priorities|ip_tx_bytes)":)/\19/g',
        r's/("(mac|port_guid|down_reason|kernel)":")/\1x/g',
        r's/"raw_ber":[^,}]*/"raw_ber":1/',
    )

    honest = Check(guest, "ib", "a0", "dark")
    check = Check(guest, "ib", "a0", "dark", wrapper=wrapper)

    assert honest.differences == ["pkeys is 0xffff, but sysfs gives 0xffff,0x8002"], honest.text
    wanted = """
        down_reason fec_uncorrected firmware_errors ip_tx_bytes kernel mac mtu pcie_stalled_seconds
        pfc_priorities pkeys port_guid raw_ber sm_lid
    """
    assert {difference.split()[0] for difference in check.differences} == set(wanted.split())


def test_a_bond_is_judged_as_a_whole(guest, standins):
    standins.add_bond("b0")
    standins.do("b0:1 ethtool rx_pause_ctrl_phy 30", "p1:1 ethtool rx_pause_ctrl_phy 12")
    wrapper = editing(r's/("rx_pause": ?)42/\130/', r's/("link_speed_bps": ?)400/\1200/')

    check = Check(guest, "b0", wrapper=wrapper)

    assert "rx_pause is 30, but rx_pause_ctrl_phy (ethtool) gives 42" in check.differences
    assert "link_speed_bps is 200000000000, but sysfs gives 400000000000" in check.differences


def test_traffic_that_appears_twice_differs(guest, standins):
    standins.add(Switchdev("sw", ports=3, vfs=1), Multiplane("a0", planes=2))
    wrapper = editing(r's/("port": ?[0-9]+,[^{]*"counters": ?\{)/\1"tx_pkts": 0,/g', "s/,}/}/g")
    check = Check(guest, "sw", "smi0", wrapper=wrapper)
    assert re.search("DIFFERS.* ports give traffic", check.block("sw as a whole"))
    assert re.search("DIFFERS.* ports give traffic", check.block("smi0 as a whole"))


def test_few_ports_of_a_large_device_are_read(guest, standins):
    standins.add(Switchdev("sw", ports=129, vfs=20, pma={"port_xmit_data": 1000}))
    # This leaves the script's own commands.
    silent = """echo '{"time": 0}'; echo '{"time": 0}'"""

    check = Check(guest, "sw", wrapper=silent)

    assert "sw:129" in check.text and "sw:128" not in check.text
    assert standins.commands("sw") < 1200


def counters(result):
    """Those that cannot come from ethtool or devlink, which a saved tree does not answer."""
    return {
        (entry["device"], entry.get("port"), name): value
        for entry in result["ports"] + result["devices"]
        for name, value in entry["counters"].items()
        if not re.search("pause|_drops|rx_errors|fec_|link_downs|firmware_|stalled", name)
    }


def test_the_saved_tree_replays(guest, standins, host):
    standins.add(
        Adapter("ib", hw={"RNR received": 3}, device_hw={"cmds": 9}, pma={"symbol_error": 2}),
        Roce("pf", "pf0", pma={"port_rcv_data": 77}),
        Roce("vf", "vf0", "0000:03:00.2", hw={"packet_seq_err": 4}, physfn="pf"),
    )
    standins.add_bond("b0", pma={"port_xmit_data": 5})
    names = "ib", "pf", "vf", "b0"

    root = Check(guest, *names).unpack(host)

    replay = report(host, "--root", root)
    live = report(guest, *(f"--device={name}" for name in names))
    assert counters(replay) == counters(live)
    assert replay.port("b0")["counters"]["tx_bytes"] == 20
    assert (
        replay.port("b0")["gauges"]["link_speed_bps"] == live.port("b0")["gauges"]["link_speed_bps"]
    )
    assert (replay.device("vf")["driver"], replay.device("vf")["pci"]) == (
        "mlx5_core",
        "0000:03:00.2",
    )
    devices = root / "sys/class/infiniband"
    assert (devices / "vf/device/physfn/net/pf0/phys_port_name").read_text() == "p0\n"
    assert (devices / "b0/device/net/p0/master/bonding/slaves").read_text() == "p0 p1\n"
    assert (root / "sys/class/net/p1/speed").read_text() == "200000\n"


def test_the_archive_identifies_nothing(guest, standins, host):
    mac, netdev = "0c:42:a1:7b:9d:e3", "enx0c42a17b9de3"
    standins.add(Roce("a0", netdev), Adapter("ib_guest", pma={}))
    standins.ip(
        f"link set {netdev} down",
        f"link set {netdev} address {mac}",
        f"link set {netdev} up",
        f"address add 203.0.113.77/32 dev {netdev}",
        f"address add 2001:db8:abcd::5eed/128 dev {netdev} nodad",
    )
    Verbs(guest, "open rxe0", "qp 1").rename(b"secret_solver")
    files = "node_guid", "device/net/*/phys_switch_id", "node_desc"
    shown = guest.run("cd /sys/class/infiniband/a0; cat " + " ".join(files)).stdout.splitlines()
    gids = guest.run("cat /sys/class/infiniband/a0/ports/1/gids/*").stdout
    assert "cb00:714d" in gids and "fe7b:9de3" in gids and "5eed" in gids

    check = Check(guest, "a0", "ib_guest", "rxe0", user="nobody")

    raw = check.archive.read_bytes()
    everything = (raw[:64] + gzip.decompress(raw)).decode("latin-1").lower()
    secrets = [*shown, mac, "7b9de3", "7b:9de3", "203.0.113", "cb00:714d", "2001:0db8", "5eed"]
    secrets += ["0a1b:2c3d", "c000:0201", "guest", "secret_solver", "nobody", "saved.tar"]
    assert [secret for secret in secrets if secret in everything] == []
    with tarfile.open(check.archive) as archive:
        assert {(m.uid, m.gid, m.uname, m.gname, m.mtime) for m in archive} == {(0, 0, "", "", 0)}

    device = check.unpack(host) / "sys/class/infiniband/a0"
    (masked,) = (device / "device/net").iterdir()
    assert masked.name == "enx" + (masked / "address").read_text().strip().replace(":", "")
    assert (device / "ports/1/gid_attrs/ndevs/0").read_text().strip() == masked.name
    assert (device / "node_guid").read_text() == (device / "sys_image_guid").read_text()
    kinds = {file.read_text()[:4] for file in (device / "ports/1/gids").iterdir()}
    assert kinds == {"fe80", "0000", "fd00"}


def test_a_hung_adapter_is_left_behind(guest, standins):
    standins.add(Adapter("hung", hw={"x": 1}), Adapter("well", hw={"x": 1}))
    standins.do("hung hang hw")
    check = Check(guest, "hung", "well", "--timeout", 20)
    assert check.status == 2
    assert "did not answer" in check.block("hung") and "agrees" in check.block("well:1")
    assert standins.tallies()["hung"]["waiting"] == 1
    assert check.archive.exists()


def test_another_namespace_s_sysfs_is_not_asked_for_device_counters(guest, standins):
    standins.add(Adapter("a0", device_hw={"cmds": 9}, pma={}))
    remount = 'mount -t sysfs none /sys && exec "$@"'
    check = Check(guest, "a0", under=["unshare", "--net", "--mount", "sh", "-c", remount, "sh"])
    assert check.status == 0, check.text
    assert standins.tallies()["a0"]["hw"] == 0


def test_the_host_s_netdev_is_not_taken_for_a_pod_s_when_tools_are_missing(guest, standins, host):
    function = Roce("vf", "vf0", "0000:03:00.2", physfn="pf")
    standins.add(Roce("pf", "p0"), function)
    standins.move_to_pod(function)
    hide = """
        for tool in /usr/bin/rdma /usr/sbin/rdma /usr/sbin/ethtool; do
            [ ! -e $tool ] || mount --bind /dev/null $tool
        done
        exec "$@"
    """

    check = Check(guest, "vf", "pf", under=["unshare", "--mount", "sh", "-c", hide, "sh"])

    assert check.status == 0, check.text
    assert "`rdma` is not installed" in check.text and "`ethtool` is not installed" in check.text
    assert "nothing to compare" in check.block("pf:1")
    assert [path.name for path in (check.unpack(host) / "sys/class/net").iterdir()] == ["p0"]


@pytest.mark.parametrize(
    "args, wrapper, message",
    [
        (["--rdmastat", "/nowhere"], "", "cannot run /nowhere"),
        (["absent"], "", "there is no absent"),
        (["rxe0"], "echo broken >&2; exit 1", "rdmastat gave no report\nbroken"),
    ],
)
def test_what_cannot_be_checked(guest, args, wrapper, message):
    check = Check(guest, *args, wrapper=wrapper)
    assert check.status == 2 and message in check.text
