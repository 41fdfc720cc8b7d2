"""Whatever goes wrong, what was measured is reported, and what was not is named."""
import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from live import (RUN, agents, as_nobody, marked, processes, public_folder, started, until,
                  until_report)
from marking import marks
from support import (RANKSTAT, execute, measure, mpirun, preloaded, program, rankstat, reasons,
                     report, steps, two_nodes)

MPIS = ["openmpi", "mpich"]
FAULTS = ["-e", "page-faults"]
# After these, rank 1 is inside MPI_Sendrecv for good.
STALL = ["0:touch=9000", "1:touch=19000", "barrier", "barrier", "barrier", "1:stall", "0:meet"]


def static_steps():
    return program("programs/steps.c", "-static")


def calls(rank):
    return {name: call["calls"] for name, call in rank["mpi"].items()
            if call["calls"] and not name.startswith("MPI_Comm_")}


def check_stalled(found):
    assert found["status"] == "partial"
    first, second = found["ranks"]
    assert calls(first) == {"MPI_Init": 1, "MPI_Barrier": 3, "MPI_Recv": 1}
    assert calls(second) == {"MPI_Init": 1, "MPI_Barrier": 3}
    assert second["threads"][0]["inside"] == "MPI_Sendrecv"
    assert any("rank 1" in line and "in MPI_Sendrecv" in line for line in found["warnings"])
    for rank, touched in zip(found["ranks"], [9000, 19000]):
        assert touched <= rank["counts"]["page-faults"] < touched + 9000
    return first, second


def has_stalled(found):
    return len(found["ranks"]) == 2 and calls(found["ranks"][0]).get("MPI_Recv") == 1 and (
        found["ranks"][1]["threads"][0].get("inside") == "MPI_Sendrecv")


def has_ended(found):
    return found["ranks"] and all(rank["ending"] != "running" for rank in found["ranks"])


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("step, ending, inside", [
    ("abort=7", "exited", "MPI_Abort"), ("exit=7", "exited", None),
    ("crash", "killed", None), ("raise=9", "killed", None)])
def test_a_rank_fails_while_another_waits_for_it(step, ending, inside, mpi):
    first, second = check_stalled(measure(*mpirun(2, mpi), steps(mpi), *STALL, f"0:{step}",
                                          options=FAULTS, status=None))
    assert first["threads"][0].get("inside") == inside and second["ending"] == "killed"
    # Hydra may kill the rank that calls MPI_Abort before it can leave by itself.
    if (inside, mpi, first["ending"]) != ("MPI_Abort", "mpich", "killed"):
        assert first["ending"] == ending
        assert ending == "killed" or first["exit_status"] == 7


@pytest.mark.parametrize("mpi", MPIS)
def test_report_explains_a_hang_and_ctrl_c_loses_nothing(mpi):
    keyboard, terminal = os.openpty()
    with started(RANKSTAT, "run", *FAULTS, "-o", "out", "--", *mpirun(2, mpi), steps(mpi), *STALL,
                 "0:await=never", terminal=terminal) as job:
        _, waiting = check_stalled(until_report(has_stalled))
        assert waiting["ending"] == "running"
        assert "still running in MPI_Sendrecv" in rankstat("report", "out").stdout
        # The call that never ends is time in MPI too.
        completed = waiting["mpi"]["MPI_Barrier"]["time_s"]
        until_report(lambda found: found["ranks"][1]["metrics"]["mpi_time_s"] > completed + 0.2)
        os.write(keyboard, b"\x03")
        job.wait(120)
        assert [rank["ending"] for rank in check_stalled(report())] == ["killed"] * 2
        assert "These results are partial" in Path("stderr").read_text()
        until(lambda: not processes())
    os.close(keyboard)
    os.close(terminal)


def test_a_crash_during_shutdown_is_partial_and_keeps_every_call():
    found = measure(*mpirun(1, "mpich"), steps("mpich"), "barrier", "late-crash", status=None)
    (rank,) = found["ranks"]
    assert (found["status"], rank["ending"]) == ("partial", "killed")
    assert calls(rank) == {"MPI_Init": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}


def test_preloaded_bare_a_crash_is_reported_too():
    execute(*mpirun(2, "mpich"), steps("mpich"), *STALL, "0:crash", status=None,
            env=preloaded(OUTPUT="out", EVENTS="page-faults"))
    check_stalled(until_report(has_ended))


@pytest.mark.parametrize("step, number", [("crash", signal.SIGSEGV), ("raise=9", signal.SIGKILL)])
@pytest.mark.parametrize("parent", ["exec sleep 1000", "wait"])
def test_the_signal_that_killed_a_rank_is_named(parent, step, number):
    if parent == "wait" and tuple(map(int, re.findall(r"\d+", os.uname().release))) < (6, 15):
        pytest.skip("before Linux 6.15 the status of a collected process is gone")
    with started("sh", "-c", f"PMI_RANK=0 {steps()} {step} & {parent}",
                 env=preloaded(OUTPUT="out")):
        found = until_report(has_ended)
    assert found["ranks"][0]["exit_status"] == 128 + number
    assert found["warnings"] == [f"rank 0: killed by signal {number} ({signal.strsignal(number)})"]


def test_an_exit_past_the_c_library_is_not_taken_for_a_crash():
    # The parent does not collect it, so that any kernel still has its status.
    script = f"PMI_RANK=0 {program('programs/conduct.c')} raw-exit & exec sleep 1000"
    with started("sh", "-c", script, env=preloaded(OUTPUT="out")):
        (rank,) = until_report(has_ended)["ranks"]
    assert (rank["ending"], rank["exit_status"]) == ("exited", 5)


def test_a_killed_agent_loses_only_what_came_after_its_checkpoint():
    with started(RANKSTAT, "run", *FAULTS, "-o", "out", "--", steps(), "touch=5000", "await=go",
                 "threads=3", "touch=5000", "create=finished") as job:
        until_report(lambda found: (found["job"]["counts"].get("page-faults") or 0) >= 5000)
        (agent,) = agents()
        os.kill(agent, signal.SIGKILL)
        until(lambda: not agents())
        Path("go").touch()
        assert job.wait(120) == 0 and Path("finished").exists()
    found = report()
    assert found["status"] == "partial" and "agent was killed" in found["warnings"][-1]
    assert 5000 <= found["job"]["counts"]["page-faults"] < 6000


def test_costly_checkpoints_still_come_when_the_run_has_doubled():
    """By their cost alone, these would be 30 s apart."""
    def checkpoint_after(least_ns):
        walls = [json.loads(path.read_text())["wall_ns"] for path in Path().glob("out/*/node-*")]
        return max(walls, default=0) > least_ns and max(walls)
    with started(*RUN, marks(), "threads=16", "names=1000", "meet", "sleep=100000", "join"):
        first_ns = until(lambda: checkpoint_after(0.9e9))
        if first_ns > 3e9:
            pytest.skip("the machine is so busy that the agent's CPU budget has begun")
        assert until(lambda: checkpoint_after(first_ns)) < first_ns + 20e9


def test_a_killed_rankstat_loses_nothing():
    with started(RANKSTAT, "run", *FAULTS, "-o", "out", "--", steps(), "create=started",
                 "await=go", "touch=5000") as job:
        until(Path("started").exists)
        job.kill()
        job.wait()
        Path("go").touch()
        until(lambda: not processes())
    found = report()
    assert found["status"] == "complete" and found["job"]["counts"]["page-faults"] >= 5000


def test_a_killed_mpirun_loses_nothing():
    with started(*mpirun(2, "mpich"), steps("mpich"), *STALL, "0:create=met", "0:await=never",
                 env=preloaded(OUTPUT="out", EVENTS="page-faults")) as job:
        until(Path("met").exists)
        job.kill()
        check_stalled(until_report(has_ended))


def test_a_damaged_or_absent_record_is_named_and_the_other_node_is_reported():
    whole = measure(two_nodes(), steps("openmpi"), "barrier", options=FAULTS)
    (path,) = Path("out/run-1").glob("node-nodeb.*")
    text = path.read_bytes()
    for damage in [text[:len(text) // 2], b"", bytes(len(text)), b"[]",
                   text.replace(b'"role":"main"', b'"role":7'), None]:
        path.unlink() if damage is None else path.write_bytes(damage)
        found = report()
        assert found["status"] == "partial"
        assert any(text.startswith("ranks 2-3: left no record") for text in found["warnings"])
        assert (damage is not None) == any(path.name in line for line in found["warnings"])
        assert [rank["counts"] for rank in found["ranks"]] == [
            rank["counts"] for rank in whole["ranks"][:2]]


def on_small_disk(script, env=None):
    """Runs `script` where ./disk is 1 MB that only it sees, and copies disk/out to ./out."""
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-Urm"]
    Path("disk").mkdir()
    mount = "mount -t tmpfs -o size=1m small disk"
    if execute(*unshare, "sh", "-c", mount, status=None).returncode:
        pytest.skip("this user may not mount in a namespace")
    # In the namespace any user is root, but cannot write to root's Open MPI folder in /tmp.
    return execute(*unshare, "sh", "-c", f"{mount}; {script}; echo $?; cp -a disk/out out",
                   env={**(env or {}), "TMPDIR": Path.cwd()})


FILL = "cat /dev/zero >disk/filler 2>/dev/null; true"


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_full_disk_is_one_message_and_the_earlier_run_stays_whole(when):
    job = shlex.join(map(str, [*mpirun(2), steps("openmpi"), "barrier", "0:system=. ./task",
                               "barrier", "1:system=echo ran"]))
    fill = FILL if when == "before" else f"echo '{FILL}' >task"
    done = on_small_disk(f"touch task; {job}; {fill}; {job}", preloaded(OUTPUT="disk/out"))
    assert done.stdout.split() == ["ran", "ran", "0"]
    (line,) = [line for line in done.stderr.splitlines() if "a repeat, as run 2" not in line]
    assert "No space left" in line and "disk/out" in line
    found = report()
    assert found["runs"][0]["used"] and found["job"]["mpi"]["MPI_Barrier"]["calls"] == 4
    assert not list(Path("out").rglob(".*"))


def test_under_run_a_disk_that_fills_is_one_message_and_the_job_runs_on():
    checkpoint = "until grep -q threads disk/out/run-1/node-*; do sleep 0.1; done"
    done = on_small_disk(shlex.join(map(str, [
        RANKSTAT, "run", "-q", "-o", "disk/out", "--", steps(), f"system={checkpoint}",
        f"system={FILL}", "create=ran"])))
    (line,) = done.stderr.splitlines()
    assert "No space left" in line and Path("ran").exists() and done.stdout == "125\n"
    assert report()["status"] == "partial"


def test_an_unwritable_dev_shm_costs_nothing():
    job = shlex.join(map(str, [RANKSTAT, "run", "-q", *FAULTS, "-o", "disk/out", "--", steps(),
                               "touch=3000"]))
    done = on_small_disk(f"mount -t tmpfs -o ro none /dev/shm && {job}")
    assert (done.stdout, done.stderr) == ("0\n", "")
    assert report()["job"]["counts"]["page-faults"] >= 3000


def test_a_directory_that_is_another_users_is_one_message():
    user = as_nobody()
    with public_folder(steps()) as (command, probe):
        Path("out").mkdir(0o755)
        done = execute(*user, "env", f"LD_PRELOAD={probe}", "./steps", "create=ran",
                       env={"RANKSTAT_OUTPUT": "out", "PMI_RANK": 0})
        (line,) = done.stderr.splitlines()
        assert "Permission denied" in line and Path("ran").exists()
        done = execute(*user, command, *RUN[1:], "touch", "too-late", status=125)
        assert "Permission denied" in done.stderr and not Path("too-late").exists()


@pytest.mark.parametrize("mpi", MPIS)
def test_static_ranks_in_a_script_are_not_passed_off_as_the_script(mpi):
    done = rankstat("run", "-o", "out", "--", "sh", "-c", '"$@"; true', "script", *mpirun(2, mpi),
                    static_steps(), status=125)
    causes = ("static, setuid, a launcher, on musl, under seccomp or MemorySanitizer, "
              "another user's or without")
    assert causes in " ".join(done.stderr.split()) and "CPU time" not in done.stderr
    assert causes in " ".join(rankstat("report", "out", status=1).stderr.split())


@pytest.mark.parametrize("question", ["--version", "--oversubscribe --version", "--help all"])
def test_asking_a_launcher_about_itself_launches_nothing(question):
    found = measure("sh", "-c", f"{mpirun(1)[0]} {question}; {steps()} burn=200")
    assert (found["status"], found["ranks"][0]["program"]) == ("complete", "steps")


def check_not_measurable(found):
    assert found["status"] == "partial" and "not measurable" in found["warnings"][0]
    assert found["job"]["counts"]["page-faults"] is None
    assert "static, setuid" in reasons(found, "page-faults")[0]


@pytest.mark.parametrize("hidden", [lambda: [static_steps()], lambda: ["env", "-i", steps()]])
def test_a_wrappers_child_that_cannot_be_entered_gives_its_time_but_no_counts(hidden):
    found = measure(*mpirun(1), "sh", "-c", '"$@"; true', "wrapper", *hidden(), "burn=400",
                    options=FAULTS)
    check_not_measurable(found)
    assert found["job"]["metrics"]["cpu_time_s"] == pytest.approx(0.4, abs=0.15)


def check_exec_into(target, *launcher):
    with started(*launcher, "run", *FAULTS, "-o", "out", "--", "env", target, "await=go") as job:
        until_report(lambda found: [rank["program"] for rank in found["ranks"]] == [
            "steps (not measurable)"])
        Path("go").touch()
        assert job.wait(120) == 0
    check_not_measurable(report())


def test_exec_into_a_static_program_is_reported():
    check_exec_into(static_steps(), RANKSTAT)


def test_a_setuid_program_runs_and_is_reported():
    user = as_nobody()
    with public_folder(steps()) as (command, _):
        os.chown("steps", 65533, -1)
        os.chmod("steps", 0o4755)
        done = execute(*user, command, "run", "-o", "direct", "--", "./steps", "create=ran",
                       status=None)
        if Path("ran").stat().st_uid != 65533:
            pytest.skip("setuid has no effect here")
        assert done.returncode == 125 and "setuid" in done.stderr
        check_exec_into("./steps", *user, command)


@pytest.mark.parametrize("scenario", ["no-descriptors", "no-file-size"])
def test_a_thread_is_counted_after_the_program_has_lowered_its_limits(scenario):
    found = measure(program("programs/conduct.c"), scenario, options=FAULTS)
    assert found["status"] == "complete" and found["job"]["counts"]["page-faults"] >= 20000


def test_threads_that_find_no_room_are_not_left_out_in_silence():
    execute("bash", "-c", 'ulimit -f 200; exec "$@"', "bash", RANKSTAT, "run", *FAULTS, "-o", "out",
            "--", steps(), "threads=20")
    found = report()
    assert found["status"] == "partial" and "ulimit" in found["warnings"][0]
    assert found["job"]["metrics"]["page_faults"] >= 200


@pytest.mark.parametrize("pattern", ["ones", "random"])
def test_the_agent_survives_a_row_that_the_application_scribbles_over(pattern):
    scribbler = program("programs/conduct.c")
    rankstat("run", "--split", *FAULTS, "-o", "out", "--", *mpirun(1, "mpich"), "sh", "-c",
             f"{scribbler} scribble-{pattern}; {steps()} touch=7000", env=marked())
    (path,) = Path("out/run-1").glob("node-*")
    assert json.loads(path.read_text())["final"]
    found = report()
    (rank,) = found["ranks"]
    assert any(7000 <= (thread["counts"]["page-faults"] or 0) < 7100 for thread in rank["threads"])
    assert rank["mpi"] == {} and rank["metrics"]["cpu_time_s"] < 60
    assert found["status"] == "partial" and any("wrote over" in line for line in found["warnings"])
    rankstat("report", "out")
