"""What each preset shows of a simple body."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests.rendering.shapes import FRONT, bead, blobs, difference, linear, pixel_of
from volkit.rendering.scene.layer import PRESETS

SHAPE, SIZE = (24, 24, 60), (130, 130)
PLACES = {"tissue": 10, "vessel": 27, "bone": 44}


def body():
    """In Hounsfield units: a block of tissue in air, around a vessel and a bone."""
    voxels = np.full(SHAPE, -1000, np.float32)
    voxels[3:-3, 3:-3, 3:-3] = 40
    voxels[6:18, 6:18, 22:32], voxels[6:18, 6:18, 39:49] = 300, 1200
    return voxels + np.random.default_rng(0).normal(0, 8, SHAPE).astype("f4")


def colours(data, **settings):
    picture = vk.render(data, size=SIZE, camera=FRONT, **settings)
    return {
        name: picture[pixel_of((12, 0, x), SHAPE, SIZE)[::-1]][:3].astype(int) for name, x in PLACES.items()
    }


def test_ct_presets_show_their_tissues():
    bone, vessels, soft = (
        colours(body(), preset=f"ct-{name}") for name in ("bone", "vessels", "soft-tissue")
    )
    assert not np.any([bone["tissue"], vessels["tissue"]])
    assert bone["bone"].min() > 120
    assert vessels["vessel"][0] > 2 * vessels["vessel"][1]
    assert vessels["bone"][1] > 1.5 * vessels["vessel"][1]
    assert soft["tissue"][0] > 120
    assert difference(soft["tissue"], soft["bone"]).max() < 6


def test_ct_presets_find_an_offset_of_1024(caplog):
    plain = vk.render(body(), size=SIZE, preset="ct-vessels")
    assert not caplog.text
    assert difference(vk.render(body() + 1024, size=SIZE, preset="ct-vessels"), plain).max() <= 1
    assert "plus 1024" in caplog.text
    assert colours((body() + 1050) / 9, preset="ct-bone")["bone"].min() > 100
    assert "no Hounsfield units" in caplog.text


def test_thin_bone_in_an_8_bit_scan_of_a_dry_skull_is_no_hole():
    wall = np.zeros(SHAPE, np.float32)
    wall[3:-3, 10:13, 3:-3] = np.linspace(100, 250, SHAPE[2] - 6)
    wall = ndimage.gaussian_filter(wall, 0.6).astype("u1")
    assert all(each.min() > 40 for each in colours(wall, preset="ct-bone").values())


def test_an_x_ray_is_brighter_behind_denser_matter_and_alike_from_behind():
    seen = colours(body(), preset="X-ray")
    assert 0 < seen["tissue"][0] < seen["vessel"][0] < seen["bone"][0]
    front, back = (
        vk.render(body(), size=SIZE, preset="x-ray", camera=vk.Camera(turn, 0, fov=0)) for turn in (0, 180)
    )
    np.testing.assert_allclose(linear(front), linear(back[:, ::-1]), atol=0.02)


def test_mri_is_opaque_and_fluorescence_glows_through():
    assert difference(*list(colours(body() + 1000, preset="mri").values())[::2]).max() < 6
    glow = colours(body() + 1000, preset="fluorescence")
    assert glow["bone"][1] > glow["tissue"][1] + 20 > glow["tissue"][0] + 40


def test_a_wave_is_blue_below_zero_and_red_above_however_lopsided():
    seen = colours(bead(SHAPE, (0, 0, 14.5), 4) - 0.6 * bead(SHAPE, (0, 0, -19.5), 4), preset="wave")
    assert (seen["tissue"].argmax(), seen["bone"].argmax()) == (2, 0)
    assert not seen["vessel"].any()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    "data", [blobs(), -blobs(), blobs() > 0.3, 0 * blobs(), np.nan * blobs()], ids=range(5)
)
def test_own_settings_outrank_any_preset_on_any_data(preset, data):
    renderer = vk.Renderer(data.astype("f4"))
    own = {"size": (20, 20), "clim": (0, 1), "cmap": "magma", "iso": 0.3}
    assert renderer.render(size=(20, 20), preset=preset, overlays="colour-bar").shape == (20, 20, 4)
    np.testing.assert_array_equal(
        renderer.render(mode="iso", preset=preset, **own), renderer.render(mode="iso", **own)
    )


def test_an_x_ray_is_light_on_black_and_dark_on_white():
    renderer, bone = vk.Renderer(body()), pixel_of((12, 0, PLACES["bone"]), SHAPE, SIZE)[::-1]
    on_black, on_white = (
        renderer.render(size=SIZE, camera=FRONT, preset="x-ray", background=each)[bone][:3]
        for each in ("black", "white")
    )
    assert on_white.max() < 128 < on_black.min()


def test_a_surface_has_the_very_colour_that_it_is_given():
    assert colours(body(), mode="iso", iso=-500, cmap="steelblue", shading=False)["bone"].tolist() == [
        70,
        130,
        180,
    ]
