"""Tests that figures whose spread is too wide to trust are marked, and that no others are."""

import json
from dataclasses import replace

import pytest

from volkit.bench.harness import comparison, noise, report
from volkit.bench.harness.comparison import Workload, times_as_fast
from volkit.bench.harness.report import Report, Result
from volkit.bench.harness.timing import Timing
from volkit.bench.reports import plots, tables
from volkit.bench.reports.verdicts import path_verdict


def timed(by, seconds, spread=0.01, rounds=9, **details):
    timing = Timing(seconds, spread, rounds)
    return comparison.with_timing(
        Result("s", "w", by, **details), Workload("w", 1, ""), timing, {"copy": 0.5}
    )


@pytest.mark.parametrize(
    ("one", "other", "text"),
    [
        ((1, 0.1), (2, 0.1), "2.00"),
        ((1, 0.2), (2, 0.01), "2.00?"),
        ((1, 0.01), (2, 0.2), "2.00?"),
        ((1, 0.1), (1.05, 0.1), "1.05?"),
        ((1, 0.02), (1.01, 0.02), "1.01"),
        ((1, 0, 1), (2, 0), "2.00?"),
    ],
)
def test_a_ratio(one, other, text):
    assert f"{times_as_fast(timed('a', *one), timed('b', *other)):.2f}" == text


@pytest.mark.parametrize(
    ("details", "cells"),
    [({}, {"1%", "0.50"}), ({"spread": 0.4}, {"40%?", "0.50?"}), ({"copy_spread": 0.4}, {"1%", "0.50?"})],
)
def test_a_share_is_marked_in_verdicts_and_in_the_tables_of_stored_runs(details, cells, tmp_path):
    result = timed("a", 1, **details)
    assert f"{result.share_of_ceiling:.2f}" in cells
    report.save(Report({}, results=[result]), tmp_path / "a.json", overwrite=False)
    assert json.loads((tmp_path / "a.json").read_text())["results"][0]["share_of_ceiling"] == 0.5
    assert cells <= set(tables.suite_lines(report.load(tmp_path / "a.json").results, 200)[2].split())


def test_a_verdict_is_warned_of_once_and_only_for_noise():
    quiet, noisy = timed("a", 1), timed("b", 2, 0.5)
    assert noise.qualified("Fast.", [quiet]) == "Fast."
    warned = noise.qualified("Fast.", [quiet, noisy])
    assert warned.startswith("Fast. Noisy: 1 of 2 times")
    assert noise.qualified(warned, [quiet, noisy]) == warned
    assert noise.qualified("1.05? times.", [quiet]) == f"1.05? times. {noise.LEGEND}"


def test_the_verdict_on_a_users_stencil():
    buffer, local, image = timed("buffer", 2), timed("local", 4), timed("image", 1)
    auto = timed("auto", 2, chose="buffer")
    assert path_verdict([buffer, local, image, auto]) == (
        "'image' is fastest; it reaches 0.50 of copy, and is 2.00 times as fast as 'buffer' and 4.00 times "
        "as fast as 'local'; 'auto', the default, takes 'buffer', so give path='image'."
    )
    assert path_verdict([buffer, timed("image", 1, 0.3), auto]).endswith("if a quieter run agrees.")
    tie = path_verdict([buffer, timed("image", 1.9, 0.14), auto])
    assert (tie.startswith("'image' and 'buffer' tie"), "1.05?" in tie, "give" in tie) == (True, True, False)
    assert path_verdict([buffer, replace(image, fell_back_to="local")]) == (
        "'buffer' alone ran; it reaches 0.25 of copy; 'image' could not run."
    )


@pytest.mark.parametrize("spread", [0.01, 0.4])
def test_plots_mark_bars_and_points(spread, tmp_path):
    star = {"footprint": "star", "dtype": "float32", "shape": (16, 16, 16)}
    result = replace(timed("buffer", 1, spread), gigaflops=1.0, gigabytes_a_second=1.0)
    points = [
        replace(result, suite="stencil", work=str(radius), parameters=star | {"radius": radius})
        for radius in (1, 2)
    ]
    plots.save(Report({}, results=[result, *points]), tmp_path / "a.svg", overwrite=False)
    drawn = (tmp_path / "a.svg").read_text()
    assert [each in drawn for each in ("%?", "<pattern", "too wide to trust")] == [spread > 0.15] * 3
