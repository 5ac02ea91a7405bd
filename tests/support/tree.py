"""Small saved sysfs trees, for `rdmastat --root` and the plugin's `Root`."""

import os
from pathlib import Path
from typing import Mapping

ACTIVE_PORT = {
    "state": "4: ACTIVE",
    "phys_state": "5: LinkUp",
    "rate": "100 Gb/sec (4X EDR)",
    "link_layer": "InfiniBand",
    "lid": "0xc",
}


def write(folder: Path, files: Mapping[str, object]) -> None:
    """Write one line to each file; None removes it.

    As in sysfs, a reader that keeps the file open sees the new value, and never an empty file.
    """
    for name, value in files.items():
        path = folder / name
        if value is None:
            path.unlink(missing_ok=True)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        line = f"{value}\n".encode()
        with path.open("r+b", buffering=0) as file:
            # Newlines cover the tail of a longer old value until it is cut off.
            file.write(line.ljust(path.stat().st_size, b"\n"))
            file.truncate(len(line))


def link(path: Path, target: Path) -> None:
    """Make a relative link to a folder, as sysfs has them. Folders that are missing are made."""
    target.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


class Tree:
    """A root folder that has an empty sys/class until ports are added."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.devices = root / "sys/class/infiniband"
        self.devices.parent.mkdir(parents=True, exist_ok=True)

    def add_port(
        self,
        device: str,
        port: int = 1,
        *,
        counters: Mapping[str, object] = {},
        hw_counters: Mapping[str, object] = {},
        counters_ext: Mapping[str, object] = {},
        **attributes: object,
    ) -> Path:
        """Add an active port and return its folder. Attributes replace those of ACTIVE_PORT."""
        files: dict[str, object] = {**ACTIVE_PORT, **attributes}
        files |= {f"counters/{name}": value for name, value in counters.items()}
        files |= {f"hw_counters/{name}": value for name, value in hw_counters.items()}
        files |= {f"counters_ext/{name}": value for name, value in counters_ext.items()}

        # A running reader must never find half a device.
        folder = self.devices / device
        draft = folder if folder.exists() else self.root / "draft"
        write(draft, {"node_guid": "0000:0000:0000:0001", "fw_ver": "1.2.3"})
        write(draft / f"ports/{port}", files)
        self.devices.mkdir(exist_ok=True)
        draft.rename(folder)
        return folder / f"ports/{port}"
