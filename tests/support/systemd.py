"""Real systemd in the guest, as the first process of a PID namespace, with only a test's units."""

from support.guest import Guest
from support.machine import Result, eventually

CGROUP = "/sys/fs/cgroup/service-test"
# systemd's /run, as the rest of the guest sees it. Only on a tmpfs does it clean up after a unit.
RUN = "/run/service-test"


class Systemd:
    """Runs to the end of the `with` block. `units` are texts, by their relative path."""

    def __init__(self, guest: Guest, units: dict[str, str] = {}) -> None:
        self._guest = guest
        folder = guest.folder()
        targets = dict.fromkeys(["sysinit.target", "basic.target", "default.target"], "[Unit]\n")
        for name, text in (targets | units).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        (folder / "start").write_text(
            f"""set -e
            mkdir -p {RUN} && cp -a /run/lab {RUN} && mount --bind {RUN} /run
            umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup
            mount -t tmpfs none /etc/systemd/system
            mount -t tmpfs none /lib/systemd/system
            # The policy of a container's image would keep packages from their services.
            [ ! -e /usr/sbin/policy-rc.d ] || mount --bind /bin/true /usr/sbin/policy-rc.d
            exec env container=test SYSTEMD_UNIT_PATH={folder}: SYSTEMD_GENERATOR_PATH=/none \\
                /lib/systemd/systemd --log-target=null
            """
        )
        self._process = guest.start(
            f"""set -e
            mkdir {CGROUP} && echo $$ > {CGROUP}/cgroup.procs
            exec unshare --pid --cgroup --mount-proc --kill-child sh {folder}/start
            """
        )
        listens = ["test", "-S", f"{RUN}/systemd/private"]
        eventually(lambda: guest.run(listens, check=False).status == 0, "systemd to start")

    def run(self, script: str, check: bool = True) -> Result:
        """Run a script where systemd is the first process."""
        unshare = self._process.pid
        enter = f"--mount=/proc/{unshare}/ns/mnt", f"--pid=/proc/{unshare}/ns/pid_for_children"
        return self._guest.run(["nsenter", *enter, "sh", "-ec", script], check=check, timeout=300)

    def main_pid(self, unit: str) -> int:
        """0 for a unit that does not run."""
        return int(self.run(f"systemctl show --property MainPID --value {unit}").stdout)

    def __enter__(self) -> "Systemd":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.__exit__()
        remove = f"find {CGROUP} -depth -type d -exec rmdir {{}} +"
        eventually(lambda: self._guest.run(remove, check=False).status == 0, "systemd to end")
        self._guest.run(["rm", "-r", RUN])
