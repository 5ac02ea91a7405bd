"""How each store is asked for each kind of panel. The methods return Grafana's targets."""

from abc import ABC, abstractmethod
from typing import Any

from panels import HEALTH, HEALTH_POINTS, MOST_ROWS, MOST_ROWS_OF_A_LIST, RECENT
from panels import Metric, Offenders, Ranking

Json = dict[str, Any]

GROUPINGS = {"group": "${group}", "job": "job"}
JOB_HEALTH, IDLE_RAILS = Metric("job", "health"), Metric("job", "idle_devices")
POINTS_BY_VALUE = {value: HEALTH_POINTS.get(word, 0) for value, word in enumerate(HEALTH)}


class Store(ABC):
    title: str
    host_column = "host"  # in a ranking
    value_column: str
    name_column = ""  # has collectd's name of a finding or of a firmware's gauge
    to_table: list[Json] = []  # transformations that make rows of a ranking's reply
    variables: list[Json] = []
    hosts: str  # the query for the names of the hosts
    groupings: tuple[str, str]  # a query, and a regular expression that finds a grouping in it
    jobs: tuple[str, str]  # the same for the ids of the jobs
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
    def findings(self) -> Json:
        ...

    @abstractmethod
    def versions(self) -> Json:
        ...

    @abstractmethod
    def offenders(self, panel: Offenders) -> Json:
        ...

    @abstractmethod
    def job_nodes(self) -> Json:
        ...

    @abstractmethod
    def job_rates(self, metric: Metric) -> Json:
        ...

    @abstractmethod
    def graph(self, metric: Metric) -> Json:
        ...


def finding(rule: str) -> Metric:
    return Metric("port", f"health_{rule}")


def collectd_plugin(metric: Metric) -> str:
    if metric.scope in GROUPINGS:
        return f"rdma{'_traffic' * metric.is_counter}_by_{GROUPINGS[metric.scope]}"
    return "rdma" if metric.is_counter else f"rdma_{metric.scope}"


class Graphite(Store):
    """It holds rates, one for each step. Nodes count from the end, to allow for a prefix."""

    title = "Graphite"
    value_column = "Last *"
    name_column = "name"
    to_table = [
        {"id": "reduce", "options": {"reducers": ["lastNotNull"]}},
        {"id": "extractFields", "options": {"source": "Field", "format": "kvp"}},
    ]
    variables = [
        {"name": "prefix", "label": "Prefix, with its dot", "type": "textbox", "query": ""}
    ]
    hosts = "${prefix}*"
    groupings = "${prefix}*.rdma_by_*", "/^rdma_by_([a-z]+)-/"
    jobs = "${prefix}*.rdma_by_job-*", "/^rdma_by_job-(.*)/"

    def _path(self, metric: Metric, host: str = "*") -> str:
        plugin = collectd_plugin(metric) + {"host": "", "job": "-${job}"}.get(metric.scope, "-*")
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
        series = f"aliasByNode({self._scaled(series, metric)}, {nodes})"
        return self._table(series, MOST_ROWS, (parts, columns))

    def _table(self, series: str, rows: int, *renamings: tuple[str, str]) -> Json:
        """The renamings turn each series' name into its columns, as in "host=n7 port=mlx5_0-1"."""
        series = f"highestCurrent({series}, {rows})"
        for pattern, replacement in renamings:
            series = f"aliasSub({series}, '{pattern}', '{replacement}')"
        return self._target(series)

    def findings(self) -> Json:
        series = "currentAbove(${prefix}*.rdma_{host,device-*,port-*}.gauge-health_*, 0)"
        return self._table(
            f"aliasByNode({series}, -3, -2, -1)",
            MOST_ROWS_OF_A_LIST,
            (r"\.rdma_host\.", ".rdma_host-host."),
            (r"^(.*)\.rdma_[a-z]+-(.*)\.gauge-", r"host=\1 subject=\2 name="),
        )

    def versions(self) -> Json:
        devices = self._addends(Metric("device", "firmware_*"))
        series = f"currentAbove(groupByNode({devices}, -1, 'sum'), 0)"
        return self._table(series, MOST_ROWS_OF_A_LIST, ("^gauge-", "name="))

    def offenders(self, panel: Offenders) -> Json:
        days = ", ".join(
            f"scale(summarize({self._path(finding(rule))}, '1d', 'max'), {weight})"
            for rule, weight in panel.weights.items()
        )
        series = f"currentAbove(integral(groupByNodes(group({days}), 'sum', -3, -2)), 0)"
        return self._table(
            series, MOST_ROWS, (r"^integral\((.*)\.rdma_port-(.*)\)$", r"host=\1 port=\2")
        )

    def _over_period(self, series: str, function: str) -> str:
        """One value, from a step that is longer than any period."""
        return f"summarize({series}, '10y', '{function}', true)"

    def job_nodes(self) -> Json:
        terms = [self._over_period(self._path(IDLE_RAILS), "avg")]
        for value, points in POINTS_BY_VALUE.items():
            only = f"removeAboveValue(removeBelowValue({self._path(JOB_HEALTH)}, {value}), {value})"
            terms.append(f"offset(scale({self._over_period(only, 'max')}, 0), {points})")
        # The limit leaves out the nodes that have no value in the period.
        series = f"currentAbove(groupByNode(group({', '.join(terms)}), -3, 'sum'), -1)"
        return self._table(series, MOST_ROWS_OF_A_LIST, ("^", "host="))

    def job_rates(self, metric: Metric) -> Json:
        series = f"currentAbove({self._over_period(self._path(metric), 'avg')}, 0)"
        return self._table(f"aliasByNode({series}, -3)", MOST_ROWS, ("^", "host="))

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
    name_column = "type_instance"
    hosts = 'SHOW TAG VALUES FROM /^rdma_host(_value)?$/ WITH KEY = "host"'
    groupings = "SHOW MEASUREMENTS", "/^rdma_by_([a-z]+)(?:_value)?$/"
    jobs = 'SHOW TAG VALUES FROM /^rdma_by_job(_value)?$/ WITH KEY = "instance"', "/(.*)/"
    step = "10s"
    total_step = "2m"

    def _select(self, what: str, metric: Metric, condition: str = "") -> str:
        """`what` is an expression with {} for a gauge's value or a counter's rate."""
        source = f"/^{collectd_plugin(metric)}(_value)?$/"
        condition += " AND instance = '${job}'" * (metric.scope == "job")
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
        limits = f"v > {panel.above}" + f" AND v <= {panel.at_most}" * (panel.at_most is not None)
        return self._table([self._latest(panel.metric)], tags, MOST_ROWS, limits)

    def _table(self, terms: list[str], tags: str, rows: int, limits: str = "v > 0") -> Json:
        """The highest sums of the terms' column `v`. Terms add up only within a measurement."""
        sources = ", ".join(f"({term})" for term in terms)
        # top() sorts by time first, so even a sum of one value is of use: it drops the poll's time.
        sums = f"SELECT sum(v) AS v FROM {sources} GROUP BY {tags}"
        query = f"SELECT top(v, {tags}, {rows}) AS value FROM ({sums})"
        return {
            "query": f"{query} WHERE {limits} AND $timeFilter",
            "rawQuery": True,
            "resultFormat": "table",
        }

    def _latest_like(self, plugins: str, prefix: str) -> str:
        return (
            f"SELECT last(value) AS v FROM /^rdma_({plugins})(_value)?$/"
            f" WHERE type_instance =~ /^{prefix}/ AND $timeFilter"
            " GROUP BY host, instance, type_instance"
        )

    def findings(self) -> Json:
        latest = self._latest_like("host|device|port", "health_")
        return self._table([latest], "host, instance, type_instance", MOST_ROWS_OF_A_LIST)

    def versions(self) -> Json:
        latest = self._latest_like("device", "firmware_")
        return self._table([latest], "type_instance", MOST_ROWS_OF_A_LIST)

    def offenders(self, panel: Offenders) -> Json:
        days = [
            self._select(f"max({{}}) * {weight} AS v", finding(rule))
            + " GROUP BY time(1d), host, instance fill(none)"
            for rule, weight in panel.weights.items()
        ]
        return self._table(days, "host, instance", MOST_ROWS)

    def job_nodes(self) -> Json:
        terms = [self._select("mean({}) AS v", IDLE_RAILS)] + [
            self._select(f"mean({{}}) * 0 + {points} AS v", JOB_HEALTH, f" AND value = {value}")
            for value, points in POINTS_BY_VALUE.items()
        ]
        by_host = [f"{term} GROUP BY host" for term in terms]
        return self._table(by_host, "host", MOST_ROWS_OF_A_LIST, "v >= 0")

    def job_rates(self, metric: Metric) -> Json:
        means = f"{self._select('mean({}) AS v', metric)} GROUP BY host"
        return self._table([means], "host", MOST_ROWS)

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
    jobs = "label_values(rdma_by_job_health, slurm_job)", "/(.*)/"
    step = total_step = "1m"

    # A group has only the label of its grouping.
    LABELS: dict[str, list[str]] = {
        "host": [],
        "device": ["device"],
        "port": ["device", "port"],
        "group": ["pid", "name", "user", "slurm_job", "pod_uid", "namespace", "cgroup"],
    }

    # A job's counters on one device have the same names as its device_ counters.
    JOB = '{slurm_job="${job}", device=""}'

    def _value(self, metric: Metric, window: str, labels: str = "") -> str:
        scope = f"by_{GROUPINGS[metric.scope]}" if metric.scope in GROUPINGS else metric.scope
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
        return self._table(values, MOST_ROWS)

    def _table(self, values: str, rows: int) -> Json:
        return {"expr": f"topk({rows}, {values})", "instant": True, "format": "table"}

    def _sum(self, terms: list[str], labels: str) -> str:
        """A label of its own keeps `or` from dropping a term."""
        marked = (f'label_replace({t}, "term", "{n}", "", "")' for n, t in enumerate(terms))
        return f"sum by ({labels}) ({' or '.join(marked)})"

    def _located(self, values: str, window: str) -> str:
        """Adds what a technician needs to rows that come from the findings of that window."""
        # A subject without an info series, such as a lost adapter, keeps its row.
        ones = f"last_over_time(rdma_finding[{window}])"
        for family, keys, labels in (
            ("rdma_device_info", "instance, device", "slot"),
            ("rdma_port_info", "instance, device, port", "port_guid, mac"),
        ):
            known = f"topk by ({keys}) (1, {family}) or on ({keys}) group by ({keys}) ({ones})"
            values += f" * on ({keys}) group_left ({labels}) ({known})"
        return values

    def findings(self) -> Json:
        values = "max by (instance, device, port, rule) (rdma_finding)"
        return self._table(self._located(values, RECENT), MOST_ROWS_OF_A_LIST)

    def versions(self) -> Json:
        devices = 'rdma_device_info{firmware!=""}'
        return self._table(f"count by (firmware) ({devices})", MOST_ROWS_OF_A_LIST)

    def offenders(self, panel: Offenders) -> Json:
        # The steps fall on midnights. Each looks at the day ahead, so that today counts too.
        days = [
            f'sum_over_time(max_over_time(rdma_finding{{rule="{rule}"}}[1d] offset -1d)'
            f"[$__range:1d]) * {weight}"
            for rule, weight in panel.weights.items()
        ]
        points = self._sum(days, "instance, device, port")
        return self._table(self._located(points, "$__range"), MOST_ROWS)

    def job_nodes(self) -> Json:
        health, idle = (self._value(m, RECENT, self.JOB) for m in (JOB_HEALTH, IDLE_RAILS))
        terms = [f"avg_over_time({idle}[$__range])"] + [
            f"max_over_time(({health} == bool {value})[$__range:{self.step}]) * {points}"
            for value, points in POINTS_BY_VALUE.items()
        ]
        return self._table(self._sum(terms, "instance"), MOST_ROWS_OF_A_LIST)

    def job_rates(self, metric: Metric) -> Json:
        means = f"avg_over_time({self._value(metric, RECENT, self.JOB)}[$__range:{self.step}])"
        return self._table(f"sum by (instance) ({means}) > 0", MOST_ROWS)

    def graph(self, metric: Metric) -> Json:
        separator = "" if metric.scope == "group" else "-"
        subject = separator.join("{{" + label + "}}" for label in self.LABELS[metric.scope])
        return {
            "expr": self._value(metric, "$__rate_interval", '{instance="${host}"}'),
            "legendFormat": f"{subject} {metric.name}",
        }


STORES = [Graphite(), InfluxDB(), Prometheus()]
