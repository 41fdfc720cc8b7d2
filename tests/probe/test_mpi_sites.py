"""Each line that calls MPI has its own calls, bytes and waiting."""
import re
from collections import Counter

import pytest

from mpi_support import QUICK_START, build, launcher, require, under_each_mpi
from profiles import line_of, rows, run
from support import TESTS, execute, mpi_tool, program, report

FORTRAN = ("mpi_language.F90", "fortran")
BINDINGS = {
    "c": ("mpi_language.c", "c"),
    "c++": ("mpi_language.c", "c++", "-fno-plt"),
    "mpif.h": (*FORTRAN, "-fallow-argument-mismatch"),
    "use mpi": (*FORTRAN, "-DUSE_MPI", "-Wl,-z,now"),
    "use mpi_f08": (*FORTRAN, "-DUSE_F08"),
}


def late(mode, ranks=2, mpi="openmpi", **how):
    """The sites that late.c marks, by their comments."""
    run(*launcher(mpi, ranks), build("late.c", mpi), mode, env=QUICK_START, **how)
    by_line = {row["line"]: row for row in rows("site")}
    return lambda comment: by_line[line_of("late.c", comment)]


@under_each_mpi
@pytest.mark.parametrize("binding", BINDINGS)
def test_every_call_is_at_the_line_that_the_source_has_it(mpi, binding):
    source, language, *flags = BINDINGS[binding]
    run(*launcher(mpi, 2), build(source, mpi, "-O0", *flags, language=language), env=QUICK_START)
    lines = (TESTS / "programs" / source).read_text().splitlines()
    sites = {row["call"]: row for row in rows("site")}
    assert len(sites) == len(rows("site")) == 17
    for call, site in sites.items():
        assert site["file"] == source
        text = "".join(lines[site["line"] - 2:site["line"]])
        # For calls whose arguments all have a checked type, gfortran 12 notes the program's line.
        assert re.search(rf"\b{call}\(", text) or (
            site["bytes_sent"] + site["bytes_received"] == 0 and text.endswith("program language"))
    assert [sites["MPI_Irecv"][name] for name in ("calls", "bytes_sent", "bytes_received")] == [
        6, 0, 132]
    for call in rows("call"):
        for name in ("calls", "time_s", "bytes_sent", "bytes_received"):
            assert sites[call["call"]][name] == pytest.approx(call[name], abs=1e-8)


@under_each_mpi
def test_a_late_sender_is_found_at_its_receive(mpi):
    site = late("sender", mpi=mpi)
    assert site("second")["wait_s"] == pytest.approx(0.8, abs=0.15)
    assert site("second")["wait_s"] + site("second")["transfer_s"] == pytest.approx(
        site("second")["time_s"])
    assert site("second")["waited_for"] == 1 and "wait_s" in site("second")["estimated"]
    assert site("first")["wait_s"] + site("third")["wait_s"] < 0.15


@under_each_mpi
def test_a_wait_knows_the_world_rank_that_its_request_came_from(mpi):
    site = late("requests", 3, mpi)
    assert (site("named")["waited_for"], site("any")["waited_for"]) == (2, 1)
    assert site("named")["wait_s"] == pytest.approx(0.8, abs=0.15)
    assert (site("posted")["wait_s"], site("posted")["bytes_received"]) == (0, 32)


def test_in_a_pipeline_every_receive_waits_though_none_shows_how_short_it_could_be():
    assert late("pipe")("pipe")["wait_s"] > 0.75
    waits = {row["rank"]: row["waited_for"] for row in rows("rank-site")
             if row["call"] == "MPI_Recv"}
    assert waits == {0: 1, 1: 0}


def test_imbalance_that_changes_sides_is_waiting_on_both_ranks():
    assert late("phase")("phase")["wait_s"] > 0.6
    waits = [row["wait_s"] for row in rows("rank-site") if row["call"] == "MPI_Allreduce"]
    assert len(waits) == 2 and min(waits) > 0.25


def test_the_late_rank_is_one_of_the_communicator_that_waited():
    site = late("halves", 6)("halves")
    assert site["waited_for"] == 5 and site["wait_s"] == pytest.approx(2, rel=0.25)


def test_a_reduction_does_not_blame_a_rank_that_merely_left_early():
    site = late("reduce", 4)("reduce")
    assert site["wait_s"] > 0.7
    assert site["waited_for"] is None and "stands out" in site["missing"]["waited_for"]


def test_a_rank_that_had_no_need_to_wait_is_not_taken_for_the_late_one():
    site = late("ring", 4)("ring")
    assert site["wait_s"] > 1.4 and site["waited_for"] is None


@under_each_mpi
def test_a_communicator_may_be_freed_while_another_thread_receives_on_it(mpi):
    site = late("freed", mpi=mpi)("freed")
    assert (site["calls"], site["bytes_received"]) == (1, 8)


def test_a_program_that_is_rebuilt_while_it_runs_keeps_its_own_lines():
    source = """#include <mpi.h>
        #include <stdlib.h>
        int main(void) { MPI_Init(0, 0); for (volatile long i = 0; i < 300000000; i++);
        if (system("mv other a.out")) return 1;
        MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); }"""
    for name, text in [("a.out", source), ("other", "\n" * 7 + source.replace("300", "301"))]:
        execute(mpi_tool("mpicc", "mpich"), "-g", "-xc", "-", "-o", name, input=text)
    run(*launcher("mpich", 1), "./a.out")
    assert [row["line"] for row in rows("site") if row["call"] == "MPI_Barrier"] in ([5], [None])


def test_a_rank_that_is_killed_while_it_hangs_shows_where():
    site = late("hang", status=None)("hang")
    assert site["calls"] == 0 and 1.3 < site["wait_s"] == pytest.approx(site["time_s"])


def test_fast_polls_are_counted_exactly_at_each_line():
    site = late("polls", 1)
    assert (site("thrice")["calls"], site("once")["calls"]) == (300000, 100000)
    assert site("thrice")["time_s"] + site("once")["time_s"] == pytest.approx(
        report()["job"]["mpi"]["MPI_Iprobe"]["time_s"], rel=1e-4)
    assert site("once")["wait_s"] is None and "polls" in site("once")["missing"]["wait_s"]


def test_fast_polls_are_counted_exactly_at_each_line_in_fortran():
    run(*launcher("openmpi", 1), build("mpi_polls.f90", "openmpi", "-O0", language="fortran"),
        env={**QUICK_START, "OMPI_MCA_mpi_yield_when_idle": 0})
    assert {row["line"]: row["calls"] for row in rows("site") if row["call"] == "MPI_Iprobe"} == {
        10: 300000, 12: 100000}


@under_each_mpi
def test_equal_sends_are_counted_exactly_at_each_line_in_fortran(mpi):
    run(*launcher(mpi, 1), build("mpi_sends.f90", mpi, "-O0", language="fortran"), env=QUICK_START)
    assert {row["line"]: (row["calls"], row["bytes_sent"]) for row in rows("site")
            if row["call"] == "MPI_Send"} == {10: (750, 750 * 12), 12: (250, 250 * 12)}


def test_a_plugins_sends_are_not_those_of_an_earlier_one_at_its_address():
    host, first, second = [build("plugin_sends.c", "mpich", "-shared", "-fPIC", "-O0", flag)
                           for flag in ("-ULINE", "-DLINE=100", "-DLINE=200")]
    done = run(*launcher("mpich", 1), program("programs/plugin_host.c", "-ldl"), f"g:{host}",
               f"c:{first}", f"c:{first}", f"c:{second}")
    if len(set(done.stdout.split()[2:4])) > 1:
        pytest.skip("the loader gave the second plugin another address")
    assert {row["line"]: row["calls"] for row in rows("site") if row["call"] == "MPI_Send"} == {
        100: 200, 200: 100}


def test_sites_past_the_limit_are_summed_and_no_call_is_lost():
    late("crowd", 1)
    calls = Counter()
    for row in rows("site"):
        calls[row["call"], row["function"] == "(other)"] += row["calls"]
    assert calls["MPI_Barrier", False] + calls["MPI_Barrier", True] == 4097
    assert calls["MPI_Barrier", True] == 4097 + 1 - 4000  # MPI_Init has a site too


def test_a_persistent_collective_of_open_mpi_4_is_at_its_line_in_fortran():
    require("openmpi", "MPIX_Bcast_init")
    built = build("mpi_extension.F90", "openmpi", "-O0", language="fortran")
    run(*launcher("openmpi", 2), built, env=QUICK_START)
    site, = [row for row in rows("site") if row["call"] == "MPI_Bcast_init"]
    lines = (TESTS / "programs" / site["file"]).read_text().splitlines()
    assert "MPIX_Bcast_init" in lines[site["line"] - 1]
    assert (site["calls"], site["bytes_sent"], site["bytes_received"]) == (2, 2 * 20, 2 * 20)
