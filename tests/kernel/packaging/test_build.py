"""The sources build in each way that a packager needs."""

import re
import shutil
from pathlib import Path

import pytest

from support.machine import WITH_OWN_MOUNTS
from support.product import CHECKOUT
from support.receivers import PRINT_VALUES, stock_collectd
from support.shipped import (
    CONTRIB,
    VERSION,
    build,
    files_under,
    fresh_checkout,
    source_files,
    unpack,
)
from support.tree import write

HEADERS = "/usr/include/collectd"
POLLER = {
    "usr/bin/rdmastat",
    "usr/share/bash-completion/completions/rdmastat",
    "usr/share/man/man1/rdmastat.1",
}
EL = "EL8 and EL9: RHEL, Rocky and Alma"
THIS = "tests/kernel/packaging/test_build.py"


def hiding(*folders):
    """A command prefix under which these folders are empty."""
    mounts = "".join(f"mount -t tmpfs none {folder} && " for folder in folders)
    return [*WITH_OWN_MOUNTS, "sh", "-c", f'{mounts}exec "$@"', "sh"]


def assert_compares(host, tree, stage):
    """The installed rdmacompare reads what the installed rdmastat writes."""
    tree.add_port("mlx5_0")
    report = f"{stage}/usr/bin/rdmastat -f json --deadline 30 --root {tree.root} --hostname"
    script = f"{{ {report} n1; {report} n2; }} | {stage}/usr/bin/rdmacompare"
    assert "n[1-2]" in host.run(script).stdout


def test_the_tarball_lacks_nothing_that_tests_run_needs(host, tarball):
    needed = {name for name in source_files(host) if not name.endswith(".gitignore")}
    assert needed - files_under(unpack(host, tarball)) == set()


def without_what_came_after_linux_5_3(header):
    """Commands, attributes and masks are only ever added at the end of their enums."""
    last = "RDMA_NLDEV_CMD_STAT_DEL", "RDMA_NLDEV_ATTR_DEV_DIM", "RDMA_COUNTER_MASK_QP_TYPE"
    for name in last:
        header, cuts = re.subn(rf"^(\t{name}\b[^\n]*\n).*?^}};", r"\1};", header, flags=re.M | re.S)
        assert cuts == 1
    return header


def test_distcheck_passes_with_old_kernel_headers(host, tarball):
    """Ubuntu 22.04 and 20.04, common on GPU clusters, have those of 5.15 and 5.4."""
    include, name = host.folder(), "rdma/rdma_netlink.h"
    header = without_what_came_after_linux_5_3(Path("/usr/include", name).read_text())
    write(include, {name: f'#pragma message "the old header"\n{header}'})

    flags = f"DISTCHECK_CONFIGURE_FLAGS='--enable-werror CPPFLAGS=-I{include}'"
    made = build(host, unpack(host, tarball), f"./configure && make distcheck {flags}")

    assert "the old header" in made.stderr


def test_without_the_headers_of_collectd_and_yajl_the_poller_is_built_alone(host, tarball):
    source, stage, bare = unpack(host, tarball), host.folder(), hiding(HEADERS, "/usr/include/yajl")
    advice = build(host, source, "./configure --prefix=/usr", bare).stdout
    assert "--with-collectd" in advice and "libyajl-dev" in advice
    build(host, source, f"make install DESTDIR={stage}", bare)
    assert files_under(stage) == POLLER
    assert VERSION in host.run([stage / "usr/bin/rdmastat", "--version"]).stdout


def test_the_readmes_commands_can_follow_a_plain_configure(host, tarball):
    source = unpack(host, tarball)
    build(host, source, "./configure && tests/lab/configure build")
    assert (source / "build/Makefile").exists()


def test_a_wrong_collectd_tree_stops_configure(host, tarball):
    with pytest.raises(RuntimeError, match="error: .*/nowhere"):
        build(host, unpack(host, tarball), "./configure --with-collectd=/nowhere")


def test_the_debs_pass_lintian_and_need_little(builder, debs):
    plugin, poller = debs
    lintian = build(builder, plugin.parent, "lintian --fail-on error,warning *.changes")
    assert lintian.stdout == ""
    for package, needs in (poller, {"libyajl2"}), (plugin, {"collectd-core"}):
        depends = builder.run(["dpkg-deb", "--field", package, "Depends"]).stdout
        assert set(re.findall(r"(?:^|, )([\w-]+)", depends)) == {"libc6", "libmnl0"} | needs
    listing = builder.run(["dpkg-deb", "--contents", plugin]).stdout
    assert " ./etc/collectd/collectd.conf.d/\n" in listing


def test_the_profile_makes_the_pollers_deb_where_there_is_no_collectd(host, tree, build_debs):
    (deb,) = build_debs(1, hiding(HEADERS))
    assert list(deb.parent.glob("*.deb")) == [deb]
    stage = host.folder()
    host.run(["dpkg-deb", "--extract", deb, stage])
    assert_compares(host, tree, stage)

    # The build above could see collectd-dev in dpkg's database. This copy of it lacks collectd.
    packages = Path("/var/lib/dpkg/status").read_text().split("\n\n")
    others = [package for package in packages if not package.startswith("Package: collectd")]
    write(stage, {"status": "\n\n".join(others)})
    check, control = ["dpkg-checkbuilddeps", f"--admindir={stage}"], CONTRIB / "debian/control"
    assert "collectd-dev" in host.run([*check, control], check=False).stderr
    host.run([*check, "-Ppkg.collectd-rdma.nocollectd", control])


def collectd_source_tree(folder):
    """Debian's headers, put back as a configured source tree has them."""
    shutil.copytree(f"{HEADERS}/core", folder / "src")
    shutil.copytree(f"{HEADERS}/liboconfig", folder / "src/liboconfig")
    (folder / "src/gnulib_config.h").touch()
    for header in folder.rglob("*.h"):
        header.write_bytes(header.read_bytes().replace(b'"collectd/core/', b'"'))
    return folder


def test_rpms_build_from_a_new_checkout_without_collectds_headers(host, tree, as_printed):
    source, home, stage = fresh_checkout(host), host.folder(), host.folder()
    collectd_source_tree(home / "collectd")

    def install(block):
        sudo = as_printed(source, EL, block, f"export HOME={home}", hiding(HEADERS))
        (package,) = sudo.take_installed()
        build(host, stage, f"rpm2cpio {package} | cpio -id")

    install(0)
    assert_compares(host, tree, stage)

    install(1)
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


def test_no_test_needs_git_which_a_tarball_lacks(host):
    """tests/mutate stands outside tests/run, and source_files() asks git only in a clone."""
    command = re.compile(r"""["'\s]git["'\s],?\s*["']?[-a-z]""")
    tests = [name for name in source_files(host) if name.startswith("tests/")]
    users = {
        name for name in tests if command.search((CHECKOUT / name).read_text(errors="replace"))
    }
    assert users - {"tests/packages.txt", THIS} == {"tests/mutate", "tests/support/shipped.py"}
