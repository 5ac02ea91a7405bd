"""How each store is asked for each kind of panel. The methods return Grafana's targets."""

from abc import ABC, abstractmethod
from typing import Any

from panels import HEALTH, MOST_ROWS, RECENT, Metric, Ranking

Json = dict[str, Any]


class Store(ABC):
    title: str
    host_column = "host"  # in a ranking
    value_column: str
    to_table: list[Json] = []  # transformations that make rows of a ranking's reply
    variables: list[Json] = []
    hosts: str  # the query for the names of the hosts
    groupings: tuple[str, str]  # a query, and a regular expression that finds a grouping in it
    # The shortest step of a graph, and of a sum over nodes that poll at different times.
    step = total_step = ""

    @abstractmethod
    def total(self, metric: Metric) -> Json:
        ...

    @abstractmethod
    def census(self, health: int) -> Json:
        ...

    @abstractmethod
    def ranking(self, panel: Ranking) -> Json:
        ...

    @abstractmethod
    def graph(self, metric: Metric) -> Json:
        ...


def collectd_plugin(metric: Metric) -> str:
    if metric.scope == "group":
        return "rdma_traffic_by_${group}" if metric.is_counter else "rdma_by_${group}"
    return "rdma" if metric.is_counter else f"rdma_{metric.scope}"


class Graphite(Store):
    """It holds rates, one for each step. Nodes count from the end, to allow for a prefix."""

    title = "Graphite"
    value_column = "Last *"
    to_table = [
        {"id": "reduce", "options": {"reducers": ["lastNotNull"]}},
        {"id": "extractFields", "options": {"source": "Field", "format": "kvp"}},
    ]
    variables = [
        {"name": "prefix", "label": "Prefix, with its dot", "type": "textbox", "query": ""}
    ]
    hosts = "${prefix}*"
    groupings = "${prefix}*.rdma_by_*", "/^rdma_by_([a-z]+)-/"

    def _path(self, metric: Metric, host: str = "*") -> str:
        plugin = collectd_plugin(metric) + ("" if metric.scope == "host" else "-*")
        kind = "derive" if metric.is_counter else "gauge"
        return f"${{prefix}}{host}.{plugin}.{kind}-{metric.name}"

    def _addends(self, metric: Metric) -> str:
        """A node's poll may be still to come in the last step, or have slipped into the next."""
        return f"keepLastValue({self._path(metric)}, 2)"

    def _scaled(self, series: str, metric: Metric) -> str:
        return series if metric.scale == 1 else f"scale({series}, {metric.scale})"

    def _target(self, query: str) -> Json:
        return {"target": query, "textEditor": True}

    def total(self, metric: Metric) -> Json:
        total = self._scaled(f"sumSeries({self._addends(metric)})", metric)
        return self._target(f"alias({total}, '{metric.name}')")

    def census(self, health: int) -> Json:
        nodes = f"filterSeries({self._path(Metric('host', 'health'))}, 'last', '=', {health})"
        return self._target(f"alias(countSeries({nodes}), '{HEALTH[health]}')")

    def ranking(self, panel: Ranking) -> Json:
        metric = panel.metric
        if metric.scope == "group":
            series = f"groupByNode({self._addends(metric)}, -2, 'sum')"
            nodes, parts, columns = "0", "^[a-z_]+-", "${group}="
        else:
            series = self._path(metric)
            nodes, parts, columns = "-3, -2", r"^(.*)\.[a-z_]+-", rf"host=\1 {metric.scope}="
        if metric.scope == "host":
            nodes, parts, columns = "-3", "^", "host="
        series = f"currentAbove({series}, {panel.above})"
        if panel.at_most is not None:
            series = f"currentBelow({series}, {panel.at_most})"
        series = self._scaled(f"highestCurrent({series}, {MOST_ROWS})", metric)
        return self._target(f"aliasSub(aliasByNode({series}, {nodes}), '{parts}', '{columns}')")

    def graph(self, metric: Metric) -> Json:
        series = self._scaled(self._path(metric, "${host}"), metric)
        if not metric.is_counter:
            series = f"consolidateBy({series}, 'max')"
        return self._target(
            rf"aliasSub(aliasByNode({series}, -2), '^[a-z_]+-(.*)', '\1 {metric.name}')"
        )


class InfluxDB(Store):
    """It holds totals, at the times of the polls. Only its collectd listener adds `_value`."""

    title = "InfluxDB"
    value_column = "value"
    hosts = 'SHOW TAG VALUES FROM /^rdma_host(_value)?$/ WITH KEY = "host"'
    groupings = "SHOW MEASUREMENTS", "/^rdma_by_([a-z]+)(?:_value)?$/"
    step = "10s"
    total_step = "2m"

    def _select(self, what: str, metric: Metric, condition: str = "") -> str:
        """`what` is an expression with {} for a gauge's value or a counter's rate."""
        source = f"/^{collectd_plugin(metric)}(_value)?$/"
        source += f" WHERE type_instance = '{metric.name}'{condition} AND $timeFilter"
        if not metric.is_counter:
            return f"SELECT {what.format('value')} FROM {source}"
        rate = "non_negative_derivative(value, 1s)" + f" * {metric.scale}" * (metric.scale != 1)
        rates = f"SELECT {rate} AS rate FROM {source} GROUP BY host, instance"
        return f"SELECT {what.format('rate')} FROM ({rates}) WHERE $timeFilter"

    def _latest(self, metric: Metric) -> str:
        return f"{self._select('last({}) AS v', metric)} GROUP BY host, instance"

    def _target(self, query: str, alias: str) -> Json:
        return {"query": query, "rawQuery": True, "resultFormat": "time_series", "alias": alias}

    def total(self, metric: Metric) -> Json:
        # Counted back from now, the last step is as long as the others, and so has every node.
        steps = "time($__interval, now())"
        each = (
            f"{self._select('mean({}) AS v', metric)} GROUP BY {steps}, host, instance fill(none)"
        )
        return self._target(
            f"SELECT sum(v) FROM ({each}) WHERE $timeFilter GROUP BY {steps} fill(none)",
            metric.name,
        )

    def census(self, health: int) -> Json:
        latest = self._latest(Metric("host", "health"))
        return self._target(
            f"SELECT count(v) FROM ({latest}) WHERE v = {health} AND $timeFilter", HEALTH[health]
        )

    def ranking(self, panel: Ranking) -> Json:
        tags = {"group": "instance", "host": "host"}.get(panel.metric.scope, "host, instance")
        # top() sorts by time first, so even a sum of one value is of use: it drops the poll's time.
        sums = f"SELECT sum(v) AS v FROM ({self._latest(panel.metric)}) GROUP BY {tags}"
        limits = f"v > {panel.above}" + f" AND v <= {panel.at_most}" * (panel.at_most is not None)
        query = f"SELECT top(v, {tags}, {MOST_ROWS}) AS value FROM ({sums})"
        return {
            "query": f"{query} WHERE {limits} AND $timeFilter",
            "rawQuery": True,
            "resultFormat": "table",
        }

    def graph(self, metric: Metric) -> Json:
        what = "mean({})" if metric.is_counter else "max({})"
        query = self._select(what, metric, " AND host = '${host}'")
        return self._target(
            f"{query} GROUP BY time($__interval), instance fill(none)",
            f"$tag_instance {metric.name}",
        )


class Prometheus(Store):
    """It holds totals, under the names of `rdmastat -f prometheus`."""

    title = "Prometheus"
    host_column = "instance"
    value_column = "Value"
    hosts = "label_values(rdma_host_health, instance)"
    groupings = "metrics(^rdma_by_.*_processes$)", "/^rdma_by_([a-z]+)_processes$/"
    step = total_step = "1m"

    # A group has only the label of its grouping.
    LABELS: dict[str, list[str]] = {
        "host": [],
        "device": ["device"],
        "port": ["device", "port"],
        "group": ["pid", "name", "user", "slurm_job", "pod_uid", "cgroup"],
    }

    def _value(self, metric: Metric, window: str, labels: str = "") -> str:
        scope = "by_${group}" if metric.scope == "group" else metric.scope
        if not metric.is_counter:
            return f"rdma_{scope}_{metric.name}{labels}"
        # Some drivers count for a device as a whole.
        scopes = [scope, "device"] if scope == "port" else [scope]
        rates = [f"rate(rdma_{each}_{metric.name}_total{labels}[{window}])" for each in scopes]
        return f"({' or '.join(rates)})" + f" * {metric.scale}" * (metric.scale != 1)

    def total(self, metric: Metric) -> Json:
        total = f"sum({self._value(metric, '$__rate_interval')})"
        return {"expr": total, "legendFormat": metric.name}

    def census(self, health: int) -> Json:
        count = f"count(rdma_host_health == {health})"
        return {"expr": count, "instant": True, "legendFormat": HEALTH[health]}

    def ranking(self, panel: Ranking) -> Json:
        metric = panel.metric
        labels = ["instance"] * (metric.scope != "group") + self.LABELS[metric.scope]
        values = f"sum by ({', '.join(labels)}) ({self._value(metric, RECENT)}) > {panel.above}"
        values += f" <= {panel.at_most}" * (panel.at_most is not None)
        return {"expr": f"topk({MOST_ROWS}, {values})", "instant": True, "format": "table"}

    def graph(self, metric: Metric) -> Json:
        separator = "" if metric.scope == "group" else "-"
        subject = separator.join("{{" + label + "}}" for label in self.LABELS[metric.scope])
        return {
            "expr": self._value(metric, "$__rate_interval", '{instance="${host}"}'),
            "legendFormat": f"{subject} {metric.name}",
        }


STORES = [Graphite(), InfluxDB(), Prometheus()]
