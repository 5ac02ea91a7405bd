"""A host's files, as the commands that make and change them in the simulator."""

import os
import shutil
from pathlib import Path
from typing import Mapping, NamedTuple, Union

from scenarios.drivers import BYTES_A_COUNT

# In the place of an errno: a read sleeps in the driver, or waits for the RTNL lock.
HANG, RTNL = -1, -2


class Symlink(NamedTuple):
    target: str  # from the root


class Rising(NamedTuple):
    """A counter that follows the clock."""

    per_second: int


Content = Union[str, int, Symlink, Rising, None]  # None is no such file


class Sysfs:
    def __init__(self) -> None:
        self.commands: list[str] = []

    def send(self, *fields: object) -> None:
        self.commands.append("\t".join(map(str, fields)))

    def put(self, path: str, content: Content) -> None:
        if isinstance(content, (str, int)):
            self.commands.append(f"write\t{path}\t{content}".replace("\n", "\t"))
        elif isinstance(content, Rising):
            self.send("rate", path, content.per_second)
        elif isinstance(content, Symlink):
            self.send("link", path, "../" * (path.count("/") - 1) + content.target[1:])
        else:
            self.send("remove", path)

    def load(self, root: Path) -> None:
        """Copy a saved tree, and let each port move a gigabyte a second."""
        for path in sorted((root / "sys").rglob("*")):
            name = f"/{path.relative_to(root)}"
            if path.is_symlink():
                self.send("link", name, os.readlink(path))
            elif path.is_dir():
                self.send("mkdir", name)
            elif path.name in BYTES_A_COUNT and path.read_text().strip().isdigit():
                self.put(name, path.read_text().strip())
                self.put(name, Rising(10**9 // BYTES_A_COUNT[path.name]))
            else:
                self.put(name, path.read_text(errors="replace").removesuffix("\n")[:4096])

    def save(self, root: Path) -> None:
        """Write the files out for `rdmastat --root`. Counters stand at 0, and no read fails."""
        for command in self.commands:
            verb, name, text = (command.split("\t", 2) + ["", ""])[:3]
            if not name.startswith(("/sys/", "/proc/")):
                continue
            path = root / name[1:]
            if verb in ("write", "rate", "link"):
                path.parent.mkdir(parents=True, exist_ok=True)
            if verb == "write":
                path.write_text(text.replace("\t", "\n") + "\n")
            elif verb == "rate":
                path.write_text("0\n")
            elif verb == "mkdir":
                path.mkdir(parents=True, exist_ok=True)
            elif verb == "rename":
                path.rename(path.with_name(text))
            elif verb == "remove" and path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif verb in ("remove", "link"):
                path.unlink(missing_ok=True)
            if verb == "link":
                path.symlink_to(text)


class Folder:
    """A directory that is told what it should hold, and sends only the differences.

    A name that starts with a slash lies elsewhere, and comes and goes with the directory.
    """

    def __init__(self, sysfs: Sysfs, path: str) -> None:
        self._sysfs, self.path = sysfs, path
        self._shown: Mapping[str, Content] = {}

    def show(self, files: Mapping[str, Content]) -> None:
        for name, content in {**dict.fromkeys(self._shown), **files}.items():
            if content != self._shown.get(name):
                self._sysfs.put(name if name[0] == "/" else f"{self.path}/{name}", content)
        self._shown = files

    def remove(self) -> None:
        if self._shown:
            self.show({name: file for name, file in self._shown.items() if name[0] != "/"})
            self._sysfs.put(self.path, None)
        self._shown = {}

    def rename(self, name: str) -> None:
        if self._shown:
            self._sysfs.send("rename", self.path, name)
        self.path = f"{self.path.rsplit('/', 1)[0]}/{name}"
