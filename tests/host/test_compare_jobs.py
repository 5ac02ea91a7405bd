"""A quick share of tests/jobs/score, on seeds that docs/compare.md does not report."""

from jobs.scoring import play

SEEDS = range(500_000, 500_040)


def test_the_culprit_comes_first():
    outcomes = [play(seed, is_faulty=True) for seed in SEEDS]
    wrong = [str(outcome) for outcome in outcomes if not outcome.is_right]
    assert len(wrong) <= 2, wrong
    assert len({outcome.fault for outcome in outcomes}) >= 8
    assert {"checked", "unchecked"} <= {word for one in outcomes for word in one.circumstances}


def test_a_job_without_a_network_fault_has_no_suspect():
    outcomes = [play(seed, is_faulty=False) for seed in SEEDS]
    assert [str(outcome) for outcome in outcomes if not outcome.is_right] == []
    assert {one.answer["answer"] for one in outcomes if one.fault == "crashed_rank"} == {"fabric"}
    assert {one.fault for one in outcomes} == {"none", "slow_gpu", "crashed_rank"}
