"""All of a rank's work is in its report, or is named; and nothing else is."""
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from differential import AS_A_RANK
from live import RUN, agents, processes, started, until
from support import (RANKSTAT, execute, measure, mpirun, openmp_program, preloaded, program,
                     reasons, report, steps, tool, two_cpus)

MIB = 1 << 20


def hazards():
    return program("programs/hazards.c")


@pytest.mark.parametrize("scenario", ["long-libc-thread", "short-libc-threads"])
@pytest.mark.parametrize("events", [[], ["-e", "task-clock"]], ids=["plain", "counted"])
def test_the_time_of_threads_that_libc_starts_is_the_ranks(scenario, events):
    found = measure(hazards(), scenario, options=events)
    assert found["job"]["metrics"]["cpu_time_s"] == pytest.approx(0.53, abs=0.06)
    if events and found["job"]["counts"]["task-clock"] is None:
        assert "libc" in reasons(found, "task-clock")[0]
    elif events:
        assert 0.47e9 < found["job"]["counts"]["task-clock"] < 0.8e9


def test_a_program_with_no_launcher_is_reconciled_with_the_kernel_too():
    work = f"system=env -u LD_PRELOAD {steps()} burn=500"
    execute(steps("openmpi"), work, env=preloaded(OUTPUT="out"))
    assert report()["job"]["metrics"]["cpu_time_s"] >= 0.5


FORKS = """import os, signal
held = b"x" * (300 << 20)
for child in range(60):
    if os.fork() == 0:
        os.kill(os.getpid(), signal.SIGTERM) if child == {killed} else os._exit(0)
    usage = os.wait3(0)[2]
    print(usage.ru_utime + usage.ru_stime)"""


@pytest.mark.parametrize("killed", [None, 3])
def test_freeing_childrens_memory_is_neither_unseen_work_nor_that_of_one_that_was_killed(killed):
    printed = execute(*RUN, sys.executable, "-c", FORKS.format(killed=killed)).stdout
    found = report()
    _, *children = found["ranks"][0]["threads"]
    assert found["status"] == "complete" and len(children) == 60
    assert max(child["metrics"]["cpu_time_s"] for child in children) < sum(
        map(float, printed.split())) / 3


def test_unseen_work_still_shows_beside_the_freeing_of_childrens_memory():
    """At the slowest rate that is believed, freeing 20 times 110 MiB takes 0.23 s."""
    static = program("programs/steps.c", "-static")
    forks = FORKS.format(killed=None).replace("300 <<", "100 <<").replace("(60)", "(20)")
    execute(*RUN, sys.executable, "-c", f"{forks}\nos.system('{static} burn=800')")
    found = report()
    assert found["status"] == "partial"
    assert max(child["metrics"]["cpu_time_s"] for child in found["ranks"][0]["threads"][1:]) > 0.5


def test_256_threads_with_6_events_under_a_hard_limit_of_1024_descriptors():
    events = "page-faults,minor-faults,major-faults,task-clock,cpu-clock,alignment-faults"
    execute("sh", "-c", 'ulimit -n 1024; exec "$@"', "sh", RANKSTAT, "run", "-q", "-e", events,
            "-o", "out", "--", hazards(), "many-threads")
    found = report()
    _, *threads = found["ranks"][0]["threads"]
    assert len(threads) == 256
    assert all(10 <= each["counts"]["minor-faults"] < 20 for each in threads)
    assert None not in [found["job"]["counts"][event] for event in events.split(",")]


WORKERS = """
import multiprocessing, os
shared = bytearray(b"x") * ({shared} << 20)
def hold(together):
    own = bytearray(b"x") * ({own} << 20)
    together.wait()
    os._exit(0)
together = multiprocessing.Barrier({at_once})
for _ in range(4 // {at_once}):
    workers = [multiprocessing.get_context("fork").Process(target=hold, args=[together])
               for _ in range({at_once})]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
"""


@pytest.mark.parametrize("shared, own, at_once", [(0, 100, 4), (0, 100, 1), (200, 50, 4)])
def test_peak_memory_is_what_the_rank_held_at_once(shared, own, at_once):
    script = WORKERS.format(shared=shared, own=own, at_once=at_once)
    peak = measure(sys.executable, "-c", script)["job"]["metrics"]["peak_memory_bytes"]
    assert 0 <= peak / MIB - (shared + own * at_once) < 50


def test_pages_that_workers_share_with_their_own_children_count_once():
    script = """if True:
        import multiprocessing, os
        together = multiprocessing.Barrier(6)
        for _ in range(3):
            if os.fork() == 0:
                pair = bytearray(b"x") * (100 << 20)
                child = os.fork()
                together.wait()
                os._exit(child and os.wait()[1])
        [os.wait() for _ in range(3)]"""
    peak = measure(sys.executable, "-c", script)["job"]["metrics"]["peak_memory_bytes"]
    assert 300 <= peak / MIB < 350


def test_peaks_too_short_to_see_make_the_ranks_peak_a_lower_bound():
    script = """if True:
        import os, signal, time
        agent = int(open("agent").read())
        done, tell = os.pipe()
        for _ in range(2):
            if os.fork() == 0:
                signal.signal(signal.SIGUSR1, lambda *_: (len(bytearray(b"x") * (100 << 20)),
                                                          os.write(tell, b"x")))
                os.write(tell, b"x")
                time.sleep(2)
                os._exit(0)
            os.read(done, 1)
        os.kill(agent, signal.SIGSTOP)
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        os.killpg(0, signal.SIGUSR1)
        os.read(done, 1), os.read(done, 1)
        os.kill(agent, signal.SIGCONT)
        os.wait(), os.wait()"""
    with started(steps(), "create=started", "await=go", "system=exec setsid ./work",
                 env={**preloaded(OUTPUT="out"), **AS_A_RANK}) as job:
        Path("work").write_text(f"#!{sys.executable}\n{script}")
        Path("work").chmod(0o755)
        until(Path("started").exists)
        Path("agent").write_text(str(*agents()))
        Path("go").touch()
        assert job.wait(100) == 0
    assert report()["job"]["estimated"]["peak_memory_bytes"].startswith("at least")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_rank_that_ends_its_own_workers_was_not_killed(method):
    script = (f"import multiprocessing, time\nwith multiprocessing.get_context({method!r}).Pool(1)"
              " as pool:\n pool.apply(sum, [range(30000000)])\n pool.apply_async(time.sleep, [99])"
              "\n time.sleep(0.3)")
    execute(sys.executable, "-c", script, env={**preloaded(OUTPUT="out"), **AS_A_RANK})
    found = report()
    assert (found["ranks"][0]["ending"], found["ranks"][0]["exit_status"]) == ("exited", 0)
    assert (found["status"], found["warnings"]) == ("complete", [])


@pytest.mark.parametrize("mpi", [True, False])
def test_a_daemon_that_a_rank_leaves_behind_is_no_part_of_the_job(mpi):
    daemon = f"{steps()} create=detached await=go 'system={steps()} burn=300' create=done"
    work = [f"system=setsid {daemon} </dev/null >/dev/null 2>&1 &", "await=detached"]
    job = [steps("openmpi"), *work] if mpi else [steps(), *work, "sleep=1100"]
    with started(*mpirun(1), *job, env=preloaded(OUTPUT="out")) as launcher:
        assert launcher.wait(100) == 0
        at_the_end = report()
        Path("go").touch()
        until(lambda: not processes())
    assert Path("done").exists() and report() == at_the_end and at_the_end["status"] == "complete"
    assert "steps (left running)" in [thread.get("program")
                                      for thread in at_the_end["ranks"][0]["threads"]]


@pytest.mark.parametrize("flags", [os.WEXITED, os.WEXITED | os.WNOWAIT], ids=["reaped", "zombies"])
def test_children_that_were_killed_are_not_left_running(flags):
    """The agent is stopped meanwhile, and so learns of the parent's end first."""
    code = ("import os, pathlib, signal, time\n"
            "children = [os.fork() or signal.pause() for _ in range(3)]\n"
            "time.sleep(1.1)\n"
            "pathlib.Path('ready').touch()\n"
            "while not os.path.exists('go'): time.sleep(0.01)\n"
            "for child in children:\n"
            "    os.kill(child, 9)\n"
            f"    os.waitid(os.P_PID, child, {flags})\n"
            "pathlib.Path('killed').touch()\n"
            "os._exit(0)\n")
    with started(RANKSTAT, "run", "-q", "-o", "out", "--", sys.executable, "-c", code) as job:
        until(Path("ready").exists)
        (agent,) = agents()
        os.kill(agent, signal.SIGSTOP)
        Path("go").touch()
        until(Path("killed").exists)
        time.sleep(0.05)
        os.kill(agent, signal.SIGCONT)
        assert job.wait(100) == 0
    names = [thread.get("program", "") for thread in report()["ranks"][0]["threads"]]
    assert len(names) == 4 and not any("left running" in name for name in names)


def test_under_likwid_pin_workers_keep_their_role():
    pinned = [tool("likwid-pin", "likwid"), "-q", "-c", ",".join(map(str, two_cpus()))]
    if execute(*pinned, "true", status=None).returncode:
        pytest.skip("likwid-pin does not work here")
    found = measure(*pinned, openmp_program("programs/burning_team.c", "libgomp"), 100,
                    env={"OMP_NUM_THREADS": 2})
    assert [thread["role"] for thread in found["ranks"][0]["threads"][:2]] == ["main", "openmp"]


def test_what_mpi_says_of_a_rank_goes_before_any_variable():
    found = measure(*mpirun(2, "mpich"), "env", "OMPI_COMM_WORLD_RANK=7", "PMIX_NAMESPACE=stale",
                    steps("mpich"), "barrier")
    assert [rank["rank"] for rank in found["ranks"] if "MPI_Barrier" in rank["mpi"]] == [0, 1]
