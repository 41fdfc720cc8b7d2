"""A job is reduced a node at a time, and what is put aside meanwhile comes back whole."""
import json
import os
import re
from pathlib import Path

import pytest

from large_jobs import COMPACT, NS, POINTS, REGIONS, count_of, write_job
from profiles import rows as places
from support import RANKSTAT, execute, program, rankstat, report, tool

NODES = 40  # more than a report keeps in memory


def test_the_last_node_has_all_the_detail_of_the_first():
    write_job("out", 2 * NODES, runs=3, events=8, points=3, per_node=2, team=2)
    found = report()
    names = ["cycles", "instructions", "branches", "branch-misses", "r4", "r5", "r6", "r7"]
    on_cpu = [{name: count_of(event, cpu) for event, name in enumerate(names)} for cpu in range(4)]
    assert (found["status"], len(found["nodes"])) == ("complete", NODES)
    for number, node in enumerate(found["nodes"]):
        assert [core["counts"] for core in node["cores"]] == on_cpu
        assert node["timeline"]["metrics"]["cpi"] == [number + 2] * 3
    for number, rank in enumerate(found["ranks"]):
        first_cpu = number // NODES * 2
        assert rank["node"] == f"n{number % NODES}"
        assert [thread["counts"] for thread in rank["threads"]] == on_cpu[first_cpu:first_cpu + 2]
        assert [region["time_s"] for region in rank["regions"]] == [NS / 5e9] * REGIONS
        assert rank["mpi"]["MPI_Call00"]["time_s"] == pytest.approx((10**8 + 7919 * number) / 1e9)
    assert found["job"]["counts"] == {
        name: NODES * sum(counts[name] for counts in on_cpu) for name in names}


def test_threads_that_are_sorted_across_ranks_keep_their_own_counts():
    write_job("out", 2 * NODES, per_node=2, team=2)
    found = json.loads(rankstat("report", "out", "--by", "thread", "--sort", "branches", "--format",
                                "json").stdout)["rows"]
    assert [(row["rank"], row["thread"], row["values"]["branches"]) for row in found] == [
        (cpu // 2 * NODES + node, cpu % 2, count_of(2, cpu))
        for cpu in (3, 2, 1, 0) for node in range(NODES)]


def test_a_report_is_the_same_whether_or_not_it_can_write_a_temporary_file():
    write_job("out", 8 * NODES, events=100, per_run=100, per_node=8)
    Path("spare").mkdir()
    before = Path("spare").stat().st_mtime_ns
    filed = rankstat("report", "out", env={"TMPDIR": "spare"}).stdout
    assert Path("spare").stat().st_mtime_ns != before and not list(Path("spare").iterdir())
    assert rankstat("report", "out", env={"TMPDIR": "absent"}).stdout == filed
    assert execute("sh", "-c", 'ulimit -f 1; exec "$@"', "sh", RANKSTAT, "report", "out",
                   env={"TMPDIR": "spare"}).stdout == filed


def test_a_report_is_the_same_on_one_cpu_as_on_all():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    paths = write_job("out", 4 * NODES, per_node=4, team=1, has_places=True)
    for number, path in enumerate(paths):  # rows that tie, and that only one node has
        path.write_text(path.read_text().replace('"solver::kernel_19"', f'"own_{number}"'))
    for path in paths[5::9]:
        path.write_text(path.read_text()[:-9])
    command, by_file = [RANKSTAT, "report", "out", "--format", "json"], ["--by", "file"]
    alone = execute("taskset", "-c", str(min(os.sched_getaffinity(0))), *command).stdout
    assert execute(*command).stdout == alone and len(json.loads(alone)["nodes"]) == NODES - 4
    alone = execute("taskset", "-c", str(min(os.sched_getaffinity(0))), *command, *by_file).stdout
    assert execute(*command, *by_file).stdout == alone and alone.count("own_") == NODES - 4


def test_a_report_on_a_hundred_cpus_uses_them_and_is_the_same():
    ranks = 1600
    write_job("out", ranks, per_node=4, team=1, has_places=True)
    many = ["env", f"LD_PRELOAD={program('programs/many_cpus.c', '-shared', '-fPIC')}"]
    command = [RANKSTAT, "report", "out", "--by", "time", "-m", "cpu_time_s", "--format", "json"]
    printed = execute(tool("strace", "strace"), "-o", "trace", "-e", "trace=/clone", *many,
                      *command).stdout
    assert Path("trace").read_text().count("CLONE_THREAD") > 64
    assert [row["values"]["cpu_time_s"] for row in json.loads(printed)["rows"]] == pytest.approx(
        [ranks * NS / POINTS / 1e9] * POINTS)
    alone = execute("taskset", "-c", str(min(os.sched_getaffinity(0))), *command[:3]).stdout
    assert execute(*many, *command[:3]).stdout == alone
    # The temporary file stops growing while other threads write theirs.
    assert execute("prlimit", "--fsize=9000000", *many, *command[:3]).stdout == alone


def test_a_newer_format_among_many_records_ends_the_report():
    write_job("out", NODES, per_node=1, team=1)[1].write_text('{"format": 3}')
    assert "is in format 3" in rankstat("report", "out", status=2).stderr


def test_a_sparse_record_larger_than_memory_is_only_damaged():
    _, sparse = write_job("out", 2, per_node=1, team=1)
    sparse.write_text("")
    os.truncate(sparse, 2**40)
    assert f"{sparse} is damaged: " in report()["warnings"][0]


@pytest.mark.parametrize("mebibytes, has_summary", [(63, True), (64, False)])
def test_run_leaves_the_summary_of_large_results_to_report(mebibytes, has_summary):
    said = rankstat("run", "-o", "out", "--", "truncate", "-s", f"{mebibytes}M",
                    "out/run-1/node-large.1.json").stderr
    assert said.endswith(": rankstat report out\n")
    assert ("CPU time" in said, "too large" in said) == (has_summary, not has_summary)


def runs_made_for_large_records(*before):
    """Beside the command's own record, which plans one run, each run gets those of "job"."""
    execute(*before, RANKSTAT, "run", "-q", "-o", "out", "--", "sh", "-c",
            'cp job/run-1/* "$(ls -d out/run-* | tail -n 1)"')
    return len(list(Path("out").glob("run-*")))


def test_run_reads_only_the_start_of_large_records():
    stale, *paths = write_job("job", 8 * NODES, per_node=8, has_places=True)
    stale.write_text(stale.read_text().replace('"planned_runs":1',
                                               '"attempt":"x","planned_runs":3'))
    assert runs_made_for_large_records(tool("strace", "strace"), "-fy", "-b", "execve", "-o",
                                       "trace", "-e", "trace=read", "-z") == 1
    reads = re.findall(r"/node-(n\d+).*= (\d+)$", Path("trace").read_text(), re.MULTILINE)
    assert len({host for host, _ in reads}) == NODES
    assert sum(int(size) for _, size in reads) < sum(p.stat().st_size for p in paths) / 20


def test_run_follows_the_plan_of_large_records_that_have_ranks():
    write_job("job", 8 * NODES, runs=2, per_node=8, has_places=True)
    assert runs_made_for_large_records() == 2


def status_with_only_the_records_of_job(*before):
    """The command is static, and so leaves no record of its own."""
    execute("cc", "-static", "-xc", "-", "-o", "copy", input="""#include <stdlib.h>
        int main(void) { return unsetenv("LD_PRELOAD") || system("cp job/run-1/* out/run-1"); }""")
    return execute(*before, RANKSTAT, "run", "-q", "-o", "out", "--", "./copy",
                   status=None).returncode


@pytest.mark.parametrize("nodes", [2, NODES])
@pytest.mark.parametrize("whole, status", [(0, 125), (1, 0)])
@pytest.mark.parametrize("spoil", [lambda text: text[:-1],
                                   lambda text: text.replace('"ranks":', '"ranks":[],"other":')],
                         ids=["truncated", "no ranks"])
def test_run_fails_at_any_size_unless_a_record_has_a_rank(spoil, whole, status, nodes):
    for path in write_job("job", 8 * nodes, per_node=8, has_places=True)[:nodes - whole]:
        path.write_text(spoil(path.read_text()))
    assert status_with_only_the_records_of_job() == status


def test_run_waits_once_for_a_record_that_stays_unfinished():
    first, *_ = write_job("job", 8 * NODES, per_node=8, has_places=True)
    first.write_text(json.dumps({**json.loads(first.read_text()), "planned_runs": 2, "final": False,
                                 "ranks": []}, **COMPACT))
    assert status_with_only_the_records_of_job(tool("strace", "strace"), "-o", "trace") == 0
    pauses = re.findall(r"poll\(NULL, 0, (\d+)\)", Path("trace").read_text())
    assert sum(map(int, pauses)) == 5000


def test_of_many_damaged_records_all_are_named_and_three_explained():
    _, *cut = write_job("out", NODES, per_node=1, team=1)
    for path in cut:
        path.write_text("")
    *explained, rest, absent = report()["warnings"]
    assert ["is damaged: " in text for text in explained] == [True] * 3
    assert all("".join([*explained, rest]).count(path.name) == 1 for path in cut)
    assert absent == f"ranks 1-{NODES - 1}: left no record"


@pytest.mark.parametrize("key, item, most", [
    ("cpus", [0, 0, 0], 4096), ("shared", {"counts": []}, 16384),
    ("events", {"name": "cycles", "terms": [[0, 1]]}, 20000)])
def test_a_list_is_read_up_to_its_limit_and_refused_past_it(key, item, most):
    _, path = write_job("out", 2, per_node=1, team=1)
    record = json.loads(path.read_text())
    path.write_text(json.dumps({**record, key: [item] * most}))
    assert report()["status"] == "complete"
    path.write_text(json.dumps({**record, key: [item] * (most + 1)}))
    assert f'{path} is damaged: "{key}" is absent, wrong or too long' in report()["warnings"][0]


def test_deep_nesting_and_a_pipe_hold_up_no_report():
    _, deep, pipe = write_job("out", 3, per_node=1, team=1)
    deep.write_text("[" * 10**6)
    pipe.unlink()
    os.mkfifo(pipe)
    of_deep, of_pipe, _ = report()["warnings"]
    assert "depth" in of_deep and of_pipe.endswith(f"{pipe} is not a plain file")


def test_places_in_the_code_are_whole_on_nodes_past_those_at_hand():
    write_job("out", 80, per_node=2, team=1, has_places=True)
    hottest = places("function")[0]
    assert (hottest["function"], hottest["time_s"], hottest["mean_time_s"]) == (
        "solver::kernel_99", 80 * 100, 100)
    assert (hottest["instructions"], hottest["cpi"]) == (80 * 10**9, 1)
    rare = next(row for row in places("function") if row["function"] == "solver::kernel_0")
    assert (rare["min_time_s"], rare["min_rank"], rare["mean_time_s"]) == (0, None, 9 / 80)
    assert [row["time_s"] for row in places("node-function")
            if row["function"] == "solver::kernel_99"] == [2 * 100] * 40
    sites = [row for row in places("rank-site") if row["line"] == 1]
    assert [row["waited_for"] for row in sites] == [*range(1, 80), 0]
    assert [row["wait_s"] for row in sites] == pytest.approx([0.01 - 100 * 1e-6] * 80)
