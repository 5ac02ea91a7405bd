"""The shipped dashboards, and readers that put their queries to a store as Grafana would."""

import json
import re
from abc import ABC, abstractmethod
from typing import Any

from support.receivers import GraphiteWeb, InfluxDB, Prometheus
from support.shipped import CONTRIB

Json = dict[str, Any]
Lines = dict[str, list[float]]
Rows = list[tuple[str, float]]


class Dashboard(ABC):
    """Shows the eight minutes up to `now`, in steps as short as each panel allows."""

    store: str

    def __init__(self, now: int, host: str) -> None:
        self.now = now
        self.document = json.loads((CONTRIB / f"grafana/{self.store}.json").read_text())
        self.variables = {"prefix": "", "host": host, "job": ""}
        self.variables["group"] = self.choices("group")[0]

    @abstractmethod
    def _lines(self, target: Json, minutes: int, step: str) -> Lines:
        """The values over time, by their legend."""

    @abstractmethod
    def _rows(self, target: Json, minutes: int) -> Rows:
        """Each row's texts, with spaces between them, and its value."""

    @abstractmethod
    def _choices(self, query: str) -> list[str]:
        ...

    def _expand(self, query: str, **more: str) -> str:
        return re.sub(r"\$\{?(\w+)\}?", lambda match: (self.variables | more)[match[1]], query)

    def _panel(self, title: str) -> tuple[Json, int]:
        (panel,) = (panel for panel in self.document["panels"] if panel["title"] == title)
        period = panel.get("timeFrom", "8m")
        return panel, int(period[:-1]) * {"m": 1, "h": 60}[period[-1]]

    def lines(self, title: str) -> Lines:
        panel, minutes = self._panel(title)
        found: Lines = {}
        for target in panel["targets"]:
            found |= self._lines(target, minutes, panel.get("interval") or "10s")
        return found

    def rows(self, title: str) -> Rows:
        panel, minutes = self._panel(title)
        (sort,) = (t["options"]["sort"][0] for t in panel["transformations"] if t["id"] == "sortBy")
        rows = self._rows(panel["targets"][0], minutes)
        for mapping in _mappings(panel, "regex"):
            rows = [
                (" ".join(re.sub(mapping["pattern"], r"\1", t) for t in texts.split()), value)
                for texts, value in rows
            ]
        return sorted(rows, key=lambda row: row[1], reverse=sort["desc"])

    def states(self, title: str) -> list[tuple[str, str]]:
        """The rows of a table that shows ranges of values as words."""
        ranges = _mappings(self._panel(title)[0], "range")
        return [
            (texts, next(r["result"]["text"] for r in ranges if r["from"] <= value <= r["to"]))
            for texts, value in self.rows(title)
        ]

    def choices(self, name: str) -> list[str]:
        (variable,) = (v for v in self.document["templating"]["list"] if v["name"] == name)
        regex = variable.get("regex", "/(.*)/").strip("/")
        found = (re.search(regex, text) for text in self._choices(self._expand(variable["query"])))
        return sorted({match[1] for match in found if match})


class GraphiteDashboard(Dashboard):
    store = "graphite"

    def __init__(self, server: GraphiteWeb, now: int, host: str) -> None:
        self.server = server
        super().__init__(now, host)

    def _lines(self, target: Json, minutes: int, step: str) -> Lines:
        return self.server.query(self._expand(target["target"]), self.now - 60 * minutes, self.now)

    def _rows(self, target: Json, minutes: int) -> Rows:
        lines = self._lines(target, minutes, "")
        return [(" ".join(re.findall(r"\w+=(\S+)", name)), v[-1]) for name, v in lines.items()]

    def _choices(self, query: str) -> list[str]:
        return self.server.find(query)


class InfluxDBDashboard(Dashboard):
    store = "influxdb"

    def __init__(self, server: InfluxDB, database: str, now: int, host: str) -> None:
        self.server, self.database = server, database
        super().__init__(now, host)

    def _ask(self, target: Json, minutes: int, step: str = "") -> list[Json]:
        period = f"time >= now() - {minutes}m and time <= now()"
        query = self._expand(target["query"], timeFilter=period, **{"__interval": step})
        return self.server.query(self.database, query)

    def _lines(self, target: Json, minutes: int, step: str) -> Lines:
        found: Lines = {}
        for row in self._ask(target, minutes, step):
            (value,) = (v for k, v in row.items() if k != "time" and not isinstance(v, str))
            legend = target["alias"].replace("$tag_instance", row.get("instance", ""))
            found.setdefault(legend, []).append(value)
        return found

    def _rows(self, target: Json, minutes: int) -> Rows:
        tags = "host", "instance", "type_instance"
        return [
            (" ".join(row[tag] for tag in tags if row.get(tag)), row["value"])
            for row in self._ask(target, minutes)
        ]

    def _choices(self, query: str) -> list[str]:
        return [row.get("value") or row["name"] for row in self.server.query(self.database, query)]


class PrometheusDashboard(Dashboard):
    store = "prometheus"

    def __init__(self, server: Prometheus, now: int, host: str) -> None:
        self.server = server
        super().__init__(now, host)

    def _lines(self, target: Json, minutes: int, step: str) -> Lines:
        window = f"{4 * int(step.removesuffix('m'))}m" if step.endswith("m") else ""
        query = self._expand(target["expr"], **{"__rate_interval": window})
        start = self.now if target.get("instant") else self.now - 60 * minutes
        return {
            _legend(target["legendFormat"], labels): values
            for labels, values in self.server.query(query, start, self.now, step)
        }

    def _rows(self, target: Json, minutes: int) -> Rows:
        query = self._expand(target["expr"], **{"__range": f"{minutes}m"})
        return [(subject(labels), value) for labels, (value,) in self.server.query(query, self.now)]

    def _choices(self, query: str) -> list[str]:
        if match := re.fullmatch(r"label_values\((\w+), (\w+)\)", query):
            return self.server.label_values(match[2], match[1])
        names = self.server.label_values("__name__", '{__name__!=""}')
        return [name for name in names if re.search(query.removeprefix("metrics(")[:-1], name)]


def _mappings(panel: Json, kind: str) -> list[Json]:
    return [
        mapping["options"]
        for column in panel["fieldConfig"]["overrides"]
        for setting in column["properties"]
        if setting["id"] == "mappings"
        for mapping in setting["value"]
        if mapping["type"] == kind
    ]


def _legend(template: str, labels: dict[str, str]) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda match: labels.get(match[1], ""), template)


def subject(labels: dict[str, str]) -> str:
    """What Prometheus's labels stand for, as collectd would write it: "n7 mlx5_0-1"."""
    port = "-".join(labels[name] for name in ("device", "port") if name in labels)
    rest = (labels.get(name) for name in ("slurm_job", "rule", "firmware", "slot", "port_guid"))
    return " ".join(filter(None, [labels.get("instance"), port, *rest]))
