"""Findings about ranks and threads that wait."""
from pytest import approx

from findings_support import energy, job, kinds, node, only, rank, the, working
from support import measure, mpirun, steps


def test_a_rank_that_sleeps_while_the_other_waits_is_named():
    found = measure(*mpirun(2, "mpich"), steps("mpich"), "1:sleep=1000", "barrier")
    finding = the(found, "imbalance")
    assert finding["title"].endswith("wait for rank 1")
    assert finding["time_s"] == approx(0.5, abs=0.15)
    assert "mpi" not in kinds(found)


def test_imbalance_costs_the_busiest_ranks_work_above_the_mean():
    ranks = map(working, [60, 100, 100, 60, 60, 100, 60, 60])
    finding = only(job(node(*ranks, energy=energy(20_000))), "imbalance")
    assert "ranks 1-2, 5 worked for 100 s each" in finding["evidence"]
    assert (finding["time_s"], finding["share"], finding["energy_j"]) == approx((25, 0.25, 5000))
    assert "average" in finding["estimated"]


def test_a_small_imbalance_is_no_finding():
    assert kinds(job(node(*map(working, [100, 90, 90, 90])))) == []


def test_a_tiny_job_is_not_judged():
    found = job(node(working(0.4, window=0.4), working(0, window=0.4)), wall=3)
    assert found["findings"] == [] and "too short" in found["unchecked"][0]


def test_waiting_for_a_dead_rank_is_no_imbalance():
    cut = {"mpi_finalized": False, "ending": "killed"}
    assert kinds(job(node(rank(window=20, **cut), rank(unfinished=80, **cut), rank(**cut)))) == []
