"""Peers that rdma_cm knows, and the notification for a QP that really gives up."""

import re

import pytest

from support.either import both_front_ends, group, start
from support.machine import eventually
from support.owners import ConnectedPair, Verbs, in_job
from support.product import rdmastat, report
from support.scripts import logged

CLIENT, SERVER = ConnectedPair.CLIENT, ConnectedPair.SERVER


def test_the_listing_has_the_peers_that_iproute2_shows(guest, hook0):
    pair = ConnectedPair(guest)
    by_hand = Verbs(guest, "open hook0").do("qp 1 rts")

    ours = report(guest, "--qps", "-d", "hook0", user="nobody")
    table = rdmastat(guest, "--qps", "--deadline", 30).stdout

    pattern = r"lqpn (\d+) .* src-addr ([\d.]+):\d+ dst-addr ([\d.]+):(\d+)"
    theirs = re.findall(pattern, guest.run("rdma resource show cm_id").stdout)
    assert len(theirs) == 2
    for lqpn, local, peer, port in theirs:
        qp = ours.find("qps", lqpn=int(lqpn))
        assert (qp["local_addr"], qp["peer_addr"], qp["peer_port"]) == (local, peer, int(port))
    assert ours.find("qps", lqpn=pair.client_lqpn, peer_addr=SERVER, peer_port=pair.port)
    assert ours.find("qps", lqpn=pair.server_lqpn, peer_addr=CLIENT)
    assert not {"local_addr", "peer_addr", "peer_port"} & ours.find("qps", lqpn=by_hand).keys()
    assert re.search(rf" {pair.client_lqpn} .*\n +peer {SERVER} port {pair.port}\n", table)


@pytest.mark.kernel("6.12")
@both_front_ends
def test_a_qp_that_gives_up_is_looked_at_and_told_at_once(guest, hook0, front_end):
    pair = ConnectedPair(guest, under=in_job(guest, 4711, "nobody"))
    Verbs(guest, "open hook0", "qp 1 rts", under=in_job(guest, 4700, "daemon"))
    watcher = start(front_end, guest, group_by="name", preset="lean", qp_interval=3600)
    watcher.until(lambda poll: group(poll, "name", "cm_pair")["qp"] == 2)
    # The dump that follows a change, for states to settle, must be over.
    eventually(lambda: hook0.queries == (watcher.fresh() and hook0.queries), "an end of the dumps")

    pair.exceed_retries()

    watcher.until(lambda poll: group(poll, "name", "cm_pair")["qp_error"] == 1)
    (told,) = eventually(lambda: logged(watcher, "retries_exceeded +"), "the notification")
    assert told.endswith(
        "hook0:1: retries_exceeded +1; on it: job 4711 of nobody, job 4700 of daemon; "
        f"QPs in error: 1; peers: {SERVER}"
    )
    if front_end == "plugin":
        assert "severity = WARNING" in told
        assert "plugin = rdma, plugin_instance = hook0-1, type = derive, " in told
        assert "type_instance = retries_exceeded" in told
