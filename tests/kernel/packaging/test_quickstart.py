"""What contrib/quickstart shows on a host without RDMA, once it has built in build/."""

import re

from support.guest import Guest
from support.shipped import CONTRIB


def test_the_quick_start_shows_each_program_at_work():
    with Guest("6.1") as guest:
        shown = guest.run([CONTRIB / "quickstart", "--in-guest"], timeout=300).stdout

    assert re.search(r"^standin0:1 +ACTIVE +100G ", shown, re.M)
    assert re.search(r"^rdma_by_name-ib_send_bw/gauge-qp +8$", shown, re.M)
    assert re.search(r"^node4 is the likely cause: standin0:1 .*40G", shown, re.M)
    assert re.search(r"^RDMA CRITICAL: standin0:1 40G", shown, re.M)
