"""contrib/slurm/rdma-health, in the states of a node that are hard to make in a real Slurm."""

import pytest

from support.cards import POLLING, Card
from support.machine import write_script
from support.product import BUILD
from support.shipped import CONTRIB
from support.tree import write

OURS = "rdma: mlx5_1:1 down (Polling)"
DRAIN = f"update NodeName=n1 State=DRAIN Reason={OURS}"
RESUME = "update NodeName=n1 State=RESUME"


class Check:
    """sinfo prints a line of the test's; scontrol and logger note their calls."""

    def __init__(self, host, tree):
        self.host, self.folder = host, host.folder()
        self.cards = [Card(tree, f"mlx5_{slot}", slot) for slot in range(2)]
        write(tree.root, {"etc/rdmastat.conf": 'Expect "2"\nDeadline 30'})
        self.base = f"--root {tree.root}"
        write_script(self.folder / "sinfo", 'echo "$SINFO"')
        write_script(self.folder / "scontrol", 'echo "$*"')
        write_script(self.folder / "logger", f"cat >> {self.folder}/log")
        (self.folder / "log").touch()

    def __call__(self, sinfo, settings=""):
        """What it told scontrol."""
        ours = f"PATH={self.folder}:{BUILD}:$PATH RECORD={self.folder}/record OPTIONS='{self.base}'"
        write(self.folder, {"settings": f"{ours}\n{settings}"})
        text = (CONTRIB / "slurm/rdma-health").read_text()
        text = text.replace("/etc/default/rdma-health", f"{self.folder}/settings")
        result = self.host.run(text, env={"SINFO": sinfo, "SLURMD_NODENAME": "n1"}, check=False)
        self.status, self.log = result.status, (self.folder / "log").read_text()
        return result.stdout.strip()


@pytest.fixture
def check(host, tree):
    return Check(host, tree)


@pytest.mark.parametrize("state", ["idle", "alloc", "unk*", "boot"])
def test_a_sick_node_without_a_reason_is_drained(check, state):
    check.cards[1].set(POLLING)
    assert check(f"{state} none") == DRAIN and "RDMA CRITICAL" in check.log


def test_its_own_reason_follows_the_fault(check):
    check.cards[1].set(POLLING)
    assert check("drain rdma: mlx5_0:1 no subnet manager") == DRAIN
    assert check(f"drain {OURS}") == ""


@pytest.mark.parametrize(
    "line",
    [
        "drain new fans",
        "inval Low RealMemory",
        "boot new kernel",
        "boot^ rdma: mlx5_0:1 down : reboot issued",
        "down* Not responding",
        "drain NHC: rdma: down",
    ],
)
def test_no_other_reason_is_touched(check, line):
    assert [check(line) for _ in range(3)] == [""] * 3
    check.cards[1].set(POLLING)
    assert check(line) == ""


@pytest.mark.parametrize("state", ["drain", "drng"])
def test_it_resumes_after_two_good_checks_in_a_row(check, state):
    line = f"{state} {OURS}"
    assert check(line) == ""
    assert check(line, 'OPTIONS="$OPTIONS --no-such-flag"') == "" and check.status == 2
    assert [check(line), check(line, "\r\nRESUME=no\r"), check(line)] == ["", "", RESUME]
    assert check.status == 0


@pytest.mark.parametrize("pattern", ["'*@mlx5_1'", '\\"*@mlx5_1\\"', "*@mlx5_1", "/@(mlx5_1|x)/"])
def test_options_may_be_quoted(check, pattern):
    check.cards[1].set(POLLING)
    assert check("idle none", f'OPTIONS="$OPTIONS --ignore-finding {pattern}"') == ""
    assert (check.status, check.log.strip()) == (0, "")


@pytest.mark.parametrize(
    "settings, words",
    [
        ('OPTIONS="$OPTIONS --expect 8*400G"', "8*400G"),
        ("OPTIONS=--expect 8x400G", "8x400G: not found"),
        ('RESUME="no', "settings"),
        ("RESUME=never", "never"),
        ('OPTIONS="$OPTIONS -x \'a"', "open quote"),
        ("RECORD=/no/such/folder/record", "No such file or directory"),
    ],
)
def test_a_check_that_is_set_up_wrongly_is_unknown_and_says_why(check, settings, words):
    for _ in range(3):
        assert check(f"drain {OURS}", settings) == "" and check.status == 2
    assert "RDMA UNKNOWN: " in check.log and words in check.log
