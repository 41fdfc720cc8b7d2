"""The handle of librankstat-measure, in programs that run with no launcher."""
import math
import re
import shutil
from pathlib import Path

import pytest

import sysroot
from event_support import machine
from measure_support import (BAD_INPUT, FAILED, LIBRARY, MACHINE_ONLY, MISSING, NO_ENERGY,
                             NO_MEMORY, NO_PRINT, OK, PREFIX, THREAD_ONLY, WRONG_STATE, answers,
                             build, comma_locale, faults, linked, six_breakpoints, values)
from support import DATA, SOURCE, execute, program, tool
from sysroot import JOULE, advance_step, exactly, put, put_and_wait, zone
from x86_pmu import CORE, FIRST_UNCORE, ZEN_3

OPEN = f"events=page-faults flags={NO_ENERGY} open"
READ = "read=page-faults"


def test_only_what_lies_between_start_and_stop_counts():
    assert values(f"{OPEN} touch=300 start touch=1000 stop touch=300 {READ}") == [faults(1000)]


def test_intervals_add_up_until_a_reset():
    found = values(f"{OPEN} start touch=100 stop {READ} touch=50 start touch=200 stop {READ} "
                   f"reset start touch=400 stop {READ}")
    assert found == [faults(100), faults(300), faults(400)]


def test_handles_nest():
    found = values(f"{OPEN} start touch=1 stop reset use=1 open start stop reset "
                   f"use=0 start touch=100 use=1 start touch=200 stop {READ} use=0 stop {READ}")
    assert found == [faults(200), pytest.approx(310, abs=10)]


def test_time_passes_in_a_sleep_but_cpu_time_does_not():
    wall, cpu, ticks, wall_2, ticks_2 = values(
        f"{OPEN} start sleep=100 stop read=wall_s read=cpu_time_s read=tsc "
        "reset start sleep=200 stop read=wall_s read=tsc")
    assert wall >= 0.1 and 0 < cpu < 0.05
    assert ticks / wall == pytest.approx(ticks_2 / wall_2, rel=0.2) and ticks / wall > 1e6


def test_threads_count_apart_and_combine_after_they_have_ended():
    threads = " ".join(f"{{ use={t} open start touch={t * 500} stop }}" for t in range(1, 9))
    each = " ".join(f"use={t} {READ} read=cpu_time_s read=wall_s" for t in range(1, 9))
    combine = " ".join(f"combine={t}" for t in range(1, 9))
    *own, total, cpu, wall = values(f"events=page-faults {threads} join {each} use=0 open "
                                    f"{combine} {READ} read=cpu_time_s read=wall_s")
    assert own[0::3] == [faults(t * 500) for t in range(1, 9)]
    assert (total, cpu, wall) == (sum(own[0::3]), pytest.approx(sum(own[1::3])), max(own[2::3]))


def test_a_handle_counts_whichever_thread_starts_it():
    found = values(f"{OPEN} start touch=100 stop {{ start touch=200 stop }} join "
                   f"{{ start touch=400 stop }} join {READ}")
    assert found == [pytest.approx(710, abs=10)]


def test_threads_may_share_handles():
    def turns(own, other):
        return f"{{ use={own} " + f"start stop combine={other} {READ} reset " * 100 + "}"
    found = answers(f"{OPEN} use=1 open {turns(0, 1)} {turns(1, 0)} {turns(0, 1)} join "
                    f"reset start touch=100 stop {READ}")
    assert {answer.status for answer in found} <= {OK, MISSING, WRONG_STATE}
    assert found[-1].value == faults(100)


@pytest.mark.parametrize("checker", ["--tool=helgrind", "--leak-check=full"])
def test_valgrind_finds_no_race_and_no_leak(rapl, checker):
    def turn(own):
        return f"{{ use={own} open start stop read=cpi print close use=0 start stop {READ} reset }}"
    script = f"events=page-faults open {turn(1)} {turn(2)} groups=branch {turn(3)} join close"
    # A wait that times out as it is signalled passes the signal on, inside glibc and unlocked.
    Path("known").write_text("{\nglibc\nHelgrind:Misc\n...\nfun:__pthread_cond_wait_common\n}\n")
    done = execute(tool("valgrind", "valgrind"), "-q", checker, "--error-exitcode=9",
                   "--suppressions=known", linked("handles"), *script.split(),
                   env=sysroot.environment())
    assert done.stderr.count("wall_s") == 3


def test_events_beyond_the_counters_take_several_runs():
    events = six_breakpoints("handles")
    reads = " ".join(f"read={event}" for event in events)
    runs, *found = answers(f"events={','.join(events)} open runs start calls=10 stop {reads} "
                           f"run=1 start calls=10 stop {reads} "
                           "use=1 open start stop combine=0 run=2")
    if runs.value != 2:
        pytest.skip("this CPU does not have 3 to 5 breakpoints")
    early, late, (combining, selecting) = found[:6], found[6:12], found[12:]
    assert [answer.value for answer in late] == [10, 20, 30, 40, 50, 60]
    assert {answer.text for answer in early if answer.status == MISSING} == \
        {"the run that counts it has not been measured"}
    assert (combining.status, selecting.status) == (WRONG_STATE, BAD_INPUT)


def test_a_group_file_gives_metrics_in_any_locale():
    Path("mine.txt").write_text("metric quarter = 0.25 * page-faults\n")
    before, count, quarter, after = answers(
        f"locale=comma environment groups=mine.txt events=page-faults,PAPI_L1_DCM open start "
        f"touch=400 stop {READ} read=quarter environment", env=comma_locale())
    assert quarter.value == count.value / 4
    assert before == after and after.text == ","


def test_what_cannot_be_measured_is_missing_with_a_reason():
    env = machine(ZEN_3)
    found = answers(f"events=page-faults,ex_ret_ops open {READ} start stop read=ex_ret_ops "
                    "read=package_energy_j read=package_temperature_c", env=env)
    assert all(answer.status == MISSING and math.isnan(answer.value) for answer in found)
    for answer, why in zip(found, ["nothing has been measured", "no hardware counters", "no RAPL",
                                   "no coretemp"]):
        assert why in answer.text


@pytest.fixture
def rapl():
    sysroot.vendor("GenuineIntel")
    return {"package": zone("0", "package-0"), "cores": zone("0:0", "core"),
            "graphics": zone("0:1", "uncore"), "dram": zone("0:2", "dram"),
            "other": zone("1", "package-1")}


def on_rig(*words):
    return answers("", *words, env=sysroot.environment(sysroot.TWO_SOCKETS))


def test_energy_is_that_of_the_intervals_in_each_domain(rapl):
    def reach(factor):
        return advance_step(*(put(file, factor * joules * JOULE)
                              for joules, file in enumerate(rapl.values(), 1)))
    *energy, power, wall = on_rig(
        "open", reach(10), "start", reach(11), "sleep=200", "stop", reach(20), "start", reach(22),
        "sleep=200", "stop", *(f"read={name}_energy_j" for name in list(rapl)[:4]),
        "read=package_power_w", "read=wall_s")
    assert [answer.value for answer in energy] == exactly([3 * (1 + 5), 3 * 2, 3 * 3, 3 * 4])
    assert all(sysroot.STAND_IN in answer.text for answer in energy)
    assert power.value == pytest.approx(18 / wall.value, rel=0.25)


def test_a_counter_is_followed_through_several_wraps():
    file = zone("0", "package-0", limit=100 * JOULE)
    steps = [put_and_wait(file, joules * JOULE) for joules in (90, 40, 30)]
    (energy,) = on_rig("open", "start", advance_step(*steps), "stop", "read=package_energy_j")
    assert energy.value == exactly(230)


def test_an_interval_without_a_step_adds_nothing_and_alone_is_missing():
    file = zone("0", "package-0")
    still, moved = on_rig("open", "start", "stop", "read=package_energy_j", "start",
                          advance_step(put(file, 2 * JOULE)), "stop", *["start", "stop"] * 500,
                          "read=package_energy_j")
    assert (still.status, still.text) == (MISSING, "the energy counter did not advance")
    assert moved.value == exactly(2) and "under 50 ms" in moved.text


def test_combining_counts_the_machines_energy_once():
    file = zone("0", "package-0")
    step = advance_step(put(file, 5 * JOULE))
    (energy,) = on_rig("open", "start", "use=1", "open", "start", step, "stop", "use=0", "stop",
                       "use=1", "combine=0", "read=package_energy_j")
    assert energy.value == exactly(5)


def test_temperature_and_voltage_are_read_at_both_ends():
    sysroot.vendor("GenuineIntel")
    chip = sysroot.hwmon(0, "coretemp", {"temp1_label": "Package id 0", "temp1_input": 41000})
    register = sysroot.write("root/dev/cpu/0/msr", "")
    register.write_bytes(bytes(0x198) + (6144 << 32).to_bytes(8, "little"))
    found = on_rig("open", "start", advance_step(put(chip / "temp1_input", 63500)), "stop",
                   "read=start_package_temperature_c", "read=package_temperature_c",
                   "read=core_voltage_v")
    assert [answer.value for answer in found] == [41, 63.5, 6144 / 8192]


@pytest.mark.parametrize("flag", [NO_ENERGY, THREAD_ONLY])
def test_energy_can_be_turned_off(rapl, flag):
    *names, energy = on_rig(f"flags={flag}", "open", "start",
                            advance_step(put(rapl["package"], JOULE)), "stop", "names",
                            "read=package_energy_j")
    assert names[0].word == "wall_s"
    assert "package_energy_j" not in [name.word for name in names]
    assert energy.status == MISSING and "without the sensors" in energy.text


def test_a_sockets_counter_is_taken_once_for_all_threads():
    env = {**machine(ZEN_3, {**CORE, "amd_l3/type": FIRST_UNCORE, "amd_l3/cpumask": 0}),
           "LD_PRELOAD": program("rigs/x86_pmu.c", "-shared", "-fPIC", "-ldl")}
    ratios = []
    # Under the stand-in, each event counts nanoseconds, with any that a hypervisor takes away.
    for _ in range(3):
        count, wall, cycles, cpu = answers(
            f"events=l3_misses flags={MACHINE_ONLY} open flags={THREAD_ONLY} use=1 open use=2 open "
            "use=0 start { use=1 start spin=100000000 sleep=300 stop } "
            "{ use=2 start spin=100000000 stop } join stop combine=1 combine=2 "
            "read=l3_misses read=wall_s read=cycles read=cpu_time_s", env=env)
        if "paranoid" in count.text:
            pytest.skip(count.text)
        assert count.value == pytest.approx(wall.value * 1e9, rel=0.25)
        ratios.append(cycles.value / cpu.value)
    assert min(ratios) == pytest.approx(1e9, rel=0.25)


def test_a_small_value_prints_with_three_digits():
    Path("small.txt").write_text("metric small = 0.001234 + 0 * wall_s\n")
    done = execute(linked("handles"), *"groups=small.txt open start stop print".split())
    assert re.search(r"small +0\.00123\n", done.stderr)


def test_printing_gives_values_and_reasons_unless_it_is_turned_off():
    def printed(flags):
        words = f"events=page-faults flags={flags} open start touch=2000 stop print"
        return execute(linked("handles"), *words.split(), env=machine(ZEN_3)).stderr
    assert re.search(r"page-faults +2,00\d\n", printed(0))
    assert re.search(r"Not measured: package_energy_j, [^:]*:\s+this\s+machine", printed(0))
    assert "energy" not in printed(NO_ENERGY) and printed(NO_PRINT) == ""


@pytest.mark.parametrize("script, status, message", [
    ("events=page-fauts open", BAD_INPUT, "page-faults"),
    ("events={cycles open", BAD_INPUT, "braces"),
    ("events=papi:PAPI_TOT_INS open", BAD_INPUT, "without 'papi:'"),
    ("groups=topdwn1 open", BAD_INPUT, "topdwn1"),
    ("groups=absent.txt open", BAD_INPUT, "absent.txt"),
    ("size=0 open", BAD_INPUT, "sizeof"),
    ("size=48 later=1 open", BAD_INPUT, "later librankstat-measure"),
    ("flags=4096 open", BAD_INPUT, "later librankstat-measure"),
    (f"flags={THREAD_ONLY | MACHINE_ONLY} open", BAD_INPUT, "exclude"),
    ("start", BAD_INPUT, "NULL"),
    ("open combine=1", BAD_INPUT, "NULL"),
    ("open combine=0", BAD_INPUT, "itself"),
    ("open use=1 events=page-faults open combine=0", BAD_INPUT, "differ"),
    ("open read=nothing", BAD_INPUT, "'nothing'"),
    ("open stop", WRONG_STATE, "not been started"),
    ("open start start stop", WRONG_STATE, "running"),
    ("open start read=wall_s close", WRONG_STATE, "running"),
    ("open start { stop } join stop", WRONG_STATE, "another thread"),
])
def test_a_mistake_is_returned_with_its_cause(script, status, message):
    (answer,) = answers(script)
    assert answer.status == status and message in answer.text


def test_a_later_programs_options_work_while_it_sets_nothing_new():
    assert values(f"size=48 {OPEN} start touch=100 stop {READ}") == [faults(100)]


def test_a_forked_child_opens_its_own_and_leaves_the_parents_alone(rapl):
    script = f"events=page-faults open start fork{{ stop close open start touch=900 stop {READ} " \
             f"close }} touch=2000 stop {READ}"
    refused, child, parent = on_rig(*script.split())
    assert refused.status == WRONG_STATE and "parent" in refused.text
    assert child.value == pytest.approx(915, abs=15) and parent.value == pytest.approx(2020, abs=20)


def test_the_program_may_shut_papi_down():
    old, new = "perf::PAGE-FAULTS", "perf::MINOR-FAULTS"  # names that only libpfm4 knows
    found = values(f"flags={NO_ENERGY} events={old} open papi start touch=100 stop read={old} "
                   f"use=1 events={new} open start touch=200 stop read={new}")
    assert found == [faults(100), faults(200)]


def test_papis_energy_component_is_left_to_the_program():
    sysroot.write("rapl", 1)
    counter = sysroot.write("rapl:::PACKAGE_ENERGY:PACKAGE0", 0)
    env = {"RANKSTAT_ENERGY_SOURCES": "papi-rapl", "STAND_IN": Path.cwd(),
           "LD_PRELOAD": program("programs/papi_energy.c", "-shared", "-fPIC", "-ldl")}
    (energy,) = answers("open start", f"system=echo 5000000000 >'{counter}'", "stop",
                        "read=package_energy_j", env=env)
    assert energy.status == MISSING and not Path("log").exists()


def test_closing_leaves_no_descriptor_open(rapl):
    before, during, after = on_rig("fds", "events=page-faults", "open", "start", "fds", "close",
                                   "fds")
    assert before.value == after.value < during.value


def test_running_out_of_memory_is_an_error_and_the_program_goes_on(rapl):
    script = f"events=page-faults open start stop use=1 open combine=0 {READ} print close use=0 " \
             f"close use=2 open start touch=100 stop {READ}"
    env = {**sysroot.environment(),
           "LD_PRELOAD": program("programs/scarce_memory.c", "-shared", "-fPIC", "-ldl")}

    def fails(position):
        found = answers(script, env={**env, "FAIL_AT": position})
        assert found[0].status in (OK, NO_MEMORY)
        return found[0].status == NO_MEMORY and found[-1].value == faults(100)
    # The search for the last allocation that matters tries others all along the way.
    low, high = 1, 1 << 14
    assert fails(low) and not fails(high)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fails(middle) else (low, middle)
    assert all(fails(low - back) for back in range(1, 60, 6))


def test_a_moved_installation_finds_its_tables():
    shutil.copytree(LIBRARY.parent, Path("moved", LIBRARY.parent.relative_to(PREFIX)),
                    symlinks=True)
    env = {"LD_LIBRARY_PATH": Path("moved", LIBRARY.parent.relative_to(PREFIX))}
    (lost,) = answers("open", env=env)
    assert lost.status == FAILED and str(Path("moved").absolute()) in lost.text
    shutil.copytree(DATA, Path("moved", DATA.relative_to(PREFIX)))
    assert values(f"chdir=/ {OPEN} start touch=100 stop {READ}", env=env) == [faults(100)]


def test_the_library_exports_the_headers_functions_with_a_version_and_nothing_else():
    header = (SOURCE / "include/rankstat-measure.h").read_text()
    declared = re.findall(r"\b(rankstat_\w+)\(", header)
    symbols = execute("nm", "-D", "--defined-only", "--with-symbol-versions", LIBRARY).stdout
    exported = [line.split()[2] for line in symbols.splitlines() if line.split()[1] != "A"]
    assert sorted(exported) == sorted(f"{name}@@RANKSTAT_MEASURE_0.1" for name in declared)


@pytest.mark.parametrize("compiler, language", [("cc", "c"), ("c++", "c++")])
def test_the_manuals_program_builds_with_pkg_config(compiler, language):
    listing = re.search(r"```c\n(.*?)```", (SOURCE / "docs/use/measure.md").read_text(), re.S)[1]
    Path("listing").write_text(listing)
    printed = execute(build(tool(compiler, "g++"), "listing", f"-x{language}")).stdout
    assert re.search(r"^\d+ page faults$", printed, re.M) and "wall_s" in printed
