"""Planning 2,000 events must cost less than starting a job that does nothing."""
import json
import random
import statistics
import time
from pathlib import Path

import pytest

from support import RANKSTAT, execute, mpirun

EVENTS = 2000
PAIRS = 9


def written(draw):
    masks = ["PMC[0-3]"] * 9 + ["PMC[0-7]"] * 9 + ["PMC0", "PMC[0-1]|PMC3"]
    return [f"EVENT_{i}:{draw.choice(masks)}" for i in range(EVENTS)], []


def resolved(draw):
    """A tenth offcore events, and a twentieth that are taken alone."""
    events = [f"cpu/event=0x2a,umask=1,offcore_rsp={0x10001 + 2 * i:#x}/" for i in range(200)]
    events += [f"cpu/event=0xc6,umask=1,frontend={i + 1:#x}/" for i in range(100)]
    events += [f"cpu/event={draw.choice([0x24, 0x79, 0xb1, 0xc4]):#x},umask={i % 250 + 1},"
               f"cmask={i // 250}/" for i in range(EVENTS - len(events))]
    draw.shuffle(events)
    return events, ["--cpu", "sapphirerapids"]


def seconds(*command):
    start = time.perf_counter()
    execute(*command)
    return time.perf_counter() - start


@pytest.mark.parametrize("request_of", [written, resolved])
def bench_plan_against_an_empty_job(request_of):
    events, options = request_of(random.Random(1))
    Path("events.txt").write_text("\n".join(events))
    command = [RANKSTAT, "plan", "--events-file", "events.txt", *options]
    plan = json.loads(execute(*command, "--format", "json").stdout)
    pairs = [(seconds(*command), seconds(*mpirun(1), "true")) for _ in range(PAIRS)]
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    ours, theirs = (1000 * statistics.median(times) for times in zip(*pairs))
    print(f"\nplan, {EVENTS} {request_of.__name__} events in {len(plan['runs'])} runs: "
          f"{ours:.1f} ms; mpirun true: {theirs:.1f} ms; ratio {ratio:.2f}")
    assert plan["optimal"] and not plan["missing"]
    assert ratio < 1
