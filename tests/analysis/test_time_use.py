"""A rank's wall time in parts that add up, and over time."""
import csv
import json
import re
from pathlib import Path

import pytest
from pytest import approx

from findings_support import WINDOW, call, job, node, ns, rank, team, thread
from live import RUN, undisturbed
from rows import MIB, file_user, files, rows
from support import execute, mpirun, rankstat, report, steps
from timed_jobs import busy_rank, write_timed

PARTS = ("compute_time_s", "mpi_time_s", "mpi_setup_s", "openmp_wait_s", "io_time_s", "gpu_wait_s",
         "idle_time_s")
SHARES = ("compute_share", "mpi_share", "mpi_setup_share", "openmp_wait_share", "io_share",
          "gpu_wait_share", "idle_share")


def parts(scope):
    found = {name: scope["metrics"][name] for name in PARTS if scope["metrics"].get(name)}
    assert sum(found.values()) == approx(scope["metrics"]["wall_s"])
    return found


def in_files(seconds, on_cpu=0):
    return {"io_ns": ns(seconds), "system_ns": ns(on_cpu)}


@pytest.mark.parametrize("threads, how, expected", [
    ([thread(cpu=60, **in_files(30, 10))], {"mpi": {"MPI_Barrier": call(20)}},
     {"compute_time_s": 30, "mpi_time_s": 20, "io_time_s": 30, "idle_time_s": 20}),
    ([thread(cpu=10)], {"gpu_ns": ns(70)},
     {"compute_time_s": 10, "gpu_wait_s": 70, "idle_time_s": 20}),
    # Serial for 20 s, and in the region one of two threads has half the work.
    (team(80, 80, 40), {}, {"compute_time_s": 70, "openmp_wait_s": 30}),
    # The second of two threads is in files for 20 s of a region, in which the first works on.
    ([*team(100, 100, 100)[:1], {**team(100, 100, 100, **in_files(20))[1], "cpu": 80}], {},
     {"compute_time_s": 90, "io_time_s": 10}),
    # A thread that writes in the background holds nobody up.
    ([thread(), thread(role="pthread", cpu=0, **in_files(90))], {}, {"compute_time_s": WINDOW}),
    # A pool's workers, for which the first thread waits.
    ([thread(cpu=0), *[thread(role="pthread", cpu=70, **in_files(30))] * 4], {},
     {"compute_time_s": 70, "io_time_s": 30})])
def test_the_parts_add_up_to_the_wall_time(threads, how, expected):
    found = job(node(rank(*threads, has_files=True, **how)))
    assert parts(found["ranks"][0]) == approx(expected) == parts(found["job"])


@pytest.mark.parametrize("cpu, system, is_marked", [(60, 30, True), (60, 5, False),
                                                    (100, 30, False)])
def test_computing_is_marked_where_system_time_could_be_the_files_or_not(cpu, system, is_marked):
    """A rank that is never idle leaves no doubt."""
    found = job(node(rank(thread(cpu=cpu, **in_files(30, system)), mpi=False, has_files=True)))
    for scope in found["job"], found["ranks"][0]:
        assert ("in files" in scope["estimated"].get("compute_time_s", "")) == is_marked


@pytest.mark.parametrize("cpu, is_marked", [(100, False), (70, True)])
def test_efficiency_is_marked_where_time_off_the_cpu_could_be_in_mpi_or_not(cpu, is_marked):
    found = job(node(*[rank(thread(cpu=cpu), mpi={"MPI_Barrier": call(60)})] * 2))
    assert found["job"]["metrics"]["parallel_efficiency"] == approx(0.4)
    assert ("at most" in found["job"]["estimated"].get("parallel_efficiency", "")) == is_marked
    for scope in found["job"], found["ranks"][0]:
        assert scope["estimated"].get("off_cpu_share", "").startswith("at least") == is_marked


@pytest.mark.parametrize("sampled_s, compute_s", [(90, 90), (1, 2)])
def test_a_rank_that_died_unannounced_computed_for_all_its_known_cpu_time(sampled_s, compute_s):
    """As a static program's, whose first child started the agent 2 s before the end."""
    main = {"role": "main", "wall_ns": ns(100), "cpu_ns": ns(sampled_s), "usage_stale": True,
            "counts": []}
    static = busy_rank(start_unix_ns=ns(1), wall_ns=ns(100), threads=[main])
    write_timed([{"host": "a", "start": 98, "ends": [2], "ranks": [static]}])
    Path("out/run-1/outcome.json").unlink()
    assert parts(report()["ranks"][0]) == approx({"compute_time_s": compute_s,
                                                  "idle_time_s": 100 - compute_s})


@pytest.mark.alone
def test_a_default_run_has_each_phase_at_its_time():
    (own,) = undisturbed(lambda: execute(*RUN, file_user(), "phases"))["ranks"]
    found, times = parts(own), rows("time")
    assert found["compute_time_s"] == approx(1, rel=0.15) and found["idle_time_s"] > 0.85
    assert found["io_time_s"] == approx(1, rel=0.1)
    assert [row["start_s"] for row in times[1:]] == [row["end_s"] for row in times[:-1]]
    assert all(sum(row.get(name) or 0 for name in SHARES) == approx(1) for row in times)
    assert sum(row["bytes_written"] for row in times) == files()["bulk"]["bytes_written"]
    end_s = times[-1]["end_s"]
    for name, at_s in (("io_share", end_s - 1.5), ("idle_share", end_s - 0.5)):
        assert next(row for row in times if row["end_s"] > at_s)[name] > 0.9
    assert times[1]["compute_share"] > 0.4 and times[1]["io_share"] == 0
    assert "Over time" in rankstat("report", "out").stdout


def test_counts_over_time_add_up_for_each_rank_and_the_job():
    rankstat("run", "-q", "-o", "out", "-e", "page-faults", "--", *mpirun(2), steps(),
             "touch=3000", "sleep=400", "touch=5000")
    found = report()
    assert sum(row["page-faults"] for row in rows("time")) == found["job"]["counts"]["page-faults"]
    for number, own in enumerate(found["ranks"]):
        counts = [row["page-faults"] for row in rows("rank-time") if row["rank"] == number]
        assert len(counts) > 1 and sum(counts) == own["counts"]["page-faults"] > 8000


def test_a_default_timeline_stays_small_and_loses_nothing():
    execute(*RUN, "sh", "-c", "for i in $(seq 14); do echo 123456789 >>log; sleep 0.5; done")
    times = rows("rank-time")
    assert len(times) <= 48 and times[-1]["end_s"] > 7
    assert sum(row["bytes_written"] for row in times) == 140
    (record,) = Path("out/run-1").glob("node-*.json")
    stored = json.loads(record.read_text())
    assert len(json.dumps([stored["timeline"], stored["ranks"][0]["tables"]["interval"]],
                          separators=(",", ":"))) < 6500


def test_nodes_with_other_intervals_and_clocks_share_one_axis():
    write_timed([{"host": "a", "ends": [1, 2, 3, 4], "ranks": [busy_rank(io=[1, 0, 0, 0])]},
                 {"host": "b", "ends": [2, 4], "start": 1000, "ranks": [busy_rank(mpi=[0, 2])]}])
    times = rows("time")
    assert [[row[name] for name in ("end_s", "io_share", "mpi_share", "memory_bytes",
                                    "bytes_written", "power_w")] for row in times] == [
        [1, 0.5, 0, 2 * MIB, MIB, 200], [2, 0, 0, 3 * MIB, 0, 200],
        [3, 0, 0.5, 5 * MIB, 0, 200], [4, 0, 0.5, 6 * MIB, 0, 200]]
    assert [(row["node"], row["end_s"]) for row in rows("node-time")][3:] == [
        ("a", 4), ("b", 2), ("b", 4)]
    table = list(csv.DictReader(rankstat("report", "out", "--by", "rank-time", "-f",
                                         "csv").stdout.splitlines()))
    assert [float(row["mpi_share"]) for row in table] == [0] * 5 + [1]


def test_steps_follow_each_other_without_the_pause():
    write_timed([{"host": "a", "ends": [1, 2], "ranks": [busy_rank(io=[0, 1])]},
                 {"host": "b", "ends": [3], "start": 60, "launch": "later",
                  "ranks": [busy_rank(mpi=[3])]}])
    assert [(row["start_s"], row["end_s"], row["io_share"], row["mpi_share"])
            for row in rows("time")] == [(0, 1, 0, 0), (1, 2, 1, 0), (2, 5, 0, 1)]


def test_steps_that_overlap_on_a_node_draw_its_power_once():
    write_timed([{"host": "a", "ends": [1, 2], "ranks": [busy_rank()]},
                 {"host": "a", "ends": [1, 2, 3], "start": 0.5, "launch": "later",
                  "instance": "2", "ranks": [busy_rank()]}])
    assert sum(row["power_w"] * (row["end_s"] - row["start_s"])
               for row in rows("time")) == approx(3.5 * 100)
    assert sum(report()["nodes"][0]["timeline"]["energy_j"]["package"]) == approx(3.5 * 100)


def two_steps(first, later):
    """The first lasts for 2 s, and the later one begins after 1 s."""
    write_timed([{"host": "a", "ends": [1, 2], "ranks": [busy_rank()], **first},
                 {"host": "a", "start": 1, "launch": "later", "instance": "2",
                  "ranks": [busy_rank()], **later}])
    found = report()
    return found["job"], found["nodes"][0]


def test_the_time_that_two_steps_have_in_common_is_taken_out_at_its_own_power():
    job, node = two_steps({"watts": [1, 99]}, {"ends": [1, 2], "watts": [99, 1]})
    (sensor,) = node["sensors"]["energy"]
    assert [job["energy_j"]["total"], node["energy_j"]["package"], sensor["energy_j"],
            sum(node["timeline"]["energy_j"]["package"])] == approx([1 + 99 + 1] * 4)


@pytest.mark.parametrize("ends, gpus, points, sensors", [
    ([1, 2], [1], [50, 100, 50], [100, 100]), ([1, 2], [0], [50, 50, 50], [150]),
    ([1, 2], [0, 1], [50, 100, 100], [150, 100]),
    ([0.5], [1], [50, 75], [100, 25]), ([0.5], [0], [50, 50], [100])])
def test_each_gpu_of_steps_that_overlap_counts_once(ends, gpus, points, sensors):
    job, node = two_steps({"gpus": [0]}, {"ends": ends, "gpus": gpus})
    assert node["timeline"]["energy_j"]["gpu"] == approx(points)
    assert [each["energy_j"] for each in node["sensors"]["energy"][1:]] == approx(sensors)
    assert job["energy_j"]["gpu"] == approx(sum(sensors))
    assert sum(row["power_w"] * (row["end_s"] - row["start_s"])
               for row in rows("time")) == approx(100 * len(points) + sum(sensors))


@pytest.mark.parametrize("ends, faults, busy", [([1, 2], [10, 11, 1], [1, 0.5, 0]),
                                                ([1], [10, 11], [1, 0.5])])
def test_steps_that_overlap_keep_their_own_counts_and_use_of_gpus(ends, faults, busy):
    def series(count, use, points):
        return {"series": [
            {"quantity": "counts", "name": "faults", "kind": "additive",
             "values": [count] * points},
            {"quantity": "gpu", "name": "utilization", "kind": "gauge", "values": [use] * points}]}
    _, node = two_steps(series(10, 1, 2), {"ends": ends, **series(1, 0, len(ends))})
    assert node["timeline"]["counts"]["faults"] == approx(faults)
    assert node["timeline"]["gpu"]["utilization"] == approx(busy)


def test_steps_that_overlap_hold_their_memory_at_once():
    _, node = two_steps({}, {"ends": [1, 2]})
    assert node["timeline"]["memory_bytes"]["held"] == [1 * MIB, (2 + 1) * MIB, 2 * MIB]


def test_steps_within_one_row_did_not_hold_their_memory_at_once():
    write_timed([{"host": f"n{k}", "ends": [1], "start": 2 * k, "launch": f"step{k}",
                  "ranks": [busy_rank()]} for k in range(20)])
    text = rankstat("report", "out").stdout.split("Over time")[1].split("\n\n")[0]
    assert set(re.findall(r"[\d.]+ MiB", text)) == {"1 MiB"}


def test_a_killed_ranks_parts_add_up_as_estimates():
    execute(*RUN, steps(), "burn=300", "sleep=700", "raise=9", status=None)
    (own,) = report()["ranks"]
    assert parts(own)["idle_time_s"] > 0.6 and "died" in own["estimated"]["idle_time_s"]


def test_any_run_can_be_chosen():
    write_timed(*[[{"host": "a", "ends": [1], "ranks": [busy_rank(io=[share])]}]
                  for share in (0.25, 0.5)])
    assert [rows("time", *options)[0]["io_share"] for options in ((), ("--run", 2))] == [0.25, 0.5]
    assert "has no run 3" in rankstat("report", "out", "--run", 3, status=2).stderr
    assert "--by time" in rankstat("report", "out", "--by", "rank", "--run", 1, status=2).stderr
