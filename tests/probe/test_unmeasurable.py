"""A program that the probe cannot enter runs as usual, and is named however it starts."""
import errno
import os
import sys
from pathlib import Path

import pytest

from live import RUN, as_nobody, public_folder, without_aslr
from mpi_support import MPIS, launcher
from support import execute, measure, mpirun, program, rankstat, reasons, report, steps, tool

# MPICH's mpiexec dies of SIGPIPE if the ranks end before it has passed on the end of their input.
LINGER = "sleep=300"
FAULTS = ["-e", "page-faults"]
EXECS = ["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve"]
CHILDREN = ["fork+execv", "vfork+execv", "posix_spawn", "posix_spawnp"]
WITH_ENVIRONMENT = ["execve", "execvpe", "execle", "fexecve", "posix_spawn", "posix_spawnp"]


def starter():
    return program("programs/starter.c")


def static_steps():
    return program("programs/steps.c", "-static")


def programs(found):
    return [thread.get("program") for thread in found["ranks"][0]["threads"]]


@pytest.mark.parametrize("way", EXECS)
def test_an_exec_that_is_over_at_once(way):
    found = measure(starter(), way, static_steps(), "touch=100", options=FAULTS)
    assert (found["status"], found["ranks"][0]["program"]) == ("partial", "steps (not measurable)")
    assert "static, setuid" in reasons(found, "page-faults")[0]


@pytest.mark.parametrize("way", CHILDREN)
def test_a_short_child_is_named(way):
    found = measure(starter(), way, static_steps(), "burn=30", options=FAULTS)
    (warning,) = found["warnings"]
    assert "steps (not measurable)" in warning
    assert found["job"]["counts"]["page-faults"] is None, "it took most of the time"


def test_a_child_that_took_next_to_no_time_leaves_the_counts_labelled():
    found = measure("sh", "-c", f"{static_steps()} touch=1; {steps()} touch=500 burn=1200; true",
                    options=FAULTS)
    assert "steps (not measurable)" in programs(found) and found["status"] == "complete"
    assert found["job"]["counts"]["page-faults"] >= 500
    assert "under 1%" in found["job"]["estimated"]["page-faults"]


def test_a_long_child_is_named_too():
    found = measure("sh", "-c", f"{static_steps()} burn=300; true")
    assert found["status"] == "partial" and "steps (not measurable)" in found["warnings"][0]


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_static_program_is_not_taken_for_the_helper_that_it_starts(ranks):
    found = measure(*(mpirun(ranks) if ranks else []), static_steps(), "burn=400", "system=true")
    assert found["status"] == "partial" and len(found["ranks"]) == max(ranks, 1)
    for rank in found["ranks"]:
        assert rank["program"] == "steps (not measurable)"
        assert 0.4 <= rank["metrics"]["cpu_time_s"] < 0.5 and rank["metrics"]["wall_s"] > 0.38


def test_nor_is_one_with_memory_sanitizer():
    Path("checked.c").write_text("""#include <stdlib.h>
        #include <time.h>
        int main(void) { while (clock() < CLOCKS_PER_SEC / 4); return system("true"); }""")
    if execute(tool("clang", "clang"), "-fsanitize=memory", "checked.c", "-o", "checked",
               status=None).returncode:
        pytest.skip("clang has no runtime for it (package libclang-rt-dev)")
    *wrapper, checked = without_aslr("./checked")
    execute(*wrapper, *RUN, checked)
    (rank,) = report()["ranks"]
    assert rank["program"] == "checked (not measurable)" and rank["metrics"]["cpu_time_s"] >= 0.24


def test_a_short_setuid_child():
    user = as_nobody()
    with public_folder(steps()) as (command, _):
        os.chown("steps", 65533, -1)
        os.chmod("steps", 0o4755)
        execute(*user, command, "run", "-o", "out", "--", "sh", "-c", "./steps create=ran; true")
        if Path("ran").stat().st_uid != 65533:
            pytest.skip("setuid has no effect here")
        assert "started steps (not measurable)" in report()["warnings"][0]


@pytest.mark.parametrize("way", EXECS + CHILDREN)
def test_a_program_that_can_be_entered_gets_its_words_and_no_blame(way):
    path = "printenv" if "p" in way.removeprefix("posix_spawn") else "/usr/bin/printenv"
    done = rankstat("run", "-q", "-o", "out", "--", starter(), way, path, "GIVEN",
                    env={"GIVEN": 0})
    assert done.stdout.split()[0] == str(int(way in WITH_ENVIRONMENT))
    assert report()["warnings"] == []


@pytest.mark.parametrize("way", ["execv", "execlp", "vfork+execv", "posix_spawn"])
def test_a_start_that_fails_keeps_its_errno_and_is_no_program(way):
    bare = execute(starter(), way, "./absent", "word", status=None)
    done = rankstat("run", "-q", "-o", "out", "--", starter(), way, "./absent", "word",
                    status=bare.returncode)
    assert done.stdout == bare.stdout and ("No such file" in done.stdout or way == "vfork+execv")
    assert not any("not measurable" in warning for warning in report()["warnings"])


def test_bad_pointers_keep_their_errno_and_a_spawned_child_is_known_before_its_signal():
    done = rankstat("run", "-q", "-o", "out", "--", program("programs/odd_starts.c"),
                    static_steps())
    assert list(map(int, done.stdout.split())) == [errno.EFAULT, errno.EFAULT, errno.EINVAL, 0]


@pytest.mark.parametrize("way", ["posix_spawn", "posix_spawnp"])
def test_spawning_a_file_that_is_no_program_still_fails(way):
    Path("text").write_text("echo ran\n")
    Path("text").chmod(0o755)
    done = rankstat("run", "-q", "-o", "out", "--", starter(), way, "./text", "word")
    assert done.stdout == "Exec format error\n"


@pytest.mark.parametrize("start", ["os.system({command!r})", "os.popen({command!r}).read()",
                                   "subprocess.run({command!r}.split())",
                                   "subprocess.run(['./script'])"])
def test_by_way_of_a_shell_python_or_a_scripts_first_line(start):
    Path("script").write_text("#!./steps exit=0\n")
    Path("script").chmod(0o755)
    Path("steps").symlink_to(static_steps())
    code = "import os, subprocess; " + start.format(command="./steps touch=1")
    (warning,) = measure(sys.executable, "-c", code)["warnings"]
    assert f"{'script' if 'script' in start else 'steps'} (not measurable)" in warning


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_one_static_rank_among_others(mpi):
    found = measure(*mpirun(1, mpi), steps(), LINGER, ":", "-np", 1, static_steps(), ":", "-np", 1,
                    steps())
    (warning,) = found["warnings"]
    assert warning.startswith("rank 1:") and "static" in warning and found["status"] == "partial"


def test_a_rank_whose_child_is_static_has_no_imbalance_and_only_a_least_peak_memory():
    found = measure(*mpirun(1), steps(), "burn=900", ":", "-np", 1, "sh", "-c", '"$@"; true', "sh",
                    static_steps(), "burn=200")
    assert found["job"]["metrics"]["imbalance"] is None
    assert "imbalance" not in [finding["kind"] for finding in found["findings"]]
    assert "not fully measured" in " ".join(found["unchecked"])
    assert "not measurable" in reasons(found, "mpi_time_s")[0]
    assert found["ranks"][1]["estimated"]["peak_memory_bytes"].startswith("at least")
    assert "peak_memory_bytes" not in found["ranks"][0]["estimated"]


@pytest.mark.parametrize("mpi, shell", list(zip(MPIS, ["sh", "bash", "sh"])))
def test_a_launch_of_static_ranks_beside_others(mpi, shell):
    launch = " ".join(map(str, launcher(mpi, 2)))
    found = measure(shell, "-c", f"{launch} {steps()} {LINGER}; "
                                 f"{launch} {static_steps()} {LINGER}; "
                                 f"{launch} {steps()} {LINGER}; {launcher(mpi, 1)[0]} --version")
    (warning,) = found["warnings"]
    assert "only 2 of the command's 3 launches" in warning and "static" in warning
    assert (found["status"], len(found["ranks"])) == ("partial", 4)


def test_a_program_that_needs_no_launcher_does_not_stand_in_for_a_launch():
    launch = " ".join(mpirun(1, "mpich"))
    found = measure("sh", "-c", f"{launch} {steps()} {LINGER}; {steps('mpich')}; "
                                f"{launch} {static_steps()} {LINGER}")
    (warning,) = found["warnings"]
    assert "only 1 of the command's 2 launches" in warning
