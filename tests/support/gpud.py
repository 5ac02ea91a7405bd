"""A server that speaks the protocol of atop's GPU daemon, and can misbehave on request.

As a program, for the guest: gpud.py ADDRESS RELEASE GPUS, where GPUS is a JSON list of the
arguments of Gpu. It prints "ready", and stops at the end of its input.
"""

import json
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Callable, NamedTuple

UNKNOWN = -1
NEWEST_API = {"2.8": 1, "2.13": 2}


class Use(NamedTuple):
    """One process on one GPU. State A is active; E has left it."""

    pid: int
    busy: int = 40
    memory_busy: int = 10
    kib: int = 4 << 20
    state: str = "A"
    idle_scans: int = 0  # before its steady load began


@dataclass
class Gpu:
    bus_id: str
    uses: list[Use] = field(default_factory=list)
    busy: int = 50
    memory_busy: int = 20
    used_kib: int = 40 << 20
    total_kib: int = 80 << 20
    name: str = "NVIDIA_H100_80GB_HBM3"


def frame(api: int, text: bytes) -> bytes:
    return bytes([api]) + len(text).to_bytes(3, "big") + text


def types_text(gpus: list[Gpu]) -> str:
    return str(len(gpus)) + "".join(f"@{gpu.bus_id} {gpu.name} 3" for gpu in gpus)


def _sum(value: int, scans: int, start: int = 0) -> int:
    return UNKNOWN if value == UNKNOWN else start + value * scans


def _use_text(use: Use, api: int, scans: int) -> str:
    if api == 1:
        load = f"{use.busy} {use.memory_busy} 1234"
    else:
        # The real daemon starts these sums at "unknown", so they run one low.
        load = f"C {_sum(use.busy, scans, UNKNOWN)} {_sum(use.memory_busy, scans, UNKNOWN)}"
    samples = use.idle_scans + scans
    return f"#{use.state} {use.pid} {load} {use.kib} {use.kib * samples} {samples}"


def statistics_text(gpus: list[Gpu], api: int, scans: int) -> str:
    """The reply to S after that many scans of a steady load."""
    return "".join(
        f"@{gpu.busy} {gpu.memory_busy} {gpu.total_kib} {gpu.used_kib} {scans} "
        f"{_sum(gpu.busy, scans)} {_sum(gpu.memory_busy, scans)} {gpu.used_kib * scans}"
        + "".join(_use_text(use, api, scans) for use in gpu.uses)
        for gpu in gpus
    )


class Gpud:
    """Listens on "@NAME" or "HOST:PORT". Port 0 takes a free one, which `address` then has.

    Attributes that a test may change at any time:
      tamper      turns (command, honest reply) into the bytes to send; None hangs up
      byte_delay  seconds between two bytes of a reply
      scanning    false freezes the figures while replies go on
    """

    def __init__(
        self, address: str, gpus: list[Gpu], release: str = "2.13", scan_seconds: float = 0.05
    ) -> None:
        self.address = address
        self.gpus = gpus
        self.release = release
        self.scan_seconds = scan_seconds
        self.tamper: Callable[[str, bytes], bytes | None] = lambda command, reply: reply
        self.byte_delay = 0.0
        self.scanning = True
        self.requests: list[bytes] = []
        self._sockets: list[socket.socket] = []
        self.start()

    def start(self) -> None:
        """Starts afresh on the same address, with its sums back at the first scans."""
        if self.address.startswith("@"):
            listener = socket.create_server("\0" + self.address[1:], family=socket.AF_UNIX)
        else:
            host, port = self.address.rsplit(":", 1)
            listener = socket.create_server((host, int(port)))
            self.address = f"{host}:{listener.getsockname()[1]}"
        self._started = time.monotonic()
        self._scans = 1
        self._sockets = [listener]
        self._acceptor = threading.Thread(target=self._accept, args=[listener], daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        for sock in self._sockets:
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
            self._acceptor.join()

    def _accept(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            while True:
                client, _ = listener.accept()
                self._sockets.append(client)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            while (reply := self._reply(client.recv(64))) is not None:
                while self.byte_delay and reply:
                    client.sendall(reply[:1])
                    reply = reply[1:]
                    time.sleep(self.byte_delay)
                client.sendall(reply)

    def _reply(self, request: bytes) -> bytes | None:
        if len(request) != 2 or request[0] not in b"TS":
            return None
        self.requests.append(request)
        command, newest = chr(request[0]), NEWEST_API[self.release]
        api = request[1] if 1 <= request[1] <= newest else newest
        if self.scanning:
            self._scans = 1 + int((time.monotonic() - self._started) / self.scan_seconds)
        if command == "T":
            text = types_text(self.gpus)
        else:
            text = statistics_text(self.gpus, api, self._scans)
        return self.tamper(command, frame(api, text.encode()))


def main() -> None:
    address, release, described = sys.argv[1:]
    gpus = [Gpu(**gpu) for gpu in json.loads(described)]
    for gpu in gpus:
        gpu.uses = [Use(*use) for use in gpu.uses]
    Gpud(address, gpus, release)
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
