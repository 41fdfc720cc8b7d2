"""What counting files costs a call, and what files and the timeline add to a record."""
import json
import shutil
import sys
from pathlib import Path
from statistics import mean, median

from live import RUN
from rows import files
from support import SOURCE, execute, program

MOST_OVER_TIMESTAMPS = 1.3
MOST_OVER_BARE = 1.05
MOST_ADDED_BYTES = 10000
PROCESSES = 60


def bench_a_file_calls_cost():
    # Where the code happens to lie moves these by 5 ns or more, so each process has its own.
    runs = []
    for padding in range(0, 2 * PROCESSES, 2):
        built = program("benchmarks/file_overhead.c", f"-I{SOURCE}/src", "-ldl",
                        f"-fpatchable-function-entry={padding},{padding}")
        shutil.rmtree("out", ignore_errors=True)
        runs.append((execute(built).stdout + execute(*RUN, built).stdout).split())
    columns = [list(map(float, column)) for column in zip(*runs)]
    added, floor, opening = map(mean, columns[6:9])
    assert files()["data"]["reads"] == 101 * 1000
    print(f"\npread: {added:.1f} ns added, {added / floor:.2f} times a wrapper of two timestamps;\n"
          f"open and close: {opening:.0f} ns added; a new path: {mean(columns[11]):.0f} ns")
    for name, own, alone in zip(("putc", "fwrite"), columns[9:11], columns[3:5]):
        ratio = median(a / b for a, b in zip(own, alone))
        print(f"buffered {name}: {ratio:.2f} times {median(alone):.2f} ns")
        assert ratio <= MOST_OVER_BARE
    assert added <= MOST_OVER_TIMESTAMPS * floor


def bench_what_files_and_the_timeline_add_to_a_record():
    """The job ends when its timeline is fullest, and has more files than a record keeps."""
    execute(*RUN[:-1], "-e", "page-faults,context-switches", "--", sys.executable, "-c",
            "import time, itertools\nend = time.time() + 8.8\n"
            "for i in itertools.takewhile(lambda i: time.time() < end, itertools.count()):\n"
            " open(f'a-file-with-a-long-name-{i % 500}', 'w').write('x' * 10000)")
    (path,) = Path("out/run-1").glob("node-*.json")
    record = json.loads(path.read_text())
    tables = record["ranks"][0]["tables"]
    names = [record["strings"][row[0]] for row in tables["file"]["rows"]]
    sizes = [len(json.dumps(part, separators=(",", ":")))
             for part in ([tables["file"], names], tables["interval"], record["timeline"])]
    print(f"\nfiles {sizes[0]} B, {len(tables['interval']['rows'])} intervals {sizes[1]} B, "
          f"the node's series {sizes[2]} B")
    assert sum(sizes) <= MOST_ADDED_BYTES
