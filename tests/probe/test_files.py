"""Files: exact calls and bytes by every means, and no harm to the program."""
import json
import os
import re
import resource
import sys
from pathlib import Path

import pytest

from differential import check_same_every_way
from live import RUN
from mpi_support import QUICK_START, build, launcher
from rows import MIB, file_user, files, rows
from support import execute, mpi_program, preloaded, rankstat, report, tool

AMOUNTS = ("opens", "reads", "bytes_read", "writes", "bytes_written")


def why_estimated(name):
    found = json.loads(rankstat("report", "out", "--by", "file", "--format", "json").stdout)["rows"]
    return next(row["estimated"] for row in found if Path(row["path"]).name == name)


def amounts(row):
    return [row[name] for name in AMOUNTS]


@pytest.mark.parametrize("flags", [
    (), ("-D_FILE_OFFSET_BITS=64",), ("-D_FORTIFY_SOURCE=2",), ("-fno-plt", "-Wl,-z,now"),
    ("-no-pie", "-fno-pic")])
def test_every_form_of_posix_counts_to_its_file(flags):
    execute(*RUN, file_user(*flags), "posix")
    found = files()
    assert set(found) == {"posix", "copy"}
    posix = found["posix"]
    assert amounts(posix) == [1, 6, 600, 10, 1000] and amounts(found["copy"]) == [1, 0, 0, 1, 100]
    assert (posix["syncs"], posix["metadata_calls"], posix["bytes_per_call"]) == (2, 5, 100)
    parts = [posix[name] for name in ("read_s", "write_s", "metadata_s", "sync_s")]
    assert min(parts) > 0 and sum(parts) == pytest.approx(posix["time_s"])
    assert posix["bytes_per_s"] == pytest.approx(1600 / posix["time_s"])
    assert report()["job"]["metrics"]["io_time_s"] == pytest.approx(
        posix["time_s"] + found["copy"]["time_s"], rel=0.01)


def test_a_program_that_becomes_a_rank_by_dlopen_has_its_own_files_counted():
    Path("host.c").write_text("""
        #include <dlfcn.h>
        #include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(int argc, char **argv)
        {
            const int fd = creat("posix", 0600);
            void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
            ((void (*)(void))dlsym(plugin, "start"))();
            FILE *stream = fopen("stream", "w");
            fputs("12345", stream);
            return fclose(stream) || write(fd, "123", 3) != 3 ||
                   ((int (*)(void))dlsym(plugin, "end"))();
        }""")
    Path("plugin.c").write_text("#include <mpi.h>\nvoid start(void) { MPI_Init(0, 0); }\n"
                                "int end(void) { return MPI_Finalize(); }\n")
    execute("cc", "host.c", "-o", "host", "-ldl")
    plugin = mpi_program(Path("plugin.c").resolve(), "-shared", "-fPIC")
    execute("./host", plugin, env=preloaded(OUTPUT="out"))
    found = files()
    assert (found["posix"]["bytes_written"], found["stream"]["bytes_written"]) == (3, 5)


def traced(*command):
    """Per file of the working directory, what strace sees: as AMOUNTS, less the opens."""
    execute(tool("strace", "strace"), "-f", "-y", "-o", "trace", "-e",
            "read,write,readv,writev,pread64,pwrite64", *command)
    found = {}
    for call, name, result in re.findall(
            rf"(read|write)\w*\(\d+<{re.escape(str(Path.cwd()))}/(.*?)>.* = (\d+)$",
            Path("trace").read_text(), re.MULTILINE):
        sums = found.setdefault(name, [0] * 4)
        sums[2 * (call == "write")] += 1
        sums[2 * (call == "write") + 1] += int(result)
    return found


def check_against_strace(*command):
    execute(*RUN, *command)
    found, expected = files(), traced(*command)
    assert expected and {name: amounts(found[name])[1:] for name in expected} == expected
    assert "(not seen)" not in found
    return found


def test_stdio_counts_as_the_kernel_sees_it():
    found = check_against_strace(file_user(), "streams")
    assert [found[name]["bytes_written"] for name in ("putc", "fprintf", "wide", "left-open")] == [
        100_000] * 4
    assert (found["putc"]["opens"], found["putc"]["bytes_read"]) == (2, 100_000)


@pytest.mark.parametrize("locale, line_bytes", [("C.UTF-8", 7), ("C", 4)])
@pytest.mark.parametrize("lines", [3, 1000, 10000])
def test_a_wide_stream_that_exit_flushes_counts_in_full(locale, line_bytes, lines):
    execute("cc", "-xc", "-", "-o", "p", input=f"""#include <locale.h>
        #include <stdio.h>
        #include <wchar.h>
        int main(void) {{
            FILE *file = fopen("wide", "w");
            if (!setlocale(LC_ALL, "{locale}")) return 1;
            for (int i = 0; i < {lines}; i++) fputws(L"a\\u0e01\\u0628\\n", file);
        }}""")
    execute(*RUN, "./p")
    assert files()["wide"]["bytes_written"] == Path("wide").stat().st_size == lines * line_bytes
    assert "wide text" in why_estimated("wide")["writes"]


OWN_OPENS = """#include <pwd.h>
#include <stdio.h>
int main(void) {
    for (int i = 0; i < 7; i++)
        getpwnam("root");
    for (int i = 0; i < 3; i++) {
        FILE *file = fopen("p.c", "rc");
        while (fgetc(file) != EOF) {}
        fclose(file);
    }
}"""


def test_a_shared_memory_object_has_its_open():
    name = f"rankstat-test-{os.getpid()}"
    execute("cc", "-xc", "-", "-o", "p", "-lrt", input=f"""#include <fcntl.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {{ return write(shm_open("{name}", O_CREAT | O_RDWR, 0600), "a", 1) != 1 ||
                                shm_unlink("{name}"); }}""")
    execute(*RUN, "./p")
    found, = [row for path, row in files().items() if path.endswith(name)]
    assert (found["opens"], found["writes"]) == (1, 1)


def test_what_libc_opens_by_itself_counts_once():
    Path("p.c").write_text(OWN_OPENS)
    execute("cc", "p.c", "-o", "p")
    execute(tool("strace", "strace"), "-o", "trace", "-e", "openat", "./p")
    opens = Path("trace").read_text().count('"/etc/passwd"')
    if opens == 0:
        pytest.skip("this machine's users come from a daemon")
    execute(*RUN, "./p")
    assert (files()["/etc/passwd"]["opens"], files()["p.c"]["opens"]) == (opens, 3)


FORTRAN = """program p
real(8) :: a(100000) = 1
open(10, file='binary', form='unformatted', status='replace'); write(10) a; rewind(10); read(10) a
open(11, file='text', status='replace'); write(11, '(f9.1)') a
end"""
CPP = """#include <fstream>
int main() {
    { std::ofstream out("text"); for (int i = 0; i < 100000; i++) out << "123456789\\n"; }
    std::ifstream in("text"); for (std::string line; std::getline(in, line);) {}
}"""


@pytest.mark.parametrize("compiler, source, text", [("gfortran", "p.f90", FORTRAN),
                                                    ("g++", "p.cpp", CPP)])
def test_gfortran_and_cpp_streams(compiler, source, text):
    Path(source).write_text(text)
    execute(tool(compiler, compiler), source, "-o", "p")
    assert check_against_strace("./p")["text"]["bytes_written"] == 1_000_000


def test_python_and_the_children_of_a_shell():
    script = "open('a', 'w').write('x' * 3_000_000); print(len(open('a').read()))"
    found = check_against_strace("sh", "-c", f'{sys.executable} -c "{script}" >said; wc -l <a')
    assert (found["a"]["bytes_read"], found["said"]["bytes_written"]) == (6_000_000, 8)


def test_fio_counts_the_same():
    done = execute(*RUN, tool("fio", "fio"), "--name=job", "--filename=data", "--size=8m",
                   "--bs=16k", "--rw=randrw", "--ioengine=psync", "--overwrite=1",
                   "--output-format=json", "--create_only=1")
    execute("rm", "-r", "out")
    done = execute(*[word for word in done.args if word != "--create_only=1"])
    (job,) = json.loads(done.stdout)["jobs"]
    assert amounts(files()["data"])[1:] == [job[way][amount] for way in ("read", "write")
                                            for amount in ("total_ios", "io_bytes")]


def test_a_descriptor_counts_to_what_it_stands_for_now():
    execute(*RUN, file_user(), "reuse")
    assert {name: row["bytes_written"] for name, row in files().items()} == {
        "closed": 7, "duplicated": 7, "threaded": 7, "high": 7}


def test_a_path_within_an_open_folder_follows_what_that_descriptor_stands_for_now():
    long = "/".join(["d" * 100] * 3)
    for name in "a", "b", long:
        Path(name).mkdir(parents=True)
        Path(name, "file").touch()
    execute("cc", "-xc", "-", "-o", "p", input=f"""#include <fcntl.h>
        #include <unistd.h>
        void look(const char *name, int calls) {{
            int folder = open(name, O_RDONLY);
            while (calls--) faccessat(folder, "file", F_OK, 0);
            access("{long}/file", F_OK);
            close(folder); }}
        int main(void) {{ look("a", 2); look("b", 3); look("{long}", 4); }}""")
    execute(*RUN, "./p")
    found = {path[-6:]: row["metadata_calls"] for path, row in files().items()
             if path.endswith("/file")}
    assert found == {"a/file": 2, "b/file": 3, "d/file": 4 + 3}


MANY_DESCRIPTORS = """#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    static int fds[3000], ends[2];
    char name[16];
    for (int i = 0; i < 3000; i++)
        fds[i] = sprintf(name, "many/%d", i) ? open(name, O_CREAT | O_WRONLY, 0600) : -1;
    for (int round = 0; round < 10; round++)
        for (int i = 0; i < 3000; i++)
            if (write(fds[i], "x", 1) != 1) return 1;
    if (pipe(ends) || dup2(ends[1], fds[2000]) < 0 || write(fds[2000], "no file", 7) != 7) return 1;
    for (int fd = 5000; fd < 25000; fd++) close(fd);
}"""


def test_thousands_of_descriptors_are_exact_and_not_named_again_at_every_call():
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096:
        pytest.skip("'ulimit -n' is too low")
    Path("many").mkdir()
    execute("cc", "-xc", "-", "-o", "p", input=MANY_DESCRIPTORS)
    execute("sh", "-c", 'ulimit -n 4096; exec "$@"', "sh", tool("strace", "strace"), "-f", "-o",
            "trace", "-e", "readlinkat", *RUN, "./p")
    assert sum(row["bytes_written"] for path, row in files().items()
               if path.startswith("many/") or path == "(other)") == 30000
    assert Path("trace").read_text().count("readlinkat(") < 3 * 3000


def test_a_rank_keeps_its_costliest_files_and_sums_the_rest_by_folder():
    execute(*RUN, file_user(), "many")
    found = files()
    assert amounts(found["large"]) == [1, 0, 0, 64, 64 * MIB]
    assert sum(row["opens"] for row in found.values()) == 20_000
    assert sum(row["bytes_written"] for row in found.values()) == 64 * MIB + 19_999
    assert found["many/*"]["opens"] > 19_900
    (record,) = Path("out/run-1").glob("node-*.json")
    (rank,) = json.loads(record.read_text())["ranks"]
    assert len(rank["tables"]["file"]["rows"]) <= 40


def test_a_file_that_comes_back_after_it_was_summed_with_its_folder_is_marked():
    execute(*RUN, "sh", "-c", """mkdir many; head -c 1 /dev/zero >again
        for name in $(seq 300); do head -c 400000 /dev/zero >many/$name; done
        head -c 20000000 /dev/zero | tee -a again fresh >/dev/null; rm -r many""")
    assert files()["fresh"]["bytes_written"] == 20_000_000 and not why_estimated("fresh")
    assert files()["again"]["bytes_written"] == 20_000_001 or why_estimated("again")


def test_files_in_many_folders_are_summed_under_the_folders_above():
    """As OpenFOAM writes them: PART/TIME/FIELD."""
    execute(*RUN, sys.executable, "-c", """import os
for time in range(300):
    for part, size in ('small', 100), ('large', 7000):
        os.makedirs(f'{part}/{time}')
        for field in 'pUT':
            with open(f'{part}/{time}/{field}', 'wb') as file: file.write(bytes(size))""")
    for part, size in ("small", 100), ("large", 7000):
        written = sum(row["bytes_written"] for path, row in files().items()
                      if path.startswith(f"{part}/"))
        assert 0.3 * 900 * size <= written <= 900 * size


def test_what_a_program_does_past_libc_until_its_end_is_a_lower_bound():
    """As a Go program does."""
    Path("direct.c").write_text("""#include <fcntl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        static char block[1 << 20];
        int main(void) {
            syscall(SYS_write, open("direct", O_CREAT | O_WRONLY, 0600), block, sizeof block);
            sleep(3);
            syscall(SYS_exit_group, 0);
        }""")
    execute("cc", "direct.c", "-o", "writer")
    execute(*RUN, "./writer")
    found, unseen = report(), files()["(not seen)"]
    assert unseen["bytes_written"] == MIB and "at least" in unseen["estimated"]["bytes_written"]
    assert "only the kernel" in found["job"]["estimated"]["io_share"]
    (idle,) = [each for each in found["findings"] if each["kind"] == "idle"]
    assert 1.5 < idle["time_s"] < found["job"]["metrics"]["wall_s"] and "files" in idle["evidence"]


def test_what_only_the_kernel_saw_has_a_row():
    execute(*RUN, file_user(), "unseen")
    found = files()
    unseen = found["(not seen)"]
    assert not found["direct"]["estimated"]
    assert found["direct"]["bytes_written"] == MIB and unseen["bytes_written"] == 3 * MIB
    assert unseen["time_s"] is None and "only the kernel" in unseen["missing"]["time_s"]


def test_writing_to_a_mapped_file_is_not_seen_but_its_sync_is():
    execute(*RUN, sys.executable, "-c", f"""import mmap
with open('mapped', 'w+b') as file:
    file.truncate({128 * MIB})
    pages = mmap.mmap(file.fileno(), 0)
    pages.write(bytes({128 * MIB}))
    pages.flush()
print(open('/proc/self/io').read().split()[11], file=open('stored', 'w'))""")
    if int(Path("stored").read_text()) < 128 * MIB:
        pytest.skip("this folder is on no storage that the kernel accounts for")
    found = files()
    assert found["(not seen)"]["bytes_written"] == pytest.approx(128 * MIB, rel=0.05)
    assert found["(other)"]["syncs"] == 1


def test_a_killed_rank_has_its_files():
    execute(*RUN, file_user(), "killed", status=None)
    assert files()["killed"]["bytes_written"] == 1000


@pytest.mark.parametrize("scenario", ["errors", "signals", "cancellation", "vforks", "streams",
                                      "jumps", "strict"])
def test_the_wrappers_change_nothing(scenario):
    assert check_same_every_way(file_user("-fexceptions"), scenario) == (0, "", "")


def test_a_call_that_a_handler_leaves_ends_there_and_counting_goes_on():
    execute(*RUN, file_user(), "jumps")
    assert files()["after"]["bytes_written"] == 7
    assert report()["job"]["metrics"]["io_time_s"] < 0.25


def test_a_busy_file_gets_its_row_among_more_open_ones_than_a_thread_follows():
    execute(*RUN, file_user(), "crowd")
    found = files()
    assert found["busy"]["writes"] > 99_000 and "at least" in found["busy"]["estimated"]["writes"]
    assert sum(row["writes"] for row in found.values()) == 100_000


def test_waiting_to_open_a_pipe_is_no_time_in_files():
    execute(*RUN, "sh", "-c", "mkfifo pipe; (sleep 0.6; echo >pipe) & read line <pipe; sleep 0.3")
    assert sum(row["io_time_s"] for row in rows("time")) < 0.2


def test_a_vfork_leaves_the_parents_descriptors_their_names():
    execute(*RUN, file_user(), "vforks")
    assert files()["parent"]["bytes_written"] == 14


def test_a_programs_own_function_of_the_same_name_is_left_alone():
    Path("own.c").write_text("double sync(double a, double b) { return a * b; }")
    Path("main.c").write_text("double sync(double, double);"
                              "int main(void) { return sync(6, 7) != 42; }")
    execute("cc", "-shared", "-fPIC", "own.c", "-o", "libown.so")
    execute("cc", "main.c", "./libown.so", "-o", "main")
    assert check_same_every_way("./main") == (0, "", "") and files() == {}


def test_names_stay_text_and_long_ones_keep_both_ends():
    folder = Path("a" * 200, "b" * 200)
    folder.mkdir(parents=True)
    execute(*RUN, "tee", folder / "end", "=<b>\x1b", input="x")
    found = {row["path"] for row in rows("file") if row["writes"]}
    (long,) = found - {f"{Path.cwd()}/=<b>\x1b"}
    assert len(long) == 255 and long.startswith(str(Path.cwd())[:60]) and long.endswith("bbb/end")
    assert "\x1b" not in execute(RUN[0], "report", "out").stdout


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mpi_io_counts_once_and_as_files(mpi):
    execute(*RUN, *launcher(mpi, 2), build("files.c", mpi, "-DWITH_MPI"), "mpi-io", env=QUICK_START)
    assert [[row["path"], *amounts(row), row["syncs"]] for row in rows("rank-file")] == [
        [f"{Path.cwd()}/shared", 1, 4, 3 * MIB + 5, 4, 4 * MIB, 1]] * 2
    for rank in report()["ranks"]:
        calls = rank["mpi"]
        of_files = [call for name, call in calls.items() if name.startswith("MPI_File_")]
        assert not any(call["bytes_sent"] or call["bytes_received"] for call in of_files)
        assert rank["metrics"]["io_time_s"] == pytest.approx(
            sum(call["time_s"] for call in [*of_files, calls["MPI_Wait"]]), abs=2e-4, rel=0.01)
        assert rank["metrics"]["mpi_time_s"] == pytest.approx(calls["MPI_Barrier"]["time_s"],
                                                              abs=2e-4, rel=0.01)


def test_parallel_hdf5():
    flags = execute("pkg-config", "--cflags", "--libs", "hdf5-openmpi", status=None)
    if flags.returncode:
        pytest.skip("the package libhdf5-openmpi-dev is not installed")
    execute(*RUN, *launcher("openmpi", 2),
            mpi_program("programs/hdf5_writer.c", *flags.stdout.split()), env=QUICK_START)
    found = files()
    size = Path("data.h5").stat().st_size
    assert 16 * MIB < found["data.h5"]["bytes_written"] < size + 4096 and "(not seen)" not in found
    assert found["data.h5"]["collective_s"] > found["data.h5"]["time_s"] / 2
