"""What parallel regions and --split cost. OMPT cannot be turned on and off within a process, so
bare and measured processes take turns."""
import re
import statistics
import tempfile
from pathlib import Path

import pytest

from bench_mpi import added_ns, overhead_program
from support import SOURCE, execute, mpirun, openmp_program, rankstat, two_cpus

# One counter that every machine has. Each read of it is a system call.
SPLIT = ["--split", "-e", "task-clock"]
PAIRS_OF_TIMESTAMPS = {"region": 2, "barrier": 1, "task": 1}
MOST_TIMES_THE_FLOOR = 3


def under_rankstat(options, *command, **how):
    results = Path(tempfile.mkdtemp(dir=".")) / "out"
    return rankstat("run", *options, "-o", results, "--", *command, **how).stdout


def times_ns(printed):
    return {name: float(ns) for name, ns in re.findall(r"^(\w+): ([\d.]+)$", printed, re.M)}


def construct_costs(runtime, threads):
    """By construct: its bare time, what rankstat adds, and what it adds with --split."""
    command = [openmp_program("benchmarks/openmp_overhead.c", runtime, f"-I{SOURCE}/src"), 101]
    env = {"OMP_NUM_THREADS": threads, "OMP_PROC_BIND": "true" if threads > 1 else "false"}
    turns = [[times_ns(printed) for printed in (execute(*command, env=env).stdout,
                                                under_rankstat([], *command, env=env),
                                                under_rankstat(SPLIT, *command, env=env))]
             for _ in range(7)]
    costs = {name: [statistics.median(column) for column in zip(*(
        (bare[name], default[name] - bare[name], split[name] - bare[name])
        for bare, default, split in turns))] for name in turns[0][0]}
    floor = costs.pop("floor")[0]
    print(f"\n{runtime}, team of {threads}; two timestamps take {floor:.1f} ns")
    for name, (bare, added, with_split) in costs.items():
        print(f"{name:8} bare {bare:5.0f} ns, {added:+5.0f} ns, with --split {with_split:+5.0f} ns")
    return floor, costs


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def bench_openmp_one_thread(runtime):
    floor, costs = construct_costs(runtime, 1)
    for name, pairs in PAIRS_OF_TIMESTAMPS.items():
        assert costs[name][1] <= MOST_TIMES_THE_FLOOR * pairs * floor, name


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def bench_openmp_two_threads(runtime):
    two_cpus()
    bare, added, _ = construct_costs(runtime, 2)[1]["region"]
    assert added <= 0.5 * bare


def bench_split_mpi_call():
    """Beyond the slow path, a call should pay for two reads of each counter and no more."""
    added = [added_ns(under_rankstat(["--split", "-e", events], *mpirun(1), overhead_program(), 51,
                                     1000, env={"OMPI_MCA_mpi_yield_when_idle": 0}))["Iprobe"][1]
             for events in ("task-clock", "task-clock,page-faults")]
    print(f"\nMPI_Iprobe with --split: +{added[0]:.0f} ns with one software counter, "
          f"+{added[1]:.0f} ns with two")
    assert 0 < added[1] <= 2.5 * added[0]
