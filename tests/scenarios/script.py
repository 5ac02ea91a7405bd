"""Reads files of scenarios, plays them, and holds them to what their lines claim.

    after TIME: VERDICT       what both the daemon and the check find at the end of that wait
    throughout TIME: VERDICT  and at each of their polls in it
    daemon: VERDICT           the last poll of that one alone; likewise `check:`
    by-hand: VERDICT          a single run now, which starts from the check's record
    epilog: BLAME             what a job's report says of the time since `prolog`
    sent: NOTIFICATIONS       all that the plugin has sent since the last such line, or `nothing`
    says: TEXT                the last run has these words in a finding, or in its doubt
    drained, in-service       whether the check, as --health=drain, keeps the node out

A VERDICT is `fine`, or a list of findings such as `critical down mlx5_2:1`, with `unknown` among
them if that is the verdict.
"""

from pathlib import Path
from typing import Iterator

from scenarios.properties import Breach, breaches
from scenarios.simulation import Crash, Poll
from scenarios.timeline import Timeline


def read(path: Path) -> dict[str, list[str]]:
    """By title. A scenario is a paragraph, and its first line, a comment, is the title."""
    paragraphs = [text.strip().splitlines() for text in path.read_text().split("\n\n")]
    scenarios = {
        lines[0].lstrip("# "): [line for line in lines if not line.startswith("#")]
        for lines in filter(None, paragraphs)
    }
    return {title: lines for title, lines in scenarios.items() if lines}


def _items(text: str) -> list[str]:
    return sorted(text.split(", "))


def _judge_verdict(polls: list[Poll], claim: str) -> Iterator[str]:
    for poll in polls:
        found = poll.blame if poll.observer == "job" else str(poll)
        if claim == "no finding" and not poll.findings:
            continue
        if _items(found) != _items(claim):
            yield f"at {poll.seconds} s the {poll.observer} finds: {found}"


def _judge(timeline: Timeline, number: int, last_sent: int) -> Iterator[str]:
    line = timeline.lines[number]
    verb, (_, _, claim) = line.split()[0].rstrip(":"), line.partition(": ")
    past = [poll for poll in timeline.polls if poll.line <= number]
    latest = {poll.observer: poll for poll in past}
    own = [poll for poll in past if poll.line == number]
    if verb == "sent":
        sent = [str(n) for poll in past if poll.line > last_sent for n in poll.notifications]
        if sorted(sent or ["nothing"]) != _items(claim):
            yield f"the plugin sent: {', '.join(sent) or 'nothing'}"
    elif verb == "says":
        if not any(claim in text for text in past[-1].texts):
            yield f"the {past[-1].observer} says: {past[-1].texts}"
    elif verb in ("drained", "in-service"):
        if latest["check"].drains != (verb == "drained"):
            yield f"the check finds: {latest['check']}"
    elif verb in ("daemon", "check"):
        yield from _judge_verdict([latest[verb]], claim)
    elif verb == "throughout":
        yield from _judge_verdict(own, claim)
    elif claim:
        yield from _judge_verdict([p for p in own if p.seconds == own[-1].seconds], claim)


def play(lines: list[str]) -> list[Breach]:
    """What went otherwise than the scenario claims, or than the properties allow."""
    timeline = Timeline(lines)
    try:
        timeline.run()
    except Crash as crash:
        return [Breach("crash", 0, str(crash))]
    found, last_sent = list(breaches(timeline)), 0
    for number, line in enumerate(lines):
        if ": " in line or line in ("drained", "in-service"):
            texts = list(_judge(timeline, number, last_sent))
            found += [Breach("claim", number, text) for text in texts[:2]]
        last_sent = number if line.startswith("sent") else last_sent
    return found


def annotate(lines: list[str], found: list[Breach]) -> str:
    """The scenario, with each breach as a comment below its line."""
    return "\n".join(
        "\n".join([line, *(f"#   {b.promise}: {b.text}" for b in found if b.line == number)])
        for number, line in enumerate(lines)
    )


def transcript(lines: list[str]) -> str:
    """The scenario, with each change of a verdict and each notification below its line."""
    told: list[Breach] = []
    last: dict[str, str] = {}
    for poll in Timeline(lines).run():
        who, verdict = f"{poll.seconds} s {poll.observer}", f"{poll} {poll.blame}".strip()
        told += [Breach(who, poll.line, f"sent {sent}") for sent in poll.notifications]
        if verdict != last.get(poll.observer):
            told.append(Breach(who, poll.line, " | ".join([verdict, *poll.texts])))
        last[poll.observer] = verdict
    return annotate(lines, told)
