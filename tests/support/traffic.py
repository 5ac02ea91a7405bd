"""Counters of a saved tree that keep rising, as those of a busy port do."""

import threading
import time
from pathlib import Path
from typing import Mapping

from support.tree import write


class Traffic:
    """Inside a `with` block, each file rises by its amount a second."""

    def __init__(self, rates: Mapping[Path, float]) -> None:
        self._rates = rates
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._count, daemon=True)

    def _count(self) -> None:
        began = time.monotonic()
        while not self._has_ended.wait(0.01):
            seconds = time.monotonic() - began
            for path, rate in self._rates.items():
                write(path.parent, {path.name: int(rate * seconds)})

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *exception: object) -> None:
        self._has_ended.set()
        self._thread.join()
