"""Builds run on the host, outside the checkout, by the commands that the manual prints."""

import tempfile
from pathlib import Path

import pytest

from support.machine import Host, write_script
from support.manual import Sudo, commands
from support.shipped import RELEASE, build, fresh_checkout, unpack


@pytest.fixture(scope="session")
def builder():
    """The host, working in a folder that a guest can read."""
    with tempfile.TemporaryDirectory(prefix="rdma-packaging-") as folder:
        Path(folder).chmod(0o755)
        yield Host(Path(folder))


@pytest.fixture(scope="session")
def as_printed(builder):
    """Runs a block of docs/deployment.md, and returns the stand-in for sudo that it has used."""

    def run(folder, heading, block=0, before="", under=[]):
        sudo = Sudo(builder.folder())
        # rpm does not know of Debian's packages, and has no database here.
        macros = f"--define '_dbpath {sudo.folder}' --define 'optflags -O0'"
        write_script(sudo.folder / "rpmbuild", f'exec /usr/bin/rpmbuild --nodeps {macros} "$@"')
        script = commands("docs/deployment.md", heading)[block]
        build(builder, folder, f"{sudo.preamble}{before}\n{script}", under)
        return sudo

    return run


@pytest.fixture(scope="session")
def tarball(builder):
    source = fresh_checkout(builder)
    build(builder, source, "autoreconf -i && ./configure && make dist")
    return source / f"{RELEASE}.tar.gz"


@pytest.fixture(scope="session")
def build_debs(builder, tarball, as_printed):
    def run(block, under=[]):
        # Unit tests have their own run.
        quick = "unset CFLAGS; export DEB_BUILD_OPTIONS='nocheck noopt noautodbgsym parallel=2'"
        source = unpack(builder, tarball)
        return as_printed(source, "Debian and Ubuntu", block, quick, under).take_installed()

    return run


@pytest.fixture(scope="session")
def debs(build_debs):
    """The plugin's and the poller's."""
    return build_debs(0)
