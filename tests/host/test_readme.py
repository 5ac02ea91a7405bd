"""The README's verdict and its answer for a job are what the programs print."""

import re
import shlex

from scenarios import catalogue
from support.comparison import RDMACOMPARE
from support.manual import commands
from support.product import CHECKOUT, PATIENT, rdmastat
from support.tree import write

README = (CHECKOUT / "README.md").read_text()
NODES = [f"gpu{number:02}" for number in range(1, 17)]


def device(root, name):
    return root / "sys/class/infiniband" / name


def assert_shown(command, output):
    """The README wraps long lines, and its clock is another."""

    def plain(text):
        return " ".join(re.sub(r"\d\d:\d\d:\d\d", "TIME", text).split())

    shown = re.search(rf"^\$ {re.escape(command)}\n(.*?)^(```)?$", README, re.M | re.S)[1]
    assert plain(shown) == plain(output)


def test_the_verdict(host):
    root, command = host.folder(), "rdmastat --health --expect 8x400G"
    catalogue.save("dgx-h100", root)
    run = *shlex.split(command)[1:], "--root", root, *PATIENT
    rdmastat(host, *run, "--since", root / "record")
    (root / "run").mkdir(exist_ok=True)
    (root / "record").rename(root / "run/rdma-health.since")
    write(device(root, "mlx5_3"), {"ports/1/rate": "200 Gb/sec (2X NDR)"})

    assert_shown(command, rdmastat(host, *run, check=False).stdout)


def test_the_answer_for_a_job(host):
    root, reports = host.folder(), host.folder()
    rails = [device(root, rail.name) for rail in catalogue.save("dgx-h100", root).rails]
    port = device(root, "mlx5_3") / "ports/1"
    flaps, gave_up = "counters/link_downed", "hw_counters/req_transport_retries_exceeded"
    # One tree plays each node in turn.
    for number, node in enumerate(NODES, 1):
        run = "-f", "json", "--root", root, "--hostname", node, "--since", root / node, *PATIENT
        write(port, {flaps: 0, gave_up: 0})
        for rail in rails:
            write(rail, {"fw_ver": "28.36.1010" if node == "gpu05" else "28.39.1002"})
        rdmastat(host, *run)
        for rail in rails:
            write(rail, {"ports/1/counters/port_xmit_data": number * 10**9})
            write(rail, {"ports/1/counters/port_rcv_data": number * 10**9})
        write(
            port, {flaps: int(node == "gpu11"), gave_up: int(node in ("gpu03", "gpu07", "gpu12"))}
        )
        (reports / f"4711.{node}.json").write_text(rdmastat(host, *run).stdout)

    answer = host.run([RDMACOMPARE, *sorted(reports.iterdir())], check=False)
    assert_shown("rdmacompare /var/log/rdma-jobs/4711.*.json", answer.stdout)


def test_the_lines_to_install_are_those_that_the_tests_of_packaging_run():
    assert commands("README.md", "Install") == commands("docs/deployment.md", "From source")
