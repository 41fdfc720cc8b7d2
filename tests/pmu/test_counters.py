"""Hardware counters, through the kernel's own Arm PMU driver: 6 counters and one for cycles."""
import pytest

TURNS = 100_000_000
# Ten distinct events. QEMU counts the first two; the others open, take a counter, and read 0.
OVERSIZE = ["instructions:uk", "cycles:uk", *(f"r{code:x}" for code in (3, 4, 5, 0x10, 0x12, 0x13,
                                                                        0x16, 0x17))]
# Rank 0 computes for a third as long as rank 1, and then spins in MPI. Rank 1 closes its counters'
# descriptors, after which only reads in user space can succeed.
WAITER = f"mpi-steps 0:spin={TURNS} 1:spin={3 * TURNS} 1:close=512 barrier"


@pytest.fixture(scope="module")
def reports(vm):
    spin = f"-- steps spin={TURNS * 2}"
    return vm.measure({
        "loops": f"--split -e instructions,PAPI_TOT_INS -- MPIRUN -np 2 loops {TURNS // 2}",
        "papi": f"-e papi:PAPI_TOT_INS -- MPIRUN -np 2 loops {TURNS // 2}",
        "native": f"-e INST_RETIRED,CPU_CYCLES,arm_ac57::INST_RETIRED {spin}",
        "repeated": f"-e {','.join(OVERSIZE)} {spin}",
        "multiplexed": f"--multiplex -e {','.join(OVERSIZE)} {spin}",
        "split": f"--split -- MPIRUN -np 2 {WAITER}",
        "split_in_user_space": ("sysctl -w kernel.perf_user_access=1;",
                                f"--split -- MPIRUN -np 2 {WAITER}"),
        "killed": ("!", f"{spin} raise=9"),
        "forbidden": ("sysctl -w kernel.perf_event_paranoid=3; "
                      "/usr/sbin/chroot --userspec=nobody --skip-chdir /", "-- steps burn=50"),
    })


@pytest.mark.parametrize("event", ["instructions", "PAPI_TOT_INS", "papi:PAPI_TOT_INS"])
def test_openmp_threads_of_two_ranks_report_their_own_instructions(reports, event):
    ranks = reports["papi" if event.startswith("papi:") else "loops"]["ranks"]
    for rank in ranks:
        main, *workers = rank["threads"][:3]
        loops = [(3 * rank["rank"] + thread + 1) * TURNS for thread in range(3)]
        assert [thread["role"] for thread in workers] == ["openmp"] * 2
        assert [thread["counts"][event] for thread in workers] == pytest.approx(loops[1:], rel=0.01)
        # The first thread also runs MPI_Init, of some 90 million instructions.
        assert loops[0] < main["counts"][event] < loops[0] + 2e8
        if not event.startswith("papi:"):
            assert main["split"]["compute"]["counts"][event] == pytest.approx(loops[0], rel=0.01)
    assert len(ranks) == 2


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
    assert counts["INST_RETIRED"] == pytest.approx(4 * TURNS, rel=0.001)
    assert counts["CPU_CYCLES"] == pytest.approx(8 * TURNS, rel=0.001)


def test_an_oversize_request_counts_the_same_repeated_and_multiplexed(reports):
    repeated, multiplexed = reports["repeated"], reports["multiplexed"]
    assert (len(repeated["runs"]), len(multiplexed["runs"])) == (2, 1)
    for found in (repeated, multiplexed):
        counts = [found["job"]["counts"][event] for event in OVERSIZE]
        assert counts == pytest.approx([4 * TURNS, 8 * TURNS] + [0] * 8, rel=0.02)
    assert not set(OVERSIZE) & set(repeated["job"]["estimated"])
    for event in OVERSIZE:
        assert 0.2 < multiplexed["job"]["coverage"][event] < 0.9
        assert "multiplexing" in multiplexed["job"]["estimated"][event]
    assert "coverage" in multiplexed["text"]


@pytest.mark.parametrize("name", ["split", "split_in_user_space"])
def test_split_gives_a_loops_instructions_while_the_other_rank_makes_it_wait(reports, name):
    split = reports[name]["ranks"][0]["split"]
    assert split["compute"]["counts"]["instructions"] == pytest.approx(2 * TURNS, rel=0.01)
    assert split["compute"]["metrics"]["cpi"] == pytest.approx(2, rel=0.01)
    assert split["mpi"]["counts"]["instructions"] > 0.02 * 2 * TURNS, "it would spoil the 1%"


def test_split_reads_in_user_space_where_the_kernel_allows(reports):
    by_call, direct = (reports[name]["ranks"][1]["split"]["compute"]["counts"]["instructions"]
                       for name in ["split", "split_in_user_space"])
    assert by_call is None and direct == pytest.approx(6 * TURNS, rel=0.01)


def test_a_killed_program_keeps_its_counts(reports):
    assert reports["killed"]["status"] == "partial"
    assert reports["killed"]["job"]["counts"]["instructions"] == pytest.approx(4 * TURNS, rel=1e-3)


def test_where_counting_is_forbidden_times_are_kept_and_the_setting_is_named(reports):
    found = reports["forbidden"]
    assert found["job"]["metrics"]["cpi"] is None and found["job"]["metrics"]["cpu_time_s"] >= 0.05
    assert found["text"].count("sysctl kernel.perf_event_paranoid=2") == 1
