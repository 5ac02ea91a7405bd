"""rdmacompare: its command line, and input as the tools that gather reports give it."""

import itertools
import json
import random
import re
import shlex
import subprocess

import pytest

from support.comparison import RDMACOMPARE, Node, answer, cluster, is_clean, lines, rdmacompare
from support.comparison import suspects
from support.product import CHECKOUT
from support.shipped import VERSION

MANUAL = CHECKOUT / "contrib/compare/rdmacompare.1"


@pytest.fixture
def nodes():
    four = cluster(4)
    four[2].devices[0]["firmware"] = "28.36.1010"
    return four


def pretty(node):
    return json.dumps(node.report, indent=2) + "\n"


def interleaved(*streams):
    return "".join(itertools.chain(*itertools.zip_longest(*streams, fillvalue="")))


def as_srun(nodes, label="{:2}: "):
    """srun -l cuts a line after each 1,024 bytes, and labels every piece with the task."""
    pieces = [re.findall(".{1,1024}", str(node)) for node in nodes]
    return interleaved(
        *([f"{label.format(task)}{piece}\n" for piece in own] for task, own in enumerate(pieces))
    )


FORMS = {
    "blank lines and CRLF": lambda nodes: "\r\n\r\n".join(map(str, nodes)),
    "no line ends": lambda nodes: "".join(map(str, nodes)),
    "byte order marks": lambda nodes: "".join(f"\ufeff{pretty(node)}" for node in nodes),
    "pretty": lambda nodes: "".join(map(pretty, nodes)),
    "pretty with CRLF": lambda nodes: "".join(map(pretty, nodes)).replace("\n", "\r\n"),
    "sorted keys": lambda nodes: lines(json.dumps(node.report, sort_keys=True) for node in nodes),
    "quoted numbers": lambda nodes: re.sub(r'":(\d+)', r'":"\1"', lines(nodes)),
    "numbers as reals": lambda nodes: re.sub(r'":(\d+)', r'":\1.0e0', lines(nodes), count=90),
    "an array": lambda nodes: json.dumps([node.report for node in nodes]),
    "a pretty array": lambda nodes: json.dumps([node.report for node in nodes], indent=2),
    "srun": as_srun,
    "srun with components": lambda nodes: as_srun(nodes, "P1 {:2}: "),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_answer(nodes, form):
    nodes[0].count(0, symbol_error=900)
    assert answer(FORMS[form](nodes)) == answer(nodes)


def test_srun_may_cut_a_report_anywhere(nodes):
    expected = answer(nodes)
    text = str(nodes[2])
    for cut in range(1, 520):
        pieces = f"2: {text[:cut]}\n0: {nodes[0]}\n2: {text[cut:]}\n"
        assert answer(pieces + lines([nodes[1], nodes[3]])) == expected


@pytest.mark.parametrize("tool", ["clush", "clush -L", "clush -b", "clush --color=always", "pdsh"])
@pytest.mark.parametrize("form", [lambda node: f"{node}\n", pretty, str])
def test_real_clush_and_pdsh_with_a_node_that_fails(host, nodes, tool, form):
    folder = host.folder()
    for node in nodes:
        (folder / node.report["host"]).write_text(form(node))
    gathered = host.run(f"{tool} -R exec -w 'gpu[01-05]' cat {folder}/%h", check=False)

    result = rdmacompare(gathered.stderr + gathered.stdout, "-f", "json", "--nodes", "gpu[01-05]")

    assert json.loads(result.stdout) == answer(nodes, "--nodes", "gpu[01-05]")
    assert "report of" not in result.stderr and "not a report" in result.stderr


def test_a_report_that_is_cut_anywhere_costs_only_itself(nodes):
    text = str(nodes[0])
    expected = answer(nodes[1:])
    for cut, end in itertools.product(range(1, 330), ["\n", ""]):
        result = rdmacompare(text[:cut] + end + lines(nodes[1:]), "-f", "json")
        assert json.loads(result.stdout) == expected
        whose = " of gpu01" if '"gpu01"' in text[:cut] else ""
        assert result.stderr == f"rdmacompare: standard input:1: the report{whose} is cut short\n"


def with_extra(value):
    return f'{{"host":"bad","ports":[],"extra":{value}}}\n'


@pytest.mark.parametrize(
    "bad, message",
    [
        (lambda: '{"host":"bad","ports":[}\n', "the report of bad is not valid JSON"),
        (lambda: "7: {oops\n7: more of it\n", "the report of task 7 is not valid JSON"),
        (lambda: 'n7: {"ports":[\n', "the report of n7 is cut short"),
        (
            lambda: pretty(Node("bad")).replace("4096", "?", 1),
            "the report of bad is not valid JSON",
        ),
        (lambda: pretty(Node("bad"))[:999] + "\n", "the report of bad is cut short"),
        (lambda: '{"nodes":4}\n', 'the report has no "ports", so it is not from rdmastat -f json'),
        (lambda: '{"ports":[]}\n', "the report names no host"),
        (lambda: "PORT  STATE  SPEED\n", "not a report: PORT  STATE  SPEED"),
        (lambda: with_extra("[" * 16 + "]" * 16), "the report of bad is nested more than 16 deep"),
        (lambda: with_extra('"' + "x\n" * 70 + '"'), "of bad has a text of more than 64 lines"),
        (lambda: with_extra("[" + "1," * 2**24 + "1]"), "is larger than 32 MiB"),
        (lambda: '{"ports":[' + "{}," * 4096 + "{}]}\n", "has more than 4096 ports, devices or"),
        (lambda: f'{Node("x" * 256)}\n', "has a host name of 256 bytes or more"),
    ],
)
def test_a_bad_report_is_named_once_and_costs_only_itself(nodes, bad, message):
    result = rdmacompare(lines(nodes[:2]) + bad() + lines(nodes[2:]), "-f", "json")
    assert json.loads(result.stdout) == answer(nodes)
    assert result.stderr.startswith("rdmacompare: standard input:3: ")
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_reports_at_the_limits_are_read():
    assert answer(with_extra("[" * 15 + "]" * 15))["nodes"] == 1
    assert answer('{"host":"a","ports":[' + "{}," * 4095 + "{}]}")["nodes"] == 1


def test_nodes_past_the_limit_are_refused():
    result = rdmacompare(f'{{"host":"n{n}","findings":[],"ports":[]}}' for n in range(65540))
    assert (
        result.stderr == "rdmacompare: there are more than 65536 nodes, and the rest are left out\n"
    )
    assert result.stdout.endswith(" n[0-65535]\n")


def test_values_of_the_wrong_type_are_absent(nodes):
    nodes[0].ports[0] |= {"counters": [1], "gauges": {"mtu": None, "gid_index": -1}, "sm_lid": {}}
    nodes[0].ports[1]["state"] = "UNKNOWN"
    nodes[1].ports[0]["counters"] |= {"symbol_error": "many", "rx_errors": 10**30}
    nodes[3].report["devices"] += [7, [], {}]
    said = answer(nodes)
    assert (said["suspects"], [d["setting"] for d in said["differences"]]) == ([], ["firmware"])


def test_a_nodes_message_in_the_middle_of_its_report_costs_nothing(nodes):
    first, rest = as_srun(nodes).split("\n", 1)
    result = rdmacompare(f"{first}\n 0: rdmastat: mlx5_0 is slow\n{rest}", "-f", "json")
    assert json.loads(result.stdout) == answer(nodes) and "mlx5_0 is slow" in result.stderr


def test_only_the_first_stray_lines_are_shown(nodes):
    result = rdmacompare(["Welcome!"] * 25 + nodes)
    assert result.stderr.splitlines()[9:] == [
        "rdmacompare: standard input:10: not a report: Welcome!",
        "rdmacompare: standard input: 15 more lines are not reports",
    ]


def test_text_from_a_node_stays_text(nodes):
    odd = "\x1b]0;x\x07\n\r\x9b\u202e\0"
    nodes[0].report["host"] = f"a{odd}"
    nodes[0].devices[1]["firmware"] = odd
    nodes[0].find(0, odd, "critical", text=f"%s%n{odd}", slot=odd)
    text = lines(nodes).replace("28.36.1010", "\udcff") + '\x1b[2J\udcff\n{"host":"\\u001b[2J",'
    for form in "text", "json":
        result = rdmacompare(text, "-f", form)
        assert all(line.isprintable() for line in (result.stdout + result.stderr).split("\n"))
    assert json.loads(result.stdout)["suspects"][0]["host"] == f"a{odd}".replace("\0", "?")
    assert rdmacompare(text).stdout.startswith("a?]0;x?????? is the likely cause: %s%n?]0;x")


def test_of_several_reports_of_one_host_the_last_counts(nodes, tmp_path):
    (tmp_path / "late").write_text(str(Node("gpu03")))
    assert is_clean(answer(nodes, "-", tmp_path / "late"))
    assert answer(nodes, tmp_path / "late", "-") == answer(nodes)


def test_a_listed_node_may_lack_its_domain_or_go_by_its_prefix():
    text = f"{Node('gpu01.example.org')}\ngpu02: {Node('ip-10-0-0-2')}\n{Node('login')}\n"
    assert rdmacompare(text, "--nodes", "gpu[01-02]").stdout.endswith(" gpu[01-02],login\n")


def test_a_report_may_lack_the_domain_that_the_list_has_unless_that_is_ambiguous():
    assert is_clean(answer(cluster(3), "--nodes", "gpu[01-03].x.org"))
    said = answer(cluster(1), "--nodes", "gpu01.x.org,gpu01.y.org")
    assert [host for host, _, _ in suspects(said)] == ["gpu01.x.org", "gpu01.y.org"]


def test_two_nodes_with_one_name_are_told():
    text = lines(f"n{number}: {Node('localhost')}" for number in range(3))
    assert rdmacompare(text).stderr == (
        "rdmacompare: n0 and n1 both report as localhost, so only the last counts; "
        "name them with --nodes\n"
    )
    assert answer(text, "--nodes", "n[0-2]")["nodes"] == 3


def test_reports_of_the_last_release():
    """gpu03's mlx5_1 flapped, gpu01 gave up on it, and gpu04 had two packets out of sequence."""
    said = answer("", CHECKOUT / "tests/released/job-reports.json")
    assert (suspects(said), said["victims"]) == ([("gpu03", "mlx5_1", "flapping")], ["gpu01"])


@pytest.fixture
def scontrol(host):
    config = host.folder() / "slurm.conf"
    config.write_text("ClusterName=lab\nSlurmctldHost=localhost\n")
    env = {"SLURM_CONF": str(config)}
    return lambda hosts: host.run(["scontrol", "show", "hostnames", hosts], env=env).stdout.split()


def test_slurm_reads_the_hostlists_that_it_writes(scontrol):
    shapes = ["n{}", "n{:02}", "n{:03}", "r1n{}", "r2n{:02}", "n{}-ib", "10.0.0.{}", "login"]
    for seed in range(20):
        chance = random.Random(seed)
        numbers = [*range(13), *range(97, 103)]
        hosts = {shape.format(n) for shape in shapes for n in numbers if chance.random() < 0.7}
        listed = rdmacompare(Node(name, rails=0) for name in hosts).stdout.split()[-1]
        assert sorted(scontrol(listed)) == sorted(hosts) and "[" in listed


@pytest.mark.parametrize(
    "hostlist",
    ["a", "gpu[01-03,9-11]", "r[1-2]n[01-02]", "a[008-10]", "a[08-100]", "a[1-003]", "a b,,c[0]"],
)
def test_it_reads_hostlists_as_slurm_does(scontrol, hostlist):
    said = answer([Node("other")], "--nodes", hostlist)
    assert sorted(host for host, _, _ in suspects(said)) == sorted(scontrol(hostlist))


@pytest.mark.parametrize(
    "args, message",
    [
        (["--nodes", "a[3-1]"], "a range runs backwards"),
        (["--nodes", "a[1-2"], "expected a comma or a closing bracket"),
        (["--nodes", "a[]"], "expected a number in the brackets"),
        (["--nodes", "a[1-]"], "expected a number after the dash"),
        (["--nodes", "a1]"], "a bracket closes that was not opened"),
        (["--nodes", ""], "it names no host"),
        (["--nodes", "a[0-18446744073709551615]"], "it has more than 65536 hosts"),
        (["--nodes", "a[1-300]b[1-300]"], "it has more than 65536 hosts"),
        (["--nodes", "a" * 256], "a name is too long"),
        (["-f", "xml"], "expected text or json"),
        (["--wrong"], "see rdmacompare --help"),
        (["/nonexistent"], "cannot read /nonexistent: No such file or directory"),
        (["/"], "cannot read /: Is a directory"),
        (["/dev/null"], "no readable report"),
    ],
)
def test_wrong_usage_and_no_report_give_2_and_the_cause(nodes, args, message):
    result = rdmacompare(nodes, *args)
    assert (result.status, result.stdout) == (2, "") and message in result.stderr


def test_a_file_that_cannot_be_read_costs_only_itself(nodes):
    result = rdmacompare(nodes, "/nonexistent", "-")
    assert (result.status, result.stdout) == (1, rdmacompare(nodes).stdout)


def test_it_does_not_wait_for_a_terminal_or_hide_a_failed_write(host, nodes):
    result = host.run(["script", "-qec", shlex.quote(str(RDMACOMPARE)), "/dev/null"], check=False)
    assert result.status == 2 and "pipe reports into it" in result.stdout
    result = host.run(f"{RDMACOMPARE} >/dev/full", stdin=lines(nodes), check=False)
    assert result.status == 2 and "No space left on device" in result.stderr


def test_the_manual_page_has_the_flags_of_help_and_the_version():
    page = subprocess.run(["man", "--warnings=w", "-l", MANUAL], capture_output=True, text=True)
    flags = [
        re.findall(r"^ +(-\w, --\w+)", text, re.M)
        for text in (page.stdout, rdmacompare("", "-h").stdout)
    ]
    assert flags[0] == flags[1] and len(flags[0]) == 4 and page.stderr == ""
    assert rdmacompare("", "--version").stdout == f"rdmacompare {VERSION}\n"
    assert f'"collectd-rdma {VERSION}"' in MANUAL.read_text()
