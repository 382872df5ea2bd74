"""`Stage`: what the kernels need of a scene, made once and kept while only the camera moves."""

import dataclasses
import math
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from volkit.checks import Shape, Triple
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import C_TYPES, vector4
from volkit.rendering.geometry import cuts
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.raycasting import uniforms
from volkit.rendering.raycasting.channel import Values
from volkit.rendering.raycasting.light_volume import Light
from volkit.rendering.raycasting.program import Features
from volkit.rendering.scene.colours import colour_table, ink_on
from volkit.rendering.scene.layer import MOST_LAYERS
from volkit.rendering.scene.planes import Plane, crop_planes
from volkit.rendering.scene.scene import Scene
from volkit.rendering.transfer_functions import tables
from volkit.rendering.transfer_functions.automatic import TransferFunction
from volkit.rendering.volumes import sampling
from volkit.rendering.volumes.labels import ResidentLabels
from volkit.rendering.volumes.resident import ResidentVolume
from volkit.rendering.volumes.sampling import Sampling

_OF_A_FRAME = "camera", "stereo", "background", "overlays", "step", "samples"
_of_a_stage = attrgetter(*(each.name for each in dataclasses.fields(Scene) if each.name not in _OF_A_FRAME))

_THROUGH_THE_CENTRE = tuple(map(Plane, "zyx"))
# In the order of scene_arguments.cl.
_TABLES = (
    *("colours", "integrals", "extinctions", "ranges", "clearances", "above", "below"),
    *("planes", "labels", "label_colours"),
)


def staged_settings(scene: Scene) -> object:
    """The x-ray preset alone follows the background."""
    has_x_ray = any(layer.preset == "x-ray" for layer in scene.layers)
    return _of_a_stage(scene), has_x_ray and ink_on(scene.background)


class ShownChannel(NamedTuple):
    number: int
    channel: Values
    volume: ResidentVolume
    look: TransferFunction
    blended: TransferFunction | None = None  # what stands for it at a coarse level

    @property
    def drawn(self) -> TransferFunction:
        return self.blended or self.look

    @property
    def stored_levels(self) -> Iterator[float]:
        """The range's ends and the isovalue, as the device holds them."""
        return map(self.channel.scale.stored, (*self.look.clim, self.look.iso))


class BrickView(NamedTuple):
    """The voxels of a level that are on the device. Rays take only those from `low` to `high`."""

    corner: Shape
    shape: Shape
    low: Triple
    high: Triple


class PreparedScene:
    """Of a whole volume, or of the `window` of one. A `light` that is given is found by its owner."""

    def __init__(
        self,
        runtime: Runtime,
        placement: Placement,
        scene: Scene,
        shown: Sequence[ShownChannel],
        labels: ResidentLabels | None,
        window: BrickView | None = None,
        light: Light | None = None,
    ) -> None:
        self.runtime, self.placement, self.shown, self._scene = runtime, placement, shown, scene
        self.view = np.zeros((), uniforms.VIEW)
        self.view["to_voxel"][:, :3] = placement.to_voxel
        self.window, self.light = window, light
        self.inset: PreparedScene | None = None  # a finer level of a part of it
        self._shape = window.shape if window else placement.shape
        self._lighting = threading.Lock()
        self.view["size"], self.view["half_size"][:3] = vector4(self._shape), placement.extent[::-1] / 2
        self.view["brick_count"], self.view["skipping"] = math.prod(sampling.bricks_of(self._shape)), True
        if window:
            for name, point in (
                ("corner", window.corner),
                ("piece_low", window.low),
                ("piece_high", window.high),
            ):
                self.view[name][:3] = point[::-1]
            self.view["piece_part"] = uniforms.IN_BOX
        self.view["label_shading"] = scene.shading
        self._tables: dict[str, Block] = {}
        labels = labels if scene.label_opacity > 0 else None
        self.features = self._features(labels)
        if self.features.light_volume:
            self._set_light()
        self._set_planes()
        self._set_channels()
        self._set_matter(labels)
        if self.features.mode == "iso":
            self._set_surfaces()
        elif shown and self.features.mode in ("mip", "minip"):
            self._tables["ranges"] = runtime.joined([each.volume.ranges for each in shown])

    def lit_arguments(self) -> list[Any]:
        """Those of scene_arguments.cl, but for the view."""
        if not (self.light and self.features.light_volume):
            return self.unlit_arguments()
        with self._lighting:
            if not self.light.is_lit:
                self.light.absorb(
                    self.features, [*self.unlit_arguments(), self.view], (0, 0, 0), self.light.grid.size
                )
                self.light.shine(self._scene)
            return self._arguments(self.light.cells(self.features.sampling.as_image))

    def unlit_arguments(self) -> list[Any]:
        return self._arguments(None)

    @cached_property
    def box(self) -> list[cuts.Edge]:
        return cuts.edges(self.placement, self.planes[: self.view["plane_ends"][0]])

    @property
    def is_cut_away(self) -> bool:
        ends = self.view["plane_ends"]
        cutting = self.planes[: ends[0 if self.features.slices else 1]]
        return len(cutting) > 0 and not cuts.edges(self.placement, cutting)

    def _arguments(self, light_cells: Block | None) -> list[Any]:
        """Each kernel reads only what its features need, so any buffer can stand for the rest."""
        unused = self._tables["planes"]
        voxels = [each.volume.voxels for each in self.shown] or [unused]
        voxels += voxels[:1] * (MOST_LAYERS - len(voxels))
        named = (self._tables.get(name, unused) for name in _TABLES)
        return [*voxels, light_cells or unused, *named]

    def _features(self, labels: ResidentLabels | None) -> Features:
        scene, shown, shape = self._scene, self.shown, self._shape
        mode = scene.mode if shown or (labels and scene.mode == "slices") else "dvr" if labels else "slices"
        has_depth = mode in ("dvr", "iso")
        return Features(
            shown[0].volume.sampling if shown else Sampling.of(self.runtime, shape, np.dtype("u1"), False),
            mode,
            len(shown),
            C_TYPES[labels.dtype.name] if labels else None,
            cubic=bool(shown) and scene.interpolation == "cubic",
            preintegrated=bool(shown) and mode == "dvr" and scene.preintegration,
            light_volume=has_depth and (scene.shadows or scene.occlusion),
            slices=bool(scene.slices) or mode == "slices",
            in_pieces=self.window is not None,
            minima=sum(each.look.seeks_least(mode) << c for c, each in enumerate(shown)),
        )

    def _set_light(self) -> None:
        self.light = self.light or Light(self.runtime, self.placement)
        grid = self.light.grid
        self.view["cells_a_voxel"] = *grid.cells_a_voxel(self.placement), grid.edge
        self.view["light_size"][:3] = grid.size

    def _set_planes(self) -> None:
        scene = self._scene
        slices = scene.slices or (_THROUGH_THE_CENTRE if scene.mode == "slices" else ())
        groups = crop_planes(scene.crop), scene.clips, slices
        self.planes = cuts.in_world(self.placement, [plane for group in groups for plane in group])
        self.view["plane_ends"] = np.cumsum([len(group) for group in groups])
        table = cuts.in_voxels(self.placement, self.planes if len(self.planes) else np.zeros((1, 4)))
        self._tables["planes"] = self.runtime.upload(table)

    def _set_channels(self) -> None:
        is_cut = self.view["plane_ends"][1] > 0
        needs_side = self.features.mode == "iso" and (is_cut or self.features.light_volume)
        for fields, each in zip(self.view["channels"], self.shown, strict=False):
            (low, high, iso), look = each.stored_levels, each.look
            per_range = tables.entries_a_unit(1, high - low)
            per_full_slope = min(1 / look.gradient_opacity, 1e30) if look.gradient_opacity else 0
            # An edge is about a voxel wide at any level, and should be lit as one.
            slopes = per_range * self.placement.coarseness, per_full_slope / self.placement.coarseness
            fields["lookups"][:2] = low, per_range * (tables.COLOURS - 1)
            fields["iso_per_range_per_full_slope"] = iso, *slopes
            side = each.channel.solid_side(look.iso) if needs_side else 1
            fields["solid_side_shading"] = side, self._scene.shading and look.is_lit
            fields["shown_to"] = look.eye != "right", look.eye != "left"
        maps = [each.drawn.cmap for each in self.shown]
        maps += [each.look.flat_cmap for each in self.shown if self.features.slices]
        if maps:
            self._upload("colours", [colour_table(each, tables.COLOURS) for each in maps])

    def _set_matter(self, labels: ResidentLabels | None) -> None:
        """What composite.cl reads."""
        mattering, entries, marks = [], [], None
        composited = self.shown if self.features.mode == "dvr" else ()
        for fields, each in zip(self.view["channels"], composited, strict=False):
            points = tuple((each.channel.scale.stored(value), alpha) for value, alpha in each.drawn.opacity)
            extinctions = tables.Extinctions.of(points)
            fields["lookups"][2:] = extinctions.first, extinctions.scale
            mattering.append(extinctions.mattering(each.volume.ranges))
            entries.append(extinctions.entries())
        if entries:
            self._upload("integrals", entries)
            self._upload("extinctions", [table[:, :2] for table in entries])
        if labels:
            paints = labels.colours_and_alphas(self._scene)
            paints[:, 3] = tables.extinction(paints[:, 3])
            self._tables["labels"] = labels.voxels
            self._upload("label_colours", [paints])
            marks = tables.label_marks(self.runtime, self._shape, labels, self._tables["label_colours"])
        if mattering or marks:
            self._tables["clearances"] = tables.clearances(self.runtime, self._shape, mattering, marks)

    def _set_surfaces(self) -> None:
        for name, side in (("above", 1), ("below", -1)):
            maps = []
            for each in self.shown:
                low, high, iso = each.stored_levels
                mattering = tables.beyond(each.volume.ranges, iso, high - low, side)
                maps.append(tables.clearances(self.runtime, self._shape, [mattering]))
            self._tables[name] = self.runtime.joined(maps)

    def _upload(self, name: str, parts: Sequence[Any]) -> None:
        self._tables[name] = self.runtime.upload(np.concatenate(parts, dtype=np.float32))
