"""GPUs without hardware: a stand-in for NVIDIA's library, and the sysfs files of AMD's driver."""

import fcntl
import shutil
import subprocess
from pathlib import Path

from support.kernel import LAB
from support.product import Values
from support.tree import write

MIB = 1 << 20
GIB = 1 << 30
H100 = "gpu 00000000:1A:00.0 50 20 40960 81920"
OTHER_H100 = "gpu 00000000:1B:00.0 90 30 1024 81920"

# The gauges of H100, which are also those of a gpud.Gpu.
FIRST = dict(
    busy_percent=50, memory_busy_percent=20, memory_used_bytes=40 * GIB, memory_total_bytes=80 * GIB
)
# Statuses of NVML.
NOT_SUPPORTED, NO_DRIVER, GPU_IS_LOST, VERSION_MISMATCH = 3, 9, 15, 18


def with_gpus(poll: Values) -> bool:
    return poll.under("rdma_gpu-0") == FIRST


def only_gpus_missing(poll: Values) -> bool:
    """For a host whose mlx5_0 has out_of_buffer at 7."""
    return poll["rdma-mlx5_0-1/derive-out_of_buffer"] == 7 and not poll.under("rdma_gpu-0")


class Nvml:
    """With `env`, a front end finds tests/lab/nvml.c as the library. That file lists the lines."""

    def __init__(self, folder: Path, *lines: str) -> None:
        self.library = folder / "libnvidia-ml.so.1"
        self._state = folder / "state"
        self.env = {"LD_LIBRARY_PATH": str(folder), "NVML_STATE": str(self._state)}
        self.set(*lines)
        self.install()

    def install(self, driver: int = 580) -> None:
        """Replaces the library as a package would, with that of another release of the driver."""
        draft = self.library.with_name("draft")
        flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", f"-DDRIVER={driver}"]
        subprocess.run(["gcc", *flags, "-o", str(draft), str(LAB / "nvml.c")], check=True)
        draft.rename(self.library)

    def set(self, *lines: str) -> None:
        draft = self._state.with_name("next")
        draft.write_text("".join(f"{line}\n" for line in lines))
        draft.rename(self._state)

    def could_reset(self) -> bool:
        """Is the library shut down in every process?"""
        with open(f"{self._state}.lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True


class AmdTree:
    """The files that amdgpu and KFD make below a root, as in Linux 6.12."""

    def __init__(self, root: Path) -> None:
        self.driver = root / "sys/bus/pci/drivers/amdgpu"
        self.kfd = root / "sys/class/kfd/kfd"
        self._gpu_ids: list[int] = []
        write(self.driver, {"bind": "", "new_id": "", "module/version": "6.12"})
        (self.kfd / "proc").mkdir(parents=True)
        cpu = "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\ndomain 0"
        write(self.kfd, {"topology/nodes/0/gpu_id": 0, "topology/nodes/0/properties": cpu})

    def add_gpu(self, address: str, *gpu_ids: int, busy: int = 50) -> Path:
        """Returns its folder. KFD knows it by one id for each of its partitions."""
        files = {
            "product_name": "AMD Instinct MI300X OAM",
            "power/runtime_status": "active",
            "gpu_busy_percent": busy,
            "mem_busy_percent": 20,
            "mem_info_vram_used": 40 * GIB,
            "mem_info_vram_total": 192 * GIB,
        }
        write(self.driver / address, files)
        domain, bus, device, function = (int(n, 16) for n in address.replace(".", ":").split(":"))
        for partition, gpu_id in enumerate(gpu_ids):
            self._gpu_ids.append(gpu_id)
            location = bus << 8 | device << 3 | function | partition
            properties = f"cpu_cores_count 0\nlocation_id {location}\ndomain {domain}\nhive_id 7"
            node = self.kfd / f"topology/nodes/{len(self._gpu_ids)}"
            write(node, {"gpu_id": gpu_id, "properties": properties})
        return self.driver / address

    def add_process(self, pid: int, vram: dict[int, int]) -> None:
        """A process has a file for every GPU id, whether it uses that GPU or not."""
        files = {f"vram_{gpu_id}": vram.get(gpu_id, 0) for gpu_id in self._gpu_ids}
        write(self.kfd / f"proc/{pid}", {"pasid": 32768, **files})

    def remove_kfd(self) -> None:
        shutil.rmtree(self.kfd)
