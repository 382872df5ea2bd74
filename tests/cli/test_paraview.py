import numpy as np
from numpy.testing import assert_array_equal

import volkit as vk
from tests.datasets.vtk_reader import read_by_vtk, values

P, W, V, U = np.random.default_rng(0).random((4, 3, 4, 5), np.float32)


def test_the_commands_write_vtkhdf(volkit):
    series = vk.SeriesWriter("run.h5")
    for time in (1, 2):
        series.append({"p": time * P, "v": (W, V, U)}, time)
    assert volkit("convert", "run.h5", "all.vtkhdf")[0] == 0
    image = read_by_vtk("all.vtkhdf")[2]
    assert_array_equal(values(image, "p"), 2 * P)
    assert_array_equal(values(image, "v"), np.stack([U, V, W], -1))
    assert volkit("convert", "run.h5:/v", "one.vtkhdf", "--time", "0")[0] == 0
    points = read_by_vtk("one.vtkhdf")[None].GetPointData()
    assert (points.GetNumberOfArrays(), points.GetArrayName(0)) == (1, "v")
    assert volkit("filter", "maximum", "all.vtkhdf:/v", "most.vtkhdf", "--size", "11")[0] == 0
    assert_array_equal(values(read_by_vtk("most.vtkhdf")[2])[1, 1, 1], [U.max(), V.max(), W.max()])
