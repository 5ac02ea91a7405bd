"""One test for both front ends: the same options in, and the plugin's identifiers out."""

import json
import re
from typing import Any, Mapping

import pytest

from support.machine import Machine
from support.product import Collectd, FrontEnd, Poller, Report, Values

both_front_ends = pytest.mark.parametrize("front_end", ["poller", "plugin"])
both_sources = pytest.mark.parametrize("source", ["auto", "sysfs"])
GROUPINGS = ["pid", "name", "user", "job", "pod", "cgroup"]


def _flatten(report: Report) -> Values:
    values = Values()
    values.time = report.time

    def add(entity: dict[str, Any], gauges: str, counters: str = "") -> None:
        values.update({f"{gauges}/gauge-{k}": v for k, v in entity.get("gauges", {}).items()})
        values.update({f"{counters}/derive-{k}": v for k, v in entity.get("counters", {}).items()})

    for port in report.get("ports", []):
        name = f"{port['device']}-{port['port']}"
        add(port, f"rdma_port-{name}", f"rdma-{name}")
    for device in report.get("devices", []):
        add(device, f"rdma_device-{device['device']}", f"rdma-{device['device']}-device")
    for entity in (e for name in ("processes", "groups", "departed") for e in report.get(name, [])):
        by, key = entity.get("group_by", "pid"), entity.get("key", entity.get("pid"))
        key = key or entity["name"]
        add(entity, f"rdma_by_{by}-{key}", f"rdma_traffic_by_{by}-{key}")
        for share in entity.get("devices", []):
            name = f"by_{by}_device-{key}-{share['device']}"
            add(share, f"rdma_{name}", f"rdma_traffic_{name}")
    for gpu in report.get("gpus", []):
        add(gpu, f"rdma_gpu-{gpu['index']}", f"rdma_gpu_traffic-{gpu['index']}")
    add(report.get("system", {}), "rdma_host", "rdma-collector")
    for pool in report.get("system", {}).get("hugepages", []):
        add(pool, f"rdma_hugepages-{pool['size_bytes']}")
    return values


class _FlatPoller(FrontEnd[Values]):
    def __init__(self, poller: Poller) -> None:
        super().__init__(poller.machine, poller.process)

    def _read(self, timeout: float) -> Values:
        return _flatten(Report(json.loads(self.process.stdout.line(timeout))))


def start(
    front_end: str,
    machine: Machine,
    interval: float = 0.2,
    user: str | None = None,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> FrontEnd[Values]:
    """Options are the poller's, as in group_by=["pid", "job"]; "" is a flag without a value."""
    pairs = [
        (name, value)
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    if front_end == "poller":
        flags = [f"--{name.replace('_', '-')}={value}".rstrip("=") for name, value in pairs]
        return _FlatPoller(Poller(machine, *flags, interval=interval, user=user, env=env))

    has_source = options.get("gpu") in ("nvml", "amdgpu")
    lines = ["GPU true"] if "gpu" in options and not has_source else []
    gpu_key = "GPUSource" if has_source else "GPUAddress"
    for name, value in pairs:
        key = gpu_key if name == "gpu" else name.title().replace("_", "")
        if value != "" or name != "gpu":
            lines.append(f'{key} "{value if value != "" else "true"}"')
    return Collectd(machine, "\n".join(lines), interval=interval, user=user, env=env)


def readings(poll: Values, device: str, port: int = 1) -> dict[str, float]:
    """A port's counters and gauges."""
    return poll.under(f"rdma-{device}-{port}") | poll.under(f"rdma_port-{device}-{port}")


def sent_in_all(poll: Values) -> float:
    return sum(value for name, value in poll.items() if name.endswith("/derive-tx_bytes"))


def group(poll: Values, by: str, key: object, device: str = "") -> dict[str, float]:
    """A group's gauges and counters, in total or on one device."""
    name = f"by_{by}_device-{key}-{device}" if device else f"by_{by}-{key}"
    return poll.under(f"rdma_{name}") | poll.under(f"rdma_traffic_{name}")


def by_key(poll: Values, by: str, gauge: str, device: str = "") -> dict[str, float]:
    """One gauge of every group of a grouping where it is not 0, in total or on one device."""
    name = f"rdma_by_{by}_device-(.*)-{device}" if device else f"rdma_by_{by}-(.*)"
    pattern = re.compile(f"{name}/gauge-{gauge}")
    return {m[1]: value for k, value in poll.items() if value and (m := pattern.fullmatch(k))}


def has(found: dict[str, Any], **wanted: object) -> bool:
    return wanted.items() <= found.items()
