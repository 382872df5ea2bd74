"""Everything behind a `Renderer`, open to the viewers: new data, cancelled frames, the chosen look."""

import logging
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks, kernels
from volkit.datasets.opening import announce_first, as_volume
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import fields_of, first_stored, first_voxels, narrowest_voxel_bytes
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl import pacing
from volkit.opencl.device import runtime_of
from volkit.opencl.field import Field
from volkit.rendering import resident, tables
from volkit.rendering.geometry import Placement
from volkit.rendering.look import Look, LookChooser
from volkit.rendering.narrowing import ValueScale, narrowed
from volkit.rendering.parameters import view_struct
from volkit.rendering.resident import ResidentVolume
from volkit.rendering.scene import Scene
from volkit.rendering.stereo import Size
from volkit.stencils.smoothing import gaussian

_log = logging.getLogger("volkit")

PATHS = ("auto", "image", "buffer")
MAX_PICTURE_EDGE = 16384
_GROUP = 8, 8
_AS_IS = ValueScale()

Frame = NDArray[np.uint8]


def checked_size(size: Any) -> Size:
    if not checks.is_sequence(size) or len(size) != 2:
        raise InputError(f"size is (width, height) in pixels, not {size!r}.")
    width, height = (checks.integer("size", edge) for edge in size)
    if not (1 <= width <= MAX_PICTURE_EDGE and 1 <= height <= MAX_PICTURE_EDGE):
        raise InputError(f"A picture is 1 to {MAX_PICTURE_EDGE} pixels each way, not {width}x{height}.")
    return width, height


class Engine:
    def __init__(self, data: Any, device: Any, path: str, smooth: float = 0.0, skipping: bool = True) -> None:
        self._wanted_path = checks.choice("rendering path", path, PATHS)
        self._smooth = checks.finite("smooth", smooth)
        if self._smooth < 0:
            raise InputError(f"smooth is a Gaussian's sigma and cannot be negative, but is {smooth}.")
        self._skipping = checks.flag("skipping", skipping)
        self._geometry = volume = _as_volume(data)
        self.device = fields.common_device(fields_of(volume), device)
        self._runtime = runtime_of(self.device)
        # Before reading what a file declares.
        self._runtime.allocator.check_size(math.prod(volume.shape) * min(narrowest_voxel_bytes(volume), 4))
        self.placement = Placement(volume)
        announce_first(volume, "Showing")
        voxels, slope, intercept = first_stored(volume)
        self._announced = False
        self._lock = threading.Lock()
        self._tables: tuple[object, tables.Tables] | None = None
        self._chooser = self._load(voxels, None, ValueScale(intercept, factor=slope))
        if self._chooser.notice:
            _log.warning("%s", self._chooser.notice)

    @property
    def path(self) -> str:
        return "image" if self._volume.as_image else "buffer"

    def matching_voxels(self, data: Any) -> Any:
        """`data` as a field or an array, if it can take the place of the volume's voxels."""
        volume = _as_volume(data)
        if volume.shape != self._geometry.shape:
            raise InputError(
                f"The new data has shape {volume.shape}, but the volume has {self._geometry.shape}."
            )
        fields.common_device(fields_of(volume), self.device)
        return first_voxels(volume)

    def set_data(self, voxels: Any) -> None:
        """Takes `matching_voxels`. The automatic look stays, once there has been contrast."""
        self._chooser = self._load(voxels, None if self._chooser.is_featureless else self._chooser)

    def look(self, scene: Scene) -> Look:
        return self._chooser.choose(scene.layers[0], scene.mode)

    def step(self, scene: Scene) -> float:
        """Small volumes are magnified on screen, and cheap, so they get finer steps."""
        return scene.step or float(np.clip(self.placement.radius / 400, 0.25, 0.75))

    def frame(
        self,
        scene: Scene,
        size: Size,
        screen_position: Size = (0, 0),
        superseded: Callable[[], bool] | None = None,
    ) -> Frame | None:
        """The picture, or None if `superseded` turns true between two launches.

        Interlacing follows the screen's rows and columns, so it needs the frame's `screen_position`.
        """
        runtime, volume, (width, height) = self._runtime, self._volume, size
        lookup, step = self._tables_for(volume, scene), self.step(scene)
        view = view_struct(
            self.placement, volume.shape, scene, lookup, size, step, self._skipping, screen_position
        )
        kernel = runtime.kernel(_source(volume, scene.mode), "frame")
        group = runtime.fit_group(kernel, _GROUP)
        seconds_a_row = width * self._seconds_a_ray(volume, scene, step)
        band_rows = max(runtime.capabilities.max_alloc // (4 * width), 1)
        bands = []
        for top in range(0, height, band_rows):
            rows = min(band_rows, height - top)
            band = runtime.allocator.buffer(4 * width * rows)
            for first, end in pacing.spans(rows, seconds_a_row * rows):
                if superseded and first:
                    runtime.finish()
                    if superseded():
                        return None
                limits = map(np.int32, (top, top + first, top + end))
                arguments = volume.voxels, *lookup.blocks, view, band, *limits
                items = -(-width // volume.item_pixels[0]), -(-(end - first) // volume.item_pixels[1])
                runtime.launch(kernel, items, group, arguments, seconds_a_row * (end - first))
            bands.append(runtime.download(band, 4 * width * rows, np.uint8))
        return (np.concatenate(bands) if len(bands) > 1 else bands[0]).reshape(height, width, 4)

    def _load(self, voxels: Any, chooser: LookChooser | None, stored_as: ValueScale = _AS_IS) -> LookChooser:
        """Makes `voxels` resident. Without a `chooser`, measures them for one."""
        field, scale = narrowed(voxels, self.device)
        scale = scale if stored_as == _AS_IS else stored_as
        unsmoothed = None
        if self._smooth:
            # Blurred, a hot voxel would pass for an object.
            unsmoothed = None if chooser else ResidentVolume(field, scale, False, private=True).measure()
            z, y, x = (self._smooth * self.placement.unit / edge for edge in self._geometry.spacing)
            field = gaussian(field, (z, y, x))
        as_image = self._wanted_path == "image" or (
            self._wanted_path == "auto" and not self._runtime.capabilities.is_cpu
        )
        if as_image and (obstacle := resident.image_obstacle(self._runtime, field.shape, field.dtype)):
            if self._wanted_path == "image" and not self._announced:
                _log.warning("Rendering on the 'buffer' path, since 'image' cannot run: %s.", obstacle)
            as_image, self._announced = False, True
        self._volume = volume = ResidentVolume(field, scale, as_image, private=field is not voxels)
        return chooser or LookChooser(volume.measure(unsmoothed), scale, self.placement.mean_edge)

    def _tables_for(self, volume: ResidentVolume, scene: Scene) -> tables.Tables:
        key = volume, self.look(scene), scene.mode
        with self._lock:
            if self._tables is None or self._tables[0] != key:
                self._tables = key, tables.make_tables(*key)
            return self._tables[1]

    def _seconds_a_ray(self, volume: ResidentVolume, scene: Scene, step: float) -> float:
        """A bad case: nothing skipped, and every sample lit."""
        capabilities = self._runtime.capabilities
        operations = 20 * (4 if scene.mode == "dvr" and scene.shading else 1)
        if capabilities.is_cpu:
            operations *= 16 if volume.as_image else 2
        eyes = 2 if scene.stereo and scene.stereo.layout == "anaglyph" else 1
        return eyes * operations * self.placement.mean_edge / step / capabilities.operations_per_second


def _as_volume(data: Any) -> Volume:
    return as_volume(Field(data) if fields.is_pyopencl_array(data) else data)


def _source(volume: ResidentVolume, mode: str) -> str:
    constants = {f"MODE_{mode.upper()}": 1, "COLOURS": tables.COLOURS, "TABLE_SIZE": tables.TABLE_SIZE}
    parts = map(kernels.load, ("view", "skipping", "shading", "marching", "frame"))
    return "\n".join([kernels.defines(**constants), volume.sampling_source(), *parts])
