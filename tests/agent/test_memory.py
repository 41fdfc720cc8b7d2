"""Memory over time, its limit, and the OOM killer."""
import contextlib
import json
import os
import re
import sys
from pathlib import Path

import pytest

from live import RUN, until
from rows import MIB, rows
from support import execute, mpirun, program, rankstat, report
from sysroot import environment, write
from timed_jobs import busy_rank, write_timed

SLACK = 16 * MIB  # for the programs' code and stacks


def holding():
    return program("programs/holding.c")


def growth_findings():
    return [each for each in report()["findings"] if each["kind"] == "memory_growth"]


def cgroups(version, **limits):
    """A job's cgroup within a user's, on a node of 64 GiB."""
    write("root/proc/meminfo", f"MemTotal:       {64 * 2**20} kB\nMemFree: 1 kB")
    write("root/proc/self/cgroup", "0::/user/job/task" if version == 2 else
          "5:cpu:/other\n4:memory:/user/job/task\n0::/")
    for name, path in (("user", "user"), ("job", "user/job"), ("task", "user/job/task")):
        write(f"root/sys/fs/cgroup/{path}/memory.max" if version == 2 else
              f"root/sys/fs/cgroup/memory/{path}/memory.limit_in_bytes",
              limits.get(name, "max" if version == 2 else 2**63 - 4096))
    return environment()


@pytest.mark.parametrize("version, limits, limit", [
    (2, {}, 64 * 2**30), (2, {"job": 2**30, "user": 2**31}, 2**30), (2, {"task": 2**40}, 2**36),
    (1, {}, 64 * 2**30), (1, {"job": 2**31, "user": 2**30}, 2**30)])
def test_the_limit_is_the_tightest_of_the_node_and_the_cgroups(version, limits, limit):
    execute(*RUN, "true", env=cgroups(version, **limits))
    assert report()["nodes"][0]["metrics"]["memory_limit_bytes"] == limit


@pytest.mark.alone
def test_a_leak_has_its_rate_and_the_time_that_is_left():
    execute(*RUN, *mpirun(1), holding(), "fill", ":", "-np", 1, holding(), "leak",
            env=cgroups(2, job=64 * 2**30))
    (finding,) = growth_findings()
    rate, minutes = map(float, re.fullmatch(
        r"Memory: rank 1 grows by (.*) MiB/s, and would reach the limit in (.*) min",
        finding["title"]).groups())
    assert rate == pytest.approx(320 / (report()["ranks"][1]["metrics"]["wall_s"] - 0.4), rel=0.35)
    assert minutes == pytest.approx((65536 - 640) / rate / 60, abs=1)
    held = [row["memory_bytes"] for row in rows("rank-time") if row["rank"] == 1]
    rising = held[:held.index(max(held)) + 1]
    assert rising == sorted(rising) and 280 * MIB < max(held) < 320 * MIB + SLACK > 10 * held[-1]


STEADY = range(40, 520, 40)


@pytest.mark.parametrize("interval_s, mebibytes, how, evidence", [
    (0.25, STEADY, {}, ["Within 2.25 s, rank 0 grew steadily from 120 MiB to 480 MiB."]),
    (0.125, STEADY, {}, []),
    (0.125, STEADY, {"out_of_memory": True},
     [f"Within {9 * 0.125:.2f} s, rank 0 grew steadily from 120 MiB to 480 MiB."]),
    # Two thirds of the growth are one array.
    (10, [30, 60, 90, 96, 102, 108, 116, 124, 132, 136, 140, 240], {}, [])])
def test_a_leak_is_growth_that_is_even_and_lasts(interval_s, mebibytes, how, evidence):
    write_timed([{"host": "a", "ends": [interval_s * k for k in range(1, 13)],
                  "ranks": [busy_rank(mebibytes=mebibytes, **how)]}])
    assert [each["evidence"] for each in growth_findings()] == evidence


def test_memory_that_is_taken_at_the_start_is_no_leak():
    execute(*RUN, holding(), "fill")
    assert growth_findings() == []
    assert 320 * MIB < rows("time")[-1]["memory_bytes"] < 320 * MIB + SLACK


def test_a_peak_between_two_samples_counts_for_the_rank_and_its_node():
    execute(*RUN[:-1], "--interval", 100, "--", sys.executable, "-c", f"b'x' * {100 * MIB}")
    node = report()["nodes"][0]["metrics"]
    assert node["node_memory_bytes"] == node["peak_memory_bytes"] > 100 * MIB
    assert [row["memory_bytes"] for row in rows("rank-time")] == [node["peak_memory_bytes"]]


def test_a_child_that_frees_its_memory_just_after_anothers_exit_is_counted_or_marked():
    execute("cc", "-xc", "-", "-o", "p", input="""#include <spawn.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        extern char **environ;
        static void run(char **words) {
            posix_spawn(0, *words, 0, 0, words, environ);
            wait(0);
        }
        int main(int count, char **words) {
            void *held = mmap(0, 20 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
            if (count > 1) return munmap(held, 20 << 20);
            run((char *[]){ "/bin/true", 0 });
            run((char *[]){ *words, "child", 0 });
        }""")
    for attempt in range(8):
        rankstat("run", "-q", "-o", attempt, "--", "./p")
        (path,) = Path(str(attempt)).glob("run-1/node-*")
        (rank,) = json.loads(path.read_text())["ranks"]
        assert rank["peak_memory_bytes"] > 36 * MIB or rank.get("peak_memory_is_least")


def test_a_fork_that_peaks_a_little_above_what_was_seen_leaves_no_doubt():
    execute("cc", "-xc", "-", "-o", "p", input="""#include <stdlib.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #define HOLD(n) mmap(0, n << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
        int main(void) {
            HOLD(100);
            if (fork()) return wait(0) < 0;
            void *held = HOLD(50);
            if (!fork()) exit(0); /* an exit brings a look */
            wait(0);
            munmap(HOLD(1), 1 << 20);
            return munmap(held, 50 << 20);
        }""")
    execute(*RUN, "./p")
    (rank,) = report()["ranks"]
    assert 150 * MIB < rank["metrics"]["peak_memory_bytes"] < 160 * MIB
    assert "peak_memory_bytes" not in rank["estimated"]


@pytest.mark.alone
def test_a_node_counts_once_what_its_ranks_share():
    execute(*RUN, *mpirun(2), holding(), "share")
    for rank in (0, 1):
        assert 320 * MIB < max(row["memory_bytes"] for row in rows("rank-time")
                               if row["rank"] == rank) < 320 * MIB + SLACK
    assert rows("node-time")[-3]["memory_bytes"] == pytest.approx(384 * MIB, abs=SLACK)


@pytest.mark.alone
def test_forks_count_once_what_they_have_not_written():
    execute(*RUN, holding(), "fork")
    for by in ("rank-time", "time"):
        assert rows(by)[-3]["memory_bytes"] == pytest.approx(128 * MIB, abs=SLACK)


@contextlib.contextmanager
def limited_to(limit):
    """The words that start a command in a new cgroup below this process's own."""
    own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
    folder = Path(f"/sys/fs/cgroup/memory{own[1] if own else '/-'}/rankstat-test-{os.getpid()}")
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("this user may not make a memory cgroup of version 1")
    try:
        (folder / "memory.limit_in_bytes").write_text(str(limit))
        (folder / "memory.swappiness").write_text("0")
        yield ["sh", "-c", f'echo $$ >{folder}/cgroup.procs && exec "$@"', "sh"]
    finally:
        until(lambda: not (folder / "cgroup.procs").read_text())
        folder.rmdir()


@pytest.mark.alone
def test_the_rank_that_the_oom_killer_ends_is_named():
    with limited_to(256 * MIB) as words:
        execute(*words, *RUN, *mpirun(1), "sleep", 30, ":", "-np", 1, holding(), "leak",
                status=None)
    found = report()
    assert [rank.get("out_of_memory", False) for rank in found["ranks"]] == [False, True]
    assert found["nodes"][0]["metrics"]["memory_limit_bytes"] == 256 * MIB
    assert found["findings"][0]["title"] == "Out of memory: the OOM killer ended rank 1"
    assert "rank 1 killed by the OOM killer" in " ".join(
        rankstat("report", "out").stdout.replace(":", "").split())


@pytest.mark.parametrize("kills, is_named", [(7, False), (8, True)])
def test_a_kill_is_the_oom_killers_only_if_the_cgroup_has_counted_one(kills, is_named):
    env = cgroups(2, job=2**30)
    events = write("root/sys/fs/cgroup/user/job/memory.events", "low 0\noom 9\noom_kill 7")
    execute(*RUN, "sh", "-c", f"sed -i s/7/{kills}/ {events}; kill -9 $$", env=env, status=None)
    assert report()["ranks"][0].get("out_of_memory", False) == is_named
    assert len(growth_findings()) == is_named
