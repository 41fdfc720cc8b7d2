"""A report's time grows with the job and stays under that of `jq .`, in bounded memory."""
import json
import random
from pathlib import Path

from support import RANKSTAT, execute, report, tool

RANKS_PER_NODE, THREADS, CALLS, PEERS, REGIONS = 16, 8, 12, 6, 4
EVENTS = ["cycles", "instructions", "branches", "branch-misses"]
INSTRUCTIONS = 1_000_000_007


def thread(cpu, number, draw):
    ns = draw.randrange(10**11, 2 * 10**11)
    values = [2 * INSTRUCTIONS, INSTRUCTIONS, draw.randrange(10**9), draw.randrange(10**7)]
    led = [0, 0] if number else [1000, 4 * 10**10]
    return {"role": "openmp" if number else "main", "wall_ns": 2 * 10**11, "cpu_ns": ns,
            "minor_faults": draw.randrange(10**5), "voluntary_switches": draw.randrange(10**4),
            "allowed": str(cpu), "migrations": 0, "visits": [[cpu, ns]],
            "counts": [[value, ns, ns] for value in values],
            "openmp": [[0, 0, 0], [ns // 2, REGIONS * led[1], 0]],
            "regions": [[name, 0, THREADS, 1000, ns // 2 // REGIONS, *led]
                        for name in range(REGIONS)]}


def rank(number, size, draw):
    first_cpu = number % RANKS_PER_NODE * THREADS
    calls = {f"MPI_Call{k:02}": [1000, draw.randrange(10**9), 8000, 8000, [4, 1000], [4, 1000]]
             for k in range(CALLS)}
    peers = sorted((number + step) % size for step in range(1, PEERS + 1))
    return {"rank": number, "world_size": size, "launch": "job", "program": "solver",
            "start_unix_ns": 10**18, "wall_ns": 2 * 10**11, "peak_memory_bytes": 2**30,
            "ending": "exited", "exit_status": 0, "mpi_library": "MPI", "mpi_finalized": True,
            "mpi_window_ns": 2 * 10**11,
            "mpi": {"calls": calls, "peers": [n for peer in peers for n in (peer, 1000, 8000)]},
            "region_names": [f"step{k} (solver.c:{k})" for k in range(REGIONS)],
            "threads": [thread(first_cpu + t, t, draw) for t in range(THREADS)]}


def write_job(name, size):
    draw, run = random.Random(size), Path(name, "run-1")
    run.mkdir(parents=True)
    Path(name, "manifest.json").write_text(json.dumps({"format": 1, "origin": "preload"}))
    cpus = RANKS_PER_NODE * THREADS
    for first in range(0, size, RANKS_PER_NODE):
        record = {"format": 1, "run": 1, "planned_runs": 1, "final": True, "host": f"n{first}",
                  "instance": "1", "cpu": "zen3", "wall_ns": 2 * 10**11,
                  "cpus": [[cpu, cpu, 2 * cpu // cpus] for cpu in range(cpus)],
                  "counters": [{"identity": event} for event in EVENTS],
                  "events": [{"name": e, "terms": [[i, 1.0]]} for i, e in enumerate(EVENTS)],
                  "thread_counters": list(range(len(EVENTS))),
                  "ranks": [rank(number, size, draw)
                            for number in range(first, min(first + RANKS_PER_NODE, size))]}
        (run / f"node-n{first}.1.json").write_text(json.dumps(record, separators=(",", ":")))
    return sorted(run.iterdir())


def cost(*command):
    """The least of three: seconds of CPU time, and peak memory in MB."""
    def once():
        execute("sh", "-c", '"$@" >/dev/null', "sh", tool("time", "time"), "-f", "%U %S %M",
                "-o", "cost", *command)
        user, system, kib = map(float, Path("cost").read_text().split())
        return user + system, kib * 1024 / 1e6
    return min(once() for _ in range(3))


def bench_report_of_ten_thousand_ranks():
    measured = {}
    print()
    for size in (1000, 10000):
        files = write_job(f"job{size}", size)
        text = measured[size] = cost(RANKSTAT, "report", f"job{size}")
        as_json = cost(RANKSTAT, "report", f"job{size}", "--format", "json")
        jq = cost(tool("jq", "jq"), ".", *files)[0]
        print(f"{size} ranks, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB: "
              f"text {text[0]:.2f} s in {text[1]:.0f} MB, JSON {as_json[0]:.2f} s in "
              f"{as_json[1]:.0f} MB, jq {jq:.2f} s")
    assert report("job1000")["job"]["counts"]["instructions"] == 1000 * THREADS * INSTRUCTIONS
    assert text[0] < jq and text[0] < 13 * measured[1000][0]
    assert max(text[1], as_json[1]) < 300
