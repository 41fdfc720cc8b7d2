"""--repeat and its kin: what each run cost, and the statistics across runs."""
import json
import math
import platform
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from importing import SKYLAKE, row, start
from study_support import (energies, job, machine, read, record, rewrite, rows, spending, starts,
                           study, variant)
from support import (ENVIRONMENT, RANKSTAT, execute, fits_one_screen, mpirun, rankstat, report,
                     steps, two_nodes)
from sysroot import hwmon

T_4 = 2.776  # Student's t for 95% and four degrees of freedom


def findings(about):
    return [text for text in report()["study"]["findings"] if about in text]


def test_five_runs_give_their_statistics_and_the_warm_up_is_shown_but_not_counted():
    machine()
    joules = [100, 104, 98, 110, 103]
    done = study(spending(500, *joules), "--warmup", 1, "--repeat", 5)
    found = report()
    assert energies(found["runs"]) == approx(joules)
    assert energies(found["study"]["warmups"]) == approx([500])
    assert found["job"]["energy_j"]["total"] == approx(103)
    margin = T_4 * statistics.stdev(joules) / math.sqrt(5)
    assert found["study"]["statistics"]["energy_j"] == approx({
        "n": 5, "mean": 103, "median": 103, "trimmed_mean": (100 + 103 + 104) / 3, "min": 98,
        "max": 110, "stddev": statistics.stdev(joules), "ci95_low": 103 - margin,
        "ci95_high": 103 + margin}, rel=1e-4)
    for run in found["runs"]:
        stored = read(record(run["run"]))
        assert run["edp_js"] == approx(run["energy_j"]["total"] * run["wall_s"])
        assert run["power_w"] == approx(run["energy_j"]["total"] / stored["wall_ns"] * 1e9)
        assert run["tsc_ticks"] == stored.get("tsc_ticks")
    assert "without 1 warm-up" in done.stderr and f"+-{margin / 103:.1%}" in done.stderr
    lines = rankstat("report", "out").stdout.splitlines()
    assert "500 J" in next(line for line in lines if "warm-up 1" in line)


def test_each_run_has_every_figure_that_the_job_has():
    rankstat("run", "-q", "--repeat", 2, "-o", "out", "--", *mpirun(2, "mpich"), steps("mpich"),
             "burn=50", "barrier", "create=file")
    whole = {name: value for name, value in report()["job"]["metrics"].items() if value is not None}
    runs = json.loads(rankstat("report", "out", "--by", "run", "-m", ",".join(whole), "-f",
                               "json").stdout)["rows"]
    assert [name for name in whole for run in runs if run["values"][name] is None] == []
    for name in "compute_time_s", "idle_time_s", "io_time_s", "mpi_setup_s":
        assert statistics.mean(run["values"][name] for run in runs) == approx(whole[name], abs=1e-6)


def test_without_energy_time_is_studied_and_the_report_says_why():
    done = study(["true"], "--repeat", 3)
    found = report()
    walls = [run["wall_s"] for run in found["runs"]]
    assert found["study"]["statistics"]["wall_s"]["stddev"] == approx(statistics.stdev(walls))
    for name in ["energy_j", "edp_js", "power_w", "energy_per_flop_j"]:
        assert found["study"]["statistics"][name]["mean"] is None
        assert found["study"]["missing"][name] in " ".join(done.stderr.split())
    assert {line["energy_j"] for line in rows("report", "out")} == {""}


def test_the_summary_of_a_default_run_with_energy_fits_one_screen():
    machine()
    summary = study(spending(50)).stderr
    assert "  Energy " in summary and fits_one_screen(summary), summary


def test_energy_is_divided_by_instructions_and_by_flops():
    fp = "fp_arith_inst_retired."
    start([row(50, "power/energy-pkg/", "Joules"), row(10**10, "instructions"),
           row(2 * 10**9, "duration_time", "ns", running=2 * 10**9), row(10**10, "cycles"),
           row(10**9, fp + "scalar_double"), row(10**9, fp + "256b_packed_double"),
           *[row(0, fp + name) for name in [
               "scalar_single", "128b_packed_double", "128b_packed_single", "256b_packed_single",
               "512b_packed_double", "512b_packed_single"]]], *SKYLAKE)
    (run,) = report()["runs"]
    assert run["energy_per_instruction_j"] == approx(50 / 1e10)
    assert run["energy_per_flop_j"] == approx(50 / (1e9 + 4e9))


def test_an_outlier_is_pointed_out_and_still_counted():
    machine()
    variant("out", 100, 101, 150, 99, 100, 100)
    found = report()
    assert ["energy_j" in run["outlier_in"] for run in found["runs"]] == [0, 0, 1, 0, 0, 0]
    assert found["study"]["statistics"]["energy_j"]["mean"] == approx(650 / 6)
    assert "run 3 (+50.0%)" in findings("outlier in energy")[0]
    assert not findings("drift: energy")


def test_drift_of_energy_and_of_temperature_is_pointed_out():
    machine()
    variant("out", 96, 98, 100, 102, 104)
    assert "rose by 8.0%" in findings("drift: energy")[0] and not findings("thermal")
    for run in range(1, 6):
        rewrite(record(run), peak_microwatts=run * 10**8, conditions=[{
            "kind": "package_temperature_c", "socket": 0, "start": 40 + 3 * run, "end": 70,
            "min": 40, "max": 80, "source": "hwmon"}])
    assert "at 43 C and the last at 55 C" in findings("thermal")[0]
    assert [(run["peak_power_w"], run["max_temperature_c"]) for run in report()["runs"]] == [
        (approx(100 * run), 80) for run in range(1, 6)]


def test_one_baseline_serves_every_run_and_its_wait_is_no_part_of_the_wall_time():
    machine()
    study(job('echo "$RANKSTAT_IDLE" >>idles; spend 100'), "--warmup", 1, "--repeat", 2,
          "--idle", 0.05)
    assert [float(text or 0) for text in Path("idles").read_text().splitlines()] == [0, 0.05, 0]
    zones = read(record(1))["energy"]
    rewrite(record(1), idle_ns=2 * 10**9, wall_ns=4 * 10**9, idle_parts=0,
            energy=[{**zone, "idle_microjoules": 10**7} for zone in zones])
    rewrite(record(2), wall_ns=3 * 10**9)
    rewrite(Path("out/run-1/outcome.json"), wall_ns=7 * 10**9)
    runs = report()["runs"]
    assert [run["idle_power_w"] for run in runs] == approx([10, 10])
    assert [run["energy_above_idle_j"] for run in runs] == approx([100 - 40, 100 - 30])
    assert (runs[0]["wall_s"], runs[0]["command_s"]) == approx((4, 5))
    idle = report()["study"]["statistics"]["idle_power_w"]
    assert (idle["n"], idle["mean"], idle["ci95_low"]) == (1, approx(10), None)
    assert report()["study"]["statistics"]["energy_above_idle_j"]["ci95_low"] is None
    assert findings("has no interval")
    assert "Above idle ~65.0 J" in " ".join(rankstat("report", "out").stdout.split())


@pytest.mark.parametrize("changed, joules", [
    ({"host": "container"}, 70), ({"machine": "rebooted"}, 70),
    ({"host": "another", "machine": "another's"}, None)])
def test_a_baseline_serves_its_machine_under_any_name(changed, joules):
    machine()
    variant("out", 100, 100)
    rewrite(record(1), idle_ns=2 * 10**9,
            energy=[{**zone, "idle_microjoules": 10**7} for zone in read(record(1))["energy"]])
    rewrite(record(2), wall_ns=3 * 10**9, **changed)
    assert report()["runs"][1]["energy_above_idle_j"] == approx(joules)


def test_the_interval_of_the_energy_above_idle_has_the_baselines_error():
    machine()
    variant("out", 100, 100, 100)
    for run in 1, 2, 3:
        rewrite(record(run), wall_ns=3 * 10**9)
    rewrite(record(1), idle_ns=2 * 10**9, idle_parts=5, idle_deviation_microwatts=2 * 10**6,
            energy=[{**zone, "idle_microjoules": 10**7} for zone in read(record(1))["energy"]])
    above = report()["study"]["statistics"]["energy_above_idle_j"]
    assert above["ci95_high"] == approx(100 - 30 + T_4 * 3 * 2 / math.sqrt(5), rel=1e-4)


@pytest.mark.parametrize("parts, verdict", [(5, "no detectable difference"), (0, "cannot tell")])
def test_a_comparison_above_idle_has_the_baselines_error(parts, verdict):
    """70 J against 75 J, in runs that do not vary, with baselines that are good to 2.7 J."""
    machine()
    for name, joules in ("a", 100), ("b", 105):
        variant(name, joules, joules)
        zones = [{**zone, "idle_microjoules": 10**7} for zone in read(record(1, name))["energy"]]
        rewrite(record(2, name), wall_ns=3 * 10**9)
        rewrite(record(1, name), wall_ns=3 * 10**9, idle_ns=2 * 10**9, idle_parts=parts,
                idle_deviation_microwatts=2 * 10**6, energy=zones)
    text = rankstat("compare", "a", "b", "-m", "energy_above_idle_j").stdout
    assert verdict in text and "one run" not in text and "leave out" not in text


def test_a_steady_meters_baseline_does_not_vary_over_its_parts():
    hwmon(0, "power_meter", {"power1_oem_info": "Grace Power Socket 0", "power1_average": 10**8})
    study(["true"], "--idle", 0.5)
    stored = read(record(1))
    assert 2 <= stored["idle_parts"] <= 10 and stored.get("idle_deviation_microwatts", 0) < 10


def test_nodes_that_idle_side_by_side_hold_the_command_up_once_and_a_script_once_more():
    machine()
    study([two_nodes(), "true"], "--idle", 0.05)
    stored = list(Path("out/run-1").glob("node-*"))
    assert all(read(path)["idle_ns"] >= 0.05e9 for path in stored)
    rewrite(Path("out/run-1/outcome.json"), wall_ns=100 * 10**9)

    def wall_with_starts(**seconds):
        for path in stored:
            at = (1000 + seconds.get(read(path)["host"], 0)) * 10**9
            ranks = [{**rank, "start_unix_ns": at} for rank in read(path)["ranks"]]
            rewrite(path, idle_ns=10**10, start_unix_ns=at, wall_ns=50 * 10**9, ranks=ranks)
        return report()["runs"][0]["command_s"]

    assert wall_with_starts(nodea=11, nodeb=12) == approx(100 - 2 * 10) and not findings("baseline")
    assert wall_with_starts(nodea=1, nodeb=12) == approx(100 - 2 * 10) and findings("baseline")
    assert wall_with_starts(nodea=1, nodeb=2) == approx(100 - 10)


@pytest.mark.parametrize("joules, runs, met", [
    ([100] * 9, 5, True),
    ([97, 103, 100, 100, 100, 100, 100, 100, 100], 6, True),  # +-2.63% after five, then +-1.99%
    ([50, 150] * 5, 8, False)])
def test_until_ci_stops_at_the_target_or_at_the_cap(joules, runs, met):
    machine()
    done = study(spending(*joules), "--until-ci", "2%", "--max-runs", 8)
    assert starts() == len(report()["runs"]) == runs
    assert (f"not met: after {runs} runs" not in done.stderr) == met == (not findings("--until-ci"))
    study(spending(*joules), "--resume")
    assert starts() == runs


def test_an_until_ci_study_that_a_failure_ends_is_partial_until_it_is_resumed():
    machine()
    command = job("spend 100; [ $start != 3 ] || exit 43")
    study(command, "--until-ci", "1%", status=43)
    assert report()["status"] == "partial"
    study(command, "--resume")
    assert (report()["status"], len(report()["runs"]), starts()) == ("complete", 5, 6)


def test_the_tasks_of_a_job_array_share_a_study():
    command = ["run", "-q", "--repeat", "3", "--warmup", "1", "--sweep", "N=1,2", "-o", "out"]
    tasks = [subprocess.Popen([RANKSTAT, *command, "--only-run", run, "--", "true"],
                              env=ENVIRONMENT, stdin=subprocess.DEVNULL) for run in "123"]
    assert [task.wait(60) for task in tasks] == [0, 0, 0]
    assert [(side["status"], len(side["runs"]), len(side["study"]["warmups"]))
            for side in report()["variants"]] == [("complete", 3, 3)] * 2


def test_until_ci_falls_back_on_time():
    study(["true"], "--until-ci", "0.00001%", "--max-runs", 6)
    assert "after 6 runs the wall time" in findings("--until-ci")[0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it counts on four breakpoint registers")
def test_the_whole_plan_is_repeated_and_each_of_its_runs_is_a_sample():
    machine()
    symbols = {words[-1]: words[0]
               for words in map(str.split, execute("nm", steps()).stdout.splitlines())}
    events = [f"mem:0x{int(symbols[f'target_{k}'], 16):x}:x" for k in range(5)]
    Path("group.txt").write_text("metric total = " + " + ".join(f"{{{e}}}" for e in events) + "\n")
    study(job(f"spend $((10 * start)); exec {steps()} calls=$(((start + 1) / 2))"), "--repeat", 3,
          "-g", "group.txt")
    table = rows("report", "out")
    assert [(line["pass"], line["energy_j"]) for line in table] == [
        (str((run + 1) // 2), str(10 * run)) for run in range(1, 7)]
    assert [line[events[2]] for line in table if line[events[2]]] == ["3", "6", "9"]
    assert [bool(line["total"]) for line in table] == [False, True] * 3
    assert report()["study"]["statistics"]["energy_j"]["n"] == 6


def test_warm_ups_repeats_and_variants_all_get_the_same_input():
    assert study(["cat"], "--warmup", 1, input="text\n").stdout == "text\n" * 2
    assert study(["cat"], "--repeat", 3, output="b", input="text\n").stdout == "text\n" * 3
    assert study(["cat"], "--sweep", "N=1,2", output="c", input="text\n").stdout == "text\n" * 2


def test_resume_warms_up_again_and_completes_or_extends_the_study():
    machine()
    command = job("spend $((10 * start)); [ $start != 4 ] || exit 43")
    study(command, "--warmup", 1, "--repeat", 4, status=43)
    assert report()["status"] == "partial" and "2 of its 4 runs" in report()["warnings"][-1]
    study(command, "--resume")
    assert report()["status"] == "complete"
    assert energies(report()["runs"]) == approx([20, 30, 60, 70])
    study(command, "--resume")
    study(command, "--resume", "--repeat", 5, "--warmup", 0)
    assert energies(report()["runs"])[4:] == approx([80])
    assert energies(report()["study"]["warmups"]) == approx([10, 50])


def test_a_failed_warm_up_ends_the_study_and_a_command_that_cannot_start_leaves_nothing():
    assert "warm-up failed" in study(job("exit 3"), "--warmup", 2, status=3).stderr
    assert starts() == 1
    study(["./absent"], "--warmup", 1, "--sweep", "N=1,2", output="none", status=127)
    assert not Path("none").exists()


def test_a_signal_ends_a_cooldown_and_keeps_what_was_measured():
    study(job(""), "--repeat", 2)
    with subprocess.Popen([RANKSTAT, "run", "--resume", "--repeat", "3", "--cooldown", "600", "-o",
                           "out", "--", *job("")], env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as run:
        try:
            assert "run 3 of 3" in run.stderr.readline()
            run.send_signal(signal.SIGUSR1)
            run.send_signal(signal.SIGTERM)
            assert run.wait(60) == 128 + signal.SIGTERM
        finally:
            run.kill()
        assert "2 of its 3 runs" in run.stderr.read()
    assert starts() == 2


def test_cooldown_parts_the_runs():
    study(["true"], "--repeat", 2, "--cooldown", 0.3)
    first, second = [read(record(run))["start_unix_ns"] for run in (1, 2)]
    assert second - first >= 0.3e9


def test_settings_and_swept_variables_reach_remote_ranks():
    show = 'echo "$(hostname) $SIZE $RANKSTAT_INTERVAL $RANKSTAT_IDLE"'
    done = study([two_nodes(), "sh", "-c", show], "--sweep", "SIZE=a b", "--interval", 0.5,
                 "--idle", 0.25)
    assert sorted(done.stdout.splitlines()) == [f"node{x} a b 0.500000 0.250000" for x in "aabb"]


@pytest.mark.parametrize("options, complaint", [
    ("--repeat 0", "whole number from 1"), ("--repeat 2.5", "whole number"),
    ("--warmup -1", "whole number"), ("--cooldown nan", "seconds"), ("--cooldown 1,5", "seconds"),
    ("--idle 0", "seconds"), ("--interval 5ms", "seconds"), ("--until-ci 2", "percentage"),
    ("--until-ci 0%", "percentage"), ("--max-runs 5", "limits --until-ci"),
    ("--until-ci 2% --max-runs 5 --repeat 6", "more runs than"),
    ("--until-ci 2% --only-run 1", "one after another"), ("--sweep N", "N=1,2,4"),
    ("--sweep 2N=1", "N=1,2,4"), ("--sweep N=1,,2", "empty value"), ("--sweep N=1,1", "twice"),
    ("--sweep N=1 --sweep N=2", "twice"),
    (" ".join(f"--sweep {name}=1,2,3,4,5,6" for name in "ABCD"), "1296 variants")])
def test_a_bad_option_is_refused_before_anything_runs(options, complaint, tmp_path):
    assert complaint in study(job(""), *options.split(), status=125).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("text", ['{"format": 1, "repeat": -3}',
                                  '{"format": 1, "values": ["a"]}', "{"])
def test_damaged_settings_are_named(text):
    study(["true"], "--repeat", 2)
    Path("out/study.json").write_text(text)
    assert "study.json is damaged" in rankstat("report", "out", status=2).stderr
