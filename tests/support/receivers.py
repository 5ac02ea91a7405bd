"""Real time-series servers on this host's loopback, each with its data in a folder of its own."""

import json
import os
import socket
import struct
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Sequence, TypeVar

import whisper

from support.machine import TIMEOUT, Host, Machine, Process, eventually
from support.product import COLLECTD, HOSTNAME

LOOPBACK = "127.0.0.1"
TYPES_DB = "/usr/share/collectd/types.db"
PRINT_VALUES = 'LoadPlugin csv\n<Plugin csv>\nDataDir "stderr"\n</Plugin>\n'
SERVE_GRAPHITE_WEB = """
import sys, wsgiref.simple_server, django.core.management, graphite.wsgi
django.core.management.call_command("migrate", verbosity=0)
address, port = sys.argv[1:]
wsgiref.simple_server.make_server(address, int(port), graphite.wsgi.application).serve_forever()
"""
S = TypeVar("S", bound="Server")


def free_ports(count: int, kind: int = socket.SOCK_STREAM) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket(type=kind)) for _ in range(count)]
        for unused in sockets:
            unused.bind((LOOPBACK, 0))
        ports = [unused.getsockname()[1] for unused in sockets]
    return ports


def write_graphite(port: int, address: str = LOOPBACK, options: str = "") -> str:
    """collectd's configuration for sending to carbon."""
    return f"""
        LoadPlugin write_graphite
        <Plugin write_graphite>
          <Node "to{port}">
            Host "{address}"
            Port "{port}"
            {options}
          </Node>
        </Plugin>
    """


def write_network(port: int, address: str = LOOPBACK, plugin: str = "network") -> str:
    """collectd's configuration for sending over UDP, with network or write_influxdb_udp."""
    return f"""
        LoadPlugin {plugin}
        <Plugin {plugin}>
          Server "{address}" "{port}"
        </Plugin>
    """


def stock_collectd(machine: Machine, config: str, interval: float = 0.2) -> Process:
    """collectd with only the plugins that `config` loads, from where they are installed."""
    folder = machine.folder()
    (folder / "collectd.conf").write_text(
        f'Hostname "{HOSTNAME}"\nBaseDir "{folder}"\nInterval {interval}\n{config}'
    )
    return machine.start([COLLECTD, "-f", "-C", folder / "collectd.conf"])


class Server:
    """Listens on `port` once it is made, and runs to the end of the `with` block."""

    def __init__(self, host: Host, port: int, argv: Sequence[object], **env: str) -> None:
        self.port = port
        self.process = host.start(argv, env=env)
        eventually(self._listens, f"{argv[0]} to listen")

    def _listens(self) -> bool:
        if self.process.exit.done():
            raise RuntimeError(f"exited: {self.process.describe()}")
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    @property
    def log(self) -> str:
        return self.process.stdout.text + self.process.stderr.text

    def _http(self, path: str, body: bytes | None = None, **parameters: object) -> bytes:
        url = f"http://{LOOPBACK}:{self.port}{path}?{urllib.parse.urlencode(parameters, True)}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(url, body, TIMEOUT) as reply:
                return reply.read()
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{error.code} from {url}: {error.read()[-2000:]!r}") from None

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.__exit__()


class Carbon(Server):
    """Graphite's store."""

    def __init__(self, host: Host, retentions: str = "1s:20m", first_schemas: str = "") -> None:
        folder = host.folder()
        self.storage = folder / "whisper"
        self.storage.mkdir()
        port, query_port = free_ports(2)
        settings = {
            "STORAGE_DIR": folder,
            "LOCAL_DATA_DIR": self.storage,
            "USER": "",
            "LINE_RECEIVER_INTERFACE": LOOPBACK,
            "LINE_RECEIVER_PORT": port,
            "PICKLE_RECEIVER_PORT": 0,
            "CACHE_QUERY_INTERFACE": LOOPBACK,
            "CACHE_QUERY_PORT": query_port,
            "ENABLE_TAGS": False,  # or carbon calls port 80
            "CARBON_METRIC_INTERVAL": 0,
            "MAX_CREATES_PER_MINUTE": "inf",
            "MAX_UPDATES_PER_SECOND": "inf",
            "LOG_CREATES": False,
            "LOG_UPDATES": False,
        }
        config = folder / "carbon.conf"
        config.write_text("[cache]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        (folder / "storage-schemas.conf").write_text(
            f"{first_schemas}[all]\npattern = .*\nretentions = {retentions}\n"
        )
        files = [f"--config={config}", f"--pidfile={folder}/pid", f"--logdir={folder}"]
        super().__init__(host, port, ["carbon-cache", *files, "--debug", "start"])

    def send(self, lines: str) -> None:
        with socket.create_connection((LOOPBACK, self.port), TIMEOUT) as connection:
            connection.sendall(os.fsencode(lines))

    def series(self) -> dict[str, list[float]]:
        """The stored values, oldest first, of each path."""
        found = {}
        for file in self.storage.rglob("*.wsp"):
            try:
                _, values = whisper.fetch(str(file), time.time() - 600)
            except (whisper.CorruptWhisperFile, struct.error):  # still being created
                continue
            if stored := [value for value in values if value is not None]:
                found[".".join(file.relative_to(self.storage).with_suffix("").parts)] = stored
        return found


class GraphiteWeb(Server):
    """Graphite's query and drawing service, on the files of a carbon."""

    def __init__(self, host: Host, carbon: Carbon) -> None:
        folder = host.folder()
        (port,) = free_ports(1)
        settings = {
            "SECRET_KEY": os.urandom(16).hex(),
            "CONF_DIR": str(folder),
            "STORAGE_DIR": str(folder),
            "LOG_DIR": str(folder),
            "WHISPER_DIR": str(carbon.storage),
            "CARBONLINK_HOSTS": [],
            "FETCH_TIMEOUT": TIMEOUT,
            "FIND_TIMEOUT": TIMEOUT,
        }
        (folder / "own_settings.py").write_text(
            "".join(f"{name} = {value!r}\n" for name, value in settings.items())
        )
        argv = ["/usr/bin/python3", "-c", SERVE_GRAPHITE_WEB, LOOPBACK, port]
        super().__init__(
            host, port, argv, PYTHONPATH=str(folder), GRAPHITE_SETTINGS_MODULE="own_settings"
        )

    def query(
        self, target: str, start: int | str = "-10min", end: int | str = "now"
    ) -> dict[str, list[float]]:
        """The values of that period, by the name of each series that has any."""
        period = {"from": start, "until": end}
        reply = self._http("/render", None, target=target, format="json", **period)
        return {
            series["target"]: values
            for series in json.loads(reply)
            if (values := [value for value, _ in series["datapoints"] if value is not None])
        }

    def find(self, pattern: str) -> list[str]:
        return [node["text"] for node in json.loads(self._http("/metrics/find", query=pattern))]

    def draw(self, **parameters: object) -> bytes:
        return self._http("/render", None, format="png", **parameters)


class InfluxDB(Server):
    """Fills the databases `collectd` from `collectd_port`, `udp` from `udp_port`, and `native`."""

    def __init__(self, host: Host) -> None:
        folder = host.folder()
        port, backup_port = free_ports(2)
        self.collectd_port, self.udp_port = free_ports(2, socket.SOCK_DGRAM)
        config = folder / "influxdb.conf"
        config.write_text(
            f"""
            reporting-disabled = true
            reporting-enabled = false  # Debian's name for the same
            bind-address = "{LOOPBACK}:{backup_port}"
            [meta]
            dir = "{folder}/meta"
            [data]
            dir = "{folder}/data"
            wal-dir = "{folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [http]
            bind-address = "{LOOPBACK}:{port}"
            log-enabled = false
            [[collectd]]
            enabled = true
            bind-address = "{LOOPBACK}:{self.collectd_port}"
            database = "collectd"
            typesdb = "{TYPES_DB}"
            batch-timeout = "200ms"
            read-buffer = 4194304
            [[udp]]
            enabled = true
            bind-address = "{LOOPBACK}:{self.udp_port}"
            database = "udp"
            precision = "ms"
            batch-timeout = "200ms"
            read-buffer = 4194304
            """
        )
        super().__init__(host, port, ["influxd", "run", "-config", config])
        self.process.stderr.until("Listening for signals")
        for database in "collectd", "udp", "native":
            self.query(database, f"CREATE DATABASE {database}")

    def write(self, lines: str, database: str = "native") -> None:
        """Raises if any line is refused."""
        self._http("/write", os.fsencode(lines), db=database)

    def query(self, database: str, statement: str) -> list[dict[str, Any]]:
        """Rows, each with its `measurement`, its tags and the columns that have a value."""
        reply = self._http("/query", b"", db=database, q=statement, epoch="ms")
        (result,) = json.loads(reply)["results"]
        if "error" in result:
            raise RuntimeError(f"{statement}: {result['error']}")
        return [
            {"measurement": series["name"]}
            | {tag: value for tag, value in series.get("tags", {}).items() if value}
            | {column: value for column, value in zip(series["columns"], row) if value is not None}
            for series in result.get("series", [])
            for row in series.get("values", [])
        ]

    def latest(self, database: str, host: str) -> dict[str, float]:
        """A host's latest values from collectd, by identifier without the host."""
        rows = self.query(database, f"SELECT last(value) FROM /./ WHERE host = '{host}' GROUP BY *")
        return {
            "-".join(filter(None, [row["measurement"].removesuffix("_value"), row.get("instance")]))
            + f"/{row['type']}-{row['type_instance']}": row["last"]
            for row in rows
        }


class Prometheus(Server):
    """Holds the samples of an OpenMetrics text, and scrapes nothing."""

    def __init__(self, host: Host, samples: str) -> None:
        folder = host.folder()
        (port,) = free_ports(1)
        (folder / "samples").write_text(samples)
        (folder / "prometheus.yml").touch()
        load = ["tsdb", "create-blocks-from", "openmetrics", folder / "samples", folder / "data"]
        host.run(["promtool", *load, "--max-block-duration=1000h"])
        argv = [
            "prometheus",
            f"--web.listen-address={LOOPBACK}:{port}",
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
            "--storage.tsdb.retention.time=1y",
        ]
        super().__init__(host, port, argv)
        self.process.stderr.until("Server is ready")

    def query(
        self, query: str, start: int, end: int | None = None, step: str = "1m"
    ) -> list[tuple[dict[str, str], list[float]]]:
        """The labels and the values of each series; without an end, the one value at the start."""
        period = {"start": start, "end": end or start, "step": step}
        reply = json.loads(self._http("/api/v1/query_range", None, query=query, **period))
        return [
            (series["metric"], [float(value) for _, value in series["values"]])
            for series in reply["data"]["result"]
        ]

    def label_values(self, label: str, selector: str) -> list[str]:
        reply = self._http(f"/api/v1/label/{label}/values", None, **{"match[]": selector})
        return json.loads(reply)["data"]


class NodeExporter(Server):
    """Serves the *.prom files of `folder`, and nothing about this host."""

    def __init__(self, host: Host, folder: Path) -> None:
        (port,) = free_ports(1)
        argv = [
            "prometheus-node-exporter",
            f"--web.listen-address={LOOPBACK}:{port}",
            "--web.disable-exporter-metrics",
            "--collector.disable-defaults",
            "--collector.textfile",
            f"--collector.textfile.directory={folder}",
        ]
        super().__init__(host, port, argv)

    def scrape(self) -> str:
        return self._http("/metrics").decode()
