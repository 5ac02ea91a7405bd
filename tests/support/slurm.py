"""A real Slurm in the guest: one node, two users, and hooks that a test can fill."""

import shlex
from typing import Literal, Sequence

from support.guest import Guest
from support.machine import Process, Result, eventually
from support.product import RDMASTAT

NODE = "guest"
USERS = {"alice": 2001, "bob": 2002}
HOME = "/run/slurm"
JOBS = "/run/jobs"  # where jobs start, and may write
CGROUPS = "/sys/fs/cgroup"
CONTROLLERS = ["cpuset", "cpu", "memory"]
# A job inherits the limit of its submitter, as far as that of slurmd allows.
AMPLE_MEMLOCK = ["prlimit", f"--memlock={256 << 20}"]

Hook = Literal["prolog", "epilog", "health"]

CONFIG = f"""
ClusterName=lab
SlurmctldHost={NODE}(127.0.0.1)
SlurmUser=root
StateSaveLocation={HOME}/ctld
SlurmdSpoolDir={HOME}/d
SlurmctldLogFile={HOME}/ctld.log
SlurmdLogFile={HOME}/d.log
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
MpiDefault=none
MailProg=/bin/true
Prolog={HOME}/prolog
Epilog={HOME}/epilog
HealthCheckProgram={HOME}/health
NodeName={NODE} NodeAddr=127.0.0.1 CPUs=8 RealMemory=1000
PartitionName=p Nodes={NODE} Default=YES State=UP
"""

# Without systemd, the controllers must be handed down by hand.
SET_UP = f"""
    set -e
    mkdir -p /run/munge {HOME}/ctld {HOME}/d {JOBS} /etc/slurm {CGROUPS}/system.slice
    chmod 1777 {JOBS} /dev/shm
    cp /etc/hosts /etc/passwd /etc/group {HOME}
    echo '127.0.0.1 localhost {NODE}' > /etc/hosts
    printf '%s\\n' {" ".join(f"{u}:x:{n}:{n}::{JOBS}:/bin/sh" for u, n in USERS.items())} \\
        >> /etc/passwd
    printf '%s\\n' {" ".join(f"{user}:x:{uid}:" for user, uid in USERS.items())} >> /etc/group
    for cgroup in {CGROUPS} {CGROUPS}/system.slice; do
        echo {" ".join(f"+{c}" for c in CONTROLLERS)} > $cgroup/cgroup.subtree_control
    done
    printf 'CgroupPlugin=cgroup/v2\\nIgnoreSystemd=yes\\n' > /etc/slurm/cgroup.conf
    cat > /etc/slurm/slurm.conf
    for hook in prolog epilog health; do echo '#!/bin/sh' > {HOME}/$hook; done
    chmod +x {HOME}/prolog {HOME}/epilog {HOME}/health
    head -c 128 /dev/urandom > /run/munge/key
    chmod 600 /run/munge/key
    install {RDMASTAT} /usr/local/bin/rdmastat
"""

TEAR_DOWN = f"""
    echo 1 > {CGROUPS}/system.slice/cgroup.kill
    until find {CGROUPS}/system.slice -type d -delete 2> /dev/null; do sleep 0.1; done
    echo {" ".join(f"-{c}" for c in CONTROLLERS)} > {CGROUPS}/cgroup.subtree_control
    cp {HOME}/hosts {HOME}/passwd {HOME}/group /etc
    rm -rf {HOME} {JOBS} /run/munge /usr/local/bin/rdmastat
"""


class Slurm:
    """Its node is in `state` when this returns. The built rdmastat is in /usr/local/bin.

    `config` is more of slurm.conf. The `health` hook runs when slurmd starts, and with
    "HealthCheckInterval=N" every N seconds. A `with` block ends the daemons and their jobs.
    """

    def __init__(
        self, guest: Guest, config: str = "", health: str = "", state: str = "idle"
    ) -> None:
        self._guest = guest
        self._daemons: list[Process] = []
        guest.run(SET_UP, stdin=f"{CONFIG}{config}\n")
        self.set_hook("health", health)
        try:
            files = [f"--{name}-file=/run/munge/{name}" for name in ("key", "seed", "pid")]
            self._start("munged", "--foreground", "--force", *files)
            guest.run("until [ -S /run/munge/munge.socket.2 ]; do sleep 0.1; done")
            self._start("slurmctld", "-D")
            self._start(*AMPLE_MEMLOCK, "slurmd", "-D")
            self.await_state(state)
        except BaseException:
            self.close()
            raise

    def _start(self, *command: str) -> None:
        self._daemons.append(self._guest.start(command))

    def set_hook(self, hook: Hook, script: str) -> None:
        """Make a shell script the hook. slurmd runs it as root, and gives it no PATH."""
        path = f"{HOME}/{hook}"
        replace = f"cat > {path}.new && chmod +x {path}.new && mv {path}.new {path}"
        self._guest.run(replace, stdin=f"#!/bin/sh\n{script}\n")

    def run(self, user: str, command: Sequence[object], check: bool = True) -> Result:
        """Run a command, such as srun, as one of USERS, with a memlock limit that jobs inherit."""
        uid = USERS[user]
        prefix = [*AMPLE_MEMLOCK, "env", f"--chdir={JOBS}", f"HOME={JOBS}"]
        prefix += ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        return self._guest.run([*prefix, *command], check=check)

    def submit(self, user: str, script: str, *options: object) -> str:
        """Queue a shell script with sbatch, and return the job's id."""
        return self.run(user, ["sbatch", "--parsable", *options, f"--wrap={script}"]).stdout.strip()

    def output(self, job: str) -> str:
        """What a job has printed so far."""
        return self._guest.run(["cat", f"{JOBS}/slurm-{job}.out"], check=False).stdout

    def await_end(self, job: str) -> None:
        """Wait until the job has left the queue, which is after its epilog."""
        # Under emulation, asking without a pause takes a CPU from the job.
        queue = "sleep 0.5; squeue --noheader --format=%i"
        eventually(
            lambda: job not in self._guest.run(queue).stdout.split(), f"job {job} to end", 300
        )

    def node(self) -> tuple[str, str]:
        """The node's state, such as "idle", "mix", "drng" or "drain", and its reason."""
        line = self._guest.run(["sinfo", "--noheader", "--format=%t %E"], check=False).stdout
        state, _, reason = line.strip().partition(" ")
        return state, reason

    def await_state(self, state: str) -> None:
        try:
            eventually(lambda: self.node()[0] == state, f"the node to be {state}")
        except TimeoutError as error:
            logs = self._guest.run(f"tail -n 15 {HOME}/*.log").stdout
            raise TimeoutError(f"{error}; it is {self.node()}\n{logs}") from None

    def control(self, command: str) -> None:
        """Run a command of scontrol, such as "update NodeName=guest State=RESUME"."""
        self._guest.run(["scontrol", *shlex.split(command)])

    def close(self) -> None:
        for daemon in self._daemons:
            daemon.kill()
        self._guest.run(TEAR_DOWN)

    def __enter__(self) -> "Slurm":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
