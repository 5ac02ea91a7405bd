"""What the project ships beside its programs: sources, configurations and documents."""

import re
import shutil
from pathlib import Path

from support.machine import Machine, Result
from support.product import CHECKOUT

CONTRIB = CHECKOUT / "contrib"
VERSION = re.findall(r"AC_INIT\(\[.*?\],\s*\[(.*?)\]", (CHECKOUT / "configure.ac").read_text())[0]
RELEASE = f"collectd-rdma-{VERSION}"

# Builds that are made to be installed once need not be fast, or checked by a sanitizer.
QUICK = "export CFLAGS=-O0 LDFLAGS= MAKEFLAGS=-j2"


def build(machine: Machine, folder: Path, script: str, under: list[str] = []) -> Result:
    """Run a script of build steps in a folder. `under` is a command prefix."""
    # Under `sh -e`, a command before && may fail unnoticed.
    lines = "".join(f"{{ {line}\n}} || exit\n" for line in script.splitlines() if line.strip())
    return machine.run([*under, "sh", "-c", f"{QUICK}; cd {folder}\n{lines}"], timeout=900)


def source_files(machine: Machine) -> list[str]:
    """What git tracks, or in a release tarball all but what the build and the tests have left."""
    if (CHECKOUT / ".git").exists():
        names = machine.run(["git", "-C", CHECKOUT, "ls-files"]).stdout.splitlines()
        return [name for name in names if (CHECKOUT / name).exists()]
    left = re.compile(r"^build/|cache(__)?/|^[^/]*(~|\.log)$")
    return sorted(name for name in files_under(CHECKOUT) if not left.search(name))


def fresh_checkout(machine: Machine) -> Path:
    """A copy of the sources, in a folder of its own beside which packages can be left."""
    folder = machine.folder() / "source"
    for name in source_files(machine):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(CHECKOUT / name, folder / name)
    return folder


def unpack(machine: Machine, tarball: Path) -> Path:
    folder = machine.folder()
    machine.run(["tar", "-xf", tarball, "-C", folder])
    return folder / RELEASE


def files_under(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def sample_config(name: str, replacements: dict[str, str] = {}) -> str:
    """A file of contrib/collectd, with a site's own names and ports put in."""
    text = (CONTRIB / "collectd" / name).read_text()
    for old, new in replacements.items():
        assert old in text, f"{name} has no {old}"
        text = text.replace(old, new)
    return text
