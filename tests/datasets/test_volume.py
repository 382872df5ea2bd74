import numpy as np
import pytest

import volkit as vk
from volkit.datasets.samples import sample

DATA = np.arange(2 * 3 * 4 * 5 * 6, dtype=">i2").reshape(2, 3, 4, 5, 6)


def test_any_axis_order_reads_as_zyx():
    volume = vk.Volume(DATA.transpose(4, 0, 3, 1, 2), axes="xtycz")
    assert (volume.timepoints, volume.channels, volume.shape) == (2, 3, (4, 5, 6))
    region = np.s_[1:3, ::-2, -4:]
    np.testing.assert_array_equal(volume.read(t=1, c=2, region=region), DATA[1, 2][region])
    assert volume.read().dtype == volume.dtype == np.int16


def test_a_read_is_a_copy():
    data = np.zeros((2, 3, 4))
    vk.Volume(data).read()[:] = 1
    assert not data.any()


def test_with_data_keeps_the_geometry():
    volume = vk.Volume(DATA[0, 0], (3, 2, 1), "mm", (7, 8, 9)).with_data(vk.Field(DATA[1, 1]))
    assert (volume.spacing, volume.unit, volume.origin) == ((3, 2, 1), "mm", (7, 8, 9))
    np.testing.assert_array_equal(volume.read(), DATA[1, 1])


@pytest.mark.parametrize(
    "spelling", ["um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "micron", "Microns"]
)
def test_spellings_of_a_unit(spelling):
    assert vk.Volume(DATA[0, 0], unit=spelling).unit == "um"


@pytest.mark.parametrize(
    "options",
    [
        {"spacing": (1, 0, 1)},
        {"spacing": (1, np.nan, 1)},
        {"spacing": (1, 1)},
        {"unit": "furlong"},
        {"axes": "zzx"},
        {"direction": np.ones((3, 3))},
    ],
)
def test_bad_geometry_is_refused(options):
    with pytest.raises(vk.VolkitError, match=next(iter(options))):
        vk.Volume(DATA[0, 0], **options)


def test_marschner_lobb_has_its_published_values():
    signal = sample("marschner-lobb").read()
    np.testing.assert_allclose(signal[[0, 20, 40], 20, 20], [1, 0.6, 0.2], atol=1e-6)


def test_the_phantom_holds_air_tissue_and_bone():
    shares = np.histogram(sample("phantom", 64).read(), [0, 100, 900, 1100, 1600, 3000])[0] / 64**3
    assert shares[0] > shares[2] > shares[4] > 0.003
