"""Each way to install, outside the checkout, followed by the main job.

Builds run on the host. What goes into system folders goes into the guest's, and is removed again.
"""

import json
import re

import pytest

from support.machine import Host
from support.owners import Verbs
from support.product import PATIENT, Report
from support.receivers import PRINT_VALUES, stock_collectd
from support.shipped import RELEASE, build, clone, files_under, unpack

pytestmark = pytest.mark.kernel("6.1")

INSTALLED = {
    "{prefix}/bin/rdmastat",
    "{prefix}/share/bash-completion/completions/rdmastat",
    "{prefix}/share/man/man1/rdmastat.1",
    "{prefix}/share/man/man5/collectd-rdma.5",
    "{plugins}/rdma.so",
}


@pytest.fixture(scope="module")
def builder(booted_guest):
    """The host, working in a folder that the guest sees."""
    return Host(booted_guest.folder())


@pytest.fixture(scope="module")
def cloned(builder):
    """A clone, configured to install under its own folder `top`."""
    source = clone(builder)
    options = f"--prefix={source}/top/opt --with-plugindir={source}/top/plugins"
    build(builder, source, f"./configure {options} && make dist")
    return source


@pytest.fixture
def tarball(cloned):
    return cloned / f"{RELEASE}.tar.gz"


def run_main_job(guest, rdmastat="rdmastat", plugins="/usr/lib/collectd"):
    owner = Verbs(guest, "open rxe0", "qp 3")
    report = Report(json.loads(guest.run([rdmastat, "-f", "json", *PATIENT]).stdout))
    assert report.process(owner.pid)["gauges"]["qp"] == 3
    assert report.port("rxe0")["state"] == "ACTIVE"

    config = f'{PRINT_VALUES}PluginDir "{plugins}"\nLoadPlugin rdma\n'
    with stock_collectd(guest, config) as collectd:
        collectd.stderr.until(r"/rdma-rxe0-1/derive-tx_pkts ")
        collectd.stderr.until(r"/rdma_by_name-verbs/gauge-qp \S+ \S+:3(\.0+)?$")


def test_from_a_git_clone_into_a_prefix(guest, builder, cloned):
    top = cloned / "top"
    build(builder, cloned, "make install")
    assert files_under(top) == {name.format(prefix="opt", plugins="plugins") for name in INSTALLED}
    run_main_job(guest, top / "opt/bin/rdmastat", top / "plugins")
    build(builder, cloned, "make uninstall")
    assert files_under(top) == set()


def test_from_the_tarball_into_collectds_own_folder(guest, builder, tarball):
    stage = builder.folder()
    build(builder, unpack(builder, tarball), f"./configure && make install DESTDIR={stage}")
    files = {name.format(prefix="usr/local", plugins="usr/lib/collectd") for name in INSTALLED}
    assert files_under(stage) == files
    try:
        guest.run(["cp", "-r", stage / "usr", "/"])
        run_main_job(guest, "/usr/local/bin/rdmastat")
    finally:
        guest.run(["rm", "-f", *(f"/{name}" for name in files)])


def test_from_debian_packages(guest, builder, tarball):
    source = unpack(builder, tarball)
    # Unit tests have their own run.
    options = "unset CFLAGS; export DEB_BUILD_OPTIONS='nocheck noopt noautodbgsym parallel=2'"
    build(builder, source, f"{options}; cp -r contrib/debian . && dpkg-buildpackage -us -uc")
    lintian = build(builder, source.parent, "lintian --fail-on error,warning *.changes")
    assert lintian.stdout == ""

    plugin, poller = sorted(source.parent.glob("*.deb"))
    for package, needs in (poller, {"libc6", "libmnl0"}), (
        plugin,
        {"libc6", "libmnl0", "collectd-core"},
    ):
        depends = builder.run(["dpkg-deb", "--field", package, "Depends"]).stdout
        assert set(re.findall(r"(?:^|, )([\w-]+)", depends)) == needs
    try:
        guest.run(["dpkg", "--install", "--no-triggers", plugin, poller])
        run_main_job(guest, "/usr/bin/rdmastat")
        guest.run("test -f /lib/systemd/system/rdmastat.service")
        assert guest.run("find /etc/systemd -name rdmastat.service").stdout == "", "not enabled"
    finally:
        guest.run(["dpkg", "--purge", "--no-triggers", "collectd-rdma", "rdmastat"])
