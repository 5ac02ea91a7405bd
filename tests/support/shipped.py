"""What the project ships beside its programs: sources, configurations and documents."""

import re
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
    return machine.run([*under, "sh", "-ec", f"{QUICK}; cd {folder}; {script}"], timeout=900)


def clone(machine: Machine) -> Path:
    """A git clone of what is committed, outside the checkout, ready for ./configure."""
    folder = machine.folder()
    build(machine, folder, f"git clone -q '{CHECKOUT}' . && autoreconf -i")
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


def code_blocks(page: str, language: str) -> list[str]:
    """The blocks of a page of docs/ that are marked as that language."""
    text = (CHECKOUT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)
