"""Each way to install, followed by the main job.

What goes into system folders goes into the guest's, and is removed again.
"""

import json
from pathlib import Path

import pytest

from support.machine import eventually
from support.manual import Sudo, commands
from support.owners import Verbs
from support.packages import Debian
from support.product import PATIENT, Report
from support.receivers import PRINT_VALUES, stock_collectd
from support.shipped import build, files_under, fresh_checkout

pytestmark = pytest.mark.kernel("6.1")

INSTALLED = {
    "{prefix}/bin/rdmacompare",
    "{prefix}/bin/rdmastat",
    "{prefix}/share/bash-completion/completions/rdmastat",
    "{prefix}/share/man/man1/rdmacompare.1",
    "{prefix}/share/man/man1/rdmastat.1",
    "{prefix}/share/man/man5/collectd-rdma.5",
    "{plugins}/rdma.so",
}


def run_main_job(guest, rdmastat="rdmastat", plugins="/usr/lib/collectd"):
    owner = Verbs(guest, "open rxe0", "qp 3")
    report = Report(json.loads(guest.run([rdmastat, "-f", "json", *PATIENT]).stdout))
    assert report.process(owner.pid)["gauges"]["qp"] == 3
    assert report.port("rxe0")["state"] == "ACTIVE"

    config = f'{PRINT_VALUES}PluginDir "{plugins}"\nLoadPlugin rdma\n'
    with stock_collectd(guest, config) as collectd:
        collectd.stderr.until(r"/rdma-rxe0-1/derive-tx_pkts ")
        collectd.stderr.until(r"/rdma_by_name-verbs/gauge-qp \S+ \S+:3(\.0+)?$")
    owner.exit()


def test_from_source_into_collectds_own_folder_and_into_a_prefix(guest, builder, as_printed):
    source, stage, top = fresh_checkout(builder), builder.folder(), builder.folder()
    as_printed(source, "From source", before=f"export DESTDIR={stage}")
    files = {name.format(prefix="usr/local", plugins="usr/lib/collectd") for name in INSTALLED}
    assert files_under(stage) == files
    try:
        guest.run(["cp", "-r", stage / "usr", "/"])
        run_main_job(guest, "/usr/local/bin/rdmastat")
    finally:
        guest.run(["rm", "-f", *(f"/{name}" for name in files)])

    options = f"--prefix={top}/opt --with-plugindir={top}/plugins"
    build(builder, source, f"./configure {options} && make install")
    assert files_under(top) == {name.format(prefix="opt", plugins="plugins") for name in INSTALLED}
    run_main_job(guest, top / "opt/bin/rdmastat", top / "plugins")
    build(builder, source, "make uninstall")
    assert files_under(top) == set()


def test_the_debs_start_nothing_until_the_manuals_commands_are_run(guest, debs):
    sudo = Sudo(guest.folder())
    units = {"collectd.service": Path("/lib/systemd/system/collectd.service").read_text()}
    units["local-fs.target"] = units["network.target"] = "[Unit]\n"
    # The guest's name is in no DNS, and Debian's configuration has collectd look it up.
    guest.run("echo 127.0.0.1 guest >> /etc/hosts")

    with Debian(guest, units) as debian:

        def follow(heading):
            return debian.run(sudo.preamble + commands("docs/deployment.md", heading)[0])

        debian.dpkg("--install", *debs)
        run_main_job(guest, "/usr/bin/rdmastat")
        assert debian.run("systemctl is-enabled rdmastat", check=False).stdout == "disabled\n"
        assert debian.main_pid("rdmastat") == 0

        assert "rxe0" in follow("MLNX_OFED and DOCA").stdout

        follow("Prometheus")
        textfile = "cat /var/lib/prometheus/node-exporter/rdma.prom"
        eventually(lambda: 'device="rxe0"' in debian.run(textfile, check=False).stdout, textfile)

        try:
            follow("With collectd")
            series = "ls /var/lib/collectd/rrd/*/rdma_port-rxe0-1/gauge-state.rrd"
            eventually(lambda: debian.run(series, check=False).status == 0, series)
            assert debian.main_pid("collectd") != 0
        finally:
            debian.run("rm -f /etc/collectd/collectd.conf.d/rdma.conf")
