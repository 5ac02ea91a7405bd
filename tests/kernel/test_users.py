"""User names when the name service is slow or fails."""

import pytest

from support.machine import eventually
from support.owners import Verbs
from support.product import Poller

pytestmark = pytest.mark.kernel("6.12")


def with_passwd(make):
    """A prefix under which NSS reads only a file of our own, which the command `make` creates."""
    script = f"""
        mount -t tmpfs none /etc
        echo 'passwd: files' > /etc/nsswitch.conf
        {make} /etc/passwd
        exec "$@"
    """
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


def qps_by_user(single):
    return {group["key"]: group["gauges"]["qp"] for group in single["groups"]}


def test_a_name_service_that_hangs_costs_only_the_names(guest):
    owner = Verbs(guest, "open rxe0", "qp 2", user="54321")
    options = ["-g", "user", "-g", "pid", "--deadline", 2]

    with Poller(guest, *options, under=with_passwd("mkfifo")) as poller:
        poller.until(lambda single: single.process(owner.pid))
        single = poller.fresh()
        eventually(
            lambda: any("uid 54321: reading its name" in line for line in poller.log), "the message"
        )

    assert "sent_pkts" in single.port("rxe0")["counters"]
    assert single.process(owner.pid)["uid"] == 54321 and "user" not in single.process(owner.pid)
    assert qps_by_user(single) == {"_kernel": 1, "_unknown": 2}


@pytest.mark.parametrize("mode, key", [("644", "54321"), ("000", "_unknown")])
def test_a_uid_is_a_key_only_if_the_name_service_says_that_it_has_no_name(guest, mode, key):
    """After a failure the number would be a stray series, once the name comes."""
    Verbs(guest, "open rxe0", "qp 2", user="54321")
    under = [*with_passwd(f"install -m {mode} /dev/null"), "setpriv", "--reuid=1"]

    with Poller(guest, "-g", "user", under=under) as poller:
        assert qps_by_user(poller.fresh()) == {"_kernel": 1, key: 2}
