"""Metrics through the real probe and agent. Every event counts 1 per nanosecond that it runs."""
import os
from pathlib import Path

import pytest

from support import reasons, steps
from x86_pmu import (ALDER_LAKE, CORE, FIRST_UNCORE, HYBRID, SAPPHIRE_RAPIDS, ZEN_3, measure_on,
                     on_cpus)

ONE_SMT_CORE = "pack:1 core:1 pu:2"
TWO_SMT_CORES = "pack:1 core:2 pu:2(indexes=0,2,1,3)"


@pytest.mark.parametrize("topology, cpus, both", [
    (TWO_SMT_CORES, [0, 1], 0), (ONE_SMT_CORE, [0, 1], 1), (ONE_SMT_CORE, [0, 0], 0)])
def test_smt_activity_is_estimated_where_no_event_counts_it(topology, cpus, both):
    found = measure_on(ZEN_3, CORE, topology, "smt", on_cpus(cpus, "burn=400"))
    (node,) = found["nodes"]
    for scope in (found["job"], node, *node["sockets"], *node["cores"]):
        assert scope["metrics"]["smt_both_active"] == pytest.approx(both, abs=0.15)
        assert scope["metrics"]["core_ipc"] == pytest.approx(1 + both, abs=0.15)
        assert "sampled CPU time" in scope["estimated"]["smt_both_active"]
        assert "sampled CPU time" in scope["estimated"]["core_ipc"]


def test_slots_lead_the_fields_of_topdown_in_every_thread():
    found = measure_on(SAPPHIRE_RAPIDS, CORE, ONE_SMT_CORE, "topdown2", on_cpus([0, 1], "burn=100"))
    assert len(found["runs"]) == 1
    for rank in found["ranks"]:
        for name in ("retiring", "backend_bound", "memory_bound", "heavy_operations"):
            assert rank["metrics"][name] == pytest.approx(1 / 4, abs=0.01)


@pytest.mark.parametrize("cpus", [[0], [0, 0, 0, 0], [0, 1, 0, 1]])
def test_a_sockets_bandwidth_does_not_depend_on_the_ranks_that_share_it(cpus):
    if os.geteuid() and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 0:
        pytest.skip("this user may not count whole CPUs")
    boxes = 3
    pmus = dict(CORE)
    for box in range(boxes):
        pmus.update({f"uncore_imc_{box}/type": FIRST_UNCORE + box,
                     f"uncore_imc_{box}/cpumask": "0-1"})
    (node,) = measure_on(SAPPHIRE_RAPIDS, pmus, "pack:2 core:1 pu:1", "memory",
                         on_cpus(cpus, f"burn={200 // len(cpus)}", "sleep=400"))["nodes"]
    per_socket = boxes * 64  # GB/s: a cache line per nanosecond and box
    assert [socket["metrics"]["memory_read_gbs"] for socket in node["sockets"]] == pytest.approx(
        [per_socket] * 2, rel=0.03)
    assert node["metrics"]["memory_bandwidth_gbs"] == pytest.approx(4 * per_socket, rel=0.03)


def test_on_a_hybrid_cpu_a_metric_is_exact_or_says_which_cores_it_rests_on():
    job = measure_on(ALDER_LAKE, HYBRID, TWO_SMT_CORES, "cache",
                     [steps(), "pin=0", "burn=100", "pin=1", "burn=300"])["job"]
    assert job["counts"]["cycles"] >= 0.38e9
    assert job["metrics"]["cpi"] == pytest.approx(1, abs=0.01) and "cpi" not in job["estimated"]
    assert job["metrics"]["l1d_mpki"] == pytest.approx(1000, rel=0.02)
    assert "one kind of core only" in job["estimated"]["l1d_mpki"]


def test_a_rank_on_an_e_core_has_no_topdown_of_p_cores():
    found = measure_on(ALDER_LAKE, HYBRID, TWO_SMT_CORES, "topdown1", [steps(), "burn=100"],
                       preexec_fn=lambda: os.sched_setaffinity(0, [1]))
    assert found["job"]["metrics"]["cpi"] == pytest.approx(1, abs=0.01)
    assert found["job"]["metrics"]["retiring"] is None
    assert "kind of core" in reasons(found, "retiring")[0]
