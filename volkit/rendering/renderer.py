"""`render` and `Renderer`, which make pictures with no display or OpenGL, and the choice of their engine."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Unpack

from volkit import checks
from volkit.datasets.isolation import worker_pool
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.devices import selection
from volkit.opencl.devices.device import Device, DeviceLike, runtime_of
from volkit.rendering.engines.engine import Engine, EngineSetup
from volkit.rendering.engines.resident_engine import ResidentEngine
from volkit.rendering.figures.three_planes import USUAL_FIGURE_SIZE, check_figure, three_planes
from volkit.rendering.framing import framer
from volkit.rendering.raycasting.picking import Pick
from volkit.rendering.scene.camera import Camera
from volkit.rendering.scene.scene import Scene, SceneSettings, as_scene, checked_smooth, needs_filtering
from volkit.rendering.scene.stereo import Frame, Size, checked_layout, checked_size, frame_size
from volkit.rendering.volumes import inputs
from volkit.rendering.volumes.budget import Budget
from volkit.rendering.volumes.inputs import RenderData, VolumeData

PATHS = ("auto", "image", "buffer")


class Renderer:
    """Keeps a volume on the device, to render many pictures of it.

    The renderer keeps the values that `data` has now. Data that does not fit in `memory` is not copied but
    read as it is needed, so leave that unchanged.

    Parameters
    ----------
    data : str, path, Volume, Field or array, or a list or tuple of them
        The voxels, with axes (z, y, x), or the file or folder that holds them. A list gives channels, which
        are placed on the first one's grid. The first four channels of the first time point are shown. A
        tuple of components, such as ``(w, v, u)``, is a vector, and is drawn by its magnitude.
    device : Device, str, int or pyopencl.CommandQueue, optional
        The device that draws, or a selector as `Device` takes it. By default it is that of the fields in
        `data`, or else the default device.
    path : {"auto", "image", "buffer"}, default "auto"
        Whether voxels are interpolated by the hardware ("image") or by the kernel ("buffer"). "auto" takes
        images on a GPU and buffers on a CPU. Where images cannot serve, buffers do.
    labels : str, path, Volume, Field, array or True, optional
        A volume of whole numbers that is shown as a label layer. True shows `data` itself as labels.
    smooth : float, default 0.0
        The sigma of a Gaussian prefilter, from 0 to 64 smallest voxel edges, for scenes whose own `smooth`
        is None.
    skipping : bool, default True
        Whether rays skip empty space. The pixels are the same either way, so False is for benchmarks.
    memory : int or str, optional
        The budget for voxels, in bytes or as a size such as "8G"; at least 1 MB. By default it is 0.6 of
        the host's free memory and 0.7 of the device's memory.
    exact : bool, default True
        How data that does not fit in `memory` is drawn: from every native voxel, brick by brick, or if
        False from coarser levels, as in a viewer.

    Raises
    ------
    VolkitError
        If an argument cannot be used, the data cannot be read, or a channel or the labels cannot be placed
        on the first volume's grid.

    See Also
    --------
    render : Renders a single picture.

    Examples
    --------
    >>> renderer = vk.Renderer(np.pad(np.ones((8, 8, 8), np.float32), 4))
    >>> cameras = [vk.Camera(azimuth) for azimuth in (-30, 30)]
    >>> [renderer.render(size=(40, 30), mode="mip", camera=each).shape for each in cameras]
    [(30, 40, 4), (30, 40, 4)]
    """

    def __init__(
        self,
        data: RenderData,
        device: DeviceLike = None,
        path: str = "auto",
        *,
        labels: VolumeData | bool | None = None,
        smooth: float = 0.0,
        skipping: bool = True,
        memory: float | str | None = None,
        exact: bool = True,
    ) -> None:
        self._engine = make_engine(
            data, device, path, smooth, skipping=skipping, labels=labels, memory=memory, exact=exact
        )
        self._last_framed: tuple[tuple[Scene, str, Size], Camera] | None = None

    @property
    def device(self) -> Device:
        """The `Device` that holds the data and draws the pictures."""
        return self._engine.device

    @property
    def path(self) -> str:
        """The path by which voxels are sampled: "image" or "buffer"."""
        return self._engine.path

    def render(
        self,
        scene: Scene | None = None,
        size: tuple[int, int] | None = None,
        *,
        progress: bool | None = None,
        **changes: Unpack[SceneSettings],
    ) -> Frame:
        """Renders a picture of the renderer's data.

        Parameters
        ----------
        scene : Scene, optional
            How the picture looks. By default it is `Scene()`.
        size : (int, int), optional
            The width and height of the whole frame in pixels, each from 1 to 16384. By default it is
            (1280, 720), and in "vr180" (4096, 2048).
        progress : bool, optional
            Whether to show a bar on standard error. By default only large pictures have one, in a terminal
            or a notebook.
        **changes
            Settings that replace those of `scene`. `Scene` describes them.

        Returns
        -------
        numpy.ndarray
            The picture as sRGB with alpha: uint8, of shape (height, width, 4), with the top row first.

        Raises
        ------
        VolkitError
            If the size or a setting cannot be used, or the scene has more layers than there are channels.

        Examples
        --------
        >>> renderer = vk.Renderer(np.pad(np.ones((8, 8, 8), np.float32), 4))
        >>> scene = vk.Scene(mode="mip", clim=(0, 1))
        >>> renderer.render(scene, (40, 30), cmap="#ff0000")[15, 20].tolist()
        [255, 0, 0, 255]
        """
        scene = as_scene(scene, changes)
        size = frame_size(size, scene.stereo)
        return self._engine.refined_frame(self._framed(scene, size), size, progress)

    def render_planes(
        self,
        scene: Scene | None = None,
        size: tuple[int, int] = USUAL_FIGURE_SIZE,
        *,
        point: Sequence[float] | None = None,
        with_3d: bool = False,
        **changes: Unpack[SceneSettings],
    ) -> Frame:
        """Renders a figure: three orthogonal slices through one voxel, side by side at one scale.

        A patient is shown in the axial, coronal and sagittal plane. Any other volume is shown as its stored
        image, and then across y and across x. The slices do not use the scene's mode, planes and
        measurements, and of its camera only `fit` and `zoom`.

        Parameters
        ----------
        scene : Scene, optional
            How the slices look. By default it is `Scene()`.
        size : (int, int), default (1500, 540)
            The width and height of the whole figure in pixels, each up to 16384.
        point : (float, float, float), optional
            Where the slices meet, as (z, y, x) in physical units. By default that is deep inside the largest
            shown label or, without one, the middle of what the camera's `fit` frames.
        with_3d : bool, default False
            Whether a fourth panel shows the scene in 3D, from its camera's direction. It is orthographic and
            at the slices' scale, so one scale bar holds for all. A tall figure has its panels in two rows.
        **changes
            Settings that replace those of `scene`. `Scene` describes them.

        Returns
        -------
        numpy.ndarray
            The picture as sRGB with alpha: uint8, of shape (height, width, 4), with the top row first.

        Raises
        ------
        VolkitError
            If the point lies outside the volume, the scene is in stereo, or the size or a setting cannot be
            used.

        Examples
        --------
        >>> renderer = vk.Renderer(np.pad(np.ones((8, 8, 8), np.float32), 4))
        >>> renderer.render_planes(size=(120, 40), clim=(0, 1))[20, [20, 40, 60, 80, 100], 0].tolist()
        [255, 0, 255, 0, 255]
        """
        scene, size = as_scene(scene, changes), checked_size(size)
        check_figure(scene)
        crossing = None if point is None else checks.point("point", point)
        return three_planes(self._engine, scene, size, crossing, checks.flag("with_3d", with_3d))

    def pick(
        self,
        pixel: tuple[int, int],
        scene: Scene | None = None,
        size: tuple[int, int] | None = None,
        **changes: Unpack[SceneSettings],
    ) -> Pick | None:
        """Finds what a pixel of the picture shows.

        That is the surface or the slice at the pixel. In "dvr" it is the point by which the ray has lost half
        of all the light that it loses. In "mip" and "minip" it is the value that is shown, and in "mean" the
        greatest.

        Parameters
        ----------
        pixel : (int, int)
            The pixel's (x, y), from the top left of the whole frame, in any stereo layout.
        scene : Scene, optional
            How the picture looks. By default it is `Scene()`.
        size : (int, int), optional
            The width and height of the whole frame in pixels, each from 1 to 16384. By default it is
            (1280, 720), and in "vr180" (4096, 2048).
        **changes
            Settings that replace those of `scene`. `Scene` describes them.

        Returns
        -------
        Pick or None
            The position, the voxel and its values, or None if the pixel shows the background.

        Raises
        ------
        VolkitError
            If the pixel lies outside the picture, or the size or a setting cannot be used.

        Examples
        --------
        >>> renderer = vk.Renderer(np.pad(np.full((8, 8, 8), 7, np.float32), 4))
        >>> renderer.pick((20, 15), size=(40, 30), mode="mip").value
        7.0
        >>> renderer.pick((0, 0), size=(40, 30), mode="mip") is None
        True
        """
        scene = as_scene(scene, changes)
        (width, height), (x, y) = frame_size(size, scene.stereo), checks.pair("pixel", "(x, y)", pixel)
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"pixel ({x:g}, {y:g}) lies outside a picture of {width}x{height}.")
        self._engine.refine_fully(scene := self._framed(scene, (width, height)), (width, height))
        return self._engine.pick(scene, (width, height), (int(x), int(y)))

    def _framed(self, scene: Scene, size: Size) -> Scene:
        """Fits the scene's camera. The last one is kept, for the picks that follow a picture."""
        checked_layout(scene.stereo, size)
        asked, last = (scene, scene.look, size), self._last_framed
        if last is None or last[0] != asked:
            last = self._last_framed = asked, framer.framed(self._engine, scene, size).camera
        return scene if last[1] == scene.camera else scene.replace(camera=last[1])

    def __repr__(self) -> str:
        return f"<Renderer on {self.device.name}, by the {self.path} path>"


def engine_of(renderer: Renderer) -> Engine:
    """Returns the engine behind a renderer, for the benchmark."""
    return renderer._engine  # noqa: SLF001


def render(
    data: RenderData,
    scene: Scene | None = None,
    size: tuple[int, int] | None = None,
    *,
    labels: VolumeData | bool | None = None,
    device: DeviceLike = None,
    path: str = "auto",
    progress: bool | None = None,
    memory: float | str | None = None,
    exact: bool = True,
    **changes: Unpack[SceneSettings],
) -> Frame:
    """Renders one picture of a volume.

    No display or OpenGL is needed. Whatever the scene leaves open, such as the value range and the opacity,
    is chosen from the data's histogram. For several pictures, a `Renderer` saves uploading the data again.

    Parameters
    ----------
    data : str, path, Volume, Field or array, or a list or tuple of them
        The voxels, with axes (z, y, x), or the file or folder that holds them. A list gives channels, which
        are placed on the first one's grid. The first four channels of the first time point are shown. A
        tuple of components, such as ``(w, v, u)``, is a vector, and is drawn by its magnitude.
    scene : Scene, optional
        How the picture looks. By default it is `Scene()`.
    size : (int, int), optional
        The width and height of the whole frame in pixels, each from 1 to 16384. By default it is (1280, 720),
        and in "vr180" (4096, 2048).
    labels : str, path, Volume, Field, array or True, optional
        A volume of whole numbers that is shown as a label layer. True shows `data` itself as labels.
    device : Device, str, int or pyopencl.CommandQueue, optional
        The device that draws, or a selector as `Device` takes it. By default it is that of the fields in
        `data`, or else the default device.
    path : {"auto", "image", "buffer"}, default "auto"
        Whether voxels are interpolated by the hardware ("image") or by the kernel ("buffer"). "auto" takes
        images on a GPU and buffers on a CPU. Where images cannot serve, buffers do.
    progress : bool, optional
        Whether to show a bar on standard error. By default only large pictures have one, in a terminal
        or a notebook.
    memory : int or str, optional
        The budget for voxels, in bytes or as a size such as "8G"; at least 1 MB. By default it is 0.6 of
        the host's free memory and 0.7 of the device's memory.
    exact : bool, default True
        How data that does not fit in `memory` is drawn: from every native voxel, brick by brick, or if
        False from coarser levels, as in a viewer.
    **changes
        Settings that replace those of `scene`. `Scene` describes `mode`, `layers`, `shading`, `shadows`,
        `occlusion`, `light`, `median`, `denoise`, `smooth`, `interpolation`, `preintegration`, `step`,
        `samples`, `crop`, `clips`, `slices`, `label_opacity`, `label_colours`, `shown_labels`, `overlays`,
        `background`, `camera`, `stereo`, `measurements`, `environment`, `exposure`, `tone`, `anisotropy`,
        `denoiser`, `look`, `slice_blending`, `label_style`, `scale_bar_length`, `text_size`, `caption` and
        `label_names`. `Layer` describes those that change every channel: `clim`, `cmap`, `opacity`, `iso`,
        `preset`, `gradient_opacity`, `visible`, `eye`, `slice_cmap` and `albedo`.

    Returns
    -------
    numpy.ndarray
        The picture as sRGB with alpha: uint8, of shape (height, width, 4), with the top row first.
        `PIL.Image.fromarray(picture).save("a.png", dpi=(300, 300))` saves it.

    Raises
    ------
    VolkitError
        If an argument or a setting cannot be used, the data cannot be read, or the budget is too small.

    See Also
    --------
    Renderer : Keeps the data on the device for many pictures.
    Scene : Describes every setting.
    view : Opens an interactive viewer.

    Examples
    --------
    A white cube is seen in the middle of a black picture.

    >>> cube = np.pad(np.ones((8, 8, 8), np.float32), 4)
    >>> picture = vk.render(cube, size=(40, 30), mode="mip", clim=(0, 1))
    >>> picture.shape
    (30, 40, 4)
    >>> picture[15, 20].tolist(), picture[0, 0].tolist()
    ([255, 255, 255, 255], [0, 0, 0, 255])

    In stereo, side by side, each eye sees it in its own half.

    >>> pair = vk.render(cube, size=(80, 30), mode="mip", clim=(0, 1), stereo="sbs")
    >>> pair[15, [20, 40, 60], 0].tolist()
    [255, 0, 255]
    """
    scene = as_scene(scene, changes)
    size = frame_size(size, scene.stereo)
    checked_layout(scene.stereo, size)
    engine = make_engine(data, device, path, labels=labels, memory=memory, exact=exact, scene=scene)
    return engine.refined_frame(framer.framed(engine, scene, size, progress), size, progress)


def make_engine(
    data: RenderData,
    device: DeviceLike = None,
    path: str = "auto",
    smooth: float = 0.0,
    *,
    skipping: bool = True,
    labels: VolumeData | bool | None = None,
    memory: float | str | None = None,
    exact: bool = True,
    scene: Scene | None = None,
) -> Engine:
    """Returns the engine that suits the data, from the arguments that `Renderer` takes.

    A volume that fits is resident. A larger one is streamed in bricks if `exact`, and else shown by levels.
    If the first `scene` is given, its `smooth` is used, and its prefilters count against the budget.
    """
    path = checks.choice("rendering path", path, PATHS)
    smooth = checked_smooth((scene.smooth or 0) if scene else smooth)
    skipping = checks.flag("skipping", skipping)
    exact = checks.flag("exact", exact)
    if isinstance(data, str | os.PathLike):
        worker_pool.start_ahead()
        selection.connect_ahead(device)
    given = inputs.gather(data, labels, announces=True).with_gpu_arrays_as_fields(device)
    device, has_fields = fields.common_device(given.fields, device), bool(given.fields)
    setup = EngineSetup(device, path, smooth, skipping, Budget(runtime_of(device).capabilities, memory))
    given = given.aligned(device, setup.budget.room)
    is_filtered = bool(smooth) or (scene is not None and needs_filtering(scene))
    if has_fields or setup.budget.fits(given, setup.wants_image, is_filtered):
        return ResidentEngine(given, setup, scene)
    # Most volumes fit, so the out-of-core engines are imported only when they are needed.
    from volkit.rendering.out_of_core.multiresolution.multiresolution_engine import MultiresolutionEngine
    from volkit.rendering.out_of_core.streaming.streaming_engine import StreamingEngine

    return (StreamingEngine if exact else MultiresolutionEngine)(given, setup)
