"""Several channels: how they mix and hide each other, and their default colours and eyes."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import FRONT, bead, blobs, centroid, difference, linear
from volkit.datasets.samples.catalogue import sample
from volkit.rendering.renderer import make_engine

ONE_PIXEL = {"size": (1, 1), "shading": False, "camera": FRONT, "step": 0.25}


def absorbing(colour, alpha, top=1):
    return vk.Layer(cmap=colour, clim=(-top, 0), opacity=[(0.499 * top, 0), (0.501 * top, alpha)])


def slab(first, end, value=1):
    voxels = np.zeros((5, 60, 7), np.float32)
    voxels[:, first:end] = value
    return voxels


@pytest.mark.parametrize("red_is_first_channel", [True, False])
@pytest.mark.parametrize("azimuth", [0, 180])
def test_two_channels_occlude_each_other_in_either_order(red_is_first_channel, azimuth, path):
    pairs = [(slab(5, 25), absorbing("#ff0000", 0.05)), (slab(35, 45, 900), absorbing("#00ff00", 0.2, 900))]
    data, layers = zip(*pairs[:: 1 if red_is_first_channel else -1], strict=True)
    settings = ONE_PIXEL | {"camera": vk.Camera(azimuth, 0, fov=0), "layers": layers, "path": path}
    red, green = 1 - 0.95**20, 1 - 0.8**10
    answer = (red, (1 - red) * green, 0) if azimuth == 0 else ((1 - green) * red, green, 0)
    np.testing.assert_allclose(linear(vk.render(data, **settings)[0, 0, :3]), answer, atol=0.006)


def test_four_channels_in_one_place_mix_by_their_extinctions():
    alphas, colours = np.array([0.01, 0.02, 0.03, 0.04]), [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)]
    layers = list(map(absorbing, ("#ff0000", "#00ff00", "#0000ff", "#ffff00"), alphas))
    data = [slab(20, 40).astype(dtype) for dtype in ("u1", "f2", "f8", "i2")]
    extinctions = -np.log(1 - alphas)
    answer = extinctions @ colours / extinctions.sum() * (1 - np.exp(-20 * extinctions.sum()))
    np.testing.assert_allclose(
        linear(vk.render(data, layers=layers, **ONE_PIXEL)[0, 0, :3]), answer, atol=0.006
    )


def test_projections_add_and_the_nearer_surface_wins():
    renderer = vk.Renderer([slab(5, 25, 0.5), slab(35, 45)])
    layers = [vk.Layer(cmap=colour, clim=(0, 1), iso=0.25) for colour in ("#ff0000", "#0000ff")]
    np.testing.assert_allclose(
        renderer.render(mode="mip", layers=layers, **ONE_PIXEL)[0, 0], (128, 0, 255, 255), atol=1
    )
    for azimuth, answer in ((0, (255, 0, 0)), (180, (0, 0, 255))):
        settings = ONE_PIXEL | {"camera": vk.Camera(azimuth, 0, fov=0)}
        np.testing.assert_allclose(
            renderer.render(mode="iso", layers=layers, **settings)[0, 0, :3], answer, atol=1
        )


def test_a_hidden_channel_leaves_the_picture_of_the_other():
    layer = vk.Layer(cmap="viridis", clim=(0, 1), opacity=[(0.1, 0), (0.8, 0.4)])
    both = vk.Renderer(vk.Volume(np.stack([blobs()[::-1], blobs()], -1), axes="zyxc"))
    picture = both.render(size=(40, 30), layers=[vk.Layer(visible=False), layer])
    np.testing.assert_array_equal(picture, vk.render(blobs(), size=(40, 30), layers=[layer]))
    assert not both.render(size=(40, 30), visible=False)[..., :3].any()


def test_each_channel_gets_its_own_range_and_a_colour_by_its_name():
    data = np.stack([bead((15, 15, 41), (0, 0, -10), 3), 5000 * bead((15, 15, 41), (0, 0, 10), 3)])
    volume = vk.Volume(data, axes="czyx", channel_names=["actin", "DAPI"])
    left, right = np.hsplit(vk.render(volume, size=(60, 60), camera=FRONT)[..., :3], 2)
    assert [half.sum((0, 1)).argmax() for half in (left, right)] == [1, 2]
    assert min(left.max(), right.max()) > 150


def test_beyond_four_channels_the_user_chooses(caplog):
    volume = vk.Volume(
        np.arange(6.0)[:, None, None, None] + blobs(), axes="czyx", channel_names=list("abcdef")
    )
    assert make_engine(volume, None, "auto").channel_names == list("abcd")
    assert "first 4 of 6 channels" in caplog.text
    chosen = volume.select(c=[5, 1, -2]).select(c=[2, 0])
    assert (chosen.channel_names, [chosen.read(c=c).min() for c in range(2)]) == (("e", "f"), [4, 5])


def test_a_live_update_takes_every_channel():
    engine, scene = make_engine([slab(0, 60), slab(0, 60)], None, "auto"), vk.Scene(mode="mip", clim=(0, 1))
    engine.set_data(engine.matching_voxels([vk.Field(slab(0, 0)), slab(0, 60)]))
    assert engine.frame(scene, (1, 1))[0, 0].tolist() == [255, 48, 224, 255]
    with pytest.raises(vk.VolkitError, match="1 channel"):
        engine.matching_voxels(slab(0, 9))


@pytest.mark.parametrize("swap", [False, True])
def test_the_test_card_shows_each_eye_its_own_word(tmp_path, swap):
    vk.save(tmp_path / "card.h5", sample("stereo-card", 96))
    picture = vk.render(
        tmp_path / "card.h5", size=(320, 160), mode="mip", camera=FRONT, stereo=vk.Stereo("sbs", swap)
    )
    left, right = (eye[70:90, :, 0].astype(float) for eye in np.hsplit(picture, 2)[:: -1 if swap else 1])
    assert centroid(left)[0] < -15
    assert centroid(right)[0] > 15


@pytest.mark.parametrize("mode", ["dvr", "iso"])
def test_everything_at_once_agrees_on_every_path(mode, other_kind):
    data, labels = [blobs(), blobs()[:, ::-1, ::-1]], (blobs()[::-1] > 0.5) * 3
    scene = vk.Scene(mode=mode, clim=(0, 1), iso=0.3, opacity=[(0.1, 0), (0.8, 0.4)], step=0.5)
    scene = scene.replace(shadows=True, occlusion=True, clips="1,1,1@14,20,36", slices="z@3", stereo="sbs")
    first, *others = (
        vk.Renderer(data, labels=labels, **options).render(scene, (120, 50))
        for options in (
            {"path": "buffer"},
            {"path": "buffer", "skipping": False},
            {"path": "image"},
            {"path": "buffer", "device": other_kind},
        )
        if mode == "dvr" or "device" not in options
    )
    np.testing.assert_array_equal(others[0], first)
    assert np.ptp(first[..., :3].astype(int), axis=2).max() > 100
    assert difference(*np.hsplit(first, 2)).max() > 20
    for other in others:
        assert (difference(first, other).max(axis=2) > 4).sum() <= 8
