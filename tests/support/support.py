"""What the tests share: the staged installation, compilers, launchers and reports."""
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
SOURCE = TESTS.parent
BUILD = Path(os.environ["BUILD_DIR"])
RANKSTAT = Path(os.environ["STAGED_BIN"]) / "rankstat"
PROBE = Path(os.environ["STAGED_LIB"]) / "librankstat.so"
DATA = Path(os.environ["STAGED_DATA"])
SHARED = Path(os.environ.get("RANKSTAT_TEST_SHARED", SOURCE.parent / "shared"))
SESSION = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("RANKSTAT_")},
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMP_NUM_THREADS": "1",
    # Or MPI_Init loads any OpenCL driver that is installed, with thousands of page faults.
    "OCL_ICD_VENDORS": os.devnull,
}


def tool(name, package):
    """The path of a program that a test cannot do without."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed (package {package})")


@functools.lru_cache(maxsize=None)
def working_papi():
    """The environment in which PAPI counts, also on a CPU that its libpfm4 does not know."""
    def why_off(env):
        listing = execute(tool("papi_component_avail", "papi-tools"), env=env, status=None).stdout
        return re.search(r"Name: +perf_event .*\n.*Disabled: (.*)", listing)
    if not why_off({}):
        return {}
    built = program("rigs/known_cpu.c", "-shared", "-fPIC")
    real = Path(execute("cc", "-print-file-name=libpfm.so").stdout.strip()).resolve()
    build_once(built.with_name("libpfm.so.4"), lambda output: execute(
        tool("patchelf", "patchelf"), "--add-needed", real, "--output", output, built))
    env = {"LD_LIBRARY_PATH": built.parent}
    if off := why_off(env):
        pytest.skip(f"PAPI's perf_event component is off: {off[1]}")
    return env


def shared(relative):
    """Vendors' files and recorded cases are not the project's to ship."""
    path = SHARED / relative
    return path if path.exists() else pytest.skip(f"../shared/{relative} is absent")


def mpi_tool(name, mpi="openmpi"):
    return tool(f"{name}.{mpi}", f"lib{mpi}-dev")


def mpirun(ranks, mpi="openmpi"):
    return [mpi_tool("mpirun", mpi), "-np", str(ranks)]


def isolated(variables):
    """Ranks whose launch has no name find their agent by the text of RANKSTAT_OUTPUT, so tests
    that run side by side must not share one. Only "./NAME" stays relative."""
    extra = {name: str(value) for name, value in (variables or {}).items()}
    if (output := extra.get("RANKSTAT_OUTPUT")) and not output.startswith("./"):
        extra["RANKSTAT_OUTPUT"] = os.path.abspath(output)
    return extra


def execute(*command, env=None, status=0, timeout=120, **options):
    """Runs a command to its end. `status` is the exit status it must have, or None for any."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], env={**ENVIRONMENT, **isolated(env)},
                          capture_output=True, encoding="utf-8", errors="surrogateescape",
                          timeout=timeout, **options)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


@contextlib.contextmanager
def locked(path):
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build_once(output, build):
    """Has `build(path)` make the file, unless a worker of this test session has done so."""
    output.parent.mkdir(parents=True, exist_ok=True)
    stamp, partial = (Path(f"{output}.{suffix}") for suffix in ("session", "partial"))
    with locked(f"{output}.lock"):
        if not stamp.exists() or stamp.read_text() != SESSION:
            build(partial)
            partial.replace(output)
            stamp.write_text(SESSION)
    return output


@functools.lru_cache(maxsize=None)
def program(source, *flags, compiler="cc"):
    """Compiles tests/SOURCE, once per test session."""
    variant = hashlib.sha1(repr((source, flags, compiler)).encode()).hexdigest()[:8]
    return build_once(BUILD / "test-programs" / variant / Path(source).stem, lambda output: execute(
        compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", TESTS / source, "-o", output, *flags,
        cwd=output.parent))


def mpi_program(source, *flags, mpi="openmpi"):
    return program(source, *flags, compiler=mpi_tool("mpicc", mpi))


def openmp_program(source, runtime, *flags, mpi=None):
    """Built by GCC for "libgomp", by clang for "libomp", or by GCC and run on it: "gcc+libomp"."""
    if mpi:
        flags += tuple(execute(mpi_tool("mpicc", mpi), "-show").stdout.split()[1:])
    if runtime == "libgomp":
        return program(source, "-fopenmp", *flags)
    clang = tool("clang", "clang")
    if execute(clang, "-fopenmp", "-xc", "-", "-o", os.devnull, input="int main(){}",
               status=None).returncode:
        pytest.skip("the package libomp-dev is not installed")
    if runtime == "libomp":
        return program(source, "-fopenmp", *flags, compiler=clang)
    return program(source, "-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5", *flags)


def rankstat(*arguments, **options):
    return execute(RANKSTAT, *arguments, **options)


def report(directory="out"):
    return json.loads(rankstat("report", directory, "--format", "json").stdout)


def measure(*command, options=(), **how):
    """The JSON report of `rankstat run OPTIONS -o out -- COMMAND`."""
    rankstat("run", *options, "-o", "out", "--", *command, **how)
    return report()


def fits_one_screen(summary):
    """A busy machine adds findings and caveats, which have limits of their own. The rest must leave
    room in 24 lines for a finding."""
    varying = ("What to fix", "Take care", "Estimates")
    blocks = [block for block in summary.strip().split("\n\n") if not block.startswith(varying)]
    return len("\n\n".join(blocks).splitlines()) <= 20


def loaded_by(*command, **how):
    """The paths of the libraries that any of its processes opened."""
    execute(tool("strace", "strace"), "-fz", "-o", "opened", "-e", "trace=openat", *command, **how)
    return re.findall(r'"(\S+/lib\S+\.so[.\d]*)"', Path("opened").read_text())


def steps(mpi=None):
    """The program that does what its arguments say: see programs/steps.c."""
    source = "programs/steps.c"
    return mpi_program(source, "-DWITH_MPI", mpi=mpi) if mpi else program(source, "-no-pie")


def breakpoints():
    """Nine events, of which the k-th counts (k + 1) x N after `steps calls=N`."""
    rows = [line.split() for line in execute("nm", steps()).stdout.splitlines()]
    address = {row[-1]: row[0] for row in rows}
    return [f"mem:0x{int(address[f'target_{k}'], 16):x}:x" for k in range(9)]


def preloaded(**variables):
    """The environment of a job that is measured with no `rankstat run`."""
    return {"LD_PRELOAD": PROBE, **{f"RANKSTAT_{name}": value for name, value in variables.items()}}


def reasons(found, what):
    """Why `what` is missing from a report."""
    return [entry["why"] for entry in found["missing"] if entry["what"] == what]


def two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    return cpus[:2] if len(cpus) > 1 else pytest.skip("this needs two CPUs")


def two_nodes():
    """The command that starts 4 ranks on two host names."""
    mpi_tool("mpirun")
    tool("ip", "iproute2")
    if execute("unshare", "-n" if os.geteuid() == 0 else "-Urn", "true", status=None).returncode:
        pytest.skip("this user may not make namespaces")
    return TESTS / "rigs/two-nodes"
