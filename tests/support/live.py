"""Jobs that a test meets while they run. Every wait is for a state, and none for a time."""
import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import tempfile
import termios
import time
from pathlib import Path

import pytest

from support import ENVIRONMENT, PROBE, RANKSTAT, execute, isolated, rankstat, tool

RUN = [RANKSTAT, "run", "-q", "-o", "out", "--"]
NOBODY = 65534


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def until_report(condition, directory="out"):
    def look():
        done = rankstat("report", directory, "--format", "json", status=None)
        return done.returncode == 0 and condition(found := json.loads(done.stdout)) and found
    return until(look)


@contextlib.contextmanager
def highest_priority():
    """For the jobs that start meanwhile, where that is permitted."""
    before = os.getpriority(os.PRIO_PROCESS, 0)
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, -20)
    try:
        yield
    finally:
        os.setpriority(os.PRIO_PROCESS, 0, before)


def undisturbed(measure):
    """The report of `measure`, which writes "out", in a try that had the CPUs to itself."""
    for _ in range(4):
        shutil.rmtree("out", ignore_errors=True)
        with highest_priority():
            measure()
        found = json.loads(rankstat("report", "out", "--format", "json").stdout)
        queued_share = sum(rank["threads"][0].get("queued_ns", 0) / rank["threads"][0]["wall_ns"]
                           for path in Path("out").glob("run-1/node-*.json")
                           for rank in json.loads(path.read_text())["ranks"])
        kinds = {each["kind"] for each in found["findings"]}
        if queued_share < 0.09 and not kinds & {"busy_node", "oversubscribed"}:
            return found
    return pytest.skip("other programs kept taking the job's CPUs")


def processes(folder="."):
    """The name and arguments, by pid, of each live process that was started from this folder."""
    mark, found = f"STARTED_IN={Path(folder).resolve()}".encode(), {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
    return found


def agents(folder="."):
    return [pid for pid, words in processes(folder).items() if "--agent" in words]


def marked(env=None):
    return {**(env or {}), "STARTED_IN": Path.cwd().resolve()}


def take_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextlib.contextmanager
def started(*command, env=None, terminal=None):
    """Whatever is left of the command afterwards is killed."""
    folder = Path.cwd()
    with open("stderr", "a") as errors, subprocess.Popen(
            [str(word) for word in command], env={**ENVIRONMENT, **isolated(marked(env))},
            stdin=terminal or subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors,
            start_new_session=True, preexec_fn=terminal and take_terminal) as job:
        try:
            yield job
        finally:
            for pid in processes(folder):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def as_nobody():
    if os.geteuid() != 0:
        pytest.skip("only root can be a second user")
    words = [tool("setpriv", "util-linux"), f"--reuid={NOBODY}", f"--regid={NOBODY}",
             "--clear-groups"]
    if execute(*words, "true", status=None).returncode:
        pytest.skip("this system has no second user")
    return words


def pid_namespace(*options):
    """The words that make a command process 1 of a new one."""
    words = ["unshare", *["-Ur"] * (os.geteuid() != 0), "--pid", "--fork", *options]
    if execute(*words, "true", status=None).returncode:
        pytest.skip("this user may not make PID namespaces")
    # In a container, whose filter process 1 cannot compare with its parent's.
    is_filtered = "\nSeccomp:\t2" in Path("/proc/self/status").read_text()
    return ["env", "RANKSTAT_SAFE_FILTERS=9"] * is_filtered + words


def without_aslr(sanitized):
    """Older sanitizers cannot start under the wider randomisation of newer kernels."""
    words = [tool("setarch", "util-linux"), "-R", sanitized]
    if execute(*words, "touch", status=None).returncode:
        pytest.skip("this sanitizer does not run here")
    return words


@contextlib.contextmanager
def public_folder(*programs):
    """Enters a folder that any user may use, with copies of the installation and `programs`."""
    prefix = Path(os.path.commonpath([RANKSTAT, PROBE]))
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copytree(prefix, Path(folder, "prefix"), symlinks=True)
        for program in programs:
            shutil.copy(program, folder)
        before = Path.cwd()
        os.chdir(folder)
        try:
            yield (Path(folder, "prefix", path.relative_to(prefix)) for path in (RANKSTAT, PROBE))
        finally:
            os.chdir(before)
