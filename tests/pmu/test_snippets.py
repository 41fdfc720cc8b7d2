"""`rankstat bench` on AArch64. QEMU counts instructions exactly, and two cycles for each."""
import csv
import json
import re

import pytest

THREE = "--asm 'add x2, x2, x3; eor x3, x3, x2; ldr x4, [x14]'"
CHAIN = "--asm '40*|mul x2, x2, x2|'"
# Nine events for seven counters. QEMU has INST_RETIRED as event 8; the others read 0.
IDLE = "".join(f"{code:02X}.00 IDLE_{code}\\n" for code in (3, 4, 5, 0x10, 0x12, 0x13, 0x16))
AREAS = "; ".join(f"sub x9, {base}, 0x80000; str xzr, [x9]; add x9, x9, 0x100000; str xzr, [x9, -8]"
                  for base in ("x14", "x0", "x1", "x29", "sp"))
EVERY_REGISTER = "; ".join(f"mov x{n}, 1" for n in range(31)) + "; mov sp, x0"
INIT = "--asm-init '7*|nop|' --asm-late-init '5*|nop|'"
# NAME: (the arguments, the instructions of one copy)
EXACT = {
    "plain": (THREE, 3),
    "no_mem": (f"{THREE} --no-mem -e instructions,r3,r4,r5,r10,r8", 3),
    "loops": ("--asm 'mov x2, 10; 1: subs x2, x2, 1; b.ne 1b' --unroll-count 7 --loop-count 9", 21),
    "clobbering": (f"--asm '{EVERY_REGISTER}' --unroll-count 2 --basic-mode --df {INIT} "
                   "--alignment-offset 12", 32),
    # It faults unless the first reading keeps the registers and flags that init has set.
    "kept": ("--asm-init 'mov x2, x0; mov x8, x1; cmp x0, x0' --unroll-count 2 "
             f"--asm 'ldr x3, [x2]; ldr x3, [x8]; {AREAS}; b.eq 1f; udf 0; 1:'", 23),
}
OTHERS = {
    "kernel": "--asm 'mov x8, 172; svc 0' --unroll-count 3 --config counters.txt -os 1",  # getpid
    "by_instruction": f"{THREE} --by-instruction",
    "end_to_end": f"{THREE} --end-to-end --unroll-count 1",
    "late_init": f"{THREE} --end-to-end --unroll-count 1 {INIT}",
    "by_cycle": f"{CHAIN} --by-cycle --n-measurements 3 --csv by_event.csv --html page.html",
    "batches": f"{CHAIN} --by-cycle --n-measurements 3 --config counters.txt",
    "long": f"{CHAIN} --by-cycle --n-measurements 1 --loop-count 200",
}


@pytest.fixture(scope="module")
def folder(vm):
    def bench(name, arguments):
        return f"rankstat bench {arguments} --format json -o {name}.json"
    return vm.shell(
        f"printf '{IDLE}08.00 RETIRED\\n' >counters.txt",
        "/usr/sbin/chroot --userspec=nobody --skip-chdir / "
        + bench("by_call", f"{THREE} --median"),
        "sysctl -qw kernel.perf_user_access=1",
        *(bench(name, f"{arguments} --median") for name, (arguments, _) in EXACT.items()),
        *(bench(name, f"{arguments} --median") for name, arguments in OTHERS.items()),
        "sysctl -qw kernel.perf_event_max_sample_rate=2000",
        f"rankstat bench {CHAIN} --by-cycle --n-measurements 3 --range -f csv >curve.csv 2>notes",
        "! rankstat bench --asm 'nop; ldr x2, [x3]' 2>fault.txt")


def result(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


@pytest.mark.parametrize("name", EXACT)
def test_k_instructions_count_exactly_k_per_copy(folder, name):
    found, k = result(folder, name), EXACT[name][1]
    assert not found["read_by_system_call"]
    assert (found["per_copy"]["instructions"], found["per_copy"]["cycles"]) == (k, 2 * k)
    assert found["metrics"]["cpi"] == 2


def test_a_user_who_may_not_read_the_registers_gets_the_same_count(folder):
    found = result(folder, "by_call")
    assert found["read_by_system_call"]
    assert found["per_copy"]["instructions"] == 3


def test_a_counter_file_too_long_for_the_counters_is_measured_in_batches(folder):
    found = result(folder, "batches")
    assert found["batches"] == 2
    assert (found["per_copy"]["RETIRED"], found["per_copy"]["IDLE_22"]) == (40, 0)


def test_os_adds_the_kernels_instructions_to_a_counter_files_events(folder):
    counts = result(folder, "kernel")["per_copy"]
    assert counts["instructions"] == 2 and counts["RETIRED"] > 50


def test_counts_by_instruction_are_cumulative(folder):
    rows = result(folder, "by_instruction")["by_instruction"]
    assert [(row["instruction"].split()[0], row["counts"]["instructions"]) for row in rows] == [
        ("add", 1), ("eor", 2), ("ldr", 3)]


def test_end_to_end_keeps_the_overhead_and_late_init_but_not_init(folder):
    bare, late = (result(folder, name)["per_copy"]["instructions"]
                  for name in ("end_to_end", "late_init"))
    assert bare > 3 and late == bare + 5


@pytest.mark.parametrize("name, event, instructions", [
    ("by_cycle", "instructions", 40), ("batches", "RETIRED", 40),
    ("long", "instructions", (40 + 3) * 200 - 1),  # the last turn skips a branch of the loop
])
def test_the_curve_by_cycle_has_slope_one_half(folder, name, event, instructions):
    curve = result(folder, name)["by_cycle"]
    points = [(point["cycle"], point["counts"][event]) for point in curve["points"]]
    assert points[0] == (0, 0)
    assert all(count == cycle / 2 for cycle, count in points)
    assert instructions <= points[-1][1] < instructions + curve["largest_gap_cycles"]
    # A cycle can be read only between two instructions, and a curve has about 1,000 points.
    assert curve["resolution_cycles"] <= max(2, 2 * instructions / 900)


def test_the_curve_as_csv_in_both_layouts(folder):
    rows = list(csv.DictReader((folder / "curve.csv").open()))
    assert [(row["cycle"], row["instructions"], row["instructions_low"], row["instructions_high"])
            for row in rows] == [(str(2 * k), str(k), str(k), str(k)) for k in range(41)]
    by_event = {name: values for name, *values in csv.reader((folder / "by_event.csv").open())}
    assert by_event["cycles"] == [str(2 * k) for k in range(41)]
    assert by_event["instructions"] == [str(k) for k in range(41)]


def test_throttled_replays_are_counted(folder):
    assert re.search(r"replays, [1-9]\d* were throttled", (folder / "notes").read_text())


def test_the_page_has_the_curve_the_command_and_the_resolution(folder):
    page = (folder / "page.html").read_text()
    (path,) = re.findall(r'<g class="c\d">.*?<path class="line" d="([^"]*)"', page, re.S)
    assert len(set(re.findall(r" ([\d.]+)", path))) == 41
    assert "40*|mul x2, x2, x2|" in page and "Resolution: usually 2 cycles" in page


def test_a_fault_names_its_instruction(folder):
    assert re.search(r"SIGSEGV.* at instruction 2 \(ldr x2, \[x3\]\): address 0x0 .* X14",
                     (folder / "fault.txt").read_text())
