"""`Handles`: the dots in the picture that drag the crop box's faces, and slide or tilt a clip plane."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.rendering.geometry import cuts, viewpoints
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.scene.camera import Vector, basis
from volkit.rendering.scene.planes import Plane, crop_planes
from volkit.rendering.scene.scene import Scene
from volkit.viewers.drawing import marks
from volkit.viewers.drawing.eyes import Eyes
from volkit.viewers.tools.controls import Controls

_SLIDE, _TILT = 6, 7  # the clip plane's handles, numbered after those of the crop box's six faces
_LEVER = 0.3  # the distance between those two handles, as a share of the volume's radius
_LEAST_LEVER = 30  # the least such distance on the screen, in the pane's units
# A direction that looks shorter than this share points at the viewer, so a drag upwards moves along it.
_FORESHORTENED = 0.25
_EDGE_COLOUR = 200, 200, 200, 170


class _Drag(NamedTuple):
    """A drag of one handle in one eye's picture, with the position and the scene at its start."""

    handle: int
    eye: int
    start: NDArray[np.float64]
    scene: Scene


def crop_limits(placement: Placement, scene: Scene) -> NDArray[np.float64]:
    """Returns the crop box's (low, high) for z, y and x, with the volume's own limit on an open side."""
    whole = placement.bounds()
    given = np.array(scene.crop or whole, float)
    return np.clip(np.where(np.isnan(given), whole, given), whole[:, :1], whole[:, 1:])


def crop_setting(placement: Placement, limits: NDArray[np.float64]) -> list[list[float | None]] | None:
    """Converts limits to a scene's `crop`, in which a side at the volume's own limit is open."""
    is_open = (limits - placement.bounds()) * (1, -1) <= 1e-6 * placement.unit
    return None if is_open.all() else np.where(is_open, np.array(None), limits).tolist()


def box_edges(corners: NDArray[np.float64]) -> list[Vector]:
    """Returns the end points of the twelve edges of the box that has these two opposite corners."""
    return [
        corners[np.insert(others, axis, end), range(3)]
        for axis in range(3)
        for others in product((0, 1), repeat=2)
        for end in (0, 1)
    ]


def last_clip(placement: Placement, scene: Scene) -> tuple[Vector, float]:
    """Returns the last clip plane's unit normal in the world, and its distance from the centre."""
    row = cuts.in_world(placement, scene.clips[-1:])[0]
    return row[:3], float(row[3])


def with_last_clip(placement: Placement, scene: Scene, normal: Vector, point: Vector) -> tuple[Plane, ...]:
    """Returns the scene's clip planes, with the last replaced by one that is given in world coordinates."""
    return *scene.clips[:-1], Plane(normal[::-1], placement.to_physical(point))


class Handles:
    """Draws and drags the handles of the crop box and of the last clip plane."""

    def __init__(self, controls: Controls) -> None:
        self.are_shown = False
        self._controls, self._placement = controls, controls.engine.placement
        self._drag: _Drag | None = None
        self._outlined: tuple[object, list[Vector], list[Vector]] = None, [], []

    def press(self, at: marks.ScreenPoint) -> bool:
        """Starts to drag the handle at that position. Returns whether there is one."""
        self._drag, scene = None, self._controls.scene
        if self.are_shown:
            eyes = Eyes(scene, self._controls.size)
            start = eyes.to_eye(eye := eyes.eye_at(at), at)
            # The plane's handles are painted last, so they are on top and are picked first.
            places = self._places(scene, eyes, eye)
            if (found := marks.nearest(places[::-1], start)) is not None:
                self._drag = _Drag(len(places) - 1 - found, eye, start, scene)
        return self._drag is not None

    def release(self) -> None:
        self._drag = None

    def move(self, at: marks.ScreenPoint) -> None:
        if (drag := self._drag) is None:
            return
        placement, scene = self._placement, drag.scene
        eyes = Eyes(scene, self._controls.size)
        moved, points = eyes.to_eye(drag.eye, at) - drag.start, self._points(scene)
        scale = eyes.size[1] / viewpoints.height_at_target(placement, scene.camera, np.divide(*eyes.size))

        def along(direction: Vector) -> float:
            """Returns how far the drag has gone along a direction, in world units."""
            ends = eyes.project(placement, drag.eye, [points[drag.handle], points[drag.handle] + direction])
            seen = np.nan_to_num(ends[1] - ends[0])
            is_end_on = np.hypot(*seen) < _FORESHORTENED * scale
            return float(-moved[1] / scale if is_end_on else moved @ seen / (seen @ seen))

        if drag.handle < _SLIDE:
            axis, side = divmod(drag.handle, 2)
            self._move_face(scene, axis, side, placement.unit * along(np.eye(3)[2 - axis]))
            return
        normal, anchor = last_clip(placement, scene)[0], points[_SLIDE]
        if drag.handle == _SLIDE:
            anchor = anchor + along(normal) * normal
        else:
            right, up, _ = basis(scene.camera)
            normal = normal + (moved[0] * right - moved[1] * up) / (scale * _LEVER * placement.radius)
        if normal.any():
            self._controls.change(
                clips=with_last_clip(placement, scene, normal / np.linalg.norm(normal), anchor)
            )

    def _move_face(self, scene: Scene, axis: int, side: int, distance: float) -> None:
        limits, whole = crop_limits(self._placement, scene), self._placement.bounds()[axis]
        low, high = limits[axis]
        room = (low + self._placement.unit, whole[1]) if side else (whole[0], high - self._placement.unit)
        limits[axis, side] = np.clip(limits[axis, side] + distance, *room)
        if limits[axis, 0] < limits[axis, 1]:
            self._controls.change(crop=crop_setting(self._placement, limits))

    def eye_marks(self, scene: Scene, eyes: Eyes, eye: int) -> list[marks.Mark]:
        """Returns the outlines and the handles in one eye's picture."""
        if not self.are_shown:
            return []
        found = []
        for ends, colour in zip(self._outlines(scene), (_EDGE_COLOUR, marks.AMBER), strict=True):
            lines = eyes.project(self._placement, eye, ends).reshape(-1, 2, 2)
            found += [marks.line(each, colour) for each in lines if np.isfinite(each).all()]
        places = self._places(scene, eyes, eye)
        if scene.clips and np.isfinite(places[_SLIDE:]).all():
            found.append(marks.line(places[_SLIDE:], marks.AMBER, 2))
        colours = [*(colour for colour in marks.AXIS_COLOURS for _ in "-+"), marks.AMBER, marks.BACKDROP]
        for handle, (place, colour) in enumerate(zip(places, colours, strict=False)):
            if np.isfinite(place).all():
                found.append(marks.dot(place, 7, colour, marks.AMBER if handle == _TILT else marks.BLACK))
        return found

    def _corners(self, scene: Scene) -> NDArray[np.float64]:
        """Returns the crop box's lowest and highest corners, in the world."""
        return np.array([self._placement.to_world(each) for each in crop_limits(self._placement, scene).T])

    def _points(self, scene: Scene) -> list[Vector]:
        """Returns each handle's position in the world."""
        corners = self._corners(scene)
        centre = corners.mean(0)
        points = [np.where(np.arange(3) == axis, corner, centre) for axis in (2, 1, 0) for corner in corners]
        if scene.clips:
            normal, distance = last_clip(self._placement, scene)
            anchor = centre + (distance - centre @ normal) * normal
            points += [anchor, anchor + _LEVER * self._placement.radius * normal]
        return points

    def _places(self, scene: Scene, eyes: Eyes, eye: int) -> NDArray[np.float64]:
        """Returns each handle's position in an eye's picture, with the tilt kept clear of the slide."""
        places = eyes.project(self._placement, eye, self._points(scene))
        if scene.clips and (length := np.hypot(*(lever := places[_TILT] - places[_SLIDE]))) < _LEAST_LEVER:
            places[_TILT] = places[_SLIDE] + _LEAST_LEVER * (
                lever / length if length > 2 else np.array([1, 0])
            )
        return places

    def _outlines(self, scene: Scene) -> tuple[list[Vector], list[Vector]]:
        """Returns the end points of the crop box's edges, and of the edges of the last clip plane's cut."""
        if self._outlined[0] != (scene.crop, scene.clips):
            box = box_edges(self._corners(scene))
            planes = cuts.in_world(self._placement, [*crop_planes(scene.crop), *scene.clips[-1:]])
            edges = cuts.edges(self._placement, planes) if scene.clips else []
            cut = [end for edge in edges if (edge.faces[1] == planes[-1]).all() for end in edge[:2]]
            self._outlined = (scene.crop, scene.clips), box, cut
        return self._outlined[1:]
