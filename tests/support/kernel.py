"""Debian's kernels, unpacked into a cache and never installed, and what is built for them."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Callable

LAB = Path(__file__).resolve().parents[1] / "lab"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "collectd-rdma"

# The ends of the names of Debian 12's linux-image-* and linux-headers-* metapackages.
FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64"}
# Most of a kernel package, and of no use in the guest.
UNUSED = "sound fs/xfs fs/btrfs net/ethernet net/wireless gpu media scsi staging usb iio".split()


def _run(*argv: object, cwd: Path | None = None) -> str:
    # Debian leaves the sbin folders out of a user's PATH.
    env = {**os.environ, "LC_ALL": "C", "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    done = subprocess.run([str(a) for a in argv], cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    """The cache's folder of that name, which `make` fills once, however many ask at a time."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "complete").touch()
    return folder


def _fingerprint(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _download(flavour: str, folder: Path) -> str:
    """Unpack a kernel, its headers and a static busybox. Returns the kernel's release."""
    with tempfile.TemporaryDirectory() as scratch:
        # Package lists of our own are up to date and need no root.
        Path(scratch, "partial").mkdir()
        private = ["-o", f"Dir::State::Lists={scratch}", "-o", f"Dir::Cache={scratch}"]
        with suppress(RuntimeError):  # a broken source may be one that we don't need
            _run("apt-get", *private, "update")

        def dependencies(package: str, pattern: str) -> list[str]:
            listing = _run("apt-cache", *private, "depends", package)
            return re.findall(rf"Depends: ({pattern})$", listing, re.M)

        try:
            (image,) = dependencies(f"linux-image-{flavour}", r"linux-image-\S+")
        except (RuntimeError, ValueError) as error:
            advice = "apt's sources must reach Debian 12 for amd64, with bookworm-security"
            raise RuntimeError(f"found no linux-image-{flavour}: {advice}") from error
        release = image.removeprefix("linux-image-")
        headers = f"linux-headers-{release}"
        support = dependencies(headers, r"linux-headers-\S+-common|linux-kbuild-\S+")
        packages = [image, headers, *support, "busybox-static"]
        _run("apt-get", *private, "download", *packages, cwd=Path(scratch))
        for package in Path(scratch).glob("*.deb"):
            _run("dpkg-deb", "--extract", package, folder)
    return release


def build_program(name: str, *libraries: str, folder: Path = LAB) -> Path:
    """Compile the files NAME*.c of a folder into one program."""
    files = sorted(folder.glob(f"{name}*.[ch]"))

    def make(output: Path) -> None:
        flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-pthread"]
        _run(
            "gcc", *flags, "-o", output / name, *(f for f in files if f.suffix == ".c"), *libraries
        )

    return _cached(f"{name}-{_fingerprint(files)}", make) / name


class Kernel:
    """One of FLAVOURS, fetched when first asked for."""

    def __init__(self, version: str) -> None:
        self.version = version
        self.folder = _cached(f"linux-{version}", self._fetch)
        self.image = next(self.folder.glob("boot/vmlinuz-*"))
        self.release = self.image.name.removeprefix("vmlinuz-")
        self.modules = self.folder / "lib/modules" / self.release
        self.busybox = self.folder / "bin/busybox"
        self.headers = self.folder / f"usr/src/linux-headers-{self.release}"

    def _fetch(self, folder: Path) -> None:
        print(f"Unpacking Debian's Linux {self.version} into {folder}", file=sys.stderr)
        release = _download(FLAVOURS[self.version], folder)

        modules = folder / "lib/modules" / release / "kernel"
        for name in UNUSED:
            for parent in modules, modules / "drivers":
                shutil.rmtree(parent / name, ignore_errors=True)
        # Decompressing is slow under emulation.
        _run("find", modules, "-name", "*.ko.xz", "-exec", "unxz", "{}", "+")
        _run("depmod", "--basedir", folder, release)

        makefile = folder / f"usr/src/linux-headers-{release}/Makefile"
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{folder}/usr/src/"))

    def load_order(self, names: list[str]) -> list[Path]:
        """The files of these stock modules, each after those it needs. Built-in ones have none."""
        where = ["--dirname", self.folder, "--set-version", self.release, "--config", os.devnull]
        plan = _run("modprobe", *where, "--show-depends", "--all", *names)
        return [Path(p) for p in dict.fromkeys(re.findall(r"^insmod (.*\.ko)", plan, re.M))]

    def build_module(self, source: Path) -> Path:
        """Compile a file or a folder into a module, with the kernel's extra warnings as errors."""
        module = f"{source.stem}.ko"
        files = sorted(source.glob("*.[ch]")) if source.is_dir() else [source]
        kbuild = f"obj-m := {source.stem}.o\nccflags-y := -Werror\n"
        if source.is_dir():
            objects = " ".join(f"{file.stem}.o" for file in files if file.suffix == ".c")
            kbuild += f"{source.stem}-y := {objects}\n"

        def make(folder: Path) -> None:
            for file in files:
                shutil.copy(file, folder)
            (folder / "Kbuild").write_text(kbuild)
            # Type information would need pahole, and nothing here reads it.
            _run("make", "-C", self.headers, f"M={folder}", "W=1", "CONFIG_DEBUG_INFO_BTF_MODULES=")
            _run("strip", "--strip-debug", folder / module)

        return _cached(f"{source.stem}-{self.release}-{_fingerprint(files)}", make) / module
