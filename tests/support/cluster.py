"""A real Kubernetes cluster: its control plane on this host's loopback, and the guest as its node.

It has no pod network, so only pods on the host's network run. tests/kubernetes/run installs it.
"""

import json
import secrets
from pathlib import Path
from typing import Any

from support.guest import ADDRESS, HOST_LOOPBACK, Guest
from support.kernel import CACHE
from support.machine import TIMEOUT, Host, Result, eventually
from support.receivers import free_ports

PROGRAMS = CACHE / "kubernetes/bin"
NODE = "guest"
PAUSE_IMAGE = "localhost/pause:local"
# Under emulation, a kubelet takes about a minute to start a pod.
PATIENCE = 10 * TIMEOUT

CONTAINERD = f"""
version = 2
root = "/run/node/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
disable_apparmor = true
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "cgroupDriver": "cgroupfs",
    "enableServer": False,
    "resolvConf": "",
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "10Mi"},
    "imageGCHighThresholdPercent": 100,
    "runtimeRequestTimeout": "10m",
}


class Cluster:
    """Starts the control plane, which stops with the other processes of `host`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._folder = folder = host.folder()
        self._token = secrets.token_hex()
        self._port, etcd_port, peer_port = free_ports(3)
        self._kubeconfig = self._write_kubeconfig(folder, "127.0.0.1")
        etcd, peer = (f"http://127.0.0.1:{port}" for port in (etcd_port, peer_port))
        key = folder / "accounts.key"
        host.run(["openssl", "genrsa", "-out", key])
        (folder / "tokens").write_text(f"{self._token},test,1,system:masters\n")

        self._start(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
        )
        self._start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address=HOST_LOOPBACK,
            secure_port=self._port,
            cert_dir=folder,
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            allow_privileged="true",
            service_account_issuer="test",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_cluster_ip_range="203.0.113.0/24",
        )
        eventually(
            lambda: not self.kubectl("get", "--raw=/readyz", check=False).status,
            "the API server",
            PATIENCE,
        )
        client = dict(kubeconfig=self._kubeconfig, secure_port=0, leader_elect="false")
        self._start("kube-scheduler", **client)
        self._start(
            "kube-controller-manager",
            controllers="daemonset,serviceaccount,root-ca-cert-publisher",
            root_ca_file=folder / "apiserver.crt",
            **client,
        )

    def _start(self, program: str, **options: object) -> None:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        self._host.start([PROGRAMS / program, *flags])

    def _write_kubeconfig(self, folder: Path, address: str) -> Path:
        server = {"server": f"https://{address}:{self._port}", "insecure-skip-tls-verify": True}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        return folder / "kubeconfig"

    def kubectl(self, *args: object, stdin: str = "", check: bool = True) -> Result:
        options = f"--kubeconfig={self._kubeconfig}", f"--cache-dir={self._folder}/cache"
        return self._host.run([PROGRAMS / "kubectl", *options, *args], stdin=stdin, check=check)

    def add_node(self, guest: Guest, images: list[Path]) -> None:
        """`images` are archives of all the images that pods will ask for, PAUSE_IMAGE included."""
        folder = guest.folder()
        (folder / "containerd.toml").write_text(CONTAINERD)
        (folder / "kubelet.json").write_text(json.dumps(KUBELET))
        kubeconfig = self._write_kubeconfig(folder, HOST_LOOPBACK)
        guest.run(
            """set -e
            echo 127.0.0.1 localhost guest > /etc/hosts
            mount --make-rshared /
            mount -o remount,size=75% /run
            mkdir -p /dev/pts && mount -t devpts devpts /dev/pts
            """
        )
        guest.start(["containerd", "--config", folder / "containerd.toml"])
        guest.run("until ctr version; do sleep 1; done", timeout=PATIENCE)
        for image in images:
            guest.run(["ctr", "--namespace=k8s.io", "images", "import", image], timeout=PATIENCE)
        self.kubelet = guest.start(
            [
                PROGRAMS / "kubelet",
                f"--config={folder}/kubelet.json",
                f"--kubeconfig={kubeconfig}",
                "--root-dir=/run/node/kubelet",
                f"--node-ip={ADDRESS}",
            ]
        )

    def await_pod(self, namespace: str, selector: str) -> dict[str, Any]:
        """Returns the one pod with that label, once all its containers run."""
        wait = "wait", "pod", "--namespace", namespace, "--selector", selector, "--timeout=20s"
        try:
            for condition in "create", "condition=Ready":
                eventually(
                    lambda: not self.kubectl(*wait, f"--for={condition}", check=False).status,
                    f"the pod {selector}",
                    PATIENCE,
                )
        except TimeoutError:
            print(self.kubectl("describe", "nodes,pods", "--all-namespaces").stdout)
            print(self.kubelet.stderr.text[-5000:])
            raise
        listing = self.kubectl("get", "pod", "-n", namespace, "-l", selector, "-o", "json")
        (pod,) = json.loads(listing.stdout)["items"]
        return pod
