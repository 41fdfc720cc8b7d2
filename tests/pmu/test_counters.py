"""Hardware counters, through the kernel's own Arm PMU driver: 6 counters and one for cycles."""
import pytest

TURNS = 1_000_000_000
# Ten distinct events. QEMU counts the first two; the others open, take a counter, and read 0.
OVERSIZE = ["instructions:uk", "cycles:uk", *(f"r{code:x}" for code in (3, 4, 5, 0x10, 0x12, 0x13,
                                                                        0x16, 0x17))]


@pytest.fixture(scope="module")
def reports(vm):
    spin = f"-- steps spin={TURNS // 2}"
    return vm.measure({
        "loops": f"-e instructions,PAPI_TOT_INS,papi:PAPI_TOT_INS -- MPIRUN -np 2 loops {TURNS}",
        "native": f"-e INST_RETIRED,CPU_CYCLES,arm_ac57::INST_RETIRED {spin}",
        "repeated": f"-e {','.join(OVERSIZE)} {spin}",
        "multiplexed": f"--multiplex -e {','.join(OVERSIZE)} {spin}",
        "killed": ("!", f"{spin} raise=9"),
        "forbidden": ("sysctl -w kernel.perf_event_paranoid=3; chroot --userspec=nobody --skip-chdir /",
                      "-- steps burn=50"),
    })


@pytest.mark.parametrize("event", ["instructions", "PAPI_TOT_INS", "papi:PAPI_TOT_INS"])
def test_openmp_threads_of_two_ranks_report_their_own_instructions(reports, event):
    ranks = reports["loops"]["ranks"]
    assert [[thread["role"] for thread in rank["threads"][:2]] for rank in ranks] == [
        ["main", "openmp"]] * 2
    counts = [thread["counts"][event] for rank in ranks for thread in rank["threads"][:2]]
    assert counts == pytest.approx([2 * TURNS * share for share in (1, 2, 3, 4)], rel=0.01)


def test_cpi_is_two_in_every_scope(reports):
    found = reports["loops"]
    (node,) = found["nodes"]
    for scope in [found["job"], node, *node["sockets"], *node["cores"], *found["ranks"]]:
        assert scope["metrics"]["cpi"] == pytest.approx(2, rel=0.001)
        assert scope["metrics"]["ipc"] == pytest.approx(0.5, rel=0.001)
    assert "CPI                2.00" in found["text"]


def test_native_names_count_the_same_events(reports):
    counts = reports["native"]["job"]["counts"]
    assert counts["INST_RETIRED"] == counts["arm_ac57::INST_RETIRED"]
    assert counts["INST_RETIRED"] == pytest.approx(TURNS, rel=0.001)
    assert counts["CPU_CYCLES"] == pytest.approx(2 * TURNS, rel=0.001)


def test_an_oversize_request_counts_the_same_repeated_and_multiplexed(reports):
    repeated, multiplexed = reports["repeated"], reports["multiplexed"]
    assert (len(repeated["runs"]), len(multiplexed["runs"])) == (2, 1)
    for found in (repeated, multiplexed):
        counts = [found["job"]["counts"][event] for event in OVERSIZE]
        assert counts == pytest.approx([TURNS, 2 * TURNS] + [0] * 8, rel=0.02)
    assert not set(OVERSIZE) & set(repeated["job"]["estimated"])
    for event in OVERSIZE:
        assert 0.2 < multiplexed["job"]["coverage"][event] < 0.9
        assert "multiplexing" in multiplexed["job"]["estimated"][event]
    assert "coverage" in multiplexed["text"]


def test_a_killed_program_keeps_its_counts(reports):
    assert reports["killed"]["status"] == "partial"
    assert reports["killed"]["job"]["counts"]["instructions"] == pytest.approx(TURNS, rel=0.001)


def test_where_counting_is_forbidden_times_are_kept_and_the_setting_is_named(reports):
    found = reports["forbidden"]
    assert found["job"]["metrics"]["cpi"] is None and found["job"]["metrics"]["cpu_time_s"] >= 0.05
    assert found["text"].count("sysctl kernel.perf_event_paranoid=2") == 1
