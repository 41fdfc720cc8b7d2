"""The wrappers beside what else a process may hold: other tools, stubs, no MPI, a strange MPI."""
import pytest

from mpi_support import QUICK_START, build, declared, launcher, totals, under_each_mpi
from support import PROBE, TESTS, execute, measure, program, rankstat, report

SEEKER = "programs/mpi_seeker.c"
NO_MPI = "error: 0\nweak: 0 0 0 0\ndlsym: 0 0\n"
STAND_IN_WORKED = "stand-in: 12345 0 7\n"


def stand_in(*flags):
    return program("programs/mpi_stand_in.c", "-shared", "-fPIC", *flags)


def output_of(*command, env=None):
    return rankstat("run", "-o", "out", "--", *command, env=env).stdout


@pytest.mark.parametrize("flags", [("-Wl,-z,now",), ("-Wl,-z,norelro",), ("-fPIC", "-no-pie")])
def test_a_program_without_mpi_finds_none(flags):
    seeker = program(SEEKER, *flags)
    assert execute(seeker, env={"LD_PRELOAD": PROBE}).stdout == execute(seeker).stdout == NO_MPI


@under_each_mpi
def test_a_program_with_mpi_finds_only_the_calls_that_it_has(mpi):
    sessions = int("MPI_Session_init" in declared(mpi))
    seeker = build("mpi_seeker.c", mpi, "-Wl,--no-as-needed")
    assert execute(seeker, env={"LD_PRELOAD": PROBE}).stdout == (
        f"error: 0\nweak: 1 1 1 {sessions}\ndlsym: 1 {sessions}\n")


@pytest.mark.parametrize("linked", [False, True])
def test_serial_stubs_work_and_are_not_taken_for_mpi(linked):
    seeker = program(SEEKER, *["-Wl,--no-as-needed", stand_in()] * linked)
    assert output_of(seeker, stand_in(), "use_stand_in").endswith(STAND_IN_WORKED)
    assert not report()["ranks"][0].get("mpi")


@under_each_mpi
def test_stubs_in_one_plugin_and_mpi_in_another_each_get_their_own_calls(mpi):
    stubs = [stand_in(), "use_stand_in"]
    plugin = build("mpi_language.c", mpi, "-shared", "-fPIC")
    printed = output_of(*launcher(mpi, 2), program(SEEKER), *stubs, plugin, "main", *stubs,
                        env=QUICK_START)
    assert printed.count(STAND_IN_WORKED) == 4
    assert [totals(rank)["Allreduce"] for rank in report()["ranks"]] == [(1, 16, 16)] * 2


def test_an_unknown_mpi_keeps_calls_and_times_and_says_why_bytes_are_missing():
    measured = measure(program(SEEKER), stand_in("-DWITH_PMPI"), "use_stand_in")
    rank, = measured["ranks"]
    assert totals(rank) == {"Allreduce": (3, None, None), "Barrier": (1, 0, 0), "Wait": (1, 0, 0)}
    assert rank["mpi"]["MPI_Allreduce"]["time_s"] > 0
    assert (rank["mpi_sizes"], rank["mpi_peers"]) == ({"MPI_Allreduce": None}, None)
    assert any("neither Open MPI" in entry["why"] for entry in measured["missing"])


@pytest.mark.parametrize("unit, major, received", [(1, 1, 50), (8, 1, None), (1, 2, None)])
def test_the_standard_abi_gives_bytes_only_where_they_can_be_read(unit, major, received):
    source = TESTS / "programs/mpi_abi_stand_in.c"
    execute("cc", "-shared", "-fPIC", "-DLIBRARY", f"-DUNIT={unit}", f"-DMAJOR={major}", source,
            "-o", "libmpi_abi.so")
    execute("cc", source, "-L.", "-lmpi_abi", "-Wl,-rpath,$ORIGIN", "-o", "receiver")
    rank, = measure("./receiver")["ranks"]
    assert (rank["mpi"]["MPI_Recv"]["calls"], rank["mpi"]["MPI_Recv"]["bytes_received"]) == (
        1, received)


@pytest.mark.parametrize("probe_first", [True, False])
def test_another_pmpi_tool_sees_every_call_and_so_does_the_probe(probe_first):
    other = build("mpi_other_tool.c", "openmpi", "-shared", "-fPIC")
    preload = f"{PROBE}:{other}" if probe_first else f"{other}:{PROBE}"
    done = execute(*launcher("openmpi", 1), "-x", f"LD_PRELOAD={preload}",
                   build("mpi_messages.c", "openmpi"), "pcontrol",
                   env={**QUICK_START, "RANKSTAT_OUTPUT": "out"})
    assert done.stdout == "3 exchanges, a region of another tool's\n"
    seen = totals(report()["ranks"][0])
    assert seen["Sendrecv"] == (2, 101, 101)
    assert "Allreduce" not in seen  # the other tool's own


def test_a_send_may_be_suspended_while_its_thread_makes_other_calls():
    other = build("mpi_other_tool.c", "openmpi", "-shared", "-fPIC")
    execute(*launcher("openmpi", 2), "-x", f"LD_PRELOAD={PROBE}:{other}",
            build("mpi_messages.c", "openmpi"), "suspended_send",
            env={**QUICK_START, "RANKSTAT_OUTPUT": "out"})
    assert totals(report()["ranks"][0])["Send"] == (10, 5 * 8 + 5 * 100, 0)
