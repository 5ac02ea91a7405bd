"""The queries and the commands of docs/runbook.md."""

import re

from support.manual import blocks

PAGE = "docs/runbook.md"


def runbook(language: str, containing: str = "") -> list[str]:
    """Each on one line. An InfluxQL query ends with a semicolon, and any other with its line."""
    queries = "".join(blocks(PAGE, language)).split(";" if language == "sql" else "\n")
    found = [" ".join(query.split()) for query in queries if query.strip() and containing in query]
    assert found, f"the runbook has no {language}"
    return found


def session(heading: str) -> list[tuple[str, str]]:
    """Each command that follows a prompt under that heading, with the output that is shown."""
    shown = "".join(blocks(PAGE, "console", heading))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", shown, re.M)
