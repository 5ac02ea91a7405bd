"""Open MPI in the guest: scripts for a Slurm job, to be followed by the arguments of mpi_ping.c."""

import subprocess

from support.guest import Guest
from support.kernel import build_program

_LAUNCH = """
    export PMIX_MCA_gds=hash PMIX_MCA_psec=native HWLOC_PLUGINS_PATH=/nonexistent
    srun --mpi=pmix /run/mpi_ping"""

# Through libfabric's verbs provider, which connects through rdma_cm.
OVER_VERBS = f"""
    export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include=verbs
    export OMPI_MCA_btl=self FI_PROVIDER=verbs,ofi_rxm
    export FI_VERBS_IFACE=hook0 FI_UNIVERSE_SIZE=4 FI_OFI_RXM_USE_SRX=0
    export FI_OFI_RXM_MSG_RX_SIZE=64 FI_OFI_RXM_MSG_TX_SIZE=64 {_LAUNCH}"""

OVER_TCP = (
    f"export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=eth0 {_LAUNCH}"
)


def install(guest: Guest) -> None:
    flags = subprocess.check_output("mpicc --showme:compile; mpicc --showme:link", shell=True)
    guest.run(["cp", build_program("mpi_ping", *flags.decode().split()), "/run"])
