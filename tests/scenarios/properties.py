"""What must hold in every scenario, whatever happens in it."""

from typing import Callable, Iterator, NamedTuple

from scenarios import promises
from scenarios.drivers import ERROR_BITS
from scenarios.simulation import Finding, Poll
from scenarios.timeline import Timeline

Alerts = dict[tuple[str, str], str]  # the severity of each subject and metric that is open

GRAVITY = {"warning": "WARNING", "critical": "FAILURE"}
# These findings are notified under the identifiers that the changes behind them have.
METRICS = {"down": "state", "init": "state", "slow": "link_speed_bps", "unresponsive": "responding"}
# A device that stops responding again is given this many good polls before its OKAY.
LONGEST_HOLD_POLLS = 30
SELDOM_SECONDS = 300


class Breach(NamedTuple):
    promise: str
    line: int
    text: str


def alerts_at_each_poll(timeline: Timeline) -> Iterator[tuple[Poll, Alerts, Alerts]]:
    """Each poll of the daemon, with what a receiver holds to be open before it and after it."""
    alerts: Alerts = {}
    for poll in timeline.polls:
        if poll.observer != "daemon":
            continue
        before = alerts if poll.previous else {}
        alerts = before | {(n.subject, n.metric): n.severity for n in poll.notifications}
        alerts = {key: severity for key, severity in alerts.items() if severity != "OKAY"}
        yield poll, before, alerts


def alerts_open_and_close_once(timeline: Timeline) -> Iterator[tuple[Poll, str]]:
    for poll, before, _ in alerts_at_each_poll(timeline):
        sent = dict(before)
        for notification in poll.notifications:
            severity, key = notification.severity, (notification.subject, notification.metric)
            if sent.get(key, "OKAY") == severity:
                fault = "follows no alert" if severity == "OKAY" else "was open already"
                yield poll, f"{notification} {fault}"
            sent[key] = severity


def _alerts_of(finding: Finding, alerts: Alerts) -> list[str]:
    metrics = [f"health_{finding.rule}", METRICS.get(finding.rule)]
    metrics += ERROR_BITS if finding.rule == "saturated" else []
    return [alerts[key] for key in alerts if key[0] == finding.subject and key[1] in metrics]


def alerts_are_as_grave_as_findings(timeline: Timeline) -> Iterator[tuple[Poll, str]]:
    """An alert is not sent again when its finding grows milder.

    A flap may have been notified as an outage, so its warning needs no alert of its own. A
    counter's alert opens only when the counter is read.
    """
    for poll, _, alerts in alerts_at_each_poll(timeline):
        # What a dropped snapshot had to send comes now, as grave as it was then.
        was_dropped = poll.previous and not poll.previous.health
        new = {(n.subject, n.metric): n.severity for n in poll.notifications if not was_dropped}
        for finding in poll.findings if not poll.is_starved else ():
            gravity, standing = GRAVITY[finding.severity], _alerts_of(finding, alerts)
            may_lack = (finding.severity, finding.rule) == ("warning", "flapping")
            may_lack |= finding.rule == "saturated" and any(t.faults for t in poll.truths)
            if set(_alerts_of(finding, new)) - {gravity, "OKAY"}:
                yield poll, f"{finding} is notified as {_alerts_of(finding, new)}"
            if not (may_lack or gravity in standing or "FAILURE" in standing):
                yield poll, f"{finding} stands, and its alert is {standing or 'not open'}"


def alerts_end_with_their_cause(timeline: Timeline) -> Iterator[tuple[Poll, str]]:
    """Judged where the scenario says that all is repaired, by a line `settle`."""
    polls = list(alerts_at_each_poll(timeline))
    for poll, _, alerts in polls[-1:] if timeline.lines[-1].startswith("settle") else ():
        if alerts or poll.health != "fine":
            yield poll, f"all is repaired, but the verdict is {poll}, with the alerts {alerts}"


def _may_differ(finding: Finding, check: Poll) -> bool:
    # The daemon seldom lists the PCI bus, so it may miss a function's leaving, or misdate it.
    if promises.is_of_a_bare_function(finding, check):
        has_left = any("unplug" in t.events and t.is_subject(finding.subject) for t in check.truths)
        return has_left or check.watched_seconds <= SELDOM_SECONDS
    # The two take a link's margin over different minutes.
    if finding.rule == "margin":
        return check.watched_seconds <= SELDOM_SECONDS
    # The check holds the damage for which it drains for longer than a day.
    is_held = check.keeps_drained and finding.severity == "warning" and finding in check.findings
    return is_held and finding.rule in promises.DAMAGE


def daemon_and_check_agree(timeline: Timeline) -> Iterator[tuple[Poll, str]]:
    """Wherever both have seen every state that the host has been in."""
    for daemon, check in zip(timeline.polls, timeline.polls[1:]):
        if check.observer != "check" or not check.is_comparable:
            continue
        # Which ports matter depends on their speeds, whose last readings only the daemon has.
        verdicts = daemon.health, check.health
        if promises.has_spare(timeline) and verdicts == ("critical", "unknown"):
            continue
        differences = [f for f in check.findings ^ daemon.findings if not _may_differ(f, check)]
        if differences or (check.health == "unknown") != (daemon.health == "unknown"):
            yield check, f"the daemon finds [{daemon}], and the check [{check}]"


def verdict_is_the_worst_finding(timeline: Timeline) -> Iterator[tuple[Poll, str]]:
    for poll in timeline.polls:
        severities = {finding.severity for finding in poll.findings}
        worst = "critical" if "critical" in severities else "warning" if severities else "fine"
        if poll.health not in ("", worst, "unknown" if worst != "critical" else worst):
            yield poll, f"the {poll.observer}'s verdict is {poll.health}, with [{poll}]"


PROPERTIES: list[Callable[[Timeline], Iterator[tuple[Poll, str]]]] = [
    alerts_open_and_close_once,
    alerts_are_as_grave_as_findings,
    alerts_end_with_their_cause,
    daemon_and_check_agree,
    verdict_is_the_worst_finding,
    *promises.PROMISES,
]


def breaches(timeline: Timeline) -> Iterator[Breach]:
    """The first of each property, in a timeline that has run."""
    for holds in PROPERTIES:
        for poll, text in holds(timeline):
            yield Breach(holds.__name__, poll.line, f"at {poll.seconds} s {text}")
            break
