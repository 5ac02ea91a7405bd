"""Single runs of `rdmastat --health` that share a --since file."""

import json

from support.machine import Machine, Result
from support.product import PATIENT, Report, rdmastat


def findings(report: Report) -> set[str]:
    """Each as "critical slow mlx5_2:1"."""

    def subject(finding: dict[str, object]) -> str:
        port = f":{finding['port']}" if "port" in finding else ""
        return f"{finding.get('device', 'host')}{port}"

    return {f"{found['severity']} {found['rule']} {subject(found)}" for found in report["findings"]}


class Judge:
    """`options` are given to each run."""

    def __init__(self, machine: Machine, *options: object) -> None:
        self._machine, self._options = machine, options
        self.file = machine.folder() / "since"
        self.report = Report()  # the last

    def run(self, *options: object) -> Result:
        everything = "--health", "--since", self.file, *PATIENT, *self._options, *options
        return rdmastat(self._machine, *everything, check=False)

    def __call__(self, *options: object) -> set[str]:
        """The findings, once the exit status and the host's gauge are seen to agree with them."""
        result = self.run("-f", "json", *options)
        self.report = Report(json.loads(result.stdout))
        severities = {finding["severity"] for finding in self.report["findings"]}
        worst = 2 if "critical" in severities else 1 if severities else 0
        assert result.status == self.report["system"]["gauges"]["health"] == worst, result
        return findings(self.report)

    @property
    def text(self) -> str:
        """That of the last report's worst finding."""
        return self.report["findings"][0]["text"]
