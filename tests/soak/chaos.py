"""An unruly host. No name comes twice, so a cache without a bound grows."""

import itertools
import random
from collections import Counter
from typing import Callable, Iterator

from support.gpud import Gpu, Gpud, Use
from support.guest import HOST_LOOPBACK, Guest
from support.owners import HookedDevice, Verbs
from support.standin import ACTIVE, DOWN, Adapter, Roce, StandIns

MOST_ADAPTERS = 4
MOST_OWNERS = 4
JOBS = "/sys/fs/cgroup/slurmstepd.scope"


class Chaos:
    def __init__(self, guest: Guest, seed: int) -> None:
        self.done: Counter[str] = Counter()
        self._guest = guest
        self._rng = random.Random(seed)
        self._serials = itertools.count(1000)
        self._standins = StandIns(guest)
        self._adapters: dict[str, str] = {}  # from the name at creation to the name now
        self._owners: list[Verbs] = []
        self._card: Roce | None = None  # it never hangs, since it would keep the RTNL lock
        self._rxe = self._add_rxe()
        self._gpud = Gpud("127.0.0.1:0", [Gpu("00000000:1A:00.0")])
        self.gpu_address = self._gpud.address.replace("127.0.0.1", HOST_LOOPBACK)

    def events(self) -> Iterator[None]:
        """Does every kind of thing at least once, in random order, yielding after each."""
        deck: list[Callable[[], None]] = [
            *[self.replace_adapter, self.replace_owner] * 3,
            *[self.rename_adapter, self.hang_adapter, self.heal_adapter] * 2,
            self.break_adapter,
            self.flap_link,
            self.replace_card,
            self.upset_card,
            self.count_traffic,
            self.upset_dumps,
            self.replace_rxe,
            self.restart_gpu_daemon,
        ]
        self._rng.shuffle(deck)
        for action in deck:
            action()
            self.done[action.__name__.replace("_", " ")] += 1
            yield

    def calm(self) -> None:
        """Back to the state in which it began."""
        self._standins.remove_all()
        self._adapters.clear()
        self._card = None
        self._end_owners(keep=0)

    def close(self) -> None:
        self.calm()
        self._rxe.remove()
        self._gpud.stop()

    def _any_adapter(self) -> str:
        if not self._adapters:
            self.replace_adapter()
        return self._rng.choice(list(self._adapters))

    def replace_adapter(self) -> None:
        if len(self._adapters) == MOST_ADAPTERS:
            name = self._any_adapter()
            self._standins.do(f"{name} hang none", f"{name} remove")
            del self._adapters[name]
        name = f"come{next(self._serials)}"
        shapes = [
            Adapter(name, hw={"out_of_buffer": 1}, pma={}),
            Adapter(name, hw={"tx_bytes": 1, "rx_bytes": 2}, device_hw={"commands": 3}, ports=2),
            Adapter(name, hw={"tx_bytes": 1, f"only_on_{name}": 2}),
        ]
        self._standins.add(self._rng.choice(shapes))
        self._adapters[name] = name

    def rename_adapter(self) -> None:
        name, new = self._any_adapter(), f"renamed{next(self._serials)}"
        self._guest.run(["rdma", "dev", "set", self._adapters[name], "name", new])
        self._adapters[name] = new

    def hang_adapter(self) -> None:
        self._standins.do(f"{self._any_adapter()} hang all")

    def break_adapter(self) -> None:
        self._standins.do(f"{self._any_adapter()} fail all")

    def heal_adapter(self) -> None:
        name = self._any_adapter()
        self._standins.do(f"{name} hang none", f"{name} fail none")

    def flap_link(self) -> None:
        self._standins.do(f"{self._any_adapter()}:1 state {self._rng.choice([ACTIVE, DOWN])}")

    def replace_card(self) -> None:
        if self._card:
            self._standins.do(f"{self._card.name} remove")
        serial = next(self._serials)
        self._card = Roce(f"card{serial}", f"eth{serial}", address=f"{serial:04x}:03:00.0")
        *before, register = self._card.commands()
        self._standins.do(*before, f"{self._card.name} sensors", register)
        self._standins.ip(f"link set {self._card.netdev} up")

    def upset_card(self) -> None:
        if not self._card:
            self.replace_card()
        assert self._card
        for counter in "rx_crc_errors_phy", "link_down_events_phy", "tx_prio3_pause_duration":
            self._standins.do(f"{self._card.name}:1 rate {counter} {self._rng.randrange(10**6)}")
        self._standins.ip(*(f"link set {self._card.netdev} carrier {to}" for to in ("off", "on")))

    def _end_owners(self, keep: int) -> None:
        self._rxe.set(hold_from=0, fail_from=0)
        while len(self._owners) > keep:
            self._owners.pop(self._rng.randrange(len(self._owners))).exit()

    def replace_owner(self) -> None:
        self._end_owners(keep=MOST_OWNERS - 1)
        serial = next(self._serials)
        owner = Verbs(self._guest, user=str(serial))
        owner.rename(f"job{serial}".encode())
        job = f"{JOBS}/job_{serial}"
        self._guest.run(
            f"rmdir {JOBS}/job_*; mkdir -p {job} && echo {owner.pid} > {job}/cgroup.procs"
        )
        owner.do("open hook0", "qp 3 rts", "mr 4096")
        with owner.thread(self._rng.choice(["park", "leave"])):
            owner.do(f"open {self._rng.choice(['hook0', 'rxe0'])}", "qp 2 init")
        owner.do(f"churn {self._rng.choice([0, 500_000])}")
        self._owners.append(owner)
        self._gpud.gpus[0].uses = [Use(each.pid) for each in self._owners]

    def count_traffic(self) -> None:
        self._rxe.count(
            sent_bytes=self._rng.randrange(1 << 32), retry_exceeded_err=next(self._serials)
        )

    def upset_dumps(self) -> None:
        self._rxe.set(**{self._rng.choice(["hold_from", "fail_from"]): 1})

    def _add_rxe(self) -> HookedDevice:
        device = HookedDevice(self._guest, 0)
        device.set(attributes=1)
        device.bind_sets_by_pid()
        return device

    def replace_rxe(self) -> None:
        self._end_owners(keep=0)
        self._rxe.remove()
        self._rxe = self._add_rxe()

    def restart_gpu_daemon(self) -> None:
        self._gpud.stop()
        self._gpud.start()
