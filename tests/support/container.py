"""A real container in the guest, run by crun, that can use verbs."""

import json
from typing import Sequence

from support.guest import Guest
from support.machine import Process

# Its image is the guest's own programs.
SHARED_WITH_THE_HOST = ["/usr", "/etc", "/sys", "/run", "/dev/infiniband"]


def start_container(
    guest: Guest, cgroup: str, command: Sequence[str], memlock_bytes: int
) -> Process:
    """Runs a command as root, with PID, mount, UTS and IPC namespaces and no capabilities."""
    bundle = guest.run("mktemp -d /tmp/bundle.XXXXXX").stdout.strip()
    limit = {"type": "RLIMIT_MEMLOCK", "hard": memlock_bytes, "soft": memlock_bytes}
    config = {
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs"},
        "process": {
            "user": {"uid": 0, "gid": 0},
            "cwd": "/",
            "env": ["PATH=/usr/bin"],
            "args": command,
            "rlimits": [limit],
            "capabilities": {},
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
            *(
                {"destination": path, "type": "bind", "source": path, "options": ["rbind"]}
                for path in SHARED_WITH_THE_HOST
            ),
        ],
        "linux": {
            "cgroupsPath": cgroup,
            "resources": {"devices": [{"allow": True, "access": "rwm"}]},
            "namespaces": [{"type": kind} for kind in ("pid", "mount", "uts", "ipc")],
        },
    }
    guest.run(
        f"""set -e; cd {bundle}; cat > config.json; mkdir rootfs
        for directory in bin sbin lib lib64; do ln -s usr/$directory rootfs; done
        """,
        stdin=json.dumps(config),
    )
    crun = ["crun", "--root", f"{bundle}/state", "run", "--no-pivot", "--bundle", bundle, "test"]
    return guest.start(crun)
