"""The manual's own text, for tests that run its commands as printed."""

import re
from pathlib import Path

from support.machine import write_script
from support.product import CHECKOUT

# A test installs nothing on its host. So a package that a command names must be installed already,
# or be a file, and what it would have installed is noted in the file `installed` beside this one.
SUDO = """set -e
case "$1 $2" in
"apt-get install" | "dnf install")
    manager=$1
    shift 2
    for package; do
        case $manager:$package in
        *.deb | *.rpm) realpath -e "$package" >>"${0%/*}/installed" ;;
        apt-get:*) test -e "/var/lib/dpkg/info/$package.list" ||
            test -e "/var/lib/dpkg/info/$package:amd64.list" ;;
        esac
    done ;;
"dnf config-manager") ;;
*) exec "$@" ;;
esac
"""


def section(page: str, heading: str) -> str:
    """The text under a heading, up to the next one. `page` is relative to the checkout."""
    text = (CHECKOUT / page).read_text()
    pattern = rf"^#+ {re.escape(heading)}\n((?:```.*?^```\n|[^#\n][^\n]*\n|\n)*)"
    found = re.search(pattern, text, re.M | re.S)
    assert found, f"{page} has no heading {heading!r}"
    return found[1]


def blocks(page: str, language: str, heading: str = "") -> list[str]:
    """The blocks that are marked as that language, under a heading or on the whole page."""
    text = section(page, heading) if heading else (CHECKOUT / page).read_text()
    found = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)
    return [block for kind, block in found if kind == language]


def commands(page: str, heading: str) -> list[str]:
    return blocks(page, "sh", heading)


class Sudo:
    """A stand-in for sudo, for scripts that begin with `preamble`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        write_script(folder / "sudo", SUDO)
        self.preamble = f'PATH="{folder}:$PATH"\n'

    def take_installed(self) -> list[Path]:
        """The files of packages that were to be installed since the last call."""
        log = self.folder / "installed"
        files = [Path(line) for line in log.read_text().splitlines()]
        log.unlink()
        return files
