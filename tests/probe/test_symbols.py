"""A process sees the symbols that it would see bare, however and whenever it loads a library."""
import platform
import shutil
from pathlib import Path

import pytest

from differential import check_same_every_way, check_same_job
from mpi_support import QUICK_START, build, declared, launcher, totals, under_each_mpi
from profiles import rows, run
from support import TESTS, execute, program, report, tool

SHARED_OBJECT = ("-shared", "-fPIC")
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def host():
    return program("programs/plugin_host.c")


@under_each_mpi
@pytest.mark.parametrize("flags, linking", [("n", "-fno-plt"), ("", "-Wl,-z,lazy"),
                                            ("ng", "-Wl,-z,now"), ("d", "-Wl,-z,lazy")])
def test_a_plugin_finds_only_the_calls_that_its_mpi_has_and_all_are_counted(flags, linking, mpi):
    plugin = build("plugin_mpi.c", mpi, *SHARED_OBJECT, linking)
    lines, reports = check_same_job(*launcher(mpi, 2), host(), f"{flags}:{plugin}", env=QUICK_START)
    assert f"{int('MPI_Allreduce_c' in declared(mpi))} libmpi" in " ".join(lines)
    assert lines.count("2") == 2
    for rank in [rank for found in reports for rank in found["ranks"]]:
        assert totals(rank) == {"Allreduce": (1, 4, 4)} and rank["mpi"]["MPI_Init"]["calls"] == 1
        (thread,) = [thread for thread in rank["threads"] if thread["role"] == "pthread"]
        assert 3000 <= thread["metrics"]["page_faults"] < 3100


@pytest.mark.parametrize("call", ["MPI_Barrier", "GOMP_barrier", "PAPI_hl_stop"])
def test_a_plugin_whose_library_is_absent_fails_to_load_as_it_would(call):
    execute("cc", *SHARED_OBJECT, "-xc", "-", "-o", "lacking.so",
            input=f"void {call}(void); void unused(void) {{ {call}(); }}")
    assert check_same_every_way(host(), "n:./lacking.so")[1] == (
        f"./lacking.so: undefined symbol: {call}\n0 0\n")


def plugin_with_own_libgomp(name):
    """As in a Python wheel. Gives the runtime and the plugin."""
    runtime = f"./libgomp-{name}.so.1"
    shutil.copy(execute("cc", "-print-file-name=libgomp.so.1").stdout.strip(), runtime)
    execute(tool("patchelf", "patchelf"), "--set-soname", Path(runtime).name, runtime)
    source = TESTS / "programs/plugin_sum.c"
    execute("cc", "-O1", "-fopenmp", "-fPIC", f"-DNAME={name}", "-c", source, "-o", f"{name}.o")
    execute("cc", "-shared", f"{name}.o", runtime, f"-Wl,-rpath,{Path.cwd()}", "-o", f"{name}.so")
    return runtime, f"./{name}.so"


def calls_by_region(directory="out"):
    return {region["name"].split(".")[0]: region["calls"]
            for region in report(directory)["job"]["regions"]}


@pytest.mark.parametrize("flags", ["nc", "c", "dc"])
def test_a_plugin_at_the_address_of_a_closed_one_has_its_own_runtime_and_regions(flags):
    (runtime_a, first), (runtime_b, other) = map(plugin_with_own_libgomp, ["first", "other"])
    loads = [f"n:{runtime_a}", f"n:{runtime_b}", *[f"{flags}:{each}" for each in
                                                   [first, other, first]]]
    assert check_same_every_way(host(), *loads, env=PASSIVE)[1] == "499500\n" * 3 + "0 0\n"
    assert calls_by_region() == {"first": 2, "other": 1}


@pytest.mark.parametrize("flags", ["", "d", "n", "nd"])
def test_with_a_global_runtime_too_a_plugin_gets_the_one_that_the_loader_chooses(flags):
    (runtime, _), (_, plugin) = map(plugin_with_own_libgomp, ["first", "other"])
    assert check_same_every_way(host(), f"ng:{runtime}", f"{flags}:{plugin}",
                                env=PASSIVE)[1] == "499500\n1 0\n"


def test_a_call_whose_library_comes_after_the_caller_is_counted():
    source = TESTS / "programs/plugin_sum.c"
    execute("cc", "-fopenmp", "-fPIC", "-Dwork=later", "-c", source, "-o", "sum.o")
    execute("cc", "-shared", "-Wl,-z,lazy", "sum.o", "-o", "sum.so")
    execute("cc", *SHARED_OBJECT, "-xc", "-", "-o", "user.so",
            input="long later(void); long work(void) { return later(); }")
    loads = ["g:./sum.so", "g:libgomp.so.1", ":./user.so"]
    assert check_same_every_way(host(), *loads, env=PASSIVE)[1] == "499500\n1 0\n"
    assert calls_by_region() == {"sum": 1}


def test_a_plugin_that_binds_lazily_keeps_to_one_runtime_when_another_becomes_global():
    (runtime, _), (_, plugin) = map(plugin_with_own_libgomp, ["first", "other"])
    assert check_same_every_way(host(), f"w:{plugin}", f"g:{runtime}", f":{plugin}",
                                env=PASSIVE)[1] == "499500\n1 0\n"


def test_a_closed_library_whose_call_was_wrapped_is_unloaded():
    execute("cc", *SHARED_OBJECT, "-xc", "-", "-o", "stub.so",
            input="static int calls; int MPI_Barrier(int comm) { return ++calls; }")
    execute("cc", *SHARED_OBJECT, "-Wl,-z,lazy,--no-as-needed", "./stub.so", "-xc", "-", "-o",
            "user.so", input="int MPI_Barrier(int); long work(void) { return MPI_Barrier(0); }")
    assert check_same_every_way(host(), "c:./user.so", "c:./user.so")[1] == "1\n1\n0 0\n"


def test_a_child_that_is_forked_during_a_dlopen_can_use_the_loader():
    """So many references keep the probe at work for some milliseconds."""
    execute("cc", *SHARED_OBJECT, "-xc", "-", "-o", "large.so", input="""#include <unistd.h>
        extern int is_relocated;
        void *table[300000] = { [0 ... 299999] = read };
        static void *resolve(void) { is_relocated = 1; return table; }
        static void resolved(void) __attribute__((ifunc("resolve")));
        void use(void) { resolved(); }""")
    assert check_same_every_way(program("programs/fork_during_dlopen.c", "-ldl", "-rdynamic"),
                                "./large.so") == (0, "0\n", "")


def test_a_plugin_is_told_from_an_earlier_one_at_its_place_beside_another_namespace():
    """A namespace of three objects takes six from glibc's count of those that were unloaded."""
    folder = Path("x" * 200)  # names so long are given the same memory again
    folder.mkdir()
    for name in [*map(str, range(19)), f"{folder}/a"]:
        execute("cc", *SHARED_OBJECT, "-xc", "-", "-o", f"{name}.so", input="int unused;")
    execute("cc", *SHARED_OBJECT, "-xc", "-", "-o", f"{folder}/b.so", input="""#include <unistd.h>
        long work(void) { return access("0.so", F_OK); }""")
    execute("cc", "-xc", "-", "-o", "host", "-ldl", "-D_GNU_SOURCE", input=f"""#include <dlfcn.h>
        #include <stdio.h>
        void *load(int i) {{ char s[16]; sprintf(s, "./%d.so", i); return dlopen(s, RTLD_NOW); }}
        int main(void) {{
            void *others[5];
            for (int i = 0; i < 14; i++) load(i);
            void *earlier = dlopen("{folder}/a.so", RTLD_NOW);
            for (int i = 0; i < 5; i++) others[i] = load(14 + i);
            dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW);
            for (int i = 5; i-- > 0;) dlclose(others[i]);
            dlclose(earlier);
            return ((long (*)(void))dlsym(dlopen("{folder}/b.so", RTLD_NOW), "work"))(); }}""")
    run("./host")
    assert [row["metadata_calls"] for row in rows("file") if row["path"].endswith("/0.so")] == [1]


def test_a_program_may_use_names_of_libc_that_the_standard_leaves_it():
    execute("cc", "-std=c11", "-rdynamic", "-xc", "-", "-o", "own", input="""#include <stdio.h>
        int poll[4], socket;
        void connect(void) { socket++; }
        int main(void) { connect(); printf("%d\\n", socket + poll[1]); return 0; }""")
    assert check_same_every_way("./own") == (0, "1\n", "")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names a version of x86-64's glibc")
def test_a_program_linked_with_the_old_posix_spawn_keeps_it():
    Path("script").write_text("echo ran\n")  # only the old one hands this to a shell
    Path("script").chmod(0o755)
    execute("cc", "-xc", "-", "-o", "old", input="""#include <spawn.h>
        #include <sys/wait.h>
        __asm__(".symver posix_spawn,posix_spawn@GLIBC_2.2.5");
        int main(int argc, char **argv, char **environment) {
            int code = posix_spawn(0, "./script", 0, 0, argv, environment);
            wait(0);
            return code; }""")
    assert check_same_every_way("./old") == (0, "ran\n", "")


def test_a_fixed_address_program_that_takes_a_calls_address():
    Path("a.c").write_text("#include <mpi.h>\nint main(void) { int (*volatile wait)(MPI_Comm) = "
                           "MPI_Barrier; MPI_Init(0, 0); wait(MPI_COMM_WORLD); "
                           "MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }")
    execute(tool("mpicc.mpich", "libmpich-dev"), "-fno-pic", "-no-pie", "-Wl,--hash-style=sysv",
            "a.c", "-o", "a")
    _, reports = check_same_job(*launcher("mpich", 1), "./a")
    assert [totals(found["ranks"][0]) for found in reports] == [{"Barrier": (2, 0, 0)}] * 2


def test_the_address_of_a_function_of_libc_is_the_same_after_dlopen_and_in_the_plugin():
    Path("plugin.c").write_text("#include <unistd.h>\nvoid *own(void) { return close; }\n")
    Path("host.c").write_text("""
        #include <dlfcn.h>
        #include <stdio.h>
        #include <unistd.h>
        __attribute__((noinline)) static void *now(void) { __asm__ volatile(""); return close; }
        int main(void)
        {
            void *before = now(), *(*own)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "own");
            printf("%d %d", before == now(), before == own());
        }""")
    execute("cc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so")
    execute("cc", "-pie", "-fPIE", "host.c", "-o", "host", "-ldl")
    assert check_same_every_way("./host") == (0, "1 1", "")
