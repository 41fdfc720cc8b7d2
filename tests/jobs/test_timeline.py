"""The timeline that RANKSTAT_INTERVAL turns on."""
import pytest

from support import measure, mpirun, steps
from sysroot import (JOULE, advance, advance_step, environment, exactly, hwmon, put, put_and_wait,
                     write, zone)


def timeline_of(found):
    timeline = found["nodes"][0]["timeline"]
    ends = timeline["end_s"]
    return timeline, [end - start for start, end in zip([0, *ends], ends)]


def test_there_is_none_unless_asked_for():
    assert "timeline" not in measure("true")["nodes"][0]


def test_energy_adds_up_to_the_total_and_a_dead_domain_has_no_series():
    package = zone("0", "package-0")
    zone("0:0", "dram")
    hwmon(0, "power_meter", {"power1_oem_info": "Module Power Socket 0",
                             "power1_average": 80 * JOULE})
    found = measure(*advance(*[put_and_wait(package, joules * JOULE) for joules in [1, 3, 7, 15]]),
                    env=environment(RANKSTAT_INTERVAL=0.02))
    timeline, spans = timeline_of(found)
    assert sum(timeline["energy_j"]["package"]) == exactly(15) and len(spans) >= 4
    assert timeline["power_w"]["platform"] == exactly([80] * len(spans))
    assert sum(spans) == exactly(found["nodes"][0]["sensors"]["wall_s"])
    assert "dram" not in timeline["power_w"]


def test_conditions_are_sampled_at_every_interval():
    heat = hwmon(0, "coretemp", {"temp1_label": "Package id 0", "temp1_input": 40000})
    write("root/sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", 2_500_000)
    changes = [put_and_wait(heat / "temp1_input", degrees * 1000) for degrees in [50, 70, 60]]
    timeline, spans = timeline_of(measure(*advance(*changes),
                                          env=environment(RANKSTAT_INTERVAL=0.02)))
    assert [degrees for degrees in dict.fromkeys(timeline["package_temperature_c"]["0"])
            if degrees != 40] == [50, 70, 60]
    assert timeline["core_frequency_ghz"]["0"] == [2.5] * len(spans)
    assert "core_voltage_v" not in timeline


def test_counts_fall_in_their_intervals_and_those_of_ended_threads_are_kept():
    package = zone("0", "package-0")
    points = advance_step(*[put_and_wait(package, joules) for joules in range(1, 4)])
    found = measure(steps(), "touch=5000", "threads=50", points, "sleep=100", "touch=20000",
                    options=["-e", "page-faults"], env=environment(RANKSTAT_INTERVAL=0.02))
    timeline, _ = timeline_of(found)
    faults = timeline["counts"]["page-faults"]
    middle = next(i for i, joules in enumerate(timeline["energy_j"]["package"]) if joules)
    assert 5500 <= sum(faults[:middle + 1]) < 7500
    assert sum(faults) == found["job"]["counts"]["page-faults"]


def test_a_long_mpi_call_shows_while_it_lasts():
    package = zone("0", "package-0")
    found = measure(*mpirun(2), steps("openmpi"), "barrier", "0:sleep=1000",
                    "0:" + advance_step(put(package, JOULE)), "barrier",
                    env=environment(RANKSTAT_INTERVAL=0.05))
    timeline, spans = timeline_of(found)
    shares = timeline["metrics"]["mpi_share"]
    one_of_two = [span for share, span in zip(shares, spans) if share == pytest.approx(0.5, 0.01)]
    assert sum(one_of_two) > 0.5
    assert all(share is None or 0 <= share <= 1 for share in shares)
