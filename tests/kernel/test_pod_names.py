"""Pods' names and namespaces, from links like a kubelet's. tests/kubernetes has a real one."""

import re

import pytest

from support.either import both_front_ends, by_key, start
from support.owners import Verbs, in_cgroup
from support.product import PATIENT, rdmastat, report

pytestmark = pytest.mark.kernel("6.12")

LINKS = "/var/log/containers"
# By UID. That of a static pod has no dashes.
PODS = {
    "0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192": ("team-a", "llama-0"),
    "1f3c1a52-7b1e-4c6d-9a88-2d5e6f708192": ("team-a", "llama-1.worker"),
    "5d" * 16: ("kube-system", "storage-node7"),
}
UNNAMED = "9f3c1a52-7b1e-4c6d-9a88-2d5e6f708192"


def link(guest, uid, namespace, name, container="main"):
    target = f"/var/log/pods/{namespace}_{name}_{uid}/{container}/0.log"
    guest.run(["ln", "-s", target, f"{LINKS}/{name}_{namespace}_{container}-{'7e' * 32}.log"])


@pytest.fixture
def pods(guest):
    """The pid of each pod's one process."""
    guest.run(
        f"""set -e; mkdir -p {LINKS}; mkdir -p -m 750 /var/log/pods; cd {LINKS}
        touch file.log; ln -s 0.log short.log; ln -s /var/log/pods/a_b/c/0.log no-uid.log"""
    )
    for uid, names in PODS.items():
        link(guest, uid, *names)
        link(guest, uid, *names, container="sidecar")
    Verbs(guest, "open rxe0", "qp 1")
    yield {
        uid: Verbs(guest, "open rxe0", "qp 1", under=in_cgroup(guest, f"/kubepods/pod{uid}/c")).pid
        for uid in [*PODS, UNNAMED]
    }
    guest.run(["rm", "-r", LINKS, "/var/log/pods"])


def test_anyone_gets_a_pods_name_and_namespace(guest, pods):
    single = report(guest, "-g", "pid,pod", user="nobody")
    table = rdmastat(guest, "-g", "pod", *PATIENT, user="nobody").stdout

    for uid, pid in pods.items():
        for entity in single.group("pod", uid), single.process(pid):
            assert (entity.get("namespace"), entity.get("pod_name")) == PODS.get(uid, (None, None))
    rows = set(re.findall(r"^(\S+) ", table, re.M))
    assert rows >= {"team-a/llama-0", "kube-system/storage-node7", UNNAMED}


@both_front_ends
def test_a_namespace_adds_its_pods_up_and_takes_in_one_whose_link_is_late(guest, pods, front_end):
    watcher = start(front_end, guest, user="nobody", group_by="namespace")
    wanted = {"team-a": 2, "kube-system": 1, "_none": 1, "_kernel": 1}
    watcher.until(lambda poll: by_key(poll, "namespace", "qp") == wanted | {"_unknown": 1})

    link(guest, UNNAMED, "team-a", "late")

    watcher.until(lambda poll: by_key(poll, "namespace", "qp") == wanted | {"team-a": 3})


def test_a_node_that_hides_the_links_keeps_the_uids(guest, pods):
    guest.run(["chmod", "750", LINKS])

    by_pod = rdmastat(guest, "-g", "pod", *PATIENT, user="nobody")
    by_namespace = rdmastat(guest, "-g", "namespace", *PATIENT, user="nobody")

    assert set(re.findall(r"^(\S+) ", by_pod.stdout, re.M)) >= set(pods) and not by_pod.stderr
    assert re.search(r"^_unknown +4 ", by_namespace.stdout, re.M)
    assert by_namespace.stderr == (
        f"rdmastat: the namespaces of pods are unknown: {LINKS}: Permission denied\n"
    )
