"""Where a job's cost goes, by `perf`: the agent's CPU time, and the probe's in each rank."""
import collections
import re
import statistics

import pytest

from bench_mpi import gromacs_job, hpcc_job, lammps_job, launch
from support import PROBE, execute, tool

JOBS = {"hpcc": hpcc_job, "GROMACS": gromacs_job, "longer_GROMACS": lambda: gromacs_job(3500),
        "LAMMPS": lammps_job, "longer_LAMMPS": lambda: lammps_job(12000)}
ROUNDS, RANKS, PERIOD_MS, START_S = 3, 2, 0.25, 0.5


def recorded(command, events, fields):
    perf = tool("perf", "linux-perf")
    record = [perf, "record", "-q", "-N", "-o", "samples", *events, "--"]
    if execute(*record, "true", status=None).returncode:
        pytest.skip(f"perf may not record {events[1]}")
    launch(PROBE, RANKS, *command, under=record)
    return execute(perf, "script", "-i", "samples", "-F", fields).stdout


def agents_ms(command):
    """In its start, and after. By the scheduler's sums, since its wakes are too short to sample."""
    printed = recorded(command, ["-e", "sched:sched_stat_runtime", "--filter",
                                 'comm == "rankstat"', "-c", 1], "time,trace")
    runs = [(float(time), int(ns) / 1e6)
            for time, ns in re.findall(r"([\d.]+): .* runtime=(\d+)", printed)]
    start_ms = sum(ms for time, ms in runs if time < runs[0][0] + START_S)
    return start_ms, sum(ms for _, ms in runs) - start_ms


def probes_ms(command):
    """By function, for one rank."""
    printed = recorded(command, ["-e", "cpu-clock", "-c", int(PERIOD_MS * 1e6)], "ip,sym,dso")
    counts = collections.Counter(re.findall(r"(\S+) \(.*/librankstat\.so", printed))
    return collections.Counter({name: count * PERIOD_MS / RANKS for name, count in counts.items()})


@pytest.mark.parametrize("job", JOBS)
def bench_where_the_cost_goes(job):
    command = JOBS[job]()
    start_ms, later_ms = map(statistics.median, zip(*(agents_ms(command) for _ in range(ROUNDS))))
    functions = sum((probes_ms(command) for _ in range(ROUNDS)), collections.Counter())
    print(f"\n{job}: the agent {start_ms:.0f} ms at first and {later_ms:.0f} later; the probe "
          f"{sum(functions.values()) / ROUNDS:.0f} ms a rank: "
          + ", ".join(f"{name} {ms / ROUNDS:.1f}" for name, ms in functions.most_common(6)))
    assert start_ms > 0 and functions
