"""Strict readers of the poller's line formats. A line outside the grammar fails the test."""

import re

FIELD = r"[A-Za-z0-9_-]+"
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

# A metric's name and its labels.
Series = tuple[str, frozenset[tuple[str, str]]]


def series(name: str, /, **labels: object) -> Series:
    return name, frozenset((key, str(value)) for key, value in labels.items())


def _lines(text: str, pattern: str) -> list[tuple[str, ...]]:
    assert text.endswith("\n"), f"half a line: {text[-200:]!r}"
    assert not (raw := CONTROL_CHARACTER.search(text)), f"raw {raw[0]!r} in the output"
    found = []
    for line in text[:-1].split("\n"):
        assert (match := re.fullmatch(pattern, line)), f"malformed line: {line!r}"
        found.append(match.groups(""))
    return found


def _distinct(pairs: list[tuple]) -> dict:
    values = {name: int(text) if text.isdigit() else float(text) for name, text in pairs}
    assert len(values) == len(pairs), "a series appears twice"
    return values


def parse_putval(text: str) -> dict[str, float]:
    """Values by identifier, without the host."""
    identifier = rf"{FIELD}/(?:derive|gauge)-{FIELD}"
    line = rf'PUTVAL "[^/"]+/({identifier})"(?: interval={NUMBER})? {NUMBER}:({NUMBER})'
    return _distinct(_lines(text, line))


def parse_graphite(text: str) -> dict[str, float]:
    return _distinct(_lines(text, rf"((?:{FIELD}\.)+{FIELD}) ({NUMBER}) \d{{10}}(?:\.\d+)?"))


def parse_influx(text: str) -> dict[Series, float]:
    """Values by "MEASUREMENT.FIELD" and tags."""
    word = r"(?:\\[ ,=]|\\(?![ ,=])|[^ ,=\\])+"
    field = rf"{word}={NUMBER}i?"
    line = rf"(\w+)((?:,\w+={word})*) ({field}(?:,{field})*) \d{{19}}"

    def pairs(part: str) -> list[list[str]]:
        found = re.findall(rf"({word})=({word})", part)
        return [[re.sub(r"\\([ ,=])", r"\1", side) for side in pair] for pair in found]

    return _distinct(
        [
            (series(f"{measurement}.{name}", **dict(pairs(tags))), value.removesuffix("i"))
            for measurement, tags, fields in _lines(text, line)
            for name, value in pairs(fields)
        ]
    )


def parse_prometheus(text: str) -> dict[Series, float]:
    value = r'(?:[^"\\]|\\["\\n])*'
    label = rf'[a-z_]+="{value}"'
    line = rf"# (?:HELP|TYPE) .*|([a-z_][a-z0-9_]*)(?:\{{({label}(?:,{label})*)\}})? ({NUMBER})"

    def labels(part: str) -> dict[str, str]:
        return {
            key: re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], escaped)
            for key, escaped in re.findall(rf'([a-z_]+)="({value})"', part)
        }

    lines = _lines(text, line)
    return _distinct([(series(name, **labels(part)), n) for name, part, n in lines if name])
