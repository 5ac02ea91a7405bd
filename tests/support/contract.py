"""The names that users build on, as a build offers them on a fixed scene.

A section of the contract is a set of pairs: a subject, such as a collectd plugin instance or a
place in the JSON report, and one name that it has. tests/tools/record-contract writes them down.
"""

import json
import os
import re
import textwrap
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from support.contract_scene import DEVICES, GPU_ADDRESS, JOB, Cards, Scene, rare_owners
from support.machine import Machine
from support.owners import Verbs, in_cgroup
from support.product import CHECKOUT, PATIENT, RDMASTAT, Collectd, Poller
from support.product import notifications_in, rdmastat
from support.standin import ACTIVE, DOWN, GBPS, StandIns
from support.trace import Trace
from support.tree import Tree, write

Name = tuple[str, str]

RELEASED = Path(__file__).resolve().parents[1] / "released/names.txt"

FORMATS = ["table", "json", "putval", "graphite", "influx", "prometheus", "trace"]
GROUPINGS = ["pid", "name", "user", "job", "pod", "cgroup"]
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
    "--ignore-owner IgnoreOwner": PATTERNS,
    "PacketShares Debug": ["true", "false"],
    "--qp-interval QPInterval": TIMES,
    "--slow-interval SlowInterval": TIMES,
    "--peak-interval PeakInterval": ["10ms"],
    "--deadline Deadline": TIMES,
    "--gpu GPUAddress": ["@rdma-contract", "127.0.0.1:59123"],
    "--gpu GPUSource": ["nvml", "amdgpu", "atopgpud"],
    "--health": ["nagios", "drain"],
    "--since": ["/run/rdma.since"],
    "--expect Expect": ["0", "8", "8x400G"],
    "--ignore-finding IgnoreFinding": ["gid", "down@a0", "down@a0:1", "*@a0", "/^down@a/"],
    "GPU": ["true", "false"],
    "--root Root": ["/"],
    "--source Source": ["auto", "sysfs"],
}
SWITCHES = """
    --qps --gpu --packet-shares --top --health --check --debug -h --help -V --version
""".split()

# With these, the poller and the plugin report all that they can of the scene's guest.
ALL_FLAGS = [f"--device={name}" for name in DEVICES] + [f"--group-by={g}" for g in GROUPINGS]
ALL_FLAGS += ["--group-devices=true", f"--gpu={GPU_ADDRESS}", "--peak-interval=50ms"]
ALL_FLAGS += ["--packet-shares"]
ALL_KEYS = [f'Device "{name}"' for name in DEVICES] + [f'GroupBy "{g}"' for g in GROUPINGS]
ALL_KEYS += ["GroupDevices true", "GPU true", f'GPUAddress "{GPU_ADDRESS}"', 'PeakInterval "50ms"']
ALL_KEYS += ["PacketShares true"]


def _lines(scene: Scene, form: str, *more: object) -> Iterator[str]:
    """What the poller prints of the healthy cards, and then of the guest."""
    command = [RDMASTAT, "-f", form, *PATIENT, "--hostname=node1", *more]
    cards = "--root", scene.healthy.tree.root, "-d", "mlx5_0", "-d", "bond_0", "--gpu=nvml"
    yield from scene.host.run([*command, *cards, 0.05, 2], env=scene.nvml.env).stdout.splitlines()
    with scene.guest.start([*command, *ALL_FLAGS, 0.2, scene.polls]) as poller, suppress(EOFError):
        yield from poller.stdout.lines()


def _single(machine: Machine, *args: object) -> dict[str, Any]:
    return json.loads(rdmastat(machine, "-f", "json", *PATIENT, *args).stdout)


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

    def is_refused(key: str, value: str) -> bool:
        about_key = [line for line in errors if re.search(rf"\b{key}\b", line)]
        return any(f'"{value}"' in line or "unknown key" in line for line in about_key)

    accepted = [(key, value) for key, value in tried if not is_refused(key, value)]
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


def verdicts(scene: Scene) -> Iterator[Name]:
    """The exit status of each style of --health, and how the first line begins."""
    warning, critical = Cards(scene.host), Cards(scene.host)
    warning.infiniband[0].remove_uverbs()
    write(critical.infiniband[0].sensors, {"temp1_input": 110_000})
    empty = Tree(scene.host.folder()).root
    cases: dict[str, list[object]] = {
        "fine": ["--root", scene.healthy.tree.root],
        "a warning": ["--root", warning.tree.root],
        "critical": ["--root", critical.tree.root],
        "no device": ["--root", empty],
        "no device, as expected": ["--root", empty, "--expect", 0],
        "wrong usage": ["--root", empty, "--no-such-flag"],
        "a refused record": ["--root", scene.healthy.tree.root, "--since", empty],
    }
    for case, args in cases.items():
        for style in "--health", "--health=nagios", "--health=drain":
            result = rdmastat(scene.host, style, *PATIENT, *args, check=False)
            yield case, f"{style} {result.status}"
            if case not in ("wrong usage", "a refused record"):
                yield case, result.stdout.split(":")[0]
    refused = rdmastat(scene.host, *cases["a refused record"], "-f", "json", check=False)
    yield "a refused record", f"a report {refused.status}"


def environment(scene: Scene) -> Iterator[Name]:
    """The variables that the poller heeds."""
    root, output = scene.healthy.tree.root, scene.host.folder() / "output"
    command = [RDMASTAT, "--root", root, "-f", "putval"]
    variables = {"COLLECTD_HOSTNAME": "other", "COLLECTD_INTERVAL": "0.25"}
    with scene.host.start(command, env=variables) as poller:
        line = poller.stdout.line()
    if line.startswith('PUTVAL "other/'):
        yield "-f putval", "COLLECTD_HOSTNAME"
    if " interval=0.25" in line:
        yield "-f putval", "COLLECTD_INTERVAL"
    os.mkfifo(output)
    with scene.host.start([*command, "-o", output], env={"RDMASTAT_INTERVAL": "0.5"}):
        if " interval=0.5" in scene.host.run(["head", "-n1", output]).stdout:
            yield "--output", "RDMASTAT_INTERVAL"


def shipped_files(scene: Scene) -> Iterator[Name]:
    """The settings that each script or unit takes from /etc/default, and the alerts' names."""
    for script in sorted((CHECKOUT / "contrib/slurm").glob("rdma-*")):
        text = script.read_text()
        for file in re.findall(r"/etc/default/[\w-]+", text):
            yield from (
                (script.name, f"{file} {n}") for n in re.findall(r"^([A-Z_]+)=", text, re.M)
            )
    unit = (CHECKOUT / "contrib/rdmastat.service").read_text()
    for file in re.findall(r"^EnvironmentFile=-(.*)", unit, re.M):
        yield from (("rdmastat.service", f"{file} {n}") for n in re.findall(r"RDMASTAT_\w+", unit))
    rules = (CHECKOUT / "contrib/prometheus/rdma.rules.yml").read_text()
    yield from (("rdma.rules.yml", name) for name in re.findall(r"- alert: (\w+)", rules))


def _identifier(scene: Scene, identifier: str) -> Name:
    plugin, rest = scene.without_pids(identifier).split("/")
    kind, instance = rest.split("-", 1)
    return f"{plugin}/{kind}", instance


def plugin(scene: Scene) -> Iterator[Name]:
    cards = (
        f'Root "{scene.healthy.tree.root}"\nDevice "mlx5_0" "bond_0"\nGPU true\nGPUSource "nvml"'
    )
    with Collectd(scene.host, cards, env=scene.nvml.env) as collectd:
        for _ in range(2):
            yield from (_identifier(scene, name) for name in collectd.next())
    with Collectd(scene.guest, "\n".join(ALL_KEYS)) as collectd:
        for _ in range(scene.polls):
            yield from (_identifier(scene, name) for name in collectd.next())


def putval(scene: Scene) -> Iterator[Name]:
    for line in _lines(scene, "putval"):
        yield _identifier(scene, line.split('"')[1].removeprefix("node1/"))


def graphite(scene: Scene) -> Iterator[Name]:
    for line in _lines(scene, "graphite"):
        yield _identifier(scene, line.split()[0].removeprefix("node1.").replace(".", "/"))


def _keys(path: str, value: Any) -> Iterator[Name]:
    if isinstance(value, list):
        for item in value:
            which = item.get("group_by", "") if isinstance(item, dict) else ""
            yield from _keys(f"{path}[{which}]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            # An entity has its own time only when it was read late.
            if key == "time" and path != "report":
                continue
            yield path, f'"{key}"' if isinstance(item, str) else key
            yield from _keys(f"{path}.{key}", item)


def json_keys(scene: Scene) -> Iterator[Name]:
    """Keys whose values are text are in quotes."""
    for line in _lines(scene, "json", "--qps"):
        yield from _keys("report", json.loads(line))


def rare_json_keys(scene: Scene) -> Iterator[Name]:
    """Those of unusual queue pairs, and of a group that has left."""
    with rare_owners(scene):
        for qp in _single(scene.guest, "-d", "hook0", "--qps")["qps"]:
            yield from _keys("report.qps[]", qp)
    leaving = scene.start_owner(JOB.replace("815", "814"))
    with Poller(scene.guest, "-d", "hook0", "-g", "job") as poller:
        poller.until(lambda poll: poll.group("job", "814")["counters"])
        leaving.exit()
        yield from _keys("report.departed", poller.until(lambda poll: poll["departed"])["departed"])


def _verdict_names(report: dict[str, Any]) -> Iterator[Name]:
    yield from (name for name in _keys("report", report) if name[0].count(".") < 2)
    yield "blame", report["blame"]["verdict"]
    for finding in report["findings"]:
        subject = "port" if "port" in finding else "device" if "device" in finding else "host"
        yield f"rules of a {subject}", finding["rule"]
        yield "severities", finding["severity"]


def findings(scene: Scene) -> Iterator[Name]:
    """The rules, a job's verdicts, and the keys of JSON that come with them and with --since."""
    cards = Cards(scene.host)
    counters = cards.infiniband[0].port / "hw_counters"
    run: list[object] = ["--root", cards.tree.root, "--since", scene.host.folder() / "since"]
    write(counters, {"req_transport_retries_exceeded": 0})
    _single(scene.host, *run)
    yield from _verdict_names(_single(scene.host, *run))
    write(counters, {"req_transport_retries_exceeded": 1})
    yield from _verdict_names(_single(scene.host, *run))
    cards.break_all()
    yield from _verdict_names(_single(scene.host, *run))
    yield from _verdict_names(_single(scene.host, *run, "--expect", 20))

    blind = Cards(scene.host)
    blind.infiniband[0].count(symbol_error=65535)
    run = ["--root", blind.tree.root, "--since", scene.host.folder() / "since"]
    _single(scene.host, *run)
    yield from _verdict_names(_single(scene.host, *run))

    standins = StandIns(scene.guest)
    run = ["-d", "ib0", "-d", "roce0", "--since", scene.guest.folder() / "since"]
    _single(scene.guest, *run)
    try:
        standins.do("ib0 fail all", "roce0:1 ethtool tx_pause_storm_error_events 1")
        yield from _verdict_names(_single(scene.guest, *run))
    finally:
        standins.do("ib0 fail none", "roce0:1 ethtool tx_pause_storm_error_events 0")


def trace(scene: Scene) -> Iterator[Name]:
    """The tracks of each process. What is read once a second needs two seconds for a rate."""
    options = "-f", "trace", *PATIENT, "-d", "ib0", "-d", "roce0", f"--gpu={GPU_ADDRESS}"
    yield from Trace(rdmastat(scene.guest, *options, 1, 4).stdout).tracks


def influx(scene: Scene) -> Iterator[Name]:
    """InfluxDB refuses a field that changes its type, so integers are told from floats."""
    for line in _lines(scene, "influx"):
        head, fields, _ = re.split(r"(?<!\\) ", line)
        measurement = head.split(",")[0]
        yield from ((f"{measurement} tags", tag) for tag in re.findall(r",(\w+)=", head))
        for name, value in (field.split("=") for field in fields.split(",")):
            yield f"{measurement} {'integers' if value.endswith('i') else 'floats'}", name


def prometheus(scene: Scene) -> Iterator[Name]:
    """Each metric's type, and its labels."""
    for line in _lines(scene, "prometheus"):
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
    yield from _titles(_lines(scene, "table", "--qps"))


def table_of_metrics(scene: Scene) -> Iterator[Name]:
    yield from _titles(_lines(scene, "table", "-m", "tx_pkts", "-m", "qp"))


def _notification(collectd: Collectd, about: str) -> str:
    """The severity and identifier of the next one that matches `about`, a regular expression."""
    line = collectd.process.stderr.until(f"Notification: {about}.*")[0]
    (n,) = notifications_in(f"{line}\n")
    return f"{n.severity} {n.plugin}/{n.plugin_instance}/{n.type}/{n.type_instance}"


def notifications(scene: Scene) -> Iterator[Name]:
    """For each event: the severity and the identifier."""
    events = {
        "link down": f"ib0:1 state {DOWN}",
        "link up": f"ib0:1 state {ACTIVE}",
        "speed falls": f"ib0:1 speed {GBPS[40]}",
        "speed rises": f"ib0:1 speed {GBPS[100]}",
        "counter saturates": "ib0:1 pma symbol_error 65535",
        "counter is cleared": "ib0:1 pma symbol_error 0",
        "retries are exceeded": "ib0:1 hw req_transport_retries_exceeded 2",
        "not responding": "ib0 hang all",
        "responding again": "ib0 hang none",
    }
    undo = ["ib0 hang none", f"ib0:1 speed {GBPS[100]}", "ib0:1 pma symbol_error 0"]
    undo += [f"ib0:1 state {ACTIVE}", "ib0:1 hw req_transport_retries_exceeded 1"]
    standins = StandIns(scene.guest)
    with ExitStack() as stack:
        stack.callback(standins.do, *undo)
        keys = 'Device "ib0"\nDeadline 3\nSlowInterval 0.2'
        collectd = stack.enter_context(Collectd(scene.guest, keys))
        stack.callback(standins.do, "ib0 hang none")
        collectd.until(lambda poll: poll["rdma_port-ib0-1/gauge-state"])
        for event, command in events.items():
            standins.do(command)
            # On a busy machine, a poll may miss its deadline at any time.
            about = "(?=.*= responding)" if "responding" in event else "(?!.*responding)"
            # The same change may also bring a finding, which the next section has.
            yield event, _notification(collectd, f"{about}(?!.*= health_)")

    limit = ["prlimit", f"--memlock={4 << 20}", "setpriv", "--reuid=nobody"]
    under = [*in_cgroup(scene.guest, JOB.replace("815", "816")), *limit]
    with Collectd(scene.guest, 'Device "hook0"\nGroupBy "job"') as collectd:
        owner = Verbs(scene.guest, "open hook0", f"mr {7 << 19}", under=under)
        yield "memlock is nearly used up", _notification(collectd, ".*memlock")
        owner.exit()
        yield "memlock is free again", _notification(collectd, ".*memlock")


def notified_findings(scene: Scene) -> Iterator[Name]:
    """The identifiers of the rules that have their own."""

    def notified(collectd: Collectd) -> Iterator[Name]:
        collectd.fresh()
        for _ in range(scene.polls):
            collectd.next()
            pattern = r"plugin = (\w+), .*?type = gauge, type_instance = (health_\w+)"
            yield from re.findall(pattern, collectd.process.stderr.text)

    cards = Cards(scene.host)
    keys = f'Root "{cards.tree.root}"\nSlowInterval 0.05\nExpect "20"'
    with Collectd(scene.host, keys, interval=0.05) as collectd:
        collectd.fresh()
        cards.break_all()
        yield from notified(collectd)

    standins = StandIns(scene.guest)
    with Collectd(scene.guest, 'Device "roce0"\nSlowInterval 0.2') as collectd:
        collectd.fresh()
        try:
            standins.do("roce0:1 ethtool tx_pause_storm_error_events 1")
            yield from notified(collectd)
        finally:
            standins.do("roce0:1 ethtool tx_pause_storm_error_events 0")


SECTIONS: dict[str, Callable[[Scene], Iterator[Name]]] = {
    "flags": flags,
    "plugin keys": plugin_keys,
    "exit statuses": exit_statuses,
    "verdicts": verdicts,
    "environment": environment,
    "shipped files": shipped_files,
    "findings": findings,
    "notifications": notifications,
    "notified findings": notified_findings,
    "trace": trace,
    "tables": tables,
    "table of metrics": table_of_metrics,
    "json": json_keys,
    "rare json": rare_json_keys,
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


def read_contract() -> dict[str, set[Name]]:
    """The pairs of each section. Sections that share their text are named in one heading."""
    sections: dict[str, set[Name]] = {}
    for heading, body in re.findall(r"^\[(.*)\]\n((?:.+\n)*)", RELEASED.read_text(), re.M):
        names = {
            (subject, name)
            for subjects, listed in re.findall(r"((?:\S.*\n)+)((?: .*\n)+)", body)
            for subject in subjects.splitlines()
            for name in re.split(r",\s+", listed.strip())
        }
        sections |= dict.fromkeys(heading.split(", "), names)
    return sections
