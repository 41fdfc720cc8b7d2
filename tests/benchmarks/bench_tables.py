"""A table of each thread of 10,000 ranks costs little more than their report."""
from pathlib import Path

from large_jobs import write_job
from support import RANKSTAT, execute, tool


def cost(*options):
    """Seconds of CPU time, and peak memory in MB."""
    execute(tool("time", "time"), "-f", "%U %S %M", "-o", "cost", RANKSTAT, "report", "job",
            *options, "-o", "table", timeout=600)
    user, system, kib = map(float, Path("cost").read_text().split())
    return user + system, kib * 1024 / 1e6


def bench_tables_of_ten_thousand_ranks():
    write_job("job", 10000)
    plain, _ = cost()
    print(f"\nthe full report: {plain:.2f} s")
    costs = []
    for options, rows in [("--by rank", 10000), ("--by thread -f csv", 80000),
                          ("--by thread --sort cpi", 80000),
                          ("--by thread-region -f csv", 320000)]:
        seconds, megabytes = cost(*options.split())
        print(f"{options}: {seconds / plain:.2f} times that, in {megabytes:.0f} MB")
        assert len(Path("table").read_text().splitlines()) > rows
        costs.append((seconds / plain, megabytes))
    assert all(ratio < 3 and megabytes < 300 for ratio, megabytes in costs)
