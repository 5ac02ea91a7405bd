"""The queries that the project ships, in its dashboards and its recipes."""

import json
import re
from typing import Any

import pytest

from support.shipped import CONTRIB, code_blocks


def _dashboard(name: str) -> dict[str, Any]:
    return json.loads((CONTRIB / f"grafana/{name}.json").read_text())


def panels(name: str, key: str, containing: str = "") -> list[Any]:
    """A dashboard's queries, as parameters of a test."""
    found = [
        pytest.param(target[key], id=panel["title"])
        for panel in _dashboard(name)["panels"]
        if panel["type"] != "row"
        for target in panel["targets"]
        if containing in target[key]
    ]
    assert found, f"no {name} panels"
    return found


def variable(name: str, wanted: str) -> dict[str, Any]:
    return next(v for v in _dashboard(name)["templating"]["list"] if v["name"] == wanted)


def expand(query: str, **given: str) -> str:
    """Put in Grafana's variables, as Grafana would."""
    variables = {"prefix": "", "timeFilter": "time > now() - 10m", "__interval": "1s"} | given
    return re.sub(r"\$(?:\{(\w+)\}|(\w+))", lambda m: variables[m[1] or m[2]], query)


def recipes(language: str, separator: str, containing: str = "") -> list[str]:
    text = "".join(code_blocks("recipes.md", language))
    found = [" ".join(q.split()) for q in text.split(separator) if q.strip() and containing in q]
    assert found, f"no {language} recipes"
    return found
