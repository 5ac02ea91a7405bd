"""The release tarball builds in each way that a packager needs."""

import re
import shutil
from pathlib import Path

import pytest

from support.machine import WITH_OWN_MOUNTS, Host
from support.receivers import PRINT_VALUES, stock_collectd
from support.shipped import RELEASE, VERSION, build, clone, files_under, unpack
from support.tree import write

HEADERS = "/usr/include/collectd"
HIDE = f'mount -t tmpfs none {HEADERS} && exec "$@"'
WITHOUT_HEADERS = [*WITH_OWN_MOUNTS, "sh", "-c", HIDE, "sh"]
POLLER = {
    "usr/bin/rdmastat",
    "usr/share/bash-completion/completions/rdmastat",
    "usr/share/man/man1/rdmastat.1",
}


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("release"))
    source = clone(host)
    build(host, source, "./configure && make distcheck")
    return source / f"{RELEASE}.tar.gz"


def test_distcheck_passes_and_the_tarball_lacks_nothing(host, tarball):
    committed = host.run(["git", "-C", tarball.parent, "ls-files"]).stdout.splitlines()
    needed = {name for name in committed if "/." not in f"/{name}"}
    assert needed - files_under(unpack(host, tarball)) == set()


def test_without_collectds_headers_the_poller_is_built_alone(host, tarball):
    source, stage = unpack(host, tarball), host.folder()
    configure = build(host, source, "./configure --prefix=/usr", WITHOUT_HEADERS)
    assert "--with-collectd" in configure.stdout + configure.stderr, "it says how to get the plugin"
    build(host, source, f"make install DESTDIR={stage}", WITHOUT_HEADERS)
    assert files_under(stage) == POLLER
    assert VERSION in host.run([stage / "usr/bin/rdmastat", "--version"]).stdout


def test_the_readmes_commands_can_follow_a_plain_configure(host):
    source = clone(host)
    build(host, source, "./configure && tests/lab/configure build")
    assert (source / "build/Makefile").exists()


def test_a_wrong_collectd_tree_stops_configure(host, tarball):
    with pytest.raises(RuntimeError, match="error: .*/nowhere"):
        build(host, unpack(host, tarball), "./configure --with-collectd=/nowhere")


def without_what_came_after_linux_5_3(header):
    """Commands, attributes and masks are only ever added at the end of their enums."""
    last = "RDMA_NLDEV_CMD_STAT_DEL", "RDMA_NLDEV_ATTR_DEV_DIM", "RDMA_COUNTER_MASK_QP_TYPE"
    for name in last:
        header, cuts = re.subn(rf"^(\t{name}\b[^\n]*\n).*?^}};", r"\1};", header, flags=re.M | re.S)
        assert cuts == 1
    return header


def test_old_kernel_headers_will_do(host, tarball):
    """Ubuntu 22.04 and 20.04, common on GPU clusters, have those of 5.15 and 5.4."""
    include, name = host.folder(), "rdma/rdma_netlink.h"
    write(
        include, {name: without_what_came_after_linux_5_3(Path("/usr/include", name).read_text())}
    )

    source = unpack(host, tarball)
    build(host, source, f"./configure --enable-werror CPPFLAGS=-I{include} && make check")

    assert str(include / name) in (source / "src/kernel/.deps/nldev.Po").read_text()


def collectd_source_tree(folder):
    """Debian's headers, put back as a configured source tree has them."""
    shutil.copytree(f"{HEADERS}/core", folder / "src")
    shutil.copytree(f"{HEADERS}/liboconfig", folder / "src/liboconfig")
    (folder / "src/gnulib_config.h").touch()
    for header in folder.rglob("*.h"):
        header.write_bytes(header.read_bytes().replace(b'"collectd/core/', b'"'))
    return folder


def test_rpms_build_against_a_collectd_source_tree(host, tree, tarball):
    collectd, top, stage = collectd_source_tree(host.folder()), host.folder(), host.folder()
    macros = {"_topdir": top, "_dbpath": top / "db", "collectd_source": collectd, "optflags": "-O0"}
    defines = " ".join(f"--define '{name} {value}'" for name, value in macros.items())
    # rpm does not know of Debian's packages.
    build(host, top, f"rpmbuild -tb --nodeps {defines} {tarball}", WITHOUT_HEADERS)

    packages = sorted(top.glob("RPMS/*/*.rpm"))
    assert [package.name.split(f"-{VERSION}-")[0] for package in packages] == [
        "collectd-rdma",
        "rdmastat",
    ]
    for package in packages:
        build(host, stage, f"rpm2cpio {package} | cpio -id")
    tree.add_port("mlx5_0")
    output = host.run([stage / "usr/bin/rdmastat", "-f", "putval", "--root", tree.root]).stdout
    assert "/rdma_port-mlx5_0-1/gauge-state" in output

    (plugin,) = stage.glob("usr/lib*/collectd/rdma.so")
    config = f"""
        PluginDir "{plugin.parent}"
        Include "{stage}/etc/collectd.d/rdma.conf"
        <Plugin rdma>
          Root "{tree.root}"
        </Plugin>
        PluginDir "/usr/lib/collectd"
    """
    stock_collectd(host, config + PRINT_VALUES).stderr.until("rdma_port-mlx5_0-1/gauge-state .*:4")
