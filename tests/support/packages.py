"""Debian packages under real dpkg and systemd in the guest, and those of the last release.

tests/released/debs has what an upgrade sees of the release's packages: their control files, their
maintainer scripts, the unit, and the names of their other files. See tests/tools/record-upgrade.
"""

import shutil
from pathlib import Path

from support.guest import Guest
from support.machine import Machine
from support.systemd import Systemd

RECORDED = Path(__file__).resolve().parents[1] / "released/debs"
# An empty one for dpkg, which would take long to read the host's under emulation.
DATABASE = "/run/dpkg"
UNIT = "lib/systemd/system/rdmastat.service"
SCRIPTS = "preinst", "postinst", "prerm", "postrm"
# To dpkg and systemd, the release's poller is only a process that keeps running.
POLLER = "#!/bin/sh\nexec sleep infinity\n"


class Debian(Systemd):
    """Our packages are purged at the end of the `with` block."""

    def __init__(self, guest: Guest, units: dict[str, str] = {}) -> None:
        super().__init__(guest, units)
        self.run(f"mkdir {DATABASE} {DATABASE}/updates && touch {DATABASE}/status")

    def dpkg(self, action: str, *arguments: object) -> None:
        # A slim container's configuration would leave out the examples.
        options = f"--admindir={DATABASE} --force-depends --force-unsafe-io '--path-include=*'"
        self.run(f"dpkg {options} {action} {' '.join(map(str, arguments))}")

    def __enter__(self) -> "Debian":
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.dpkg("--purge", "collectd-rdma", "rdmastat")
        finally:
            super().__exit__(*exception)


def record_deb(machine: Machine, deb: Path) -> None:
    stage, folder = machine.folder() / "stage", RECORDED / deb.name.split("_")[0]
    machine.run(["dpkg-deb", "--raw-extract", deb, stage])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in *(f"DEBIAN/{name}" for name in ("control", "conffiles", *SCRIPTS)), UNIT:
        if (stage / name).exists():
            shutil.copyfile(stage / name, folder / Path(name).name)
    shutil.rmtree(stage / "DEBIAN")
    files = sorted(str(path.relative_to(stage)) for path in stage.rglob("*") if path.is_file())
    (folder / "files").write_text("".join(f"{name}\n" for name in files))


def replay_deb(machine: Machine, package: str) -> Path:
    """A package that dpkg treats as it would the release's. Most of its files are empty."""
    stage, folder = machine.folder() / package, RECORDED / package
    shutil.copytree(folder, stage / "DEBIAN", ignore=shutil.ignore_patterns("files", "*.service"))
    for name in (folder / "files").read_text().splitlines():
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).touch()
    if (stage / UNIT).exists():
        shutil.copyfile(folder / Path(UNIT).name, stage / UNIT)
        (stage / "usr/bin/rdmastat").write_text(POLLER)
    for path in *stage.glob("usr/bin/*"), *stage.glob("DEBIAN/p*"):
        path.chmod(0o755)
    machine.run(["dpkg-deb", "--root-owner-group", "--build", stage])
    return stage.with_suffix(".deb")
