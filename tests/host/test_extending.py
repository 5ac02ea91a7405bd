"""The recipes of docs/architecture.md, built and run as they are printed."""

import json
import re

import pytest

from support.manual import blocks, section
from support.product import BUILD, CHECKOUT, PATIENT
from support.tree import write

PAGE = "docs/architecture.md"


def recipe(heading):
    """The text of that section, and its one block of C."""
    (code,) = blocks(PAGE, "c", heading)
    return section(PAGE, heading), code


def poller_with(host, sources):
    """Builds rdmastat with these texts of C. One that defines what an object does replaces it."""
    folder = host.folder()
    for name, text in sources.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    makefile = (BUILD / "Makefile").read_text()
    flags = re.findall(r"^(?:CC|DEFS|AM_CFLAGS|CFLAGS|LDFLAGS) = (.*)", makefile, re.M)
    compiler, *flags = sorted(flags, key=lambda flag: flag.startswith("-") or not flag)
    host.run(
        f"cd {folder} && {compiler} {' '.join(flags).replace('$(WERROR)', '-Werror')}"
        f" -O0 -I. -I{CHECKOUT}/src *.c {BUILD}/standalone/main.o {BUILD}/libpoller.a"
        f" {BUILD}/libcore.a -lmnl -o rdmastat",
        timeout=300,
    )
    return folder / "rdmastat"


@pytest.fixture
def poller_with_a_source(host):
    text, code = recipe("Adding a source")
    (row,) = re.findall(r"`(ROW\(.*?\))`", text)
    table = CHECKOUT / "src/collect/registry.c"
    rows, count = re.subn(r"(ROW\(.*\))\n\n", rf"\1 {row}\n\n", table.read_text(), count=1)
    assert count == 1
    return poller_with(host, {"source.c": code, "table.c": rows})


def test_a_new_source_s_label_stands_in_every_report_and_format(host, tree, poller_with_a_source):
    tree.add_port("a0", lid_mask_count=2)

    def reports(format, *args):
        command = [poller_with_a_source, "--root", tree.root, *PATIENT, "-f", format, *args]
        return host.run([*command, 0.05, 4])

    result = reports("json", "--debug")
    ports = [json.loads(line)["ports"][0] for line in result.stdout.splitlines()]
    assert len(ports) >= 4 and {port.get("lmc") for port in ports} == {"2"}
    assert len(re.findall("LID mask counts took", result.stderr)) == 1
    for format, label in ("prometheus", 'lmc="2"'), ("influx", "lmc=2"):
        assert len(re.findall(f"^rdma_port_info.*{label}", reports(format).stdout, re.M)) >= 4


@pytest.fixture
def poller_with_a_rule(host):
    """Builds it with this row. The sources that see the rows are compiled again."""
    text, code = recipe("Adding a rule")
    (row,) = re.findall(r"`(RULE\(.*?\))`", text)
    source = CHECKOUT / "src"
    users = {
        path.name: path.read_text()
        for path in source.rglob("*.c")
        if re.search(r"RULE_COUNT|\brules\[", path.read_text())
    }
    rows = (source / "tables/rules.def").read_text()

    def build(change=lambda row: row):
        changed = {"tables/rules.def": f"{rows}{change(row)}\n", "rule.c": code}
        return poller_with(host, users | changed)

    return build


@pytest.mark.parametrize("names_its_input", [True, False])
def test_a_new_rule_gives_the_same_verdict_whatever_is_selected(
    host, tree, poller_with_a_rule, names_its_input
):
    program = poller_with_a_rule(
        lambda row: row if names_its_input else row.replace("TX_DROPS", "NO_INPUT")
    )
    port = tree.add_port("a0", counters={"port_xmit_discards": 7})

    def run(record, *args):
        command = [program, "--root", tree.root, *PATIENT, "--since", program.with_name(record)]
        return host.run([*command, *args], check=False).stdout

    for total in 7, 1008:
        write(port, {"counters/port_xmit_discards": total})
        verdict, report = run("a", "--health", "-m", "state"), json.loads(run("b", "-f", "json"))

    assert [finding["rule"] for finding in report["findings"]] == ["drops"] * names_its_input
    assert (report["blame"]["verdict"] == "own_fault") == names_its_input
    expected = "WARNING: a0:1 1001 dropped packets" if names_its_input else "OK: 1 port active"
    assert verdict.splitlines()[0] == f"RDMA {expected}"
