"""A job's series carry its devices' health, idleness and signs of distress."""

import pytest

from support.either import both_front_ends, group, has, start
from support.formats import parse_prometheus, series
from support.owners import Verbs, in_job
from support.product import PATIENT, rdmastat, report
from support.receivers import NodeExporter

pytestmark = pytest.mark.kernel("6.12")


@pytest.fixture
def like_mlx5(add_hooked):
    return add_hooked(99)


def start_rank(guest, job, *devices, user="root"):
    commands = [line for name in devices for line in (f"open {name}", "qp 1 rts")]
    return Verbs(guest, *commands, under=in_job(guest, job, user))


@both_front_ends
@pytest.mark.parametrize("options", [dict(preset="lean"), dict(metric="device_*")], ids=str)
def test_a_job_has_what_its_devices_counted_since_it_came(guest, like_mlx5, front_end, options):
    like_mlx5.count(local_ack_timeout_err=1000)
    start_rank(guest, 1, "hook99")
    start_rank(guest, 2, "rxe0")
    watcher = start(front_end, guest, group_by="job", slow_interval=0.2, **options)
    watcher.until(lambda poll: has(group(poll, "job", 1), device_timeouts=0))

    like_mlx5.count(local_ack_timeout_err=3, np_ecn_marked_roce_packets=40)

    wanted = dict(device_timeouts=3, device_ecn_marked=40)
    poll = watcher.until(lambda poll: has(group(poll, "job", 1), **wanted))
    assert not {"device_tx_pause", "device_xmit_wait"} & group(poll, "job", 1).keys()
    assert not wanted.keys() & group(poll, "job", 2).keys()
    assert ("rdma-hook99-1/derive-timeouts" in poll) == ("preset" in options)


@both_front_ends
def test_a_job_shows_its_idle_rail_and_its_sick_one(guest, add_hooked, front_end):
    busy, idle = add_hooked(), add_hooked()
    idle.bind_sets_by_pid()
    start_rank(guest, 1, busy.name, idle.name)
    start_rank(guest, 2, busy.name)
    watcher = start(front_end, guest, group_by="job", preset="lean")
    watcher.until(lambda poll: has(group(poll, "job", 1), devices=2, idle_devices=0, health=0))

    guest.start(f"while sleep 0.05; do echo 0 sent_bytes {10**9} > {busy.folder}/count; done")
    poll = watcher.until(lambda poll: has(group(poll, "job", 1), idle_devices=1))
    assert has(group(poll, "job", 2), devices=1, idle_devices=0)

    # A read of the port now hangs in its counter set.
    idle.set(hold_set=1)
    poll = watcher.until(lambda poll: poll[f"rdma_device-{idle.name}/gauge-health"] == 2)
    assert group(poll, "job", 1)["health"] == 2
    assert group(poll, "job", 2)["health"] == 0


def test_a_job_has_a_user_unless_its_processes_have_several(guest):
    for job, user in (1, "nobody"), (1, "nobody"), (2, "nobody"), (2, "root"):
        start_rank(guest, job, "rxe0", user=user)
    single = report(guest, "-g", "job")
    assert [single.group("job", job).get("user") for job in "12"] == ["nobody", None]


def test_node_exporter_takes_the_family_that_counter_sets_share(guest, host, like_mlx5):
    like_mlx5.bind_sets_by_pid()
    like_mlx5.count(start_rank(guest, 1, "hook99").pid, local_ack_timeout_err=5)
    folder = host.folder()
    (folder / "rdma.prom").write_text(
        rdmastat(guest, "-g", "job", "-f", "prometheus", *PATIENT).stdout
    )

    with NodeExporter(host, folder) as exporter:
        samples = parse_prometheus(exporter.scrape())

    family = "rdma_by_job_device_timeouts_total"
    assert samples[series("node_textfile_scrape_error")] == 0
    assert samples[series(family, slurm_job="1", device="hook99")] == 5
    assert samples[series(family, slurm_job="1", device="")] == 0
