"""What the MPI wrappers cost. RANKSTAT_BENCH_PEER may give the path of another tool's library,
which is then measured in the same way, and RANKSTAT_BENCH_ROUNDS the most runs of a whole job."""
import os
import random
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import pytest

from support import PROBE, SOURCE, execute, mpi_program, mpirun, program, tool

PEER = os.environ.get("RANKSTAT_BENCH_PEER")
TOOLS = {"rankstat": PROBE, **({Path(PEER).name: PEER} if PEER else {})}
MOST_INSTRUCTIONS = {"Iprobe": 75, "Send to PROC_NULL": 110, "Allreduce": 110}
MOST_NS_FOR_A_SITE = 3
MOST_TIMES_THE_FLOOR = 1.5
FEWEST_ROUNDS, MOST_ROUNDS = 20, int(os.environ.get("RANKSTAT_BENCH_ROUNDS", 400))
LARGEST_ERROR = 0.0045
# A loop of polls is mostly untimed. The targets must also hold for a poll that comes alone.
EVERY_POLL = {"RANKSTAT_TIME_EVERY_POLL": 1}
each_timing = pytest.mark.parametrize("env", [None, EVERY_POLL], ids=["default", "every poll"])


def overhead_program(*flags):
    return mpi_program("benchmarks/mpi_overhead.c", f"-I{SOURCE}/src", *flags)


def launch(library, ranks, *command, env=None, under=(), with_errors=False):
    """With Open MPI spinning, as it does by default."""
    preload = ["-x", f"LD_PRELOAD={library}"] if library else []
    results = Path(tempfile.mkdtemp(dir=".")).resolve() / "out"
    done = execute(*under, *mpirun(ranks), *preload, *command, timeout=600,
                   env={"RANKSTAT_OUTPUT": results, "OMPI_MCA_mpi_yield_when_idle": 0,
                        **(env or {})})
    assert library != PROBE or list(results.glob("run-1/node-*.json")), "it was not measured"
    return done.stdout + done.stderr * with_errors


def under_perf(*options):
    return [tool("perf", "linux-perf"), "record", "-q", "-N", "-F", 100, *options, "-o", "samples"]


def loop_seconds(printed):
    """By LAMMPS's or GROMACS's own clock, which leaves out a tool's start and end."""
    words = printed.split()
    return float(words[words.index("Loop") + 3] if "Loop" in words else
                 words[words.index("Time:") + 2])


def added_ns(printed):
    """By call: what the floor adds, and what the tool adds."""
    return {name: (float(floor), float(added))
            for name, floor, added in re.findall(r"^(.+): (-?[\d.]+) (-?[\d.]+)$", printed, re.M)}


def median_added_ns(library, *flags, host=(), env=None):
    """Over placements of the program's code, which move the floor by a fifth."""
    runs = [added_ns(launch(library, 1, *host,
                            overhead_program(*flags, f"-fpatchable-function-entry={size},{size}"),
                            101, 2000, env=env)) for size in range(0, 135, 9)]
    return {call: [statistics.median(run[call][index] for run in runs) for index in (0, 1)]
            for call in runs[0]}


@each_timing
def bench_mpi_time_per_call(env):
    measured = {name: median_added_ns(library, env=env) for name, library in TOOLS.items()}
    print("\nevery poll timed" if env else "\ndefault settings")
    for name, calls in measured.items():
        for call, (floor, added) in calls.items():
            print(f"{name}: {call:25} +{added:5.1f} ns, floor {floor:4.1f}, {added / floor:.2f}x")
    for call in ("Iprobe", "Send to PROC_NULL", "Allreduce", "Send"):
        floor, added = measured["rankstat"][call]
        assert 0 < added <= MOST_TIMES_THE_FLOOR * floor, call


def bench_mpi_time_per_call_of_a_library_from_dlopen():
    calls = median_added_ns(PROBE, "-shared", "-fPIC", host=[program("programs/run_plugin.c")])
    linked = median_added_ns(PROBE)
    for call in ("Iprobe", "Send to PROC_NULL", "Allreduce", "Send"):
        floor, added = calls[call]
        print(f"\n{call:25} +{added:5.1f} ns, floor {floor:4.1f}, {added / floor:.2f}x; linked "
              f"+{linked[call][1]:.1f} ns", end="")
        assert 0 < added <= MOST_TIMES_THE_FLOOR * floor, call


def bench_a_sites_cost_per_call():
    added = float(execute(program("benchmarks/site_overhead.c", f"-I{SOURCE}/src")).stdout)
    print(f"\na call site: +{added:.1f} ns")
    assert added <= MOST_NS_FOR_A_SITE


def added_instructions(library):
    """From the second of two rounds, since the first holds each call's first use. Under callgrind
    polls come slowly, so all are timed, and a real send is noted as a long call."""
    calls, folder = 1000, Path(tempfile.mkdtemp(dir="."))
    printed = launch(library, 1, tool("valgrind", "valgrind"), "-q", "--tool=callgrind",
                     "--toggle-collect=batch", "--dump-after=batch",
                     f"--callgrind-out-file={folder}/count", overhead_program(), 2, calls)

    def per_call(batch):
        text = (folder / f"count.{batch}").read_text()
        return int(re.search(r"^totals: (\d+)", text, re.M).group(1)) / calls

    return {name: [per_call(6 * index + batch) - per_call(6 * index + 4) for batch in (5, 6)]
            for index, name in enumerate(added_ns(printed))}


def bench_mpi_instructions_per_call():
    measured = {name: added_instructions(library) for name, library in TOOLS.items()}
    print()
    for name, calls in measured.items():
        for call, (floor, added) in calls.items():
            print(f"{name}: {call:25} +{added:4.0f} instructions, floor {floor:.0f}")
    for call, most in MOST_INSTRUCTIONS.items():
        assert 0 < measured["rankstat"][call][1] <= most, call


def error_of_median(values):
    return statistics.stdev(statistics.median(random.choices(values, k=len(values)))
                            for _ in range(500))


def slowdown(title, *command, clocks=None):
    """Whole jobs of 2 ranks, bare and with each tool in turn, until rankstat's median ratio is
    known well enough. Gives that."""
    ways = {"bare": (None, ()), **{name: (library, ()) for name, library in TOOLS.items()},
            **({"perf record": (None, under_perf())} if shutil.which("perf") else {})}
    seconds = {(clock, name): [] for clock in ["wall", *(clocks or {})] for name in ways}

    def ratios(clock, name):
        return [own / bare for own, bare in zip(seconds[clock, name], seconds[clock, "bare"])]

    for turn in range(MOST_ROUNDS):
        for name, (library, under) in list(ways.items())[::(-1) ** turn]:
            start = time.monotonic()
            printed = launch(library, 2, *command, under=under, with_errors=True)
            seconds["wall", name].append(time.monotonic() - start)
            for clock, read in (clocks or {}).items():
                seconds[clock, name].append(read(printed))
        if turn >= FEWEST_ROUNDS and error_of_median(ratios("wall", "rankstat")) < LARGEST_ERROR:
            break
    print(f"\n{title}, {turn + 1} rounds")
    for clock, name in seconds:
        found = ratios(clock, name)
        print(f"{clock}, {name}: {statistics.median(seconds[clock, name]):.3f} s, "
              f"{statistics.median(found) - 1:+.1%}, standard error {error_of_median(found):.1%}")
    assert error_of_median(ratios("wall", "rankstat")) < 0.005, "the machine is too noisy"
    return statistics.median(ratios("wall", "rankstat"))


def example(path, package):
    return Path(path) if Path(path).exists() else pytest.skip(f"package {package} is not installed")


def bench_mpi_empty_job():
    assert slowdown("empty job", overhead_program()) <= 1.15


def bench_mpi_memory():
    def peak_kib(library):
        printed = "".join(launch(library, 2, overhead_program()) for _ in range(5))
        return statistics.median(map(int, re.findall(r"peak: (\d+)", printed)))

    bare = peak_kib(None)
    added = {name: peak_kib(library) - bare for name, library in TOOLS.items()}
    print(f"\npeak RSS of a rank: bare {bare:.0f} KiB; added {added}")
    assert added["rankstat"] * 1024 <= 2e6


def hpcc_job():
    settings = example("/usr/share/doc/hpcc/examples/_hpccinf.txt", "hpcc").read_text()
    Path("hpccinf.txt").write_text(re.sub(r"^2( +Ps)", r"1\1", settings, flags=re.M))
    return [tool("hpcc", "hpcc")]


def bench_mpi_hpcc():
    assert slowdown("hpcc", *hpcc_job()) <= 1.03


def bench_mpi_random_updates():
    updates = mpi_program("benchmarks/random_updates.c", f"-I{SOURCE}/src")
    rounds = [list(map(float, line.split()))
              for _ in range(3) for line in launch(PROBE, 1, updates).splitlines()]
    print(f"\nan update and a test: bare {statistics.median(each[0] for each in rounds):.1f} ns")
    for index, name in enumerate(["counting alone", "the least wrapper", "rankstat"], 1):
        ratios = [each[index] / each[0] for each in rounds]
        print(f"{name}: {statistics.median(ratios) - 1:+.1%}, "
              f"standard error {error_of_median(ratios):.1%}")
    assert statistics.median(ratios) <= 1.1


def lammps_job(steps=1500):
    melt = example("/usr/share/lammps/examples/melt/in.melt", "lammps-examples")
    Path("in.melt").write_text(re.sub(r"^run\s+250", f"run {steps}", melt.read_text(), flags=re.M))
    return [tool("lmp", "lammps"), "-in", "in.melt", "-log", "none"]


@pytest.mark.parametrize("steps", [1500, 12000])
def bench_mpi_lammps(steps):
    assert slowdown("LAMMPS", *lammps_job(steps), clocks={"loop": loop_seconds}) <= 1.01


def gromacs_job(steps=500):
    gmx = tool("gmx", "gromacs")
    Path("water.top").write_text('#include "oplsaa.ff/forcefield.itp"\n'
                                 '#include "oplsaa.ff/spce.itp"\n'
                                 "[ system ]\nwater\n[ molecules ]\n")
    Path("water.mdp").write_text(f"nsteps = {steps}\ndt = 0.001\ncoulombtype = PME\n")
    execute(gmx, "solvate", "-cs", "spc216", "-box", 3.5, "-o", "water.gro", "-p", "water.top")
    execute(gmx, "grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top", "-maxwarn", 2)
    return [tool("gmx_mpi", "gromacs"), "-nobackup", "mdrun", "-ntomp", 1, "-notunepme",
            "-noconfout"]


@pytest.mark.parametrize("steps", [500, 3500])
def bench_mpi_gromacs(steps):
    assert slowdown("GROMACS", *gromacs_job(steps), clocks={"loop": loop_seconds}) <= 1.01
