"""The runbook's commands, run as printed on eight saved trees, give the output that it shows."""

import re
import uuid

import pytest

from scenarios import catalogue, events
from support.machine import write_script
from support.product import BUILD, PATIENT, RDMASTAT, rdmastat
from support.queries import session

# A node is a folder, which also has the files that a command names.
SSH = """
while [ ! -d "$NODES/$1" ]; do shift; done
export NODE=$1
shift
exec sh -c "$(echo "$*" | sed "s| /| $NODES/$NODE/|g")"
"""
RDMASTAT_OF_A_NODE = f"""
exec {RDMASTAT} --root "$NODES/$NODE" --hostname "$NODE" --deadline 30 "$@"
"""
FABRIC = """
Switch 40 "leaf03"
[17] "gpu03 mlx5_3"[1]

caguid={node_guid:#x}
Hca 1 "gpu03 mlx5_3"
[1] "leaf03"[17]
"""


def without_times(text):
    return re.sub(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d(:\d\d)?|[\d.]+ s\b", "TIME", text)


class Cluster:
    """gpu01 to gpu08, with four InfiniBand rails each, as the login node sees them."""

    def __init__(self, host, heading):
        self.host, self.folder, self.steps = host, host.folder(), session(heading)
        self.nodes = {f"gpu{n:02}": catalogue.build("infiniband", number=n) for n in range(1, 9)}
        for name, script in ("ssh", SSH), ("rdmastat", RDMASTAT_OF_A_NODE), ("sleep", ""):
            write_script(self.folder / name, script)
        for node in self.nodes:
            for folder in "run", "tmp":
                (self.folder / node / folder).mkdir(parents=True)
        self.save()

    def rail(self, node, number):
        return self.nodes[node].rails[number]

    def save(self):
        for name, node in self.nodes.items():
            node.show()
            node.sysfs.save(self.folder / name)
            node.sysfs.commands.clear()

    def carry_traffic(self):
        self.save()
        for direction in "xmit", "rcv":
            for name, rise in ("data", 10**12), ("packets", 10**9):
                pattern = f"*/sys/class/infiniband/*/ports/1/counters/port_{direction}_{name}"
                for file in self.folder.glob(pattern):
                    file.write_text(f"{int(file.read_text()) + rise}\n")

    def rdmastat(self, node, *arguments):
        site = "--root", self.folder / node, "--hostname", node, *PATIENT
        return rdmastat(self.host, *site, *arguments, check=False)

    def report_job(self, job):
        """Called twice, as the prolog and as the epilog."""
        for node in self.nodes:
            record = self.folder / node / f"run/{job}"
            report = self.rdmastat(node, "--since", record, "-g", "none", "-f", "json")
            (self.folder / f"{job}.{node}.json").write_text(report.stdout)

    def run_next(self, preamble=""):
        """Run the section's next command, compare its output, and return its status."""
        command, shown = self.steps.pop(0)
        preamble += f'\nexport NODES={self.folder} PATH="{self.folder}:{BUILD}:$PATH"; cd $NODES\n'
        command = command.replace("/var/log/rdma-jobs/", "")
        result = self.host.run(["bash", "-c", preamble + command], check=False)
        assert without_times(result.stdout) == without_times(shown), result.stdout + result.stderr
        return result.status


@pytest.fixture
def cluster(host, request):
    cluster = Cluster(host, request.param)
    yield cluster
    assert cluster.steps == [], "these commands were not run"


def follows(heading):
    return pytest.mark.parametrize("cluster", [heading], indirect=True)


@follows("A slow job")
def test_a_slow_job(cluster):
    events.speed(cluster.rail("gpu05", 2), "200")
    cluster.save()
    cluster.report_job(4712)
    cluster.carry_traffic()
    cluster.report_job(4712)
    assert cluster.run_next() == 1

    assert cluster.run_next() == cluster.run_next() == 0
    cluster.carry_traffic()
    assert cluster.run_next() == 1


@follows("NCCL's error 12")
def test_error_12(cluster):
    cluster.report_job(4713)
    events.flap(cluster.rail("gpu03", 3))
    for node in "gpu01", "gpu04", "gpu07":
        events.count(cluster.rail(node, 3), "local_ack_timeout_err", "7")
        events.count(cluster.rail(node, 3), "req_transport_retries_exceeded", "1")
    cluster.carry_traffic()
    cluster.report_job(4713)
    assert cluster.run_next() == 1


@follows("A drained node")
def test_a_drained_node(cluster):
    def check():
        record = cluster.folder / "gpu03/run/rdma-health.since"
        return cluster.rdmastat("gpu03", "--health=drain", "--since", record).status

    assert check() == 0
    events.damage(cluster.rail("gpu03", 3), "500")
    cluster.save()
    assert check() == 1
    assert cluster.run_next() == 2
    assert check() == 1
    assert cluster.run_next() == 0
    assert check() == 0


@follows("A new rack")
def test_a_new_rack(cluster):
    for rail in cluster.nodes["gpu06"].rails:
        rail.firmware = "28.36.1010"
    cluster.save()
    assert cluster.run_next() == 1

    for rail in cluster.nodes["gpu06"].rails:
        rail.firmware = rail.model.firmware
    events.damage(cluster.rail("gpu02", 1), "40")
    cluster.carry_traffic()
    after_load = cluster.steps[0][0]
    assert cluster.run_next() == 1

    assert cluster.run_next() == 0
    passed = "nothing points at the network\nalike      gpu[01-08]\n"
    cluster.steps += 2 * [(after_load, passed)]
    assert cluster.run_next() == 0
    cluster.carry_traffic()
    assert cluster.run_next() == 0


@follows("Which cable")
def test_from_a_guid_to_the_switch_port(cluster, host):
    """On a simulated fabric. tests/kernel/test_runbook.py follows the MAC."""
    gid = (cluster.folder / "gpu03/sys/class/infiniband/mlx5_3/ports/1/gids/0").read_text()
    port_guid = int(gid.replace(":", "")[16:], 16)
    (cluster.folder / "fabric").write_text(FABRIC.format(node_guid=port_guid - 1))
    socket = f"runbook-{uuid.uuid4()}"
    fabric = host.start(["ibsim", "-s", cluster.folder / "fabric"], env={"IBSIM_SOCKNAME": socket})
    fabric.send('Baselid "gpu03 mlx5_3"[1] 38\nBaselid "leaf03"[0] 4\nDump "leaf03"\n')
    fabric.stdout.until("leaf03")
    simulated = (
        f"ibnetdiscover() {{ IBSIM_SOCKNAME={socket} ibsim-run /usr/sbin/ibnetdiscover $@; }}"
    )
    assert cluster.run_next(simulated) == cluster.run_next() == 0
    assert cluster.steps.pop()[0].startswith("bridge ")
