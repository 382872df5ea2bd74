"""Simulations under a real mpiexec. What each rank does is in mpi_scenarios.py."""

import math
from pathlib import Path

import pytest

from tests.simulation.mpiexec import mpiexec

pytestmark = pytest.mark.slow

SCENARIOS = Path(__file__).with_name("mpi_scenarios.py")


def assert_passes(ranks, scenario, folder):
    """`ranks` is their number, or a split with a digit for each axis."""
    count, split = (ranks, "auto") if isinstance(ranks, int) else (math.prod(map(int, ranks)), ranks)
    run = mpiexec(count, SCENARIOS, scenario, folder, split)
    assert (run.returncode, run.stdout.count("passed")) == (0, count), run.stderr


@pytest.mark.parametrize("ranks", [1, "311", "131", "113", "212"])
@pytest.mark.parametrize("scenario", ["boundaries", "probes", "fields", "models"])
def test_ranks_give_the_result_of_one_device(scenario, ranks, tmp_path):
    assert_passes(ranks, scenario, tmp_path)


@pytest.mark.parametrize("ranks", ["221", "122"])
@pytest.mark.parametrize("scenario", ["mixed_fields", "tiles"])
def test_mixed_rules_indices_and_tiles_give_the_result_of_one_device(scenario, ranks, tmp_path):
    assert_passes(ranks, scenario, tmp_path)


@pytest.mark.parametrize("ranks", ["311", "122"])
@pytest.mark.parametrize("scenario", ["programs", "reductions", "solver_features", "more_models"])
def test_steps_of_several_stages_give_the_result_of_one_device(scenario, ranks, tmp_path):
    assert_passes(ranks, scenario, tmp_path)


@pytest.mark.parametrize("ranks", [8, "112"])
def test_edges_and_corners_equal_scipy(ranks, tmp_path):
    assert_passes(ranks, "corners", tmp_path)


@pytest.mark.parametrize("ranks", ["211", "122"])
def test_a_sample_at_constant_offsets_equals_scipy(ranks, tmp_path):
    assert_passes(ranks, "constant_samples", tmp_path)


def test_fused_steps_on_tall_parts_give_the_result_of_one_device(tmp_path):
    assert_passes("131", "tall_parts", tmp_path)


def test_a_program_may_finalize_mpi_while_a_simulation_lives(tmp_path):
    assert_passes(2, "own_finalize", tmp_path)


def test_problems_of_two_axes_or_one_give_the_result_of_one_device(tmp_path):
    assert_passes(4, "fewer_axes", tmp_path)


def test_the_finite_check_covers_the_own_voxels_and_no_ghost(tmp_path):
    assert_passes("122", "bad_ghosts", tmp_path)


def test_windows_and_messages_serve_one_exchange_together(tmp_path):
    assert_passes("212", "two_nodes", tmp_path)


def test_halos_travel_as_messages_if_shared_memory_is_short(tmp_path):
    assert_passes(2, "no_room_for_a_window", tmp_path)


def test_windows_are_freed(tmp_path):
    assert_passes(2, "many_windows", tmp_path)


def test_no_rank_reads_or_holds_the_whole_grid(tmp_path):
    assert_passes("212", "own_parts", tmp_path)


@pytest.mark.parametrize(("before", "after"), [("311", "122"), ("212", 1), (1, "113")])
def test_a_checkpoint_restores_on_another_number_of_ranks(before, after, tmp_path):
    assert_passes(before, "checkpoint_written", tmp_path)
    assert_passes(after, "checkpoint_restored", tmp_path)


@pytest.mark.parametrize("ranks", [2, 4])
def test_an_error_on_one_rank_is_raised_on_all(ranks, tmp_path):
    assert_passes(ranks, "caught_errors", tmp_path)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("before", "missing.h5"),
        ("raise", "division by zero"),
        ("exchange", "On rank 1: ZeroDivisionError"),
        ("exit", "rank 1 is ending its program"),
        ("finalize", "rank 1 is ending its program"),
    ],
)
def test_a_rank_that_fails_ends_the_job_with_its_message(how, message, tmp_path):
    run = mpiexec(3, SCENARIOS, "fatal_error", tmp_path, "auto", how)
    assert run.returncode != 0
    assert message in run.stderr
    assert "passed" not in run.stdout


def test_arrays_that_differ_between_ranks_get_a_warning(tmp_path):
    assert_passes(2, "unseeded", tmp_path)


def test_communicators_are_freed(tmp_path):
    assert_passes(2, "many_communicators", tmp_path)


def test_two_communicators_on_a_node_do_not_start_at_the_same_device(tmp_path):
    assert_passes(4, "local_ranks", tmp_path)
