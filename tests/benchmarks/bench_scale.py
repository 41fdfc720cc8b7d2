"""A report takes a small part of the time of `jq .`, grows linearly, and has bounded memory."""
import collections
import os
import shutil
from pathlib import Path

import pytest

from large_jobs import count_of, write_job
from support import RANKSTAT, execute, program, report, tool

MOST_MB = 300
RANKS_PER_NODE, THREADS = 16, 8
Cost = collections.namedtuple("Cost", "wall_s cpu_s mb")


def cost(*command, times=1):
    """Of the fastest of several."""
    def once():
        execute("sh", "-c", '"$@" >/dev/null', "sh", tool("time", "time"), "-f", "%e %U %S %M",
                "-o", "cost", *command, timeout=3600)
        wall, user, system, kib = map(float, Path("cost").read_text().split())
        return Cost(wall, user + system, kib * 1024 / 1e6)
    return min(once() for _ in range(times))


def text_report_of(size, **shape):
    """Leaves the job in "job". Gives its records, and the cost."""
    shutil.rmtree("job", ignore_errors=True)
    files = write_job("job", size, per_node=RANKS_PER_NODE, team=THREADS, **shape)
    os.sync()  # or else writing them back would compete with the report
    text = cost(RANKSTAT, "report", "job", times=2)
    print(f"\n{size} ranks, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB: text in "
          f"{text.wall_s:.2f} s, {text.cpu_s:.2f} s of CPU time and {text.mb:.0f} MB")
    return files, text


@pytest.mark.parametrize("shape, most_of_jq", [({"has_places": True}, 0.2), ({}, 1),
                                               ({"runs": 8, "events": 40, "per_run": 7}, 1)],
                         ids=["profiled", "counts_only", "eight_runs"])
def bench_report_of_ten_thousand_ranks(shape, most_of_jq):
    _, small = text_report_of(1000, **shape)
    assert report("job")["job"]["counts"]["instructions"] == sum(
        count_of(1, rank // -(-1000 // RANKS_PER_NODE) * THREADS + thread)
        for rank in range(1000) for thread in range(THREADS))
    files, text = text_report_of(10000, **shape)
    as_json = cost(RANKSTAT, "report", "job", "--format", "json")
    jq = cost(tool("jq", "jq"), ".", *files)
    shutil.rmtree("job")
    print(f"JSON in {as_json.wall_s:.2f} s and {as_json.mb:.0f} MB; jq in {jq.wall_s:.2f} s; "
          f"text / jq: {text.wall_s / jq.wall_s:.3f}, in CPU time {text.cpu_s / jq.cpu_s:.3f}")
    assert text.wall_s < most_of_jq * jq.wall_s and text.cpu_s < 13 * small.cpu_s
    assert max(text.mb, as_json.mb) < MOST_MB


def bench_report_of_a_hundred_thousand_ranks():
    """Needs 6 GB of disk."""
    (_, small), (_, large) = (text_report_of(size, has_places=True) for size in (10000, 100000))
    many = cost("env", f"LD_PRELOAD={program('programs/many_cpus.c', '-shared', '-fPIC')}",
                "GLIBC_TUNABLES=glibc.malloc.arena_max=800", RANKSTAT, "report", "job")
    shutil.rmtree("job")
    print(f"with the threads and heaps of 100 CPUs: {many.mb:.0f} MB")
    print(f"ten times the ranks: {large.wall_s / small.wall_s:.1f} times the wall time, "
          f"{large.cpu_s / small.cpu_s:.1f} times the CPU time")
    noise = 1.15
    assert large.wall_s < 10 * noise * small.wall_s and max(large.mb, many.mb) < 1000
