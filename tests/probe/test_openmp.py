"""Parallel regions, efficiencies and --split, on programs whose shape is known: see teams.c."""
import functools
import re
import shutil
from pathlib import Path

import pytest

from support import (PROBE, RANKSTAT, TESTS, execute, loaded_by, measure, mpirun, openmp_program,
                     rankstat, reasons, report, steps, tool)

SOURCE = "programs/teams.c"
RUNTIMES = ["libgomp", "libomp", "gcc+libomp"]
QUIET = {"OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}
unit_ms = 1


def in_units(test):
    """A busy machine delays a thread that wakes, by a time that does not grow with the unit, while
    wrong accounting is off by whole units. So a test that fails is tried with a longer one."""
    @functools.wraps(test)
    def patiently(**parameters):
        global unit_ms
        for unit_ms in (60, 300):
            try:
                return test(**parameters)
            except AssertionError:
                shutil.rmtree("out", ignore_errors=True)
        unit_ms = 1500
        return test(**parameters)

    return patiently


def units(count):
    return pytest.approx(count * unit_ms / 1000, abs=0.3 * unit_ms / 1000)


def regions(runtime, mode, *flags, ms=None, **how):
    found = measure(openmp_program(SOURCE, runtime, *flags), mode, ms or unit_ms, env=QUIET, **how)
    return found["ranks"][0]["regions"]


def busy_and_waiting(region):
    return [(thread["busy_s"], thread["wait_s"]) for thread in region["threads"]]


@pytest.mark.parametrize("runtime", RUNTIMES)
@in_units
def test_each_threads_calls_busy_time_and_wait_under_the_regions_name(runtime):
    (region,) = regions(runtime, "uneven")
    lines = (TESTS / SOURCE).read_text().splitlines()
    line = 1 + next(number for number, text in enumerate(lines) if "UNEVEN" in text)
    # libomp tells only of the call that starts a region, which GCC credits to the line before.
    line -= runtime == "gcc+libomp"
    assert (region["name"], region["kind"]) == (f"uneven (teams.c:{line})", "openmp")
    assert (region["calls"], region["time_s"]) == (3, units(6))
    assert [(thread["id"], thread["calls"]) for thread in region["threads"]] == [(0, 3), (1, 3)]
    assert busy_and_waiting(region) == [(units(3), units(3)), (units(6), units(0))]
    assert region["name"] in rankstat("report", "out").stdout


@pytest.mark.parametrize("runtime", RUNTIMES)
@in_units
def test_waiting_at_an_inner_barrier_is_not_busy_time(runtime):
    (region,) = regions(runtime, "in_turns")
    assert busy_and_waiting(region) == [(units(1), units(1))] * 2


@pytest.mark.parametrize("runtime", RUNTIMES)
@in_units
def test_tasks_that_run_at_a_barrier_are_busy_time(runtime):
    (region,) = regions(runtime, "tasks")
    assert busy_and_waiting(region) == [(units(4), units(0))] * 2


@pytest.mark.parametrize("runtime, mode, busy, waiting", [
    ("libgomp", "task_loop", 4, 2), ("libomp", "task_loop", 4, 2), ("libgomp", "dependences", 6, 2),
    ("libgomp", "cancelled", 1, 1), ("libomp", "cancelled", 1, 1)])
@in_units
def test_waiting_for_tasks_or_for_a_cancellation_is_not_busy_time(runtime, mode, busy, waiting):
    (region,) = regions(runtime, mode)
    assert (region["busy_s"], region["wait_s"]) == (units(busy), units(waiting))


@in_units
def test_a_region_within_itself_is_timed_once():
    (region,) = regions("libgomp", "recursive")
    assert (region["calls"], region["time_s"]) == (4, units(1))
    assert busy_and_waiting(region) == [(units(1), units(0)), (units(0), units(1))]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
@in_units
def test_the_region_in_which_a_job_dies_keeps_its_time_and_counts(runtime):
    (region,) = regions(runtime, "dies", options=["--split", "-e", "page-faults"], status=137)
    assert (region["calls"], region["time_s"]) == (1, units(2))
    assert busy_and_waiting(region) == [(units(0), units(2)), (units(2), units(0))]
    assert 500 <= region["counts"]["page-faults"] <= 530
    assert report()["job"]["metrics"]["openmp_imbalance"] > 0.3


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
@in_units
def test_a_thread_waits_only_in_the_calls_that_it_is_part_of(runtime):
    (region,) = regions(runtime, "resized", "-O1")
    assert [(t["calls"], t["wait_s"]) for t in region["threads"]] == [
        (3, units(0)), (2, units(2)), (1, units(1))]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
@in_units
def test_nested_regions_are_timed_but_give_no_efficiency(runtime):
    found = regions(runtime, "nested")
    assert sorted((r["calls"], r["busy_s"]) for r in found) == [(1, units(2)), (2, units(4))]
    assert report()["job"]["metrics"]["parallel_efficiency"] is None
    assert "nested" in reasons(report(), "parallel_efficiency")[0]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_every_construct_computes_what_it_does_unmeasured(runtime):
    done = rankstat("run", "-o", "out", "--", openmp_program(SOURCE, runtime), "constructs", 0,
                    env=QUIET)
    assert done.stdout.split() == ["4950"] * 8
    assert [region["calls"] for region in report()["ranks"][0]["regions"]] == [1] * 6


@in_units
def test_a_runtime_that_only_a_plugin_sees_is_found():
    plugin = openmp_program(SOURCE, "libgomp", "-DAS_PLUGIN", "-shared", "-fPIC")
    script = f"from ctypes import *; CDLL('{plugin}').run(b'in_turns', c_long({unit_ms}))"
    (region,) = measure(tool("python3", "python3"), "-c", script, env=QUIET)["ranks"][0]["regions"]
    assert busy_and_waiting(region) == [(units(1), units(1))] * 2


@pytest.mark.parametrize("flag, name", [("-g0", "uneven._omp_fn.0"), ("-s", "teams+0x")])
def test_with_less_debug_information_the_name_is_what_is_left(flag, name):
    assert regions("libgomp", "uneven", flag, ms=1)[0]["name"].startswith(name)


def name_of_stripped(debug_file):
    """The program links to a file that is called "kept"; any other is known by its name."""
    whole = openmp_program(SOURCE, "libgomp")
    if debug_file:
        Path(debug_file).parent.mkdir(exist_ok=True)
        execute("objcopy", "--only-keep-debug", whole, debug_file)
    link = [f"--add-gnu-debuglink={debug_file}"] if "kept" in debug_file else []
    execute("objcopy", "--strip-all", *link, whole, "stripped")
    rank, = measure("./stripped", "uneven", 1, env=QUIET)["ranks"]
    return rank["regions"][0]["name"]


@pytest.mark.parametrize("debug_file", [
    "kept.dbg", ".debug/kept.dbg", "stripped.debug", ".debug/stripped"])
def test_debug_information_is_found_in_a_file_of_its_own(debug_file):
    assert name_of_stripped(debug_file).startswith("uneven (teams.c:")


def test_a_stripped_program_does_not_make_the_agent_load_a_download_client():
    assert name_of_stripped("").startswith("stripped+0x")
    loaded = " ".join(loaded_by(RANKSTAT, "run", "-o", "traced", "--", "./stripped", "uneven", 1,
                                env=QUIET))
    assert "libdw" in loaded and "libdebuginfod" not in loaded


def test_the_region_that_libomp_adds_for_teams_says_what_it_is():
    assert "(the runtime's own, as for teams)" in [
        region["name"] for region in regions("libomp", "league", ms=1)]


def test_each_wrapped_name_is_one_of_libgomps():
    wrapped = set(re.findall(r"^GOMP_\w+$", execute("strings", "-d", PROBE).stdout, re.M))
    libgomp = execute("gcc", "-print-file-name=libgomp.so").stdout.strip()
    assert len(wrapped) == 25
    assert wrapped <= set(re.findall(r"GOMP_\w+", execute("nm", "-D", libgomp).stdout))


def efficiencies(scope):
    """The program's work is sleep, which counts as time off the CPU."""
    metrics = scope["metrics"]
    return [metrics["parallel_efficiency"] + metrics["off_cpu_share"], *map(metrics.get, (
        "load_balance", "communication_efficiency", "openmp_serial", "openmp_imbalance"))]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
@in_units
def test_a_hybrid_imbalance_gives_the_efficiencies_that_arithmetic_predicts(runtime):
    found = measure(*mpirun(2), openmp_program(SOURCE, runtime, "-DWITH_MPI", mpi="openmpi"),
                    "hybrid", unit_ms, env=QUIET)
    # 4 threads for 7 units. The ranks are outside MPI for 5 and 7. Work: 2+1+3 and 2+3+5.
    expected = pytest.approx([16 / 28, 6 / 7, 1, 4 / 28, 4 / 28], abs=0.04)
    assert efficiencies(found["job"]) == expected and efficiencies(found["nodes"][0]) == expected
    for scope in (found["job"], found["nodes"][0]):
        (region,) = scope["regions"]
        assert (region["calls"], region["time_s"], region["busy_s"]) == (2, units(8), units(12))


@in_units
def test_waiting_in_mpi_from_within_a_region_is_not_useful_work():
    found = measure(*mpirun(2), openmp_program(SOURCE, "libgomp", "-DWITH_MPI", mpi="openmpi"),
                    "mpi_inside", unit_ms, env=QUIET)
    assert efficiencies(found["job"]) == pytest.approx([8 / 16, 1 / 2, 1, 0, 4 / 16], abs=0.04)


@in_units
def test_threads_that_work_only_before_mpi_init_are_lost_to_serial_code():
    found = measure(*mpirun(1), openmp_program(SOURCE, "libgomp", "-DWITH_MPI", mpi="openmpi"),
                    "alone", unit_ms, "in_turns", env=QUIET)
    assert efficiencies(found["job"]) == pytest.approx([0.5, 1, 1, 0.5, 0], abs=0.04)
    assert found["ranks"][0]["regions"][0]["time_s"] == units(2)


@in_units
def test_ranks_that_take_turns_are_balanced_but_lose_half_to_communication():
    turn = f"sleep={4 * unit_ms}"
    found = measure(*mpirun(2), steps("openmpi"), f"0:{turn}", "barrier", f"1:{turn}", "barrier")
    assert efficiencies(found["job"])[:3] == pytest.approx([0.5, 1, 0.5], abs=0.04)
    assert "openmp_serial" not in found["job"]["metrics"]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_split_gives_a_region_its_own_counts(runtime):
    (region,) = regions(runtime, "touching", options=["--split", "-e", "page-faults"])
    assert 9000 <= region["counts"]["page-faults"] <= 9030


def test_without_split_a_regions_counts_are_null():
    (region,) = regions("libgomp", "uneven", ms=1, options=["-e", "page-faults"])
    assert region["counts"]["page-faults"] is None and "split" not in report()["job"]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
@in_units
def test_split_sends_spinning_at_a_barrier_to_its_own_phase(runtime):
    found = measure(openmp_program(SOURCE, runtime), "uneven", unit_ms,
                    options=["--split", "-e", "task-clock"],
                    env={"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"})
    main = found["ranks"][0]["threads"][0]
    split = {phase: part["counts"]["task-clock"] for phase, part in main["split"].items()}
    assert sum(split.values()) == main["counts"]["task-clock"]
    assert split["mpi"] == 0 and split["openmp_wait"] > split["compute"] > 0


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_split_keeps_mpis_own_faults_out_of_compute(mpi):
    options = ["--split", "-e", "page-faults,papi:perf::PAGE-FAULTS"]
    found = measure(*mpirun(2, mpi), steps(mpi), "touch=20000", "barrier", options=options)
    split = {phase: part["counts"] for phase, part in found["job"]["split"].items()}
    assert 40000 <= split["compute"]["page-faults"] <= 40300
    assert split["mpi"]["page-faults"] > 300
    assert sum(c["page-faults"] for c in split.values()) == found["job"]["counts"]["page-faults"]
    # PAPI's own event sets are not read at boundaries. Where PAPI has none, perf counts it.
    assert split["compute"]["papi:perf::PAGE-FAULTS"] in (
        None, pytest.approx(split["compute"]["page-faults"], abs=50))


@pytest.mark.parametrize("pairs", [300, 1500])
def test_a_team_that_keeps_shrinking_loses_neither_its_leader_nor_its_workers_time(pairs):
    """libgomp ends two workers in each pair of regions, which is more than a rank has rows."""
    execute("gcc", "-fopenmp", "-xc", "-", "-o", "shrink", input=f"""#include <unistd.h>
        int main(void) {{ for (int i = 0; i < 2 * {pairs}; i++) {{
        #pragma omp parallel num_threads(i % 2 ? 2 : 4)
        usleep(200); }} }}""")
    (rank,) = measure("./shrink", env=QUIET)["ranks"]
    (region,) = rank["regions"]
    assert rank["threads"][0]["role"] == "main" and region["calls"] == 2 * pairs
    assert region["busy_s"] >= (4 + 2) * pairs * 200e-6
    assert sum(thread["calls"] for thread in region["threads"]) == (4 + 2) * pairs
