"""Which starts repeat a job, and which are another: by directory, input and user."""
import fcntl
import json
import os
import py_compile
import shlex
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest

from live import NOBODY, RUN, agents, as_nobody, public_folder, started, until
from support import execute, mpirun, preloaded, program, rankstat, report, steps, tool, two_nodes

ECHO = ["sh", "-c", '[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" != 0 ] || cat']
WAITS = "touch began; until [ -e go ]; do sleep 0.01; done"


def bare(**more):
    return {**preloaded(OUTPUT=Path("out").resolve()), **more}


def runs_by_directory():
    return {path.name: len(report(path)["runs"]) for path in Path().glob("out*")}


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_another_working_directory_is_another_job(mpi):
    for folder in "aba":
        Path(folder).mkdir(exist_ok=True)
        execute(*mpirun(2, mpi), "true", env=bare(), cwd=folder)
    assert runs_by_directory() == {"out": 2, "out.1": 1}


def test_within_a_batch_job_other_input_is_another_step_and_is_added():
    for pages in 10000, 30000:
        Path(str(pages)).mkdir()
        execute(*mpirun(1, "mpich"), "sh", "-c", 'exec "$0" touch=${PWD##*/}', steps(),
                env=bare(SLURM_JOB_ID=5, RANKSTAT_EVENTS="page-faults"), cwd=str(pages))
    assert report()["job"]["counts"]["page-faults"] == pytest.approx(40000, abs=1000)


@pytest.mark.parametrize("command", [["sh", "-c", "cat in"], ["true", "in"], ["true", "--deck=in"]])
def test_an_edited_input_file_makes_another_job_and_one_written_anew_does_not(command):
    for text in "abab":
        Path("in").write_text(text)
        execute(*mpirun(2, "mpich"), *command, env=bare())
    assert runs_by_directory() == {"out": 2, "out.1": 2}


def test_a_file_that_the_job_changes_is_no_input():
    for text in "ab":
        Path("log").write_text(text)
        execute(*mpirun(1, "mpich"), "sh", "-c", 'cat "$0"; echo $$ >>"$0"', "log", env=bare())
    assert runs_by_directory() == {"out": 2}


def test_each_of_two_edited_files_makes_another_job():
    for job in 5, 6:
        for first, second in "aa", "bb", "bc", "ac":
            Path("first").write_text(first)
            Path("second").write_text(second)
            execute(*mpirun(1, "mpich"), "true", "first", "second", env=bare())
        assert runs_by_directory() == dict.fromkeys(["out", "out.1", "out.2", "out.3"], job - 4)


def test_a_launch_reads_an_input_once_however_many_jobs_came_before():
    Path("data").write_text("data")
    for text in "abcd":
        Path("in").write_text(text)
        execute(*mpirun(1, "mpich"), "true", "data", "in", env=bare())
    execute(tool("strace", "strace"), "-f", "-o", "trace", "-e", "openat", *mpirun(1, "mpich"),
            "true", "data", "in", env=bare())
    assert runs_by_directory()["out.3"] == 2
    assert Path("trace").read_text().count(f'"{Path.cwd()}/data"') == 1


def test_an_input_that_was_edited_during_the_first_launch_is_compared_from_the_second():
    Path("in").write_text("a")
    with started(*mpirun(1, "mpich"), "sh", "-c", WAITS, "in", steps(), env=bare()) as job:
        until(Path("began").exists)
        time.sleep(0.05)  # past the clock's tick
        Path("in").write_text("b")
        Path("go").touch()
        assert job.wait(120) == 0
    for text in "bc":
        Path("in").write_text(text)
        execute(*mpirun(1, "mpich"), "sh", "-c", WAITS, "in", steps(), env=bare())
    assert runs_by_directory()["out.1"] == 1


def test_an_edited_python_module_makes_another_job_though_its_compiled_copy_was_read():
    command = [sys.executable, "-c", "import settings"]
    Path("settings.py").write_text("N = 1")
    py_compile.compile("settings.py")
    execute(*mpirun(1, "mpich"), *command, env=bare())
    for _ in range(2):
        Path("settings.py").write_text("N = 1000")
        execute(*mpirun(1, "mpich"), *command, env=bare())
    assert runs_by_directory() == {"out": 1, "out.1": 2}


def test_a_changed_program_that_is_found_by_way_of_path_makes_another_job():
    Path("bin").mkdir()
    for ending in b"a", b"b":
        Path("bin/solver").write_bytes(Path(steps()).read_bytes() + ending)
        Path("bin/solver").chmod(0o755)
        execute(*mpirun(1, "mpich"), "solver",
                env=bare(PATH=f"{Path.cwd()}/bin:{os.environ['PATH']}"))
    assert runs_by_directory() == {"out": 1, "out.1": 1}


def test_an_input_that_one_node_alone_has_does_not_split_a_launch():
    """Each of the rig's nodes has its own /dev/shm."""
    stage = 'if [ "$(hostname)" = nodea ]; then cp in /dev/shm/in; sleep 0.05; fi; exec "$@"'
    for text in "ab":
        Path("in").write_text(text)
        execute(two_nodes(), "sh", "-c", stage, "sh", "sh", "-c", 'env "$@" & wait', "sh",
                *(f"{name}={value}" for name, value in bare().items()), "true", "/dev/shm/in")
    assert "/dev/shm/in" not in "".join(path.read_text() for path in Path().glob("out*/inputs/*"))
    assert runs_by_directory() == {"out": 2} and report()["status"] == "complete"


def test_nor_does_one_that_a_launch_on_one_node_has_listed():
    variables = [f"{name}={value}" for name, value in bare().items()]
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as local:
        if os.stat(local.name).st_dev == os.stat(".").st_dev:
            pytest.skip("the tests' folder is in /dev/shm")
        time.sleep(0.05)
        command = ["sh", "-c", 'env "$@" & wait', "sh", *variables, "true", local.name]
        execute(*mpirun(1), *command)
    assert local.name in "".join(path.read_text() for path in Path().glob("out/inputs/*"))
    stage = 'if [ "$(hostname)" = nodea ]; then echo edited >"$0"; sleep 0.05; else sleep 1; fi'
    execute(two_nodes(), "sh", "-c", stage + '; exec "$@"', local.name, *command)
    assert {path.parent for path in Path().glob("out*/*/node-node*")} == {Path("out/run-2")}


def test_the_claims_of_an_edited_input_are_private():
    for text in "ab":
        Path("in").write_text(text)
        execute(*mpirun(1, "mpich"), "true", "in", env=bare(SLURM_JOB_ID=5))
    assert Path("out/claims").stat().st_mode & 0o077 == 0


def test_a_file_that_a_script_writes_after_its_last_step_does_not_stop_resume():
    for repeat in 1, 2:
        Path("result").touch()
        rankstat("run", "--resume", "--repeat", repeat, "-o", "out", "--", "sh", "-c",
                 '"$@" true; echo $$ >"$0"', "result", *mpirun(1, "mpich"))
    assert runs_by_directory() == {"out": 2}


def test_an_input_that_is_edited_during_a_later_run_still_stops_resume():
    Path("in").write_text("a")
    command = ["-o", "out", "--", "sh", "-c", '[ ! -e ran ] || echo b >"$0"; touch ran', "in"]
    rankstat("run", "--repeat", 2, *command)
    assert "/in;" in rankstat("run", "--resume", "--repeat", 3, *command, status=125).stderr


def test_a_batch_job_that_edits_its_input_between_launches_has_steps_that_are_added():
    for job in 5, 6:
        for pages in 10000, 30000:
            Path("in").write_text(f"{pages}\n")
            execute(*mpirun(1, "mpich"), "sh", "-c", 'read n <in; exec "$0" touch=$n', steps(),
                    env=bare(SLURM_JOB_ID=job, RANKSTAT_EVENTS="page-faults"))
    assert runs_by_directory() == {"out": 2}
    assert report()["job"]["counts"]["page-faults"] == pytest.approx(40000, abs=1000)


def test_a_job_submitted_again_stays_whole_though_one_step_gives_the_next_new_input():
    for job in 5, 6:
        for script in "echo $$ >between", "cat between":
            execute(*mpirun(1, "mpich"), "sh", "-c", script, env=bare(SLURM_JOB_ID=job))
    assert runs_by_directory() == {"out": 2}
    assert [run["used"] for run in report()["runs"]] == [True] * 2


def test_resume_refuses_an_edited_input_file_but_not_one_that_the_command_writes():
    def resume(repeat, text, **how):
        Path("in").write_text(text)
        return rankstat("run", "--resume", "--repeat", repeat, "-o", "out", "--", "sh", "-c",
                        'sleep 0.02; echo $$ >made; "$@" cat in made', "sh", *mpirun(1, "mpich"),
                        **how).stderr

    resume(1, "10")
    assert f"with another {Path.cwd()}/in;" in resume(2, "11", status=125)
    resume(2, "10")
    Path("made").write_text("by hand")
    resume(3, "10")
    assert [run["used"] for run in report()["runs"]] == [True] * 3
    assert Path("out/inputs").stat().st_mode & 0o077 == 0


# The command starts when the pipe's writer has ended, so that no test depends on who is faster.
PIPED = "rm -f sent; { cat in; exec >sent; } | { until [ -e sent ]; do sleep 0.01; done; %s; }"


@pytest.mark.parametrize("feed", ['"$@" <in', PIPED % '"$@"', PIPED % 'timeout 60 "$@"'])
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_other_standard_input_is_another_job_and_reaches_the_program_whole(mpi, feed):
    for last in "aba":
        text = "0123456789\n" * 4000 + last
        Path("in").write_text(text)
        assert execute("sh", "-c", feed, "sh", *mpirun(2, mpi), *ECHO, env=bare()).stdout == text
    assert runs_by_directory() == {"out": 2, "out.1": 1}


@pytest.mark.parametrize("size", [500_000, 6_000_000])
def test_long_piped_inputs_that_differ_at_their_end_are_never_averaged(size):
    for last in "ab":
        Path("in").write_text("x" * size + last)
        done = execute("sh", "-c", 'cat in | "$@"', "sh", *mpirun(1), "wc", "-c", env=bare())
        assert int(done.stdout) == size + 1
    assert runs_by_directory() == {"out": 1, "out.1": 1}


def test_a_pipelines_input_that_is_yet_to_come_is_never_averaged():
    late = '{ until [ -e begun ]; do sleep 0.01; done; rm begun; echo $0; } | "$@"'
    for text in "ab":
        done = execute("sh", "-c", late, text, *mpirun(1, "mpich"), "sh", "-c", ": >begun; cat",
                       env=bare())
        assert done.stdout == f"{text}\n"
    assert runs_by_directory() == {"out": 1, "out.1": 1}


@pytest.mark.parametrize("preload", [False, True])
def test_the_users_pipe_keeps_its_size(preload):
    reader, writer = os.pipe()
    size = fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ)
    os.write(writer, b"more is to come")
    execute(*([] if preload else RUN), *mpirun(1, "mpich"), "true", env=bare() if preload else {},
            stdin=reader)
    assert fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ) == size
    os.close(reader)
    os.close(writer)


def test_a_pipe_that_stays_open_and_silent_is_no_input():
    reader, writer = os.pipe()
    for _ in range(2):
        execute(*mpirun(1, "mpich"), "true", env=bare(), stdin=reader)
    os.close(reader)
    os.close(writer)
    assert runs_by_directory() == {"out": 2}


@pytest.mark.parametrize("how", ["two nodes", "probe in the ranks alone", "no launcher"])
def test_the_input_is_known_wherever_the_ranks_are(how):
    command, env = [steps("openmpi")], bare()
    if how == "two nodes":
        command = [two_nodes(), "-x", "LD_PRELOAD", "-x", "RANKSTAT_OUTPUT", *ECHO]
    elif how != "no launcher":
        command = [*mpirun(2), "-x", f"LD_PRELOAD={env.pop('LD_PRELOAD')}", *ECHO]
    for text in "aba":
        Path("in").write_text(text)
        with open("in") as file:
            execute(*command, env=env, stdin=file)
    assert runs_by_directory() == {"out": 2, "out.1": 1}
    assert report()["status"] == "complete"


def test_resume_refuses_another_directory_or_input():
    def resume(repeat, text, **how):
        Path("in").write_text(text)
        with open("in") as file:
            return rankstat("run", "--resume", "--repeat", repeat, "-o", Path("out").resolve(),
                            "--", "cat", stdin=file, **how).stderr

    Path("elsewhere").mkdir()
    resume(1, "10")
    assert "another working directory" in resume(2, "10", cwd="elsewhere", status=125)
    assert "another standard input" in resume(2, "1000", status=125)
    resume(2, "10")
    assert [run["used"] for run in report()["runs"]] == [True] * 2


@pytest.mark.parametrize("umask", [0o022, 0o077, 0o002])
@pytest.mark.parametrize("parent_mode, own_mode, place", [
    (0o777, None, "site/out.1"), (0o755, 0o777, f"site/out/user-{NOBODY}"),
    (0o755, None, "rankstat-true-5")])
def test_a_second_user_gets_a_place_of_their_own(umask, parent_mode, own_mode, place):
    second_user = as_nobody()
    with public_folder() as (_, probe):
        Path("site").mkdir()
        Path("site").chmod(parent_mode)
        if own_mode:
            Path("site/out").mkdir()
            Path("site/out").chmod(own_mode)
        env = {"LD_PRELOAD": probe, "RANKSTAT_OUTPUT": "site/out", "SLURM_JOB_ID": 5}
        execute(*mpirun(1, "mpich"), "true", env=env, umask=umask)
        done = execute(*second_user, *mpirun(1, "mpich"), "true", env=env)
        assert done.stderr.endswith(f"/{place}\n")
        assert [len(report(directory)["runs"]) for directory in ("site/out", place)] == [1, 1]
        assert Path(place).stat().st_uid == NOBODY


@pytest.mark.parametrize("first_run", ["killed", "alive", "killed, and its results removed"])
def test_a_job_that_goes_on_is_no_part_of_the_run_that_replaces_it(first_run):
    wait_if_first = '[ -e second ] || exec "$0" touch=20000 create=$PMI_RANK await=release'
    command = [*mpirun(2, "mpich"), "sh", "-c", wait_if_first, steps()]
    with started(*RUN, *command) as first:
        until(lambda: Path("0").exists() and Path("1").exists())
        if first_run != "alive":
            first.send_signal(signal.SIGKILL)
        if "removed" in first_run:
            Path("out").rename("removed")
        Path("second").touch()
        rankstat("run", "--resume", "-o", "out", "--", *command)
        outcome = json.loads(Path("out/run-1/outcome.json").read_text())
        Path("release").touch()
        assert first.wait(60) == (125 if first_run == "alive" else -signal.SIGKILL)
        until(lambda: not agents())
    found = report()
    assert (found["status"], len(found["ranks"])) == ("complete", 2)
    assert found["job"]["metrics"]["page_faults"] < 20000
    assert json.loads(Path("out/run-1/outcome.json").read_text()) == outcome


def test_of_two_runs_that_start_into_one_new_directory_the_loser_removes_nothing():
    """One finds the directory absent, and the other runs while the first looks at its input."""
    library = program("programs/meanwhile.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-ldl")
    done = execute(*RUN, "true", input="", status=125,
                   env={"LD_PRELOAD": library, "MEANWHILE": shlex.join([*map(str, RUN), "true"])})
    assert "already has a run 1" in done.stderr
    assert report()["status"] == "complete"
