"""Seccomp filters, and containers with an older glibc or a PID namespace."""
import os
import re
import shutil
from pathlib import Path

import pytest

from differential import AS_A_RANK, check_same_every_way, installation, outcome
from live import RUN, as_nobody, pid_namespace, public_folder, until
from support import (BUILD, PROBE, RANKSTAT, SOURCE, TESTS, execute, measure, mpirun, preloaded,
                     program, report, steps, tool)

FAULTS = ["-e", "page-faults"]


def sandboxed(*flags):
    built = program("programs/sandboxed.c", *flags)
    if outcome(built, "prctl", "errno", "reboot")[0] == 77:
        pytest.skip("this kernel has no seccomp filters")
    return built


@pytest.mark.parametrize("how, action, call", [
    ("prctl", "kill", "socket"), ("syscall", "trap", "socket"), ("syscall", "kill", "getrusage"),
    ("prctl", "kill", "most"), ("prctl", "errno", "socket")])
def test_a_program_that_forbids_itself_system_calls_ends_as_it_would(how, action, call):
    assert check_same_every_way(sandboxed(), how, action, call) == (3, "result 42\n", "")
    (rank,) = report()["ranks"]
    assert (rank["ending"], rank["exit_status"]) == ("exited", 3)


@pytest.mark.parametrize("call", ["socket", "reboot"])
def test_threads_are_still_counted_under_a_filter_that_allows_it(call):
    (rank,) = measure(sandboxed(), "prctl", "kill", call, options=FAULTS, status=3)["ranks"]
    assert rank["threads"][1]["role"] == "pthread"
    assert 2000 <= rank["threads"][1]["counts"]["page-faults"] < 2100


def test_a_program_that_starts_under_a_filter_is_not_ended_by_the_probe():
    command = [sandboxed(), "prctl", "kill", "socket"]
    assert check_same_every_way(*command, "sh", "-c", "/bin/echo ran; exit 5") == (5, "ran\n", "")
    # Where no probe saw the filter being installed.
    assert outcome(*command, "env", f"LD_PRELOAD={PROBE}", "sh", "-c", "/bin/echo ran; exit 5",
                   env={**AS_A_RANK, "RANKSTAT_OUTPUT": "unseen"}) == (5, "ran\n", "")


def test_a_filter_against_new_processes_does_not_end_the_next_program():
    assert check_same_every_way(sandboxed(), "prctl", "kill", "clone", "/bin/echo",
                                "ran") == (0, "ran\n", "")


def own_calls(*command):
    execute(tool("strace", "strace"), "-f", "-n", "-o", "trace", *command)
    return ",".join(set(re.findall(r"^\d+ +\[ *(\d+)\]", Path("trace").read_text(), re.M)))


SLURM_TASK = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_PTY_PORT": 1}


@pytest.mark.parametrize("way", [{}, AS_A_RANK, {**AS_A_RANK, **SLURM_TASK}, "run"], ids=str)
@pytest.mark.parametrize("starter", [[], ["sh", "-c", "/bin/true; /bin/true"]])
def test_an_unseen_filter_that_allows_only_the_programs_own_calls(way, starter):
    """The shell may start its children by vfork, so clone is not among them."""
    command = starter or ["/bin/true"]
    sandbox = [sandboxed("-static"), "prctl", "kill", own_calls(*command)]
    if way == "run":
        execute(*RUN, "sh", "-c", '"$@"; echo $? >status', "sh", *sandbox, *command)
        assert Path("status").read_text() == "0\n"
    else:
        assert outcome(*sandbox, *command, env={**preloaded(OUTPUT="out"), **way}) == (0, "", "")


def test_a_filter_on_a_whole_container_is_tried_too():
    sandbox = [*pid_namespace("--mount-proc"), sandboxed("-static"), "prctl", "kill", "socket"]
    assert outcome(*sandbox, "sh", "-c", f"LD_PRELOAD={PROBE} /bin/echo ran; exit 5",
                   env={**AS_A_RANK, "RANKSTAT_OUTPUT": "out"}) == (5, "ran\n", "")


def test_a_filter_is_noticed_in_a_member_of_many_groups():
    if os.geteuid() != 0:
        pytest.skip("only root can join groups")
    groups = ",".join(str(10 ** 6 + number) for number in range(1000))
    assert outcome(tool("setpriv", "util-linux"), "--groups", groups, sandboxed("-static"), "prctl",
                   "kill", "socket", "/bin/true", env={**preloaded(OUTPUT="out"), **AS_A_RANK}
                   ) == (0, "", "")


@pytest.mark.parametrize("linking, starter, variables", [
    ([], [], {}),
    (["-static"], ["sh", "-c", f'LD_PRELOAD={PROBE} "$@"; exit', "sh"], {"LD_PRELOAD": ""}),
    (["-static"], [], {"RANKSTAT_SAFE_FILTERS": 9})], ids=["seen", "shared", "vouched for"])
def test_a_harmless_filter_that_can_be_known_costs_nothing(linking, starter, variables):
    execute(sandboxed(*linking), "prctl", "kill", "reboot", *starter, steps(), "touch=3000",
            env={**preloaded(OUTPUT="out"), **AS_A_RANK, **variables})
    assert report()["job"]["metrics"]["page_faults"] >= 3000


def test_an_orphan_is_measured_under_a_filter_that_was_tried():
    execute(sandboxed("-static"), "prctl", "kill", "reboot", *RUN, "sh", "-c",
            f"( (sleep 0.1; exec {steps()} touch=3000 create=done) &); {steps()} await=done")
    found = report()
    assert found["status"] == "complete" and found["job"]["metrics"]["page_faults"] >= 3000


def perl_under_filter(call, statements):
    """Perl takes its environment for its own memory."""
    prctl, number = {"x86_64": (157, {"reboot": 169, "socket": 41}),
                     "aarch64": (167, {"reboot": 142, "socket": 198})}[os.uname().machine]
    return [tool("perl", "perl"), "-e",
            f"$ENV{{A}} = 1; $code = pack('(SCCL)*', 32,0,0,0, 21,0,1,{number[call]}, "
            "6,0,0,0x80000000, 6,0,0,0x7fff0000); $filter = pack('S x6 p', 4, $code); "
            f"syscall({prctl}, 38, 1, 0, 0, 0); syscall({prctl}, 22, 2, $filter) and die; "
            + statements]


@pytest.mark.parametrize("call", ["reboot", "socket"])
def test_a_program_that_manages_its_environment_may_install_a_filter(call):
    sandboxed()
    command = perl_under_filter(call, "$ENV{B} = 2; delete $ENV{LD_PRELOAD}; print 'ran'")
    assert check_same_every_way(*command) == (0, "ran", "")


def test_a_harmless_filter_is_vouched_for_in_an_environment_of_the_programs_own():
    sandboxed()
    found = measure(*perl_under_filter("reboot", f"exec '{steps()}', 'touch=3000'"))
    assert found["status"] == "complete" and found["job"]["metrics"]["page_faults"] >= 3000


def test_a_filter_that_is_vouched_for_is_still_tried():
    assert outcome(sandboxed("-static"), "prctl", "kill", "socket", "/bin/echo", "ran", env={
        **preloaded(OUTPUT="out", SAFE_FILTERS=9), **AS_A_RANK}) == (0, "ran\n", "")


def test_a_child_under_a_filter_keeps_its_other_preloads():
    sandboxed()
    command = perl_under_filter("socket", f"$ENV{{LD_PRELOAD}} = '{PROBE} libm.so.6'; "
                                "exec 'printenv', 'LD_PRELOAD'")
    assert outcome(*command, env=preloaded(OUTPUT="out")) == (0, "libm.so.6\n", "")


def test_the_auxiliary_vector_still_follows_the_environment():
    Path("walk.c").write_text("int main(int argc, char **argv, char **envp)\n"
                              "{ return envp != argv + argc + 1; }\n")
    execute("cc", "walk.c", "-o", "walk")
    execute(sandboxed("-static"), "prctl", "kill", "reboot", *RUN, "./walk")
    assert report()["status"] == "complete"


def test_ranks_under_a_filter_that_fails_its_trial_are_told_once():
    done = execute(sandboxed("-static"), "prctl", "kill", "getrusage", *mpirun(2, "mpich"),
                   steps("mpich"), "barrier", env=preloaded(OUTPUT="out"))
    assert done.stderr == "rankstat: not measuring: a seccomp filter forbids its system calls\n"


def test_a_rank_that_waits_for_work_out_of_sight_is_not_called_idle():
    network_namespace()
    kept = [word for path in (PROBE.parent, steps()) for word in ("--ro-bind", path, path)]
    found = measure(tool("bwrap", "bubblewrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--proc",
                    "/proc", "--tmpfs", "/tmp", *kept, "--unshare-all", steps(), "burn=1200")
    assert found["status"] == "partial" and found["job"]["metrics"].get("idle_time_s") is None
    assert "idle" not in [finding["kind"] for finding in found["findings"]]


def test_the_trial_of_a_filter_is_no_error_to_valgrind():
    sandbox = [sandboxed("-static"), "prctl", "kill", "reboot"]
    done = execute(*sandbox, *RUN, tool("valgrind", "valgrind"), "-q", "/bin/echo", "ran")
    assert done.stdout == "ran\n" and "==" not in done.stderr


def test_ranks_under_an_unknown_filter_are_told_once_how_to_be_measured():
    job = [*mpirun(2), sandboxed("-static"), "prctl", "kill", "reboot", steps("openmpi"), "barrier"]
    told = execute(*RUN, *job, status=125).stderr
    ((name, value),) = re.findall(r"set (RANKSTAT_\w+)=(\d+)", told)
    shutil.rmtree("out")
    assert "set RANKSTAT" not in execute(*RUN, *job, env={name: value}).stderr
    assert [rank["mpi"]["MPI_Barrier"]["calls"] for rank in report()["ranks"]] == [1, 1]


def test_a_process_that_forbids_debugging_is_counted():
    user = as_nobody()
    with public_folder(program("programs/hazards.c")) as (command, _):
        execute(*user, command, "run", *FAULTS, "-o", "out", "--", "./hazards", "forbid-debugging")
        _, thread = report()["ranks"][0]["threads"]
    assert 10 <= thread["counts"]["page-faults"] < 30


@pytest.mark.parametrize("agent", ["outside", "inside", "inside, with the outer /proc"])
def test_counts_and_calls_in_a_pid_namespace(agent):
    job = [*mpirun(2, "mpich"), steps("mpich"), "threads=2", "barrier"]
    wrapper = pid_namespace(*["--mount-proc"] * ("outer" not in agent))
    if agent == "outside":
        found = measure(*wrapper, *job, options=FAULTS)
    else:
        execute(*wrapper, RANKSTAT, "run", *FAULTS, "-o", "out", "--", *job,
                env={"UCX_POSIX_USE_PROC_LINK": "n"})
        found = report()
    assert (found["status"], len(found["ranks"])) == ("complete", 2)
    for rank in found["ranks"]:
        own = [each["counts"]["page-faults"] for each in rank["threads"]
               if each["role"] == "pthread"]
        assert rank["mpi"]["MPI_Barrier"]["calls"] == 1
        assert len(own) == 2 and all(10 <= count <= 20 for count in own)


def test_ranks_in_a_pid_namespace_each():
    rank = [*pid_namespace("--mount-proc"), "env", f"LD_PRELOAD={PROBE}", "sh", "-c",
            f"exec {steps()} touch=3000 create=had-$PMIX_RANK await=had-1"]
    execute("sh", "-c", 'PMIX_RANK=0 "$@" & until [ -e had-0 ]; do sleep 0.02; done; '
            'PMIX_RANK=1 "$@"; wait', "sh", *rank,
            env={"PMIX_NAMESPACE": "one", "RANKSTAT_OUTPUT": "out",
                 "RANKSTAT_EVENTS": "page-faults"})
    assert [rank["counts"]["page-faults"] // 500 for rank in report()["ranks"]] == [6, 6]


def network_namespace():
    words = ["unshare", "--map-root-user", "--net", "--mount"]
    if execute(*words, "true", status=None).returncode:
        pytest.skip("this user may not make network namespaces")
    return words


@pytest.mark.alone
@pytest.mark.parametrize("options", [[], ["--pid", "--fork", "--mount-proc"]])
@pytest.mark.parametrize("user", [list, as_nobody])
def test_work_in_a_network_namespace_counts_once(options, user):
    sockets = set(Path("/tmp").glob(".rankstat-*"))
    with public_folder(steps()) as (command, _):
        execute(*user(), command, "run", *FAULTS, "-o", "out", "--", *network_namespace(), *options,
                "./steps", "touch=5000", "burn=300")
        found = report()
    assert (found["status"], len(found["ranks"])) == ("complete", 1)
    assert 5000 <= found["job"]["counts"]["page-faults"] < 5600
    assert 0.3 <= found["job"]["metrics"]["cpu_time_s"] < 0.45
    until(lambda: set(Path("/tmp").glob(".rankstat-*")) <= sockets)


def test_an_orphan_that_its_own_tmp_cuts_off_makes_the_report_partial():
    execute(*RUN, *network_namespace(), "sh", "-c",
            "mount -t tmpfs none /tmp; (i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done) &")
    found = report()
    assert found["status"] == "partial" and "does not share /tmp" in found["warnings"][0]


def test_the_probe_needs_no_glibc_newer_than_2_17():
    listing = execute(tool("objdump", "binutils"), "-p", PROBE).stdout
    versions = re.findall(r"GLIBC_(\S+)", listing)
    assert versions and all(re.fullmatch(r"2\.(\d|1[0-7])(\.\d+)?", each) for each in versions)


def old_system():
    """RHEL 8's glibc and kernel headers."""
    (root,) = installation("RANKSTAT_TEST_SYSROOT", "sysroot of glibc 2.28").glob("*/sysroot")
    return root


def build_for_old_system(source, *flags):
    root = old_system()
    (loader,) = root.glob("lib64/ld-linux*.so.*")
    execute("cc", f"--sysroot={root}", f"-B{root}/usr/lib64", "-D_GNU_SOURCE", source, "-o", "old",
            f"-I{TESTS}/programs", *flags, f"-L{root}/usr/lib64",
            f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{root}/lib64")
    assert f"{root}/lib64/libc.so" in execute(loader, "--list", "./old").stdout


def test_on_glibc_2_28_a_child_may_be_forked_while_the_loaders_lock_is_held():
    build_for_old_system(TESTS / "programs/fork_under_loader_lock.c", "-pthread")
    assert check_same_every_way("./old") == (0, "", "")


@pytest.mark.parametrize("threaded", [False, True])
def test_a_program_on_glibc_2_28_is_measured(threaded):
    Path("plain.c").write_text('#include "workload.h"\nint main(void) { touch_pages(3000); }\n')
    build_for_old_system(TESTS / "programs/steps.c" if threaded else "plain.c",
                         *["-pthread"] * threaded)
    found = measure("./old", "touch=3000", "threads=2", "fork=10", options=FAULTS)
    assert found["status"] == "complete" and found["job"]["counts"]["page-faults"] >= 3000
    assert len(found["ranks"][0]["threads"]) == (4 if threaded else 1)


def test_where_the_agent_cannot_run_the_job_does_and_is_told_once():
    """As in an image that lacks the agent's libraries."""
    prefix = RANKSTAT.parents[1]
    shutil.copytree(PROBE.parent, Path("copy", PROBE.parent.relative_to(prefix)), symlinks=True)
    Path("copy/bin").mkdir()
    shutil.copy("/bin/false", "copy/bin/rankstat")
    done = execute("sh", "-c", "echo $(/bin/echo data 2>&1); exit 5", status=5, env={
        **preloaded(OUTPUT="out"), **AS_A_RANK,
        "LD_PRELOAD": Path("copy", PROBE.relative_to(prefix)).absolute()})
    assert done.stdout == "data\n" and done.stderr.count("not measuring") == 1


def test_all_of_rankstat_compiles_on_rhel_8s_headers():
    root = old_system()
    flags = execute("make", "-s", "-C", BUILD, "print-cppflags", env={"MAKEFLAGS": ""}).stdout
    defines = [f'{name}="."' for name in re.findall(r"-DRS_\w+", flags)]
    machine = execute("cc", "-print-multiarch").stdout.strip()
    own = execute("cc", "-print-file-name=include").stdout.strip()
    execute("cc", "-std=c11", "-fsyntax-only", "-Wall", "-Werror", "-Wno-format-truncation",
            "-nostdinc", "-isystem", own, "-isystem", root / "usr/include", "-idirafter",
            "/usr/include", "-idirafter", f"/usr/include/{machine}", "-D_GNU_SOURCE", *defines,
            *[f"-I{each}" for each in (BUILD, BUILD / "src", SOURCE / "src", SOURCE / "include")],
            *SOURCE.glob("src/**/*.c"), timeout=600)
