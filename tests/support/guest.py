"""A QEMU guest with a real RDMA kernel, which runs this host's own programs.

The guest sees the host's files as they were when it first read them, and its changes to them stay
in its memory. Only `shared` is live in both directions. It has the Soft-RoCE device rxe0, the
programs of tests/lab in its PATH, and the modules of tests/lab/module in /run/lab/modules.
"""

import itertools
import os
import shlex
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from support.kernel import LAB, Kernel, build_program
from support.machine import TIMEOUT, Machine, Process

ADDRESS = "192.0.2.1"  # of v0, the netdev under rxe0; its GID has the index 1
HOST_LOOPBACK = "10.0.2.2"  # the host's 127.0.0.1, for a guest with host_network
BOOT_MODULES = ["virtio_pci", "virtio_console", "virtio_net", "9pnet_virtio", "9p", "overlay"]

# The protocol of tests/lab/command_server.c.
Kind = IntEnum(
    "Kind", "START INPUT SIGNAL SIGNAL_GROUP READY STARTED OUTPUT ERRORS EXITED", start=0
)
FRAME = struct.Struct("<III")
INT = struct.Struct("<i")


class _GuestProcess(Process):
    def __init__(self, guest: "Guest", job: int, argv: list[str]) -> None:
        super().__init__(argv)
        self._guest = guest
        self._job = job
        self.started: Future[int] = Future()

    def send(self, text: str) -> None:
        self._guest.request(self._job, Kind.INPUT, os.fsencode(text))

    def signal(self, number: int, group: bool = False) -> None:
        self._guest.request(
            self._job, Kind.SIGNAL_GROUP if group else Kind.SIGNAL, INT.pack(number)
        )

    def receive(self, kind: int, payload: bytes) -> None:
        if kind in (Kind.OUTPUT, Kind.ERRORS):
            (self.stdout if kind == Kind.OUTPUT else self.stderr).feed(payload)
        else:
            (self.started if kind == Kind.STARTED else self.exit).set_result(*INT.unpack(payload))


class Guest(Machine):
    """Boots at once. It stops on close(), after `lifetime` seconds, or when its creator dies.

    With `icount` it has one CPU, and a nanosecond on its clocks is one instruction.
    With `cable`, its last two Ethernet cards are connected to each other, and to nothing else.
    """

    def __init__(
        self,
        kernel: str = "6.12",
        *,
        icount: bool = False,
        memory_mib: int = 2048,
        host_network: bool = False,
        cable: bool = False,
        lifetime: int = 1800,
    ) -> None:
        self.kernel = Kernel(kernel)
        self._folder = tempfile.TemporaryDirectory(prefix="rdma-guest-")
        folder = Path(self._folder.name).resolve()
        super().__init__(folder / "shared")
        self.shared.mkdir()
        self.shared.chmod(0o777)
        self._console = folder / "console"
        self._jobs: dict[int, _GuestProcess] = {}
        self._job_ids = itertools.count(1)
        self._sending = threading.Lock()
        self._ready: Future[None] = Future()
        self._stopped = False

        initramfs = self._make_initramfs(folder, host_network)
        self._channel, far_end = socket.socketpair()
        # Several emulator threads can crash the guest while it patches its own code.
        options = f"""
            -accel tcg,thread=single -m {memory_mib} -nodefaults -display none -no-reboot
            {"-smp 1 -icount shift=0,sleep=off" if icount else "-smp 2"}
            {"-netdev user,id=n,ipv6=off -device virtio-net,netdev=n,romfile=" * host_network}
            -serial stdio -chardev socket,id=commands,fd={far_end.fileno()}
            -device virtio-serial -device virtserialport,chardev=commands
        """.split()
        for end in "ab" * cable:
            options += ["-netdev", f"hubport,id={end},hubid=0"]
            options += ["-device", f"virtio-net,netdev={end},romfile="]
        export = "local,security_model=none,multidevs=remap"
        options += ["-virtfs", f"{export},mount_tag=host,path=/,readonly=on"]
        options += ["-virtfs", f"{export},mount_tag=shared,path={self.shared}"]
        options += ["-kernel", str(self.kernel.image), "-initrd", str(initramfs)]
        # The timer check fails when the host is busy. At random addresses, the emulator would
        # translate each program anew whenever it starts, which costs a third of its time.
        options += ["-append", "console=ttyS0 quiet panic=-1 oops=panic no_timer_check norandmaps"]
        limits = ["setpriv", "--pdeathsig=TERM", "timeout", "--kill-after=5", str(lifetime)]
        with far_end, self._console.open("w") as console:
            self._qemu = subprocess.Popen(
                [*limits, "qemu-system-x86_64", *options],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[far_end.fileno()],
            )
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()
        try:
            self._ready.result(3 * TIMEOUT)
            self.open_to_all(self.shared)
        except BaseException:
            self.close()
            raise

    def _make_initramfs(self, folder: Path, host_network: bool) -> Path:
        root = folder / "initramfs"
        early = self.kernel.load_order(BOOT_MODULES)
        programs = [build_program("command_server"), build_program("verbs", "-libverbs")]
        modules = LAB.glob("module/[a-z]*")
        files = {"init": LAB / "init", "bin/busybox": self.kernel.busybox}
        files |= {f"early/{i:02}-{module.name}": module for i, module in enumerate(early)}
        files |= {f"lab/bin/{program.name}": program for program in programs}
        files |= {f"lab/modules/{c.stem}.ko": self.kernel.build_module(c) for c in modules}
        for name, source in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / name)
        settings = {
            "RELEASE": self.kernel.release,
            "MODULES": str(self.kernel.modules),
            "SHARED": str(self.shared),
            "HOST_NETWORK": "yes" if host_network else "no",
        }
        (root / "settings").write_text(
            "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
        )
        pack = "chmod -R a+rx . && find . | bin/busybox cpio -o -H newc -R 0:0 > ../initramfs.cpio"
        subprocess.run(pack, shell=True, cwd=root, check=True, capture_output=True)
        return folder / "initramfs.cpio"

    def _receive(self) -> None:
        with suppress(ConnectionError), self._channel.makefile("rb") as channel:
            while len(header := channel.read(FRAME.size)) == FRAME.size:
                job, kind, length = FRAME.unpack(header)
                if len(payload := channel.read(length)) < length:
                    break
                if kind == Kind.READY:
                    self._ready.set_result(None)
                    continue
                self._jobs[job].receive(kind, payload)
                if self._jobs[job].finished:
                    del self._jobs[job]

        # Whoever waits for the guest learns at once why nothing will come.
        self._stopped = True
        waiting: list[Future] = [self._ready]
        for process in list(self._jobs.values()):
            process.stdout.feed(b"")
            process.stderr.feed(b"")
            waiting += [process.started, process.exit]
        for future in waiting:
            if not future.done():
                future.set_exception(self._stop_error())

    def _stop_error(self) -> RuntimeError:
        return RuntimeError(f"the guest has stopped; its console ends:\n{self.console[-6000:]}")

    def request(self, job: int, kind: Kind, payload: bytes) -> None:
        if self._stopped:
            raise self._stop_error()
        with self._sending:
            self._channel.sendall(FRAME.pack(job, kind, len(payload)) + payload)

    def _spawn(self, argv: list[str]) -> Process:
        job = next(self._job_ids)
        process = self._jobs[job] = _GuestProcess(self, job, argv)
        self.request(job, Kind.START, b"".join(os.fsencode(a) + b"\0" for a in argv))
        process.pid = process.started.result(TIMEOUT)
        return process

    @property
    def console(self) -> str:
        """What the kernel and QEMU have printed."""
        return self._console.read_text(errors="replace")

    def open_to_all(self, folder: Path) -> None:
        """Let the guest's other users reach a folder, even one under /root. The host's stays."""
        self.run(["chmod", "a+rx", *(f for f in (folder, *folder.parents) if f.exists())])

    def close(self) -> None:
        self._qemu.terminate()
        self._qemu.wait()
        self._receiver.join()
        self._channel.close()
        self._folder.cleanup()

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
