"""Counts are of user mode, every report says so, and they are set against user time."""
import json

import pytest
from pytest import approx

from findings_support import job, kinds, node, ns, only, thread, working
from importing import row, start
from live import RUN
from support import TESTS, execute, measure, rankstat, report, steps

ZEN = {"cpu": "zen3", "groups": ["frequency"]}


def text(*arguments):
    return " ".join(rankstat("report", "out", *arguments).stdout.split())


def test_each_format_names_the_mode():
    done = rankstat("run", "-e", "page-faults,task-clock", "-o", "out", "--", steps(), "touch=10")
    assert "in user mode" in done.stderr
    assert report()["modes"].items() >= {"page-faults": "user", "task-clock": "all"}.items()
    for form in "text", "markdown", "html":
        assert "user mode and the kernel" in text("--format", form)
    assert "page-faults: counted in user mode" in text("--by", "thread")
    assert json.loads(text("--by", "rank", "--format", "json"))["modes"]["page-faults"] == "user"


def test_a_stored_counters_mode_is_in_its_identity():
    modes = {"cycles": "user", "cycles:k": "kernel", "cycles:uk": "all", "context-switches": "all",
             "context-switches:u": "user", "cpu/event=0x3c/": "user"}
    assert job(node(working(100, thread(counts=dict.fromkeys(modes, 1)))))["modes"] == modes


def test_perf_counts_the_kernel_unless_it_is_told_not_to():
    modes = {"cycles": "all", "cycles:u": "user", "instructions:kp": "kernel",
             "cpu/event=0x3c/u": "user"}
    start([row(5, name) for name in modes])
    assert report()["modes"] == modes


def test_counts_of_different_modes_are_not_compared():
    start([row(5, "page-faults")])
    rankstat("run", "-e", "page-faults", "-o", "live", "--", steps())
    assert "includes the kernel" in rankstat("compare", "out", "live", "--fail-above",
                                             "page-faults=900000%", status=1).stderr


@pytest.mark.parametrize("command, mostly", [
    (["dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=2000"], "system_time_s"),
    (["awk", "BEGIN { for (i = 0; i < 1e7; i++) sum += i }"], "user_time_s")])
def test_user_and_system_time_add_up_to_the_cpu_time(command, mostly):
    metrics = measure(*command)["job"]["metrics"]
    assert metrics["user_time_s"] + metrics["system_time_s"] == approx(metrics["cpu_time_s"])
    assert metrics[mostly] > 0.7 * metrics["cpu_time_s"]


@pytest.mark.parametrize("steps_of_job", [["burn=1"], ["burn=19"], ["fork=1"] * 20])
def test_a_job_of_few_clock_ticks_has_user_and_system_time(steps_of_job):
    metrics = measure(steps(), *steps_of_job)["job"]["metrics"]
    assert metrics["user_time_s"] + metrics["system_time_s"] == approx(metrics["cpu_time_s"])


def test_threads_of_less_than_a_tick_keep_the_processs_own_division():
    """They only compute, and are parked at the end. The main thread is mostly in the kernel."""
    execute("cc", "-D_GNU_SOURCE", f"-I{TESTS}/programs", "-pthread", "-xc", "-", "-o", "p",
            input="""#include <fcntl.h>
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/resource.h>
        #include "workload.h"
        static _Atomic int parked;
        static char block[1 << 20];
        static void *work(void *unused) { spin(5000000); parked++; pause(); return unused; }
        int main(void) {
            pthread_t thread;
            struct rusage own;
            for (int i = 0; i < 60; i++) pthread_create(&thread, NULL, work, NULL);
            while (parked < 60) usleep(5000);
            int fd = open("/dev/zero", O_RDONLY);
            for (int i = 0; i < 10000; i++) read(fd, block, sizeof block);
            getrusage(RUSAGE_SELF, &own);
            printf("%f", own.ru_utime.tv_sec + own.ru_utime.tv_usec * 1e-6);
        }""")
    user_s = float(execute(*RUN, "./p").stdout)
    assert report()["job"]["metrics"]["user_time_s"] == approx(user_s, rel=0.15, abs=0.02)


def clocked(ghz, work, system=0, divided=True):
    times = {"user_ns": ns(100 - system), "system_ns": ns(system)} if divided else {}
    counts = {"cycles": ghz * (100 - system) * 1e9, "instructions": 100e9}
    return node(*[working(work, thread(counts=counts, **times))] * 2)


def test_a_node_that_is_30_percent_in_the_kernel_has_its_full_clock_and_is_not_slow():
    found = job(clocked(3, 70), clocked(3, 100, system=30), clocked(3, 70), **ZEN)
    assert [each["metrics"]["frequency_ghz"] for each in found["nodes"]] == approx([3, 3, 3])
    assert found["nodes"][1]["metrics"]["utilization"] == approx(1)
    assert "30% of the busy ones' CPU time was in the kernel" in only(
        found, "imbalance")["evidence"]


def test_a_node_with_a_low_clock_is_still_slow():
    found = job(clocked(3, 70), clocked(2.1, 100), clocked(3, 70), **ZEN)
    assert "--exclude" in only(found, "slow_node")["advice"]


def test_without_user_time_no_node_is_to_be_excluded():
    found = job(*[clocked(3, 70 + system, system, divided=False) for system in (0, 30, 0)], **ZEN)
    assert kinds(found) == ["slow_node"] and "user_time_s" not in found["job"]["metrics"]
    assert "in the kernel" in found["findings"][0]["evidence"]
    assert "--exclude" not in found["findings"][0]["advice"]
