"""What it costs to start a thread or a process, as the median ratio of runs that take turns."""
import shutil
import socket
import statistics
import threading
from pathlib import Path

from support import PROBE, RANKSTAT, SOURCE, execute, program, report

ROUNDS = 15
LOOP = ("start=$(date +%s%N); i=0; while [ $i -lt 500 ]; do /bin/true; i=$((i + 1)); done; "
        "echo $((($(date +%s%N) - start) / 500))")


def printed_ns(*command, env=None):
    shutil.rmtree("out", ignore_errors=True)
    return float(execute(*command, env=env).stdout)


def under_run(*command):
    return printed_ns(RANKSTAT, "run", "-q", "-o", "out", "--", *command)


def ratio(title, measured, base):
    pairs = [(measured(), base()) for _ in range(ROUNDS)]
    found = statistics.median(own / other for own, other in pairs)
    print(f"\n{title}: {found:.2f} times {statistics.median(each[1] for each in pairs):.0f} ns")
    return found


def bench_starting_and_joining_a_thread():
    command = [program("benchmarks/thread_starts.c", f"-I{SOURCE}/src"), 5000]
    assert ratio("a thread", lambda: under_run(*command), lambda: printed_ns(*command)) <= 2.5


def bench_a_shell_loop_under_run():
    waits = []

    def measured():
        each_ns = under_run("sh", "-c", LOOP)
        waits.append(report()["job"]["metrics"]["agent_wait_s"] * 1e9 / 500)
        return each_ns
    found = ratio("/bin/true under run", measured, lambda: printed_ns("sh", "-c", LOOP))
    print(f"each waits {statistics.median(waits):.0f} ns for the agent")
    assert found <= 1.6


def bench_the_least_probe_for_comparison():
    least = program("benchmarks/least_probe.c", "-shared", "-fPIC")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as collector:
        collector.bind("collector")

        def collect():
            while not collector.recv(1):
                pass
        thread = threading.Thread(target=collect, daemon=True)
        thread.start()
        found = ratio("/bin/true with the least probe",
                      lambda: printed_ns("sh", "-c", LOOP, env={"LD_PRELOAD": least}),
                      lambda: printed_ns("sh", "-c", LOOP))
        collector.sendto(b"end", "collector")
        thread.join()
    assert found > 1


def bench_a_shell_loop_in_which_the_probe_is_inert():
    Path("empty.c").write_text("int empty;\n")
    execute("cc", "-shared", "-fPIC", "empty.c", "-o", "empty.so")
    assert ratio("/bin/true, preloaded in no rank",
                 lambda: printed_ns("sh", "-c", LOOP, env={"LD_PRELOAD": PROBE}),
                 lambda: printed_ns("sh", "-c", LOOP,
                                    env={"LD_PRELOAD": Path("empty.so").resolve()})) <= 1.1
