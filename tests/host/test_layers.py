"""The layers of docs/architecture.md. Each check is also shown a copy that breaks its rule."""

import functools
import graphlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.comparison import RDMACOMPARE
from support.product import BUILD, CHECKOUT, PATIENT, PLUGIN, RDMASTAT, report
from support.tree import write

# What the files of a folder, or a file directly in src/, may include apart from their own folder.
BELOW_COLLECTORS = ["base/", "tables/", "config/"]
FRONT_END = ["snapshot.h", "monitor.h", "config/options.h", "config/config_file.h"]
MAY_INCLUDE = {
    "src/base": [],
    "src/tables": ["base/"],
    "src/config": ["base/", "tables/"],
    "src/kernel": ["base/", "tables/schedulers.h"],
    "src/entity": BELOW_COLLECTORS,
    "src/snapshot": ["entity.h"],
    "src/collect": [*BELOW_COLLECTORS, "kernel/", "snapshot.h"],
    "src/sched": ["base/", "collect/collector.h", "collect/poll_state.h", "collect/rtnl_wait.h"],
    "src/derive": [*BELOW_COLLECTORS, "collect/", "snapshot.h"],
    "src/since": ["kernel/", "collect/", "sched/", "derive/"],
    "src/monitor": ["sched/", "derive/", "since/", "snapshot.h", "monitor.h"],
    "plugin": FRONT_END,
    "standalone": FRONT_END,
    "contrib": ["base/", "tables/", "snapshot.h", "derive/health/peers.h", "derive/health/blame.h"]
    + ["buffer.h", "escape.h", "view/name_list.h"],
}
FOLDERS = "src", "plugin", "standalone", "contrib/compare"

# All that src/derive may use of libc, with the names that compilers and their options give it.
PURE = re.compile(
    r"(__)?(mem(cpy|move|set|cmp)|bcmp|str(n?len|n?cmp|n?cpy|r?chr|str|c?spn|dup|verscmp|error_r)"
    r"|stpcpy|v?snprintf|[cm]alloc|realloc|free|qsort|bsearch|explicit_bzero)(_chk)?"
    r"|fnmatch|inet_ntop|reg(comp|exec|error|free)|(__)?strsep(_g)?"
    r"|_GLOBAL_OFFSET_TABLE_|__(ctype_|popcount)\w+"
    r"|__stack_chk_\w+|__(gcov|[at]san|ubsan|aarch64)_\w+"
)


@pytest.fixture
def copy(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(CHECKOUT / folder, tmp_path / folder)
    return tmp_path


def append(path, line):
    path.write_text(f"{path.read_text()}\n{line}\n")


def includes(top):
    """The project's files that each file includes, in quotes or in angle brackets."""
    graph, roots = {}, (top / "src", top / "standalone")
    for folder in FOLDERS:
        for path in [*(top / folder).rglob("*.[ch]"), *(top / folder).rglob("*.def")]:
            names = re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.M)
            places = [place / name for name in names for place in (path.parent, *roots)]
            found = {place.resolve() for place in places if place.is_file()}
            graph[path.relative_to(top)] = {file.relative_to(top.resolve()) for file in found}
    return graph


@functools.cache
def symbols(object_file, *options):
    """The global symbols of an object, as pairs of type and name."""
    listing = subprocess.check_output(["nm", "-gP", *options, object_file], text=True)
    return {(line.split()[1], line.split()[0]) for line in listing.splitlines()}


def object_of(source):
    return BUILD / source.relative_to(CHECKOUT).with_suffix(".o")


def calls():
    """For each source, those whose functions or data its object uses."""
    sources = [file for top in ("src", "standalone") for file in (CHECKOUT / top).rglob("*.c")]
    homes = {
        name: source.relative_to(CHECKOUT)
        for source in sources
        for _, name in symbols(object_of(source), "--defined-only")
    }
    return {
        source.relative_to(CHECKOUT): {
            homes[name]
            for _, name in symbols(object_of(source), "--undefined-only")
            if name in homes
        }
        for source in sources
    }


def find_loop(*uses):
    """A source and its header count as one. Each argument maps files to the files they use."""
    graph = {}
    for file, used in (pair for some in uses for pair in some.items()):
        others = {other.with_suffix("") for other in used} - {file.with_suffix("")}
        graph.setdefault(file.with_suffix(""), set()).update(others)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return {str(module) for module in error.args[1]}
    return set()


def layer_of(file):
    return str(Path(*file.parts[: 2 if file.parts[0] == "src" else 1]).with_suffix(""))


def forbidden_includes(top):
    return {
        (str(file), str(other))
        for file, included in includes(top).items()
        for other in included
        if layer_of(other) != layer_of(file)
        and not any(
            str(Path(*other.parts[1:])).startswith(start) for start in MAY_INCLUDE[layer_of(file)]
        )
    }


def test_no_files_include_or_call_each_other_in_a_loop():
    assert find_loop(includes(CHECKOUT), calls()) == set()


def test_a_loop_of_includes_is_found(copy):
    append(copy / "src/base/text.c", '#include "entity.h"')
    assert {"src/base/text", "src/entity"} <= find_loop(includes(copy))


def test_a_call_that_no_include_shows_is_seen_and_can_close_a_loop():
    table, collector = Path("src/collect/registry.c"), Path("src/collect/host/memory.c")
    assert collector.with_suffix(".h") not in includes(CHECKOUT)[table]
    assert {"src/collect/registry", "src/collect/host/memory"} <= find_loop(
        calls(), {collector: {table}}
    )


def test_each_folder_includes_only_what_it_may():
    assert forbidden_includes(CHECKOUT) == set()


@pytest.mark.parametrize(
    "file, name, header",
    [
        ("src/base/text.c", '"tables/metrics.h"', "src/tables/metrics.h"),
        ("src/kernel/file.c", '"config/config.h"', "src/config/config.h"),
        ("src/collect/batch.c", '"../sched/pool.h"', "src/sched/pool.h"),
        ("src/sched/sched.c", '"collect/port/ports.h"', "src/collect/port/ports.h"),
        ("src/derive/rates.c", '"kernel/file.h"', "src/kernel/file.h"),
        ("src/snapshot.h", '"collect/batch.h"', "src/collect/batch.h"),
        ("plugin/rdma.c", "<base/text.h>", "src/base/text.h"),
        ("standalone/formats/json.c", '"derive/derive.h"', "src/derive/derive.h"),
        ("contrib/compare/intake.c", '"monitor.h"', "src/monitor.h"),
        ("contrib/compare/intake.c", '"output.h"', "standalone/output.h"),
    ],
)
def test_an_include_across_the_layers_is_found(copy, file, name, header):
    append(copy / file, f"#include {name}")
    assert forbidden_includes(copy) == {(file, header)}


def impure_symbols(objects):
    """What these objects, and all that they call in the core, use of the system.

    A collector's descriptor is data that derive/ only compares, so it is not followed. Nor is the
    decoder of a QP's attributes, whose file also holds the requests for them.
    """
    defined = {
        name: (kind, object_file)
        for object_file in map(object_of, (CHECKOUT / "src").rglob("*.c"))
        for kind, name in symbols(object_file, "--defined-only")
    }
    impure, reached = set(), list(objects)
    for object_file in reached:
        for _, name in symbols(object_file, "--undefined-only"):
            kind, home = defined.get(name, (None, None))
            if not home and not PURE.fullmatch(name):
                impure.add(name)
            if kind == "T" and home not in reached and name != "resource_walk_driver":
                reached.append(home)
    return impure


def test_derive_uses_no_io_no_clock_and_no_thread():
    objects = [object_of(source) for source in (CHECKOUT / "src/derive").rglob("*.c")]
    assert objects and impure_symbols(objects) == set()


@pytest.mark.parametrize(
    "call, symbol",
    [
        ("now_ns()", "clock_gettime"),
        ("pthread_mutex_lock(0)", "pthread_mutex_lock"),
        ("fd_close(3)", "close"),
    ],
)
def test_a_call_that_reaches_the_system_is_found(tmp_path, call, symbol):
    headers = "".join(
        f'#include "{name}"\n' for name in ("pthread.h", "base/clock.h", "kernel/file.h")
    )
    (tmp_path / "a.c").write_text(f"{headers}void f(void) {{ {call}; }}\n")
    subprocess.run(["cc", "-w", f"-I{CHECKOUT}/src", "-c", "a.c"], cwd=tmp_path, check=True)
    assert symbol in impure_symbols([tmp_path / "a.o"])


def needed_libraries(program):
    listing = subprocess.check_output(["readelf", "-d", program], text=True)
    return set(re.findall(r"NEEDED.*\[lib([\w-]+)\.so", listing))


def ways_out(program):
    """The calls by which a program could open a socket, or have another program do so."""
    names = {name.split("@")[0] for _, name in symbols(program, "-D", "--undefined-only")}
    calls = r"\w*socket\w*|connect|getaddrinfo|syscall|dlopen|system|popen|exec\w+|posix_spawnp?"
    return {name for name in names if re.fullmatch(calls, name)}


def test_rdmacompare_opens_no_socket_and_links_only_libc_and_yajl():
    assert ways_out(RDMACOMPARE) == set() and "socket" in ways_out(RDMASTAT)
    assert needed_libraries(RDMACOMPARE) == {"c", "yajl"}


def test_the_poller_and_the_plugin_link_only_libc_and_libmnl():
    assert needed_libraries(RDMASTAT) == needed_libraries(PLUGIN) == {"c", "mnl"}


def metric_rows(top):
    """The text of each row of metrics.def, with any comment behind it."""
    text = (top / "src/tables/metrics.def").read_text()
    return re.split(r"^(?=[A-Z_]+\()", text, flags=re.M)[1:]


def rows_without_a_meaning(top):
    """A row ends in its unit, which a plain count lacks, and its meaning."""
    ending = re.compile(r',\s*"[^"]*",\s*"\w[^"]*"(\s*"[^"]*")*\)')
    return [re.search(r"\w+(?=,)", row)[0] for row in metric_rows(top) if not ending.search(row)]


def test_each_metric_has_a_meaning(copy):
    assert metric_rows(CHECKOUT) and rows_without_a_meaning(CHECKOUT) == []

    append(copy / "src/tables/metrics.def", 'METRIC(MUTE, "mute", GAUGE, PORT, 0, "bytes", "")')
    assert rows_without_a_meaning(copy) == ["MUTE"]


def without_times(value):
    if isinstance(value, list):
        return [without_times(item) for item in value]
    if isinstance(value, dict):
        return {
            key: key.endswith("_seconds") or without_times(item)
            for key, item in value.items()
            if key not in ("time", "began")
        }
    return value


def test_the_order_of_the_metrics_is_no_logic(host, tree, copy):
    (copy / "src/tables/metrics.def").write_text("".join(reversed(metric_rows(copy))))
    sources = [*(copy / "src").rglob("*.c"), *(copy / "standalone").rglob("*.c")]
    flags = ["-std=gnu11", "-pthread", "-D_GNU_SOURCE", '-DRDMA_VERSION="0"']
    flags += [f"-I{copy}/src", f"-I{copy}/standalone"]
    host.run(["cc", *flags, "-o", copy / "reversed", *sources, "-lmnl"], timeout=600)
    standard = {"port_xmit_data": 1, "port_rcv_data": 2, "port_xmit_packets": 3, "link_downed": 255}
    tree.add_port("ib", counters=standard | {"port_rcv_packets": 4, "port_xmit_discards": 5})
    tree.add_port("roce", hw_counters={"ip4OutOctets": 6, "ip6OutOctets": 7, "np_cnp_sent": 8})
    pool = "sys/kernel/mm/hugepages/hugepages-2048kB"
    write(tree.root, {f"{pool}/nr_hugepages": 9, f"{pool}/free_hugepages": 10})
    write(tree.root, {"proc/meminfo": "MemTotal: 1024 kB\nHugepagesize: 2048 kB"})

    for selection in [], ["--preset", "lean"], ["--metric", "tx_*", "--metric", "*pages"]:
        options = ["--root", tree.root, *selection]
        expected = report(host, *options)
        output = host.run([copy / "reversed", "-f", "json", *PATIENT, *options]).stdout
        assert without_times(json.loads(output)) == without_times(expected)
        assert "tx_bytes" in str(expected.port("roce"))
