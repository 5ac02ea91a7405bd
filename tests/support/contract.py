"""The names that users build on, as a build offers them on a fixed scene.

A section of the contract is a set of pairs: a subject, such as a collectd plugin instance or a
place in the JSON report, and one name that it has. tests/tools/record-contract writes them down.
"""

import json
import re
import textwrap
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from support import gpud
from support.either import GROUPINGS
from support.guest import Guest
from support.machine import Host
from support.owners import HookedDevice, Verbs
from support.product import PATIENT, RDMASTAT, Collectd, rdmastat
from support.standin import ACTIVE, DOWN, GBPS, Adapter, StandIns

Name = tuple[str, str]

RELEASED = Path(__file__).resolve().parents[1] / "kernel/released_contract.txt"

FORMATS = ["table", "json", "putval", "graphite", "influx", "prometheus"]
TIMES = ["0.5", "500ms", "2s", "1m"]
PATTERNS = ["a0", "a*", "/^a[01]/"]
# Each option's flags and plugin key, and values to try them with.
OPTIONS: dict[str, list[str]] = {
    "-f --format": FORMATS,
    "-o --output": ["report"],
    "--hostname": ["node1"],
    "--prefix": ["rdma."],
    "-d --device Device": [*PATTERNS, "a0:1"],
    "-x --exclude-device ExcludeDevice": [*PATTERNS, "a0:1"],
    "IgnoreSelected": ["true", "false"],
    "-m --metric Metric": PATTERNS,
    "--exclude-metric ExcludeMetric": PATTERNS,
    "--preset Preset": ["all", "lean"],
    "-g --group-by GroupBy": [*GROUPINGS, "none"],
    "--group-devices GroupDevices": ["true", "false"],
    "--max-groups MaxGroups": ["5"],
    "--qp-interval QPInterval": TIMES,
    "--peak-interval PeakInterval": ["10ms"],
    "--deadline Deadline": TIMES,
    "--gpu GPUAddress": ["@rdma-contract"],
    "GPU": ["true", "false"],
    "--root Root": ["/"],
    "--source Source": ["auto", "sysfs"],
}
SWITCHES = ["--qps", "--gpu", "--check", "-h", "--help", "-V", "--version"]

MLX5 = """
    rx_write_requests out_of_buffer out_of_sequence packet_seq_err local_ack_timeout_err
    rnr_nak_retry_err req_transport_retries_exceeded roce_adp_retrans np_cnp_sent rp_cnp_handled
    np_ecn_marked_roce_packets
""".split()
PAUSES = ["rx_pause_ctrl_phy", "tx_pause_ctrl_phy", "tx_pause_storm_error_events"]
PAUSES += [f"{way}_prio{priority}_pause" for way in ("rx", "tx") for priority in range(8)]
# The release took tx_drops from a file that mlx5 leaves at 0 on Ethernet. It counts them here.
ETHTOOL = [*PAUSES, "tx_discards_phy"]
DEVICES = ["ib0", "roce0", "hook0"]
CGROUPS = "/sys/fs/cgroup"
PLACES = [
    "system.slice/slurmstepd.scope/job_815/step_0",
    "kubepods/pod0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192/" + "5d" * 32,
]
GPU_ADDRESS = "@rdma-contract"


@dataclass
class Scene:
    host: Host
    guest: Guest
    pids: list[int]
    polls: int  # how long a section looks for names that need several polls

    def without_pids(self, text: str) -> str:
        return re.sub(rf"(?<=-)({'|'.join(map(str, self.pids))})\b", "PID", text)

    def lines(self, form: str, *more: object) -> Iterator[str]:
        """What the poller prints with everything switched on."""
        flags = [f"--device={name}" for name in DEVICES] + [f"--group-by={g}" for g in GROUPINGS]
        flags += ["--hostname=node1", "--group-devices=true", f"--gpu={GPU_ADDRESS}"]
        flags += ["--peak-interval=50ms"]
        command = [RDMASTAT, "-f", form, *PATIENT, *flags, *more, 0.2, self.polls]
        with self.guest.start(command) as poller, suppress(EOFError):
            yield from poller.stdout.lines()


@contextmanager
def fixed_scene(host: Host, guest: Guest, polls: int) -> Iterator[Scene]:
    """Two stand-ins, and a Soft-RoCE device that a Slurm job and a pod use, each with a GPU."""
    with ExitStack() as stack:
        standins, counters = StandIns(guest), dict.fromkeys(MLX5, 1)
        stack.callback(standins.remove_all)
        standins.add(
            Adapter("ib0", hw=counters, pma={}, device_hw={"submitted_cmds": 1, "tx_pkts": 1}),
            Adapter("roce0", hw=counters, pma={}, ethtool=dict.fromkeys(ETHTOOL, 1)),
        )
        device = HookedDevice(guest, 0)
        stack.callback(device.remove)
        stack.callback(guest.run, f"find {CGROUPS} -mindepth 1 -type d -delete")
        stack.callback(guest.kill_processes, list(guest.processes))
        device.set(attributes=1)
        device.bind_sets_by_pid()

        pids = []
        for place in PLACES:
            opens = "open hook0", "qp 1 rts", "mr 4096"
            pids.append(Verbs(guest, *opens, user="nobody").pid)
            folder = f"{CGROUPS}/{place}"
            guest.run(f"mkdir -p {folder} && echo {pids[-1]} > {folder}/cgroup.procs")
            device.count(pids[-1], completer_retry_err=1)

        gpus = json.dumps([{"bus_id": "00000000:10:00.0", "uses": [[pid] for pid in pids]}])
        daemon = guest.start(["python3", "-ISB", gpud.__file__, GPU_ADDRESS, "2.13", gpus])
        daemon.stdout.until("ready")
        yield Scene(host, guest, pids, polls)


def _spellings(flags: bool) -> Iterator[Name]:
    for spellings, values in OPTIONS.items():
        for spelling in spellings.split():
            if spelling.startswith("-") == flags:
                yield from ((spelling, value) for value in values)


def flags(scene: Scene) -> Iterator[Name]:
    """Those that the poller accepts. With --version it goes no further than to read them."""

    def accepts(*args: str) -> bool:
        return rdmastat(scene.host, *args, "--version", check=False).status == 0

    assert not accepts("--no-such-flag") and not accepts("--preset=no-such-value")
    for flag, value in _spellings(flags=True):
        if accepts(f"{flag}={value}") if flag.startswith("--") else accepts(flag, value):
            yield flag, value
    yield from (("without a value", flag) for flag in SWITCHES if accepts(flag))


def plugin_keys(scene: Scene) -> Iterator[Name]:
    """Those of which the plugin logs no error."""
    tried = [*_spellings(flags=False), ("NoSuchKey", "x"), ("Preset", "no-such-value")]
    lines = [f'{key} "{value}"' for key, value in tried]
    with Collectd(scene.guest, "\n".join([*lines, 'LastKey "x"'])) as collectd:
        collectd.process.stderr.until("LastKey")
        errors = [line.split("expected")[0] for line in collectd.log if line.startswith("[error]")]
    accepted = [
        (key, value)
        for key, value in tried
        if not any(re.search(rf"\b{key}\b", line) and f'"{value}"' in line for line in errors)
    ]
    assert not set(accepted) & set(tried[-2:])
    yield from accepted


def exit_statuses(scene: Scene) -> Iterator[Name]:
    cases: dict[str, list[object]] = {
        "a report": [],
        "a count of reports": [0.1, 2],
        "--check": ["--check"],
        "--help": ["--help"],
        "--version": ["--version"],
        "no device": ["-d", "absent"],
        "no device, with an interval": ["-d", "absent", "-f", "json", 0.1, 2],
        "no device, with --check": ["-d", "absent", "--check"],
        "an output that cannot be written": ["-o", "/run/absent/report"],
        "an unknown flag": ["--no-such-flag"],
        "a bad value": ["-f", "no-such-format"],
        "a bad interval": ["soon"],
    }
    for case, args in cases.items():
        yield case, str(rdmastat(scene.guest, *PATIENT, *args, check=False).status)
    for number in 2, 15:
        poller = scene.guest.start([RDMASTAT, "-f", "json", 0.2])
        poller.stdout.line()
        yield f"signal {number}", str(poller.stop(number).status)


def _identifier(scene: Scene, identifier: str) -> Name:
    plugin, rest = scene.without_pids(identifier).split("/")
    kind, instance = rest.split("-", 1)
    return f"{plugin}/{kind}", instance


def plugin(scene: Scene) -> Iterator[Name]:
    lines = [f'Device "{name}"' for name in DEVICES] + [f'GroupBy "{g}"' for g in GROUPINGS]
    lines += ["GroupDevices true", "GPU true", f'GPUAddress "{GPU_ADDRESS}"', 'PeakInterval "50ms"']
    with Collectd(scene.guest, "\n".join(lines)) as collectd:
        for _ in range(scene.polls):
            yield from (_identifier(scene, name) for name in collectd.next())


def putval(scene: Scene) -> Iterator[Name]:
    for line in scene.lines("putval"):
        yield _identifier(scene, line.split('"')[1].removeprefix("node1/"))


def graphite(scene: Scene) -> Iterator[Name]:
    for line in scene.lines("graphite"):
        yield _identifier(scene, line.split()[0].removeprefix("node1.").replace(".", "/"))


def _keys(path: str, value: Any) -> Iterator[Name]:
    if isinstance(value, list):
        for item in value:
            which = item.get("group_by", "") if isinstance(item, dict) else ""
            yield from _keys(f"{path}[{which}]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path, f'"{key}"' if isinstance(item, str) else key
            yield from _keys(f"{path}.{key}", item)


def json_keys(scene: Scene) -> Iterator[Name]:
    """Keys whose values are text are in quotes."""
    for line in scene.lines("json", "--qps"):
        yield from _keys("report", json.loads(line))


def influx(scene: Scene) -> Iterator[Name]:
    """InfluxDB refuses a field that changes its type, so integers are told from floats."""
    for line in scene.lines("influx"):
        head, fields, _ = re.split(r"(?<!\\) ", line)
        measurement = head.split(",")[0]
        yield from ((f"{measurement} tags", tag) for tag in re.findall(r",(\w+)=", head))
        for name, value in (field.split("=") for field in fields.split(",")):
            yield f"{measurement} {'integers' if value.endswith('i') else 'floats'}", name


def prometheus(scene: Scene) -> Iterator[Name]:
    """Each metric's type, and its labels."""
    for line in scene.lines("prometheus"):
        if match := re.match(r"# TYPE (\S+) (\S+)", line):
            yield match[1], f"({match[2]})"
        elif match := re.match(r"(\w+)\{", line):
            yield from ((match[1], label) for label in re.findall(r'[{,](\w+)="', line))


def _titles(lines: Iterator[str]) -> Iterator[Name]:
    """The titles of each table, which is known by its first."""
    for line in lines:
        if re.fullmatch(r" *[A-Z]{2}[A-Z%/ -]*", re.sub("(Gb|pkt)?/s", "", line)):
            titles = re.findall(r"[RT]X (?:Gb|pkt)/s|MEM BUSY%|PER SECOND|\S+", line)
            yield from ((titles[0], title) for title in titles)


def tables(scene: Scene) -> Iterator[Name]:
    yield from _titles(scene.lines("table", "--qps"))


def table_of_metrics(scene: Scene) -> Iterator[Name]:
    yield from _titles(scene.lines("table", "-m", "tx_pkts", "-m", "qp"))


def notifications(scene: Scene) -> Iterator[Name]:
    """For each event: the severity, and plugin/plugin_instance/type/type_instance."""
    events = {
        "link down": f"ib0:1 state {DOWN}",
        "link up": f"ib0:1 state {ACTIVE}",
        "speed falls": f"ib0:1 speed {GBPS[40]}",
        "counter saturates": "ib0:1 pma symbol_error 65535",
        "not responding": "ib0 hang all",
        "responding again": "ib0 hang none",
    }
    undo = ["ib0 hang none", f"ib0:1 speed {GBPS[100]}", "ib0:1 pma symbol_error 0"]
    standins = StandIns(scene.guest)
    with ExitStack() as stack:
        stack.callback(standins.do, f"ib0:1 state {ACTIVE}", *undo)
        collectd = stack.enter_context(Collectd(scene.guest, 'Device "ib0"\nDeadline 3'))
        stack.callback(standins.do, "ib0 hang none")
        collectd.until(lambda poll: poll["rdma_port-ib0-1/gauge-state"])
        for event, command in events.items():
            standins.do(command)
            # On a busy machine, a poll may miss its deadline at any time.
            about = "" if "responding" in event else "(?!.*responding)"
            # The same change may also bring a finding that was not in the release.
            about += "(?!.*= health_)"
            head = collectd.process.stderr.until(f"Notification: {about}(.*?), message = ")[1]
            fields = dict(re.findall(r"(\w+) = ([^,]*)", head))
            names = "plugin", "plugin_instance", "type", "type_instance"
            yield event, f"{fields['severity']} {'/'.join(fields.get(n, '') for n in names)}"


SECTIONS: dict[str, Callable[[Scene], Iterator[Name]]] = {
    "flags": flags,
    "plugin keys": plugin_keys,
    "exit statuses": exit_statuses,
    "notifications": notifications,
    "tables": tables,
    "table of metrics": table_of_metrics,
    "json": json_keys,
    "influx": influx,
    "prometheus": prometheus,
    "plugin": plugin,
    "putval": putval,
    "graphite": graphite,
}


def describe(names: Iterable[Name]) -> str:
    """A paragraph for each list of names, under all the subjects that have exactly that list."""
    by_subject: dict[str, list[str]] = {}
    for subject, name in sorted(set(names)):
        by_subject.setdefault(subject, []).append(name.replace(" ", "\0"))
    by_list: dict[str, list[str]] = {}
    for subject, listed in by_subject.items():
        by_list.setdefault(", ".join(listed), []).append(subject)
    lines = []
    for text, subjects in by_list.items():
        lines += subjects
        lines += [f"    {line}" for line in textwrap.wrap(text, 96, break_on_hyphens=False)]
    return "".join(f"{line}\n" for line in lines).replace("\0", " ")


def read_contract(path: Path = RELEASED) -> dict[str, set[Name]]:
    """The pairs of each section. Sections that share their text are named in one heading."""
    sections: dict[str, set[Name]] = {}
    for heading, body in re.findall(r"^\[(.*)\]\n((?:.+\n)*)", path.read_text(), re.M):
        names = {
            (subject, name)
            for subjects, listed in re.findall(r"((?:\S.*\n)+)((?: .*\n)+)", body)
            for subject in subjects.splitlines()
            for name in re.split(r",\s+", listed.strip())
        }
        sections |= dict.fromkeys(heading.split(", "), names)
    return sections
