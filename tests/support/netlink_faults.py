"""Faults of RDMA netlink, for a front end in a guest. tests/lab/netlink_faults.c lists them."""

from support.guest import Guest
from support.kernel import build_program

FOLDER = "/run/netlink-faults"

# Requests, with their numbers in enum rdma_nldev_command.
DEVICE_LIST = "dump-1"
PD_LIST = "dump-14"


class NetlinkFaults:
    """With `env`, or `under` that prefix, a front end has the faults whose files exist."""

    env = {"LD_PRELOAD": f"{FOLDER}.so"}
    under = ["env", f"LD_PRELOAD={FOLDER}.so"]

    def __init__(self, guest: Guest) -> None:
        library = build_program("netlink_faults", "-shared", "-fPIC", "-lmnl")
        guest.run(f"rm -rf {FOLDER} && mkdir {FOLDER} && cp '{library}' {FOLDER}.so")

    @staticmethod
    def file(*words: str) -> str:
        return f"{FOLDER}/{'-'.join(words)}"
