"""A dependent imul takes 3 cycles and a dependent xor 1, on Intel Core and on AMD Zen."""
import json
import platform
import statistics

import pytest

from support import rankstat

PAIRS = 15


def ticks(code):
    done = rankstat("bench", "--asm", code, "-e", "tsc", "--format", "json")
    return json.loads(done.stdout)["per_copy"]["tsc"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the snippets are x86-64")
def bench_imul_against_xor():
    pairs = [(ticks("imul rax, rbx"), ticks("xor rax, rbx")) for _ in range(PAIRS)]
    ratios = sorted(imul / xor for imul, xor in pairs)
    imul, xor = (statistics.median(values) for values in zip(*pairs))
    print(f"\nimul: {imul:.2f} ticks; xor: {xor:.2f} ticks; ratio {statistics.median(ratios):.2f}, "
          f"from {ratios[0]:.2f} to {ratios[-1]:.2f}")
    assert statistics.median(ratios) == pytest.approx(3, rel=0.05)
