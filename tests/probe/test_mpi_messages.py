"""Point-to-point calls. The figures are those written in programs/mpi_messages.c."""
from pathlib import Path
from unittest.mock import ANY

import pytest

import support
from mpi_support import (build, declared, measure, peers, require, scenario, sizes, totals,
                         under_all_mpis, under_each_abi, under_each_mpi)
from support import TESTS, execute

SOURCE = "mpi_messages.c"
# Requests are followed in another way when several threads may be in MPI.
at_each_thread_level = pytest.mark.parametrize("level", [[], ["multiple"]], ids=["one", "many"])


@under_all_mpis
def test_every_send_mode_and_no_bytes_for_null_peers_or_cancelled_receives(mpi):
    for number, rank in enumerate(scenario(mpi, 2, SOURCE, "send_modes")):
        own, others = 4 * (number + 1), 4 * (2 - number)
        assert totals(rank) == {
            "Send": (2, 10, 0), "Bsend": (1, 20, 0), "Ssend": (1, 30, 0), "Rsend": (1, 40, 0),
            "Isend": (1, 50, 0), "Ibsend": (1, 60, 0), "Issend": (1, 70, 0), "Irsend": (1, 80, 0),
            "Irecv": (10, 0, 360), "Recv": (1, 0, 0), "Sendrecv": (1, own, others),
            "Sendrecv_replace": (1, 24, 24), "Waitall": (2, 0, 0), "Cancel": (1, 0, 0),
            "Barrier": (1, 0, 0), "Buffer_detach": (1, 0, 0)}
        assert sizes(rank, "Irecv", "received") == {8: 1, 16: 2, 32: 3, 64: 2}
        assert sizes(rank, "Send", "sent") == {8: 1}
        assert peers(rank) == {1 - number: (10, 360 + own + 24)}


@under_all_mpis
@at_each_thread_level
def test_each_wait_and_test_learns_what_arrived(mpi, level):
    for rank in scenario(mpi, 2, SOURCE, "completions", *level):
        assert totals(rank) == {
            "Send": (48, 16 * 111, 0), "Irecv": (48, 0, 16 * 111), "Wait": (8, 0, 0),
            "Waitany": (8, 0, 0), "Waitall": (4, 0, 0),
            **dict.fromkeys(["Waitsome", "Test", "Testany", "Testall", "Testsome"], (ANY, 0, 0))}
        assert sizes(rank, "Irecv", "received") == {1: 16, 8: 16, 64: 16}


@under_each_abi
def test_probes_and_matched_receives(mpi):
    for rank in scenario(mpi, 2, SOURCE, "probes"):
        assert totals(rank) == {
            "Send": (3, 24, 0), "Probe": (1, 0, 0), "Iprobe": (1, 0, 0), "Recv": (1, 0, 4),
            "Mprobe": (2, 0, 0), "Mrecv": (1, 0, 8), "Improbe": (ANY, 0, 0), "Imrecv": (2, 0, 12),
            "Wait": (2, 0, 0)}
        assert sizes(rank, "Imrecv", "received") == {8: 1}


@under_each_abi
@at_each_thread_level
def test_a_persistent_request_moves_its_bytes_at_each_start(mpi, level):
    for number, rank in enumerate(scenario(mpi, 2, SOURCE, "persistent", *level)):
        assert totals(rank) == {
            "Send_init": (1, 5 * 24, 0), "Recv_init": (1, 0, 5 * 24), "Startall": (4, 0, 0),
            "Start": (2, 0, 0), "Waitall": (5, 0, 0), "Wait": (4, 0, 0), "Request_free": (2, 0, 0)}
        assert sizes(rank, "Recv_init", "received") == {16: 5}
        assert peers(rank) == {1 - number: (5, 5 * 24)}


@under_each_mpi
def test_arrays_of_requests_of_every_length(mpi):
    rank, = scenario(mpi, 1, SOURCE, "every_length")
    assert totals(rank) == {"Irecv": (5050, 0, 5050), "Send": (5050, 5050, 0),
                            "Waitall": (200, 0, 0)}


@under_each_mpi
def test_thousands_of_open_requests(mpi):
    rank, = scenario(mpi, 1, SOURCE, "many_requests")
    assert totals(rank) == {"Irecv": (5000, 0, 500 * 45), "Isend": (5000, 500 * 45, 0),
                            "Waitall": (1, 0, 0)}
    assert rank["mpi_sizes"]["MPI_Irecv"]["received"] == [
        {"min_bytes": least, "max_bytes": most, "messages": 500 * (min(most, 9) - least + 1)}
        for least, most in [(0, 0), (1, 1), (2, 3), (4, 7), (8, 15)]]


@under_each_abi
def test_a_freed_datatypes_handle_may_be_reused(mpi):
    rank, = scenario(mpi, 1, SOURCE, "type_reuse")
    assert totals(rank) == {"Sendrecv": (100, 4 * 5050, 4 * 5050)}


@under_each_abi
def test_repeated_sends_follow_each_change(mpi):
    sender = scenario(mpi, 3, SOURCE, "repeated_sends")[0]
    to_one, to_two = [1, 2, 8, 16, 32, 64, 64], [64, 128, 128, 128]
    assert totals(sender)["Send"] == (5 * 13, 5 * sum(to_one + to_two), 0)
    assert sizes(sender, "Send", "sent") == {0: 5, 1: 5, 2: 5, 8: 5, 16: 5, 32: 5, 64: 15, 128: 15}
    assert peers(sender) == {1: (40, 5 * sum(to_one)), 2: (20, 5 * sum(to_two))}


@under_each_abi
def test_a_message_over_4_gib(mpi):
    rank, = scenario(mpi, 1, SOURCE, "huge")
    assert totals(rank) == {"Sendrecv": (1, 4097 << 20, 4097 << 20)}
    assert sizes(rank, "Sendrecv", "received") == {1 << 32: 1}


@under_each_abi
def test_a_receive_freed_too_early_has_missing_bytes_and_a_reason(mpi):
    report = measure(mpi, 1, build(SOURCE, mpi), "freed_receives")
    seen = totals(report["ranks"][0])
    assert (seen["Irecv"], seen["Recv_init"]) == ((1, 0, 7), (1, None, None))
    assert any("freed before" in entry["why"] for entry in report["missing"])


@under_each_abi
def test_failed_calls_move_nothing_and_counting_outlives_a_longjmp(mpi):
    for rank in scenario(mpi, 2, SOURCE, "errors"):
        assert totals(rank) == {"Comm_dup": (1, 0, 0), "Send": (4, 25, 0), "Irecv": (2, 0, 5),
                                "Waitall": (1, 0, 0), "Barrier": (2, 0, 0)}


@under_each_mpi
def test_counting_outlives_an_exception_from_an_error_handler(mpi):
    rank, = measure(mpi, 1, build("mpi_exception.cpp", mpi, language="c++"))["ranks"]
    assert totals(rank) == {"Barrier": (3, 0, 0)}


@under_each_mpi
def test_pcontrol_pauses_counting(mpi):
    rank, = scenario(mpi, 1, SOURCE, "pcontrol")
    assert totals(rank) == {
        "Sendrecv": (2, 101, 101), "Irecv": (1, 0, 7), "Send_init": (0, 7, 0), "Start": (1, 0, 0),
        "Recv": (1, 0, 7), "Wait": (1, 0, 0), "Request_free": (1, 0, 0)}
    assert rank["mpi"]["MPI_Finalize"]["calls"] == 1


@under_each_abi
def test_threads_in_mpi_at_once_are_exact(mpi):
    unbound = ["--bind-to", "none"]
    rank, = measure(mpi, 1, *unbound, build(SOURCE, mpi), "threads", "multiple")["ranks"]
    assert totals(rank) == {
        "Send": (4 * 50, 10 * 50, 0), "Issend": (4 * 2000, 10 * 2000, 0),
        "Irecv": (4 * 2050, 0, 10 * 2050), "Wait": (8 * 2000, 0, 0), "Waitall": (4, 0, 0)}
    assert sizes(rank, "Irecv", "received") == {1: 2050, 2: 2 * 2050, 4: 2050}
    assert peers(rank) == {0: (4 * 2050, 10 * 2050)}


@under_all_mpis
def test_peers_are_world_ranks_though_a_communicators_handle_is_reused(mpi):
    ranks = scenario(mpi, 3, SOURCE, "peers")
    assert [peers(rank) for rank in ranks] == [
        {1: (2, 101), 2: (1, 10)}, {1: (1, 100), 2: (2, 11)}, {0: (1, 1), 1: (1, 100), 2: (1, 10)}]
    assert ranks[0]["mpi_traffic"]["on_node"] == {"messages": 3, "bytes": 111}


@pytest.mark.parametrize("mpi", ["mpich", "mpich-abi", "openmpi5"])
def test_partitions_exchanges_and_large_counts(mpi):
    require(mpi, "MPI_Psend_init")
    for number, rank in enumerate(scenario(mpi, 2, SOURCE, "newer_calls")):
        large_counts = {"Send": (1, 20, 0), "Recv": (1, 0, 20),
                        "Allgatherv": (1, 4 * (number + 1), 12)}
        assert totals(rank) == {
            "Psend_init": (1, 160, 0), "Precv_init": (1, 0, 160), "Pready": (2, 0, 0),
            "Pready_range": (2, 0, 0), "Startall": (2, 0, 0), "Waitall": (2, 0, 0),
            "Request_free": (2, 0, 0), "Wait": (1, 0, 0),
            "Isendrecv": (1, 12, 12) if mpi == "openmpi5" else (1, None, None),
            **(large_counts if "MPI_Send_c" in declared(mpi) else {})}


@pytest.mark.parametrize("mpi", ["mpich", "mpich-abi", "openmpi5"])
def test_a_program_with_only_a_session(mpi):
    require(mpi, "MPI_Session_init")
    ranks = scenario(mpi, 2, "mpi_session.c")
    assert [totals(rank)["Sendrecv"] for rank in ranks] == [(1, 12, 12)] * 2
    assert peers(ranks[0]) == {None: (1, 12)}


def test_time_in_a_call_agrees_with_mpi_wtime():
    waiter = scenario("openmpi", 2, SOURCE, "waiting")[0]
    waited = float(Path("waited").read_text())
    assert waiter["mpi"]["MPI_Barrier"]["time_s"] == pytest.approx(waited, rel=0.1)


def test_traffic_is_split_by_node():
    """Ranks 0 and 1 share a node, as do 2 and 3. All send 10 bytes to rank 3, 100 to rank 1, and 1
    to the next rank."""
    rig = TESTS / "rigs/two-nodes"
    if execute(rig, "true", status=None).returncode != 0:
        pytest.skip("the two-node rig needs root, or unprivileged user namespaces")
    report = support.measure(rig, build(SOURCE, "openmpi"), "peers")
    assert [(peer["rank"], peer["on_node"]) for peer in report["ranks"][1]["mpi_peers"]] == [
        (1, True), (2, False), (3, False)]
    half = {"messages": 6, "bytes": 222}
    assert report["job"]["mpi_traffic"] == {"on_node": half, "off_node": half,
                                            "unplaced": {"messages": 0, "bytes": 0}}
