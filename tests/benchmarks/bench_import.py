"""Import takes time in proportion to its file, and memory that does not grow with it."""
import json
import shutil
import statistics
from pathlib import Path

import pytest
from support import RANKSTAT, execute, report, tool

EVENTS = ["cycles", "instructions", "ref-cycles", "branches", "branch-misses",
          "UOPS_ISSUED.ANY", "UOPS_RETIRED.RETIRE_SLOTS", "IDQ_UOPS_NOT_DELIVERED.CORE"]
CPUS, COUNT, PAIRS = 48, 2_400_000_123, 3


def line(form, cpu, event):
    if form == "csv":
        return f"TIME,CPU{cpu},{COUNT},,{event},500000000,50.00,,\n"
    members = {"cpu": str(cpu), "counter-value": f"{COUNT}.000000", "unit": "", "event": event,
               "event-runtime": 500000000, "pcnt-running": 50.0}
    return '{"interval" : TIME, ' + json.dumps(members)[1:] + "\n"


def write(path, form, intervals):
    block = "".join(line(form, cpu, event) for event in EVENTS for cpu in range(CPUS))
    with open(path, "w") as file:
        for second in range(1, intervals + 1):
            file.write(block.replace("TIME", f"{second}.000000000"))


def cost(path):
    """Seconds of CPU time, and peak memory in KiB."""
    shutil.rmtree("out", ignore_errors=True)
    execute(tool("time", "time"), "-f", "%U %S %M", "-o", "cost", RANKSTAT, "import", path,
            "--cpu", "skylakex", "--smt", "on", "-o", "out")
    user, system, memory = map(float, Path("cost").read_text().split())
    return user + system, memory


@pytest.mark.parametrize("form, intervals", [("csv", 600), ("json", 60)])
def bench_import_of_ten_times_the_rows(form, intervals):
    write("usual", form, intervals)
    write("tenfold", form, 10 * intervals)
    pairs = [(cost("usual"), cost("tenfold")) for _ in range(PAIRS)]
    megabytes = Path("tenfold").stat().st_size / 1e6
    Path("tenfold").unlink()
    assert report()["job"]["counts"]["cycles"] == COUNT * CPUS * 10 * intervals
    time, memory = (statistics.median(large[i] / small[i] for small, large in pairs)
                    for i in (0, 1))
    seconds, peak = min(large for _, large in pairs)
    print(f"\nimport of {form}: ten times the rows take {time:.1f} times the time and "
          f"{memory:.2f} times the memory ({megabytes:.0f} MB in {seconds:.2f} s, "
          f"{peak / 1024:.1f} MiB)")
    assert time < 13 and memory < 1.1
