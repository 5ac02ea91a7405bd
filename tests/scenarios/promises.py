"""The verdict's first four promises in docs/health.md, held against how the host really is."""

import math
import re
from collections import Counter
from typing import Iterator

from scenarios.simulation import LONGEST_LAG_SECONDS, Finding, Poll
from scenarios.timeline import CRITICAL_SECONDS, WARNING_SECONDS, Timeline
from scenarios.truth import Truth

Breaches = Iterator[tuple[Poll, str]]

DAMAGE = "flapping", "link_errors", "pcie_errors", "reset"
# The rules whose findings end with time, and those that tell how an adapter is now.
PASSING = *DAMAGE, "pause", "firmware", "margin"
PRESENT = "down", "init", "missing", "slow", "temperature", "pcie_link", "unresponsive"

# The events that put nothing right, whatever came before them.
HARM = r"down|flap|unload|unplug|hang|fail|damage|count|aer|devlink|addresses$"
# The events that are evidence enough for critical damage.
LOCAL_EVIDENCE = {
    "flapping": r"flap|down|speed|repair",
    "link_errors": r"damage|count (symbol_error|port_rcv_errors)",
    "pcie_errors": r"aer (non)?fatal",
    "reset": r"devlink fw_fatal|reload|firmware|unload|unplug|unregister",
}


def _series(timeline: Timeline) -> Iterator[list[Poll]]:
    """The polls of the daemon and of the check that gave a verdict, while each has its memory."""
    for observer in "daemon", "check":
        runs: list[list[Poll]] = []
        for poll in timeline.polls:
            if poll.observer == observer:
                runs += [[]] * (not poll.previous)
                runs[-1] += [poll] * bool(poll.health)
        yield from runs


def _is_current(poll: Poll) -> bool:
    """A single run reads everything; the daemon has, once the host has been still for a minute."""
    return not poll.is_starved and (poll.is_settled or poll.observer != "daemon")


def _looks(poll: Poll) -> list[Poll]:
    """The poll, after any that lacked memory and may have seen what only this one could report."""
    looks = [poll]
    while looks[0].previous and looks[0].previous.is_starved:
        looks.insert(0, looks[0].previous)
    return looks


def _truth_of(poll: Poll, finding: Finding) -> list[Truth]:
    """Empty for the host, and for a name that an adapter had before."""
    return [truth for truth in poll.truths if truth.is_subject(finding.subject)]


def _judges_everything(timeline: Timeline) -> bool:
    return "IgnoreFinding" not in timeline.options and bool(timeline.host.adapters)


def has_spare(timeline: Timeline) -> bool:
    """Does Expect ask for anything else than exactly the rails?"""
    expected = timeline.options.get("Expect")
    return expected is not None and (not timeline.host.rails or expected != timeline.host.expect)


def ok_means_that_all_was_seen(timeline: Timeline) -> Breaches:
    """Promise 1. A spare adapter that does not respond is only a warning."""
    for poll in filter(_is_current, timeline.polls if _judges_everything(timeline) else []):
        for truth in poll.truths if poll.health in ("fine", "warning") else ():
            is_found = Finding("warning", "unresponsive", truth.names[0]) in poll.findings
            is_unread = poll.observer == "daemon" and truth.is_spared_the_daemon
            may_be_spare = "Expect" in timeline.options or truth.state != "active"
            may_be_spare |= bool({"down", "init"} & set(truth.events))
            if truth.unreadable and not (is_found and may_be_spare or is_unread):
                sources = ", ".join(sorted(truth.unreadable))
                yield poll, f"{truth.names[0]} has no {sources}: {poll.observer} finds [{poll}]"


def unknown_has_a_cause(timeline: Timeline) -> Breaches:
    if not _judges_everything(timeline):
        return
    for poll in filter(_is_current, timeline.polls):
        has_cause = any(truth.faults for truth in poll.truths)
        has_cause |= not any(truth.is_registered for truth in poll.truths)
        if poll.health == "unknown" and not has_cause:
            yield poll, f"all can be read, and the {poll.observer} says {poll.texts[:1]}"


def _only_harm_came(before: Poll, after: Poll) -> bool:
    """It is no harm that a virtual function goes, or that an adapter with a fault does."""
    for old, new in zip(before.truths, after.truths):
        events = Counter(new.events) - Counter(old.events)
        has_left = old.is_registered and not new.is_registered
        if old.faults - new.faults or (has_left and (old.is_virtual or old.faults)):
            return False
        if not all(re.match(HARM, event) for event in events):
            return False
    return True


def is_of_a_bare_function(finding: Finding, poll: Poll) -> bool:
    return any(finding.subject == truth.names[1] for truth in poll.truths)


def _is_a_glimpse(finding: Finding, poll: Poll) -> bool:
    """A function that has been seen without its device for under a minute may just be leaving."""
    first = poll
    while first.previous and finding in first.previous.findings and not first.previous.is_starved:
        first = first.previous
    return is_of_a_bare_function(finding, poll) and poll.seconds < first.seconds + 60


def a_further_fault_never_helps(timeline: Timeline) -> Breaches:
    """Promise 2."""
    for polls in _series(timeline):
        troubled_since = polls[0].seconds if polls else 0
        for before, after in zip(polls, polls[1:]):
            if not before.findings:
                troubled_since = _looks(after)[0].seconds
            if not (_is_current(before) and _only_harm_came(before, after)):
                continue
            # A finding that judges a rise ends by itself, but not this early.
            is_early = after.seconds < troubled_since + CRITICAL_SECONDS - LONGEST_LAG_SECONDS
            is_lasting = any(
                (is_early or finding.rule not in PASSING) and not _is_a_glimpse(finding, before)
                for finding in before.findings
            )
            if is_lasting and after.health == "fine":
                yield after, f"the {after.observer} went from [{before}] to fine"
            is_back_in = not after.drains and after.health != "unknown"
            if after.observer == "check" and before.drains and is_back_in:
                yield after, f"the node was drained for [{before}], and is let in with [{after}]"


def _has_cause(rule: str, truth: Truth) -> bool:
    return {
        "down": truth.state == "down" or not truth.gbps and truth.state != "init",
        "init": truth.state == "init",
        "missing": not truth.is_registered,
        "slow": truth.gbps < truth.full_gbps,
        "temperature": truth.is_warm,
        "pcie_link": truth.has_narrow_pcie,
        "unresponsive": bool(truth.faults - {"rtnl"}),
    }.get(rule, True)


def _has_evidence(finding: Finding, truth: Truth) -> bool:
    if finding.rule in DAMAGE:
        return any(re.match(LOCAL_EVIDENCE[finding.rule], event) for event in truth.events)
    # findings_end_with_their_cause() holds these to their cause. No other rule may be critical.
    return finding.rule in PRESENT


def _is_untouched(truth: Truth) -> bool:
    return not (truth.events or truth.faults or any(_has_cause(r, truth) for r in PRESENT))


def _rails_expected(timeline: Timeline) -> float:
    """Infinite unless Expect asks for ports at the rails' speed."""
    count, _, speed = timeline.options.get("Expect", "").partition("x")
    is_of_rails = timeline.host.rails and timeline.host.expect.endswith(f"x{speed}")
    return int(count) if is_of_rails else math.inf


def critical_needs_local_evidence(timeline: Timeline) -> Breaches:
    """Promise 3."""
    expected = timeline.options.get("Expect", "")
    for polls in _series(timeline):
        was_up: set[int] = set()
        for poll in polls:
            for look in _looks(poll):
                was_up |= {n for n, truth in enumerate(look.truths) if truth.state == "active"}
            sound = sum(truth.is_rail and _is_untouched(truth) for truth in poll.truths)
            is_met = sound >= _rails_expected(timeline) and not poll.is_starved
            for finding in (f for f in poll.findings if f.severity == "critical"):
                if is_met:
                    yield poll, f"Expect is met by sound ports, yet there is {finding}"
                for truth in _truth_of(poll, finding):
                    is_spare = not expected and poll.truths.index(truth) not in was_up
                    if not _has_evidence(finding, truth):
                        yield poll, f"the {poll.observer} has no local evidence for {finding}"
                    elif is_spare and finding.subject.endswith(":1"):
                        yield poll, f"the port was never up, yet there is {finding}"


def findings_end_with_their_cause(timeline: Timeline) -> Breaches:
    """Promise 4. A cause is not seen to end while the adapter is away, or cannot be read."""
    for poll in filter(_is_current, timeline.polls):
        for finding in poll.findings:
            for truth in _truth_of(poll, finding):
                is_blind = truth.faults and finding.rule not in ("unresponsive", "missing")
                is_seen = truth.is_registered and not is_blind
                if is_seen and not _has_cause(finding.rule, truth):
                    yield poll, f"the {poll.observer} finds {finding}, whose cause is gone"


def present_faults_are_found(timeline: Timeline) -> Breaches:
    """Promise 4, on a rail that the observer has seen in good order."""
    for polls in _series(timeline) if _judges_everything(timeline) else ():
        was_good: dict[int, int] = {}
        for poll in filter(_is_current, polls):
            for number, truth in enumerate(poll.truths):
                causes = [r for r in ("missing", "down", "init", "slow") if _has_cause(r, truth)]
                if truth.is_rail and not (causes or truth.faults):
                    was_good[number] = truth.bond_registration
                if causes == ["slow"] and was_good.get(number) != truth.bond_registration:
                    continue
                if number not in was_good or not (causes or truth.is_overheated):
                    continue
                # A bond that has lost a member, or a spare port, is no more than a warning.
                is_mild = causes == ["slow"] or has_spare(timeline)
                if poll.health == "fine" or poll.health == "warning" and not is_mild:
                    what = (causes or ["too hot"])[0]
                    yield poll, f"{truth.names[0]} is {what}: the {poll.observer} finds [{poll}]"


def damage_is_remembered(timeline: Timeline) -> Breaches:
    """Promise 4."""
    for polls in _series(timeline):
        began: dict[tuple[int, str], int] = {}  # by adapter and rule
        for poll in polls:
            found = {
                (poll.truths.index(truth), finding.rule): finding.severity
                for finding in poll.findings
                for truth in _truth_of(poll, finding)
                if finding.rule in DAMAGE
            }
            for (number, rule), since in began.items():
                age, truth = poll.seconds - since, poll.truths[number]
                what = f"{age} s after a critical {rule} of {truth.names[0]}"
                is_plain = truth.is_registered and truth.state == "active" and not truth.faults
                if poll.observer == "check" and not poll.drains:
                    yield poll, f"{what} the node is let in, with [{poll}]"
                if age < CRITICAL_SECONDS and poll.health != "critical" and not has_spare(timeline):
                    yield poll, f"{what} the {poll.observer} finds [{poll}]"
                if age < WARNING_SECONDS and (
                    poll.health == "fine" or is_plain and (number, rule) not in found
                ):
                    yield poll, f"{what} the {poll.observer} finds [{poll}]"
            # A run that lacks memory may not have saved its record.
            if not poll.is_starved and not has_spare(timeline):
                critical = [key for key, severity in found.items() if severity == "critical"]
                began |= {key: _looks(poll)[0].seconds for key in critical if key not in began}


PROMISES = [
    ok_means_that_all_was_seen,
    unknown_has_a_cause,
    a_further_fault_never_helps,
    critical_needs_local_evidence,
    findings_end_with_their_cause,
    present_faults_are_found,
    damage_is_remembered,
]
