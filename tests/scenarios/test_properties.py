"""Each property can fail: it objects once the core's last answer is replaced by a wrong one."""

import pytest

from scenarios import properties
from scenarios.simulation import Finding, Notification
from scenarios.timeline import Timeline

# What follows a healthy minute; then the daemon's and the check's wrong verdict, and what is sent.
WRONG = {
    "alerts_open_and_close_once": ("wait 10s", "fine", "OKAY mlx5_0:1 state"),
    "alerts_are_as_grave_as_findings": (
        "down mlx5_0;wait 10s",
        "critical down mlx5_0:1",
        "WARNING mlx5_0:1 state",
    ),
    "alerts_end_with_their_cause": ("settle 1", "fine", "FAILURE mlx5_0 responding"),
    "ok_means_that_all_was_seen": ("fail mlx5_0 aer;wait 10s", "fine", ""),
    "unknown_has_a_cause": ("wait 10s", "unknown", ""),
    "a_further_fault_never_helps": ("down mlx5_0;wait 2m;fail mlx5_0 state;wait 10s", "fine", ""),
    "critical_needs_local_evidence": (
        "aer mlx5_0 correctable 999;wait 10s",
        "critical pcie_errors mlx5_0",
        "",
    ),
    "findings_end_with_their_cause": ("wait 10s", "warning slow mlx5_0:1", ""),
    "present_faults_are_found": ("unplug mlx5_0;wait 10s", "fine", ""),
    "damage_is_remembered": ("flap mlx5_0 3;wait 2m;sleep 23h;wait 10s", "fine", ""),
}


def _played(lines: str) -> Timeline:
    timeline = Timeline(["host infiniband", "wait 1m", *lines.split(";")])
    timeline.run()
    assert not list(properties.breaches(timeline))
    return timeline


def _broken(timeline: Timeline) -> set[str]:
    return {breach.promise for breach in properties.breaches(timeline)}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_answer_breaks_its_property(name: str) -> None:
    lines, verdict, sent = WRONG[name]
    timeline = _played(lines)
    for poll in timeline.polls[-2:]:
        poll.health, *rest = verdict.split()
        poll.findings = {Finding(poll.health, *rest)} if rest else set()
        poll.notifications = [Notification(*sent.split())] if sent else []
    assert name in _broken(timeline)


def test_a_check_that_misses_what_the_daemon_finds_disagrees() -> None:
    timeline = _played("heat mlx5_0 chip 101;wait 2m")
    timeline.polls[-1].findings.clear()
    assert _broken(timeline) == {"daemon_and_check_agree", "verdict_is_the_worst_finding"}
