"""Each way to install, outside the checkout, followed by the main job.

Builds run on the host. What goes into system folders goes into the guest's, and is removed again.
"""

import json
import re

import pytest

from support.machine import Host, eventually
from support.owners import Verbs
from support.product import CHECKOUT, PATIENT, Report
from support.receivers import PRINT_VALUES, stock_collectd
from support.shipped import RELEASE, build, clone, files_under, unpack
from support.systemd import Systemd

pytestmark = pytest.mark.kernel("6.1")

LAST_RELEASE = "aa38d11"
SETTINGS = "/etc/default/rdmastat"
# An empty one for dpkg, which would take long to read the host's under emulation.
DATABASE = "/run/dpkg"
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


@pytest.fixture(scope="module")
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


def build_packages(builder, source):
    """Returns the plugin's and the poller's."""
    # Unit tests have their own run.
    options = "unset CFLAGS; export DEB_BUILD_OPTIONS='nocheck noopt noautodbgsym parallel=2'"
    build(builder, source, f"{options}; cp -r contrib/debian . && dpkg-buildpackage -us -uc")
    return sorted(source.parent.glob("*.deb"))


@pytest.fixture(scope="module")
def packages(builder, tarball):
    return build_packages(builder, unpack(builder, tarball))


@pytest.fixture(scope="module")
def released_packages(builder):
    source = builder.folder() / "released"
    source.mkdir()
    build(builder, source, f"git -C '{CHECKOUT}' archive {LAST_RELEASE} | tar -x")
    return build_packages(builder, source)


@pytest.fixture
def systemd(guest):
    with Systemd(guest) as running:
        running.run(f"mkdir {DATABASE} {DATABASE}/updates && touch {DATABASE}/status")
        yield running
        dpkg(running, "--purge", "collectd-rdma", "rdmastat")
        running.run(f"rm -f {SETTINGS}")


def dpkg(systemd, action, *arguments):
    options = f"--admindir={DATABASE} --force-depends --force-unsafe-io"
    systemd.run(f"dpkg {options} {action} {' '.join(map(str, arguments))}")


def test_debian_packages_install_and_start_nothing(guest, builder, packages, systemd):
    plugin, poller = packages
    lintian = build(builder, plugin.parent, "lintian --fail-on error,warning *.changes")
    assert lintian.stdout == ""
    for package, needs in (poller, set()), (plugin, {"collectd-core"}):
        depends = builder.run(["dpkg-deb", "--field", package, "Depends"]).stdout
        assert set(re.findall(r"(?:^|, )([\w-]+)", depends)) == {"libc6", "libmnl0"} | needs

    dpkg(systemd, "--install", *packages)

    run_main_job(guest, "/usr/bin/rdmastat")
    assert systemd.run("systemctl is-enabled rdmastat", check=False).stdout == "disabled\n"
    assert systemd.main_pid("rdmastat") == 0


def test_an_upgrade_restarts_the_service_and_a_removal_stops_it(
    guest, released_packages, packages, systemd
):
    def published():
        return systemd.run("cat /run/rdmastat/rdma.prom", check=False).stdout

    dpkg(systemd, "--install", *released_packages)
    # The release had the interval among the options.
    systemd.run(f"echo 'RDMASTAT_OPTIONS=\"-g user --deadline 30 0.2\"' > {SETTINGS}")
    systemd.run("systemctl enable --now rdmastat")
    assert "rdma_host_health" not in eventually(published, "the release's readings")

    dpkg(systemd, "--install", *packages)

    eventually(lambda: "rdma_host_health" in published(), "this version's readings")
    pid = systemd.main_pid("rdmastat")
    assert systemd.run(f"xargs -0 < /proc/{pid}/cmdline").stdout.endswith("--deadline 30 0.2\n")
    assert systemd.run("systemctl is-enabled rdmastat").stdout == "enabled\n"

    dpkg(systemd, "--remove", "collectd-rdma", "rdmastat")

    left = f"/proc/{pid} /run/rdmastat /usr/bin/rdmastat /usr/lib/collectd/rdma.so"
    assert systemd.run(f"ls -d {left}", check=False).stdout == ""
