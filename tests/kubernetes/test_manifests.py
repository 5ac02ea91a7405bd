"""contrib/kubernetes as it is shipped, under a real API server, kubelet and containerd."""

import json
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

import pytest
import yaml  # type: ignore[import]

from support.cluster import NODE, PATIENCE, PAUSE_IMAGE, Cluster
from support.formats import Series, parse_prometheus, series
from support.guest import ADDRESS, Guest
from support.kernel import CACHE
from support.machine import TIMEOUT, Host, eventually
from support.owners import HookedDevice
from support.perftest import Gate, kernel_statistics

TOP = Path(__file__).resolve().parents[2]
SHIPPED = TOP / "contrib/kubernetes"
NAMESPACE = "rdma-monitoring"
IMAGE, BASE = "localhost/rdmastat:local", "localhost/debian:local"
DETECTOR_IMAGE = "registry.k8s.io/node-problem-detector/node-problem-detector"
PACKET_BYTES = 1000


def build_images(host: Host) -> list[Path]:
    """Returns archives of our image, and of one that stands in for pause and for the detector."""
    folder = host.folder()
    config = next(yaml.safe_load_all((SHIPPED / "node-problem-detector.yaml").read_text()))
    (rule,) = json.loads(config["data"]["rdma.json"])["rules"]
    # The detector's stand-in runs the rule once, and logs what the detector would take from it.
    check = shlex.join([rule["path"], *rule["args"]])
    (folder / "detector").write_text(f"#!/bin/sh\n{check}\necho status $?\nexec sleep inf\n")
    host.run(
        f"""set -e; cd {folder}
        export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
        buildah() {{ command buildah --root store --runroot run --storage-driver vfs "$@"; }}
        draft=$(buildah from scratch)
        buildah copy $draft '{CACHE}/debian' /
        buildah config --env PATH=/usr/sbin:/usr/bin $draft
        buildah commit --rm $draft {BASE}
        buildah build --build-arg BASE={BASE} -f '{SHIPPED}/Containerfile' -t {IMAGE} '{TOP}'

        draft=$(buildah from {BASE})
        buildah copy --chmod 755 $draft detector /node-problem-detector
        buildah config --entrypoint '["sleep", "inf"]' $draft
        buildah commit $draft docker-archive:pause.tar:{PAUSE_IMAGE}
        buildah push {IMAGE} docker-archive:rdmastat.tar:{IMAGE}
        """,
        timeout=PATIENCE,
    )
    return [folder / "pause.tar", folder / "rdmastat.tar"]


@pytest.fixture(scope="module")
def node() -> Iterator[Guest]:
    with Guest(host_network=True, memory_mib=5000, lifetime=3600) as guest:
        yield guest


@pytest.fixture(scope="module")
def cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="rdma-cluster-") as folder:
        host = Host(Path(folder))
        try:
            images = build_images(host)
            cluster = Cluster(host)
            cluster.add_node(request.getfixturevalue("node"), images)
            manifests = Path(shutil.copytree(SHIPPED, host.folder() / "manifests"))
            settings = yaml.safe_load((manifests / "kustomization.yaml").read_text())
            settings["resources"].append("node-problem-detector.yaml")
            settings["images"].append(
                {"name": DETECTOR_IMAGE, "newName": "localhost/pause", "newTag": "local"}
            )
            (manifests / "kustomization.yaml").write_text(yaml.safe_dump(settings))
            assert not cluster.kubectl("apply", "--validate=strict", "-k", manifests).stderr
            yield cluster
        finally:
            host.kill_processes()


def sending_pod(gate: Gate) -> dict[str, Any]:
    """A perftest server and its client, with the node's own programs."""
    command = "LD_PRELOAD=$GATE/gate.so ib_write_bw -d hook0 -x 1 -F -t 2 -u 22 -s 4096 -n 200"
    script = f"""{command} &
        until grep -q ':4853 [0:]* 0A' /proc/net/tcp /proc/net/tcp6; do sleep 1; done
        {command} 127.0.0.1"""
    paths = {"usr": "/usr", "drivers": "/etc/libibverbs.d", "gate": gate.env["GATE"]}
    container = {
        "name": "trainer",
        "image": PAUSE_IMAGE,
        "command": ["sh", "-c", script],
        "env": [{"name": "GATE", "value": gate.env["GATE"]}],
        "securityContext": {"privileged": True},
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in paths.items()],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "llama-0", "namespace": "team-a", "labels": {"job": "llama"}},
        "spec": {
            "nodeName": NODE,
            "hostNetwork": True,
            "automountServiceAccountToken": False,
            "containers": [container],
            "volumes": [{"name": name, "hostPath": {"path": path}} for name, path in paths.items()],
        },
    }


def await_scrape(node: Guest, pod: dict[str, Any], wanted: dict[Series, float]) -> None:
    """Scrapes the pod as its annotations tell Prometheus to, until it has all these values."""
    url = f"http://{ADDRESS}:{pod['metadata']['annotations']['prometheus.io/port']}/metrics"
    found: dict[Series, float | None] = {}

    def has_them() -> bool:
        text = node.run(f"sleep 2; busybox wget -q -O - {url}", check=False).stdout
        samples = parse_prometheus(text)
        found.update({name: samples.get(name) for name in wanted})
        return found == wanted

    with suppress(TimeoutError):
        eventually(has_them, "the values", 3 * TIMEOUT)
    assert found == wanted


def test_the_daemon_set_reports_a_pods_name_and_bytes(cluster: Cluster, node: Guest) -> None:
    HookedDevice(node, 0).set(packet_bytes=PACKET_BYTES)
    gate = Gate(node)
    cluster.kubectl("create", "namespace", "team-a")
    ours = cluster.await_pod(NAMESPACE, "app.kubernetes.io/name=rdmastat")
    cluster.kubectl("create", "-f", "-", stdin=json.dumps(sending_pod(gate)))
    uid = cluster.await_pod("team-a", "job=llama")["metadata"]["uid"]

    gate.await_senders(1)
    name = series("rdma_by_pod_info", pod_uid=uid, pod_name="llama-0", namespace="team-a")
    by_pod = series("rdma_by_pod_exclusive_tx_bytes_total", pod_uid=uid)
    by_namespace = series("rdma_by_namespace_exclusive_tx_bytes_total", namespace="team-a")
    processes = series("rdma_by_pod_processes", pod_uid=uid)
    await_scrape(node, ours, {name: 1, processes: 2, by_pod: 0, by_namespace: 0})

    gate.let_send(2)
    sent = kernel_statistics(node, "hook0/1")["sent_pkts"] * PACKET_BYTES
    assert sent >= 200 * PACKET_BYTES
    errors = series("node_textfile_scrape_error")
    await_scrape(node, ours, {name: 1, by_pod: sent, by_namespace: sent, errors: 0})

    ours = cluster.await_pod(NAMESPACE, "app.kubernetes.io/name=rdmastat")
    assert [status["restartCount"] for status in ours["status"]["containerStatuses"]] == [0, 0]


def test_the_problem_detectors_pod_can_run_the_check(cluster: Cluster, node: Guest) -> None:
    pod = cluster.await_pod(NAMESPACE, "app.kubernetes.io/name=rdma-problem-detector")
    logs = f"cat /var/log/containers/{pod['metadata']['name']}_*_node-problem-detector-*.log"

    eventually(lambda: " status " in node.run(logs).stdout, "the check to end")

    text = node.run(logs).stdout
    assert " stdout F RDMA OK: " in text and " status 0\n" in text and " stderr " not in text
    node.run(["test", "-s", "/run/rdma-health/record"])
