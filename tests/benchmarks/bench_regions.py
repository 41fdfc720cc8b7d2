"""What a named region costs, against reads of the same software counters in the same process."""
from pathlib import Path

import pytest

from marking import flags_for, marks, regions
from support import SOURCE, execute, program, rankstat, report

EVENTS = ["page-faults", "minor-faults", "major-faults"]
ROUNDS, CALLS_A_ROUND = 501, 200
MOST_TIMES_THE_READS = 1.2


def overhead_program(library):
    return program("benchmarks/region_overhead.c", f"-I{SOURCE}/src", *flags_for(library))


def cost(done):
    return map(float, done.stdout.split()[-2:])


@pytest.mark.parametrize("library, counters", [("rankstat", 1), ("rankstat", 3), ("likwid", 1),
                                               ("papi", 1)])
def bench_a_pair_costs_little_more_than_its_reads(library, counters):
    ns, ratio = cost(rankstat("run", "-e", ",".join(EVENTS[:counters]), "-o", "out", "--",
                              overhead_program(library), counters, ROUNDS))
    print(f"\n{library}'s marks, {counters} counted: {ns:.0f} ns a pair, {ratio:.2f} x the reads")
    found = report()
    (region,) = regions(found["job"]).values()
    assert region["calls"] == ROUNDS * CALLS_A_ROUND and region["counts"][EVENTS[0]] is not None
    if found["job"]["counts"]["cycles"] is not None:
        print("the pair also read cycles and instructions")
    assert ratio <= MOST_TIMES_THE_READS


def bench_papis_own_pair_for_comparison():
    ns, ratio = cost(execute(overhead_program("papi"), 1, 11,
                             env={"PAPI_EVENTS": "perf::PAGE-FAULTS"}))
    print(f"\nPAPI by itself: {ns:.0f} ns a pair, {ratio:.2f} x the reads")
    if "PAGE-FAULTS" not in "".join(path.read_text() for path in Path().glob("papi_hl_output/*")):
        pytest.skip("PAPI does not count on this CPU")
    assert ratio > MOST_TIMES_THE_READS


def bench_an_unmeasured_pair():
    ns, ratio = cost(execute(overhead_program("rankstat"), 1, ROUNDS))
    print(f"\nunmeasured: {ns:.1f} ns a pair, {ratio:.3f} x the reads")
    assert ratio <= 0.1


def bench_memory_does_not_grow_with_calls():
    memory, stored = [], []
    for calls in (1000, 1_000_000):
        rankstat("run", "-e", EVENTS[0], "-o", calls, "--", marks(), f"times={calls}",
                 *"+outer +inner -inner -outer done".split())
        (rank,) = report(calls)["ranks"]
        assert regions(rank)["inner"]["calls"] == calls
        memory.append(rank["metrics"]["peak_memory_bytes"])
        stored.append(sum(path.stat().st_size for path in Path(str(calls)).glob("run-*/node-*")))
    print(f"\n1,000 and 1,000,000 calls: {memory} bytes of memory, {stored} stored")
    assert memory[1] <= 1.1 * memory[0]
