"""How the poller ends when its reader leaves, its disk fills or a signal comes."""

import fcntl
import os
import select
import signal
import struct
import termios

import pytest

from support.machine import WITH_OWN_MOUNTS, eventually
from support.product import PATIENT, RDMASTAT, rdmastat

FORMATS = ["table", "json", "putval", "graphite", "influx", "prometheus"]
PIPE_BYTES = 4096


@pytest.fixture
def poller(tree):
    """A command line whose reports are larger than PIPE_BYTES in every format."""
    for number in range(64):
        tree.add_port(f"mlx5_{number}", hw_counters={f"counter_{i}": i for i in range(8)})
    # With some lengths of the name, a line would end just where the pipe is full.
    return f"{RDMASTAT} --root {tree.root} --hostname node1 --deadline 30"


def start_into_pipe(host, command):
    """Returns the process, stuck in the middle of a report, and the pipe's reading end."""
    path = host.folder() / "pipe"
    os.mkfifo(path)
    pipe = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    process = host.start(f"exec {command} > {path}")

    def unread():
        return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]

    eventually(unread, "output")
    os.set_blocking(pipe.fileno(), True)
    return process, pipe


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("sigpipe", ["default", "ignore"])
def test_a_closed_pipe_ends_it_quietly(host, poller, format, sigpipe):
    process, pipe = start_into_pipe(host, f"env --{sigpipe}-signal=PIPE {poller} -f {format} 0.05")
    pipe.close()
    result = process.wait()
    assert result.status in (0, -signal.SIGPIPE)
    assert result.stderr == ""


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_half_line(host, poller, format, number):
    process, pipe = start_into_pipe(host, f"env --default-signal {poller} -f {format} 0.05")
    process.signal(number)
    with pipe:
        output = pipe.read()
    assert len(output) > PIPE_BYTES and output.endswith(b"\n")
    assert process.wait().status in (0, -number)


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_is_an_error(host, poller, format):
    result = host.run(f"{poller} -f {format} 0.05 > /dev/full", check=False)
    assert result.status == 1
    assert "No space left on device" in result.stderr


def test_a_full_disk_leaves_the_old_file_whole(host, poller):
    folder = host.folder()
    script = f"""
        mount -t tmpfs -o size=8k none {folder} && cd {folder} && echo old > rdma.prom || exit
        {poller} -f prometheus -o rdma.prom
        echo $? $(ls -A) $(cat rdma.prom)
    """
    result = host.run([*WITH_OWN_MOUNTS, "sh", "-c", script])
    assert result.stdout == "1 rdma.prom old\n"
    assert "rdma.prom" in result.stderr and "No space left on device" in result.stderr


def test_a_missing_folder_is_an_error(host, tree):
    tree.add_port("mlx5_0")
    path = tree.root / "missing/rdma.prom"
    result = rdmastat(host, "--root", tree.root, "-f", "prometheus", "-o", path, check=False)
    assert result.status == 1
    assert str(path) in result.stderr and "No such file or directory" in result.stderr


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_link_like_dev_stdout_is_written_through(host, poller, descriptor):
    link, log = host.folder() / "stream", host.folder() / "log"
    link.symlink_to(f"/proc/self/fd/{descriptor}")
    host.run(f"{poller} -f json -o {link} 0.05 2 {descriptor}> {log}")
    assert link.is_symlink()
    assert log.read_text().count('{"time":') == 2


def test_a_reader_of_the_output_file_sees_only_whole_reports(host, poller):
    path = host.folder() / "rdma.prom"
    process = host.start(f"umask 022; exec {poller} -f prometheus -o {path} -m 'counter_*' 0.02")
    eventually(path.exists, "the first report")
    whole = path.read_text()
    assert whole.count("_total{") == 64 * 8
    versions = set()

    def read_again():
        versions.add(path.stat().st_mtime_ns)
        assert all(path.read_text() == whole for _ in range(200))
        return len(versions) >= 20

    eventually(read_again, "twenty reports")
    assert process.stop().stdout == ""
    assert os.listdir(path.parent) == [path.name]
    assert path.stat().st_mode & 0o777 == 0o644, "node_exporter runs as another user"


def test_a_dash_is_standard_output(host, tree):
    tree.add_port("mlx5_0")
    folder = host.folder()
    result = rdmastat(
        host, "--root", tree.root, "-f", "json", "-o", "-", under=["env", "-C", folder]
    )
    assert '"mlx5_0"' in result.stdout and list(folder.iterdir()) == []


@pytest.mark.parametrize("format", FORMATS)
def test_a_single_run_without_an_adapter_leaves_no_old_readings(host, tree, format):
    path = host.folder() / "report"
    path.write_text("mlx5_0 responding 1\n")
    result = rdmastat(host, "--root", tree.root, "-f", format, "-o", path, check=False)
    assert result.status == 1 and "no RDMA device" in result.stderr
    assert "mlx5_0" not in path.read_text()


def test_the_services_variable_gives_the_interval_unless_an_argument_does(host, tree):
    tree.add_port("mlx5_0")
    options = ["--root", tree.root, "-f", "putval", "-o", "/dev/stdout"]
    env = {"RDMASTAT_INTERVAL": "0.05"}
    with host.start([RDMASTAT, *options], env=env) as service:
        for _ in range(3):
            service.stdout.until(r"gauge-state\W* interval=0\.05")
    assert " interval=0.07" in rdmastat(host, *options, 0.07, 1, env=env).stdout
    wrong = rdmastat(host, *options, env={"RDMASTAT_INTERVAL": "soon"}, check=False)
    assert wrong.status == 2 and "RDMASTAT_INTERVAL" in wrong.stderr


def test_prometheus_help_gives_each_metrics_meaning(host, tree):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1}, hw_counters={"frobs": 2})
    lines = rdmastat(host, "--root", tree.root, *PATIENT, "-f", "prometheus").stdout.splitlines()
    assert "# HELP rdma_port_tx_bytes_total Traffic sent (bytes)" in lines
    assert "# HELP rdma_port_health 0 fine, 1 warning, 2 critical, 3 unknown" in lines
    assert "# HELP rdma_port_frobs_total The driver's own reading of this name" in lines


@pytest.mark.parametrize("format", ["json", "prometheus", "trace"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_file_keeps_its_mode(host, tree, format, mode):
    tree.add_port("mlx5_0")
    path = host.folder() / "report"
    path.touch()
    path.chmod(mode)
    sandbox = ["strace", "-f", "-o", "/dev/null", "-e", "inject=fchown:error=EPERM"]
    options = "--root", tree.root, *PATIENT, "-f", format, "-o", path, 0.05, 2
    rdmastat(host, *options, under=sandbox if mode == 0o640 else [])
    assert path.stat().st_size and path.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    "mount, options, mode",
    [
        ("hidepid=2", "-f json", 0o600),
        ("hidepid=1", "-f table", 0o600),
        ("hidepid=2", "-f json -g job", 0o644),
        ("hidepid=2", "-f prometheus", 0o644),
        ("relatime", "-f json", 0o644),
    ],
)
def test_new_command_lines_are_no_more_open_than_proc(host, tree, mount, options, mode):
    """Kernels before 5.8 would apply a real mount's hidepid to the whole machine."""
    tree.add_port("mlx5_0")
    path = host.folder() / "report"
    script = f"""
        mount -t tmpfs none /proc && mkdir /proc/self || exit
        echo proc /proc proc rw,{mount} 0 0 > /proc/self/mounts
        umask 022
        {RDMASTAT} --root {tree.root} {options} -o {path} 0.05 1
    """
    host.run([*WITH_OWN_MOUNTS, "sh", "-c", script])
    assert path.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("format", ["json", "trace"])
@pytest.mark.parametrize("kind", ["file", "FIFO", "nothing"])
def test_no_other_link_is_followed(host, tree, format, kind):
    tree.add_port("mlx5_0")
    link, target = host.folder() / "link", host.folder() / "target"
    link.symlink_to(target)
    if kind == "file":
        target.write_text("precious")
    if kind == "FIFO":
        os.mkfifo(target)

    result = rdmastat(host, "--root", tree.root, "-f", format, "-o", link, 0.05, 1, check=False)

    if format == "json" and kind != "FIFO":
        assert result.status == 0 and not link.is_symlink()
    else:
        assert result.status == 1 and "it is a symbolic link" in result.stderr
    assert target.exists() == (kind != "nothing")
    assert kind != "file" or target.read_text() == "precious"


@pytest.mark.parametrize("options", ["-f json", "-f trace 0.05 1"])
def test_process_substitution_is_one_of_our_streams(host, tree, options):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1})
    script = f"{RDMASTAT} --root {tree.root} --deadline 30 {options} -o >(cat); wait $!"
    assert "mlx5_0" in host.run(["bash", "-c", script]).stdout


def start_hung_poll(host, tree, rest):
    """One port's state is a FIFO that shows the poll to have begun; another's never opens."""
    states = [tree.add_port(name, state=None) / "state" for name in ("mlx5_0", "mlx5_1")]
    for state in states:
        os.mkfifo(state)
    process = host.start(f"exec {RDMASTAT} --root {tree.root} --deadline 600 {rest}")
    states[0].open("w").close()
    return process


@pytest.mark.parametrize("options, status", [([], 1), (["--health"], 3), (["--health=drain"], 2)])
def test_a_single_report_that_is_stopped_has_failed(host, tree, options, status):
    result = start_hung_poll(host, tree, " ".join(options)).stop()
    assert (result.status, result.stdout) == (status, "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_top_ends_on_a_terminal_that_reads_nothing(host, poller, number):
    screen, terminal = os.openpty()
    process = host.start(f"exec env --default-signal {poller} --top 0.01 > {os.ttyname(terminal)}")
    eventually(lambda: not select.select([], [terminal], [], 0)[1], "a full terminal")
    assert process.stop(number).status in (1, -number)
    os.close(screen)
    os.close(terminal)


def test_the_child_keeps_no_descriptor_of_its_caller(host, tree):
    lock = host.folder() / "lock"
    lock.touch()
    with start_hung_poll(host, tree, f"<{lock} 3<&0 9<&0"):
        links = host.run(f"find /proc/[0-9]*/fd -lname {lock}", check=False).stdout.split()
    assert len(links) == 3, "only the parent has them"
