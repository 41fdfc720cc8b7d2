"""Builds rankstat for arm64 and runs it under a real PMU driver, in tests/rigs/pmu-vm.

There `instructions` is exact for each thread, and `cycles` is twice that.
"""
import json
import os
import shlex
import tempfile
from pathlib import Path

import pytest

from support import BUILD, SOURCE, TESTS, execute, tool

RIG = TESTS / "rigs/pmu-vm"
HOME = BUILD / "vm"
MPIRUN = "mpirun --oversubscribe --bind-to none --mca btl self,vader --mca mpi_yield_when_idle 1"


class Machine:
    def __init__(self, sysroot):
        self.sysroot = sysroot
        self.compiler = ["aarch64-linux-gnu-gcc", f"--sysroot={sysroot}"]

    def install_rankstat(self):
        build = HOME / "build"
        build.mkdir(parents=True, exist_ok=True)
        if not (build / "Makefile").exists():
            execute(SOURCE / "configure", "--host=aarch64-linux-gnu", "--enable-werror",
                    f"--with-sysroot={self.sysroot}", f"--prefix={HOME}/install", "CFLAGS=-O2",
                    "CC=" + " ".join(self.compiler), f"PKG_CONFIG_SYSROOT_DIR={self.sysroot}",
                    f"PKG_CONFIG_LIBDIR={self.sysroot}/usr/lib/aarch64-linux-gnu/pkgconfig",
                    cwd=build)
        execute("make", f"-j{os.cpu_count()}", "install", cwd=build, env={"MAKEFLAGS": ""},
                timeout=900)

    def compile(self, source, name, *flags):
        headers = f"{self.sysroot}/usr/lib/aarch64-linux-gnu/openmpi/include"
        execute(*self.compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{headers}",
                TESTS / source, "-o", HOME / "install/bin" / name, *flags)

    def compile_marked(self, source, name):
        prefix = HOME / "install"
        self.compile(source, name, f"-I{prefix}/include", f"-I{SOURCE}/src", f"-L{prefix}/lib",
                     f"-Wl,-rpath,{prefix}/lib", "-lrankstat")

    def shell(self, *lines, **rig):
        """Runs shell code in one boot, in a new folder, and gives that folder."""
        folder = Path(tempfile.mkdtemp(dir=HOME))
        start = ["set -e", f"cd {shlex.quote(str(folder))}", "chmod 777 .",
                 f"export PATH={shlex.quote(str(HOME))}/install/bin:$PATH OMP_WAIT_POLICY=passive"]
        execute(RIG, "run", HOME, "bash", "-c", "\n".join([*start, *lines]), timeout=700,
                env={"PMU_VM_TIMEOUT": 600, **rig})
        return folder

    def measure(self, jobs, **rig):
        """Runs each NAME: "ARGUMENTS of rankstat run" in one boot, and gives the reports by name.

        A job may be a pair, whose first part is shell code that goes before `rankstat`.
        """
        lines = []
        for name, job in jobs.items():
            before, arguments = job if isinstance(job, tuple) else ("", job)
            lines += [f"{before} rankstat run -o {name} {arguments.replace('MPIRUN', MPIRUN)}",
                      f"rankstat report {name} --format json -o {name}.json",
                      f"rankstat report {name} -o {name}.txt"]
        # A busy host can hold up the guest's agent, and counts are then rightly missing.
        for _ in range(3):
            folder = self.shell(*lines, **rig)
            if not any("agent was stalled" in path.read_text() for path in folder.glob("*.json")):
                break
        return {name: {**json.loads((folder / f"{name}.json").read_text()),
                       "text": (folder / f"{name}.txt").read_text()} for name in jobs}


@pytest.fixture(scope="session")
def vm():
    tool("qemu-system-aarch64", "qemu-system-arm")
    tool("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
    execute(RIG, "setup", timeout=900)
    machine = Machine(execute(RIG, "sysroot").stdout.strip())
    machine.install_rankstat()
    machine.compile("programs/steps.c", "steps")
    machine.compile("programs/steps.c", "mpi-steps", "-DWITH_MPI", "-lmpi")
    machine.compile("pmu/loops.c", "loops", "-fopenmp", "-lmpi")
    return machine
