"""What a named region costs where counters are read in user space, in exact instructions."""
import re

MOST_TIMES_THE_READS = 2
MOST_WITH_A_COMPARED_NAME = 3.2


def bench_a_pair_in_user_space(vm):
    vm.compile_marked("pmu/region_pairs.c", "pairs")
    folder = vm.shell("sysctl -w kernel.perf_user_access=1",
                      "rankstat run -o out -- pairs costs >costs")
    costs = {name: int(count) for name, count
             in re.findall(r"^(.+): (\d+)$", (folder / "costs").read_text(), re.M)}
    for name, count in costs.items():
        print(f"\n{name}: {count} instructions, {count / costs['reads']:.2f} x the reads", end="")
    assert costs["a pair"] <= MOST_TIMES_THE_READS * costs["reads"]
    assert costs["its name in a buffer"] <= MOST_WITH_A_COMPARED_NAME * costs["reads"]
