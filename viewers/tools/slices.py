"""`SliceViews`: three orthogonal slices through one point, which the user can move in any of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Triple
from volkit.rendering.engine import Engine
from volkit.rendering.overlays.lettering import number_text, unit_sign
from volkit.rendering.scene.camera import Camera
from volkit.rendering.scene.planes import Plane
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import Size
from volkit.viewers.drawing import marks
from volkit.viewers.drawing.eyes import Eyes
from volkit.viewers.tools.controls import Controls

_ANGLES = (0, 90), (0, 0), (90, 0)  # the azimuth and elevation of the views along z, y and x
_ACROSS_AND_UP = [2, 1], [2, 0], [1, 0]  # the volume's axes that run across and up each view
_BACKGROUND = "#101114"
_FILLED = 0.94  # the share of a view that the volume fills
_GAP = 6  # the crosshair leaves this gap, so that it does not hide the point
_MOST_ZOOM = 64.0


class SliceRequest(NamedTuple):
    """Everything that the pictures of the three slices depend on."""

    scenes: tuple[Scene, ...]
    size: Size
    pixels: Size
    data_version: object


class SliceViews:
    """The slice pane, which has the views along z, y and x side by side, numbered 0, 1 and 2."""

    def __init__(self, controls: Controls) -> None:
        self.are_shown = False
        self.size: Size = 6, 6
        self._controls, self._placement = controls, controls.engine.placement
        self._bounds = self._placement.bounds()
        self._centre, self._zoom = self._bounds.mean(1), 1.0
        self._point = self._centre
        self._drag: tuple[int, float | None] | None = None  # the view, and the last height if it zooms
        self.move_to(self._centre)

    @property
    def point(self) -> Triple:
        """The physical point, (z, y, x), in which the slices meet."""
        return _triple(self._point)

    def move_to(self, point: NDArray[np.float64] | Triple) -> None:
        """Moves the point to the middle of the voxel there, so that the slices show true values."""
        margin = self._placement.unit / 4
        self._point = np.clip(point, self._bounds[:, 0] + margin, self._bounds[:, 1] - margin)
        if voxel := self._placement.voxel_at(self.point):
            middle = self._placement.voxel_to_world(np.add(voxel[::-1], 0.5))
            self._point = np.array(self._placement.to_physical(middle))

    def point_at(self, at: marks.ScreenPoint, view: int | None = None) -> Triple:
        """Returns the physical point at a position in the pane, in `view` or else in the view there."""
        view = self._view_at(at) if view is None else view
        left, top, width, height = _view_boxes(self.size)[view]
        point, axes = self._point.copy(), _ACROSS_AND_UP[view]
        offset = at[0] - left - width / 2, top + height / 2 - at[1]
        point[axes] = self._centre[axes] + np.divide(offset, self._scale(view))
        return _triple(point)

    def press(self, at: marks.ScreenPoint, is_secondary: bool) -> None:
        """Starts a drag, which moves the point, or zooms if it is secondary."""
        self._drag = self._view_at(at), at[1] if is_secondary else None
        self.move(at)

    def release(self) -> None:
        self._drag = None

    def move(self, at: marks.ScreenPoint) -> None:
        if self._drag is None:
            return
        view, last = self._drag
        if last is None:
            self.move_to(self.point_at(at, view))
            return
        self._drag = view, at[1]
        zoom = float(np.clip(self._zoom * 1.01 ** np.clip(last - at[1], -500, 500), 1, _MOST_ZOOM))
        about_the_point = self._point + (self._centre - self._point) * self._zoom / zoom
        self._centre, self._zoom = self._bounds.mean(1) if zoom == 1 else about_the_point, zoom

    def scroll(self, at: marks.ScreenPoint, notches: float) -> None:
        """Steps the slice under the pointer by one voxel a notch."""
        view = self._view_at(at)
        voxel = 1 / np.abs(self._placement.to_voxel[:, 2 - view]).max() * self._placement.unit
        steps = np.sign(notches) * max(round(abs(notches)), 1)
        self.move_to(self._point + np.eye(3)[view] * steps * voxel)

    def request(self, pixels: Size, data_version: object) -> SliceRequest:
        scene = self._controls.scene.replace(
            mode="slices", crop=None, clips=(), stereo=None, overlays=(), background=_BACKGROUND
        )
        scenes = []
        for view, (_, _, width, height) in enumerate(_view_boxes(self.size)):
            whole = 2 * self._placement.radius * self._placement.unit
            zoom = whole * self._scale(view) / min(width, height)
            camera = Camera(*_ANGLES[view], fov=0, zoom=zoom, target=_triple(self._centre))
            scenes.append(scene.replace(camera=camera, slices=Plane("zyx"[view], self.point)))
        return SliceRequest(tuple(scenes), self.size, pixels, data_version)

    def mark_groups(self) -> list[marks.MarkGroup]:
        """Returns each view's crosshair, border and label."""
        groups, unit = [], unit_sign(self._placement.unit_name or "")
        for view, (left, top, width, height) in enumerate(_view_boxes(self.size)):
            across, up = axes = _ACROSS_AND_UP[view]
            x, y = (self._point - self._centre)[axes] * self._scale(view) * (1, -1) + (width / 2, height / 2)
            vertical, horizontal = ((*marks.AXIS_COLOURS[axis][:3], 190) for axis in (across, up))
            name = f"{'zyx'[view]} {number_text(self._point[view], *self._bounds[view])} {unit}".strip()
            found = [
                *(
                    marks.line([(x, start), (x, end)], vertical)
                    for start, end in ((0, y - _GAP), (y + _GAP, height))
                ),
                *(
                    marks.line([(start, y), (end, y)], horizontal)
                    for start, end in ((0, x - _GAP), (x + _GAP, width))
                ),
                marks.line([(0.5, height), (0.5, 0.5), (width, 0.5)], (70, 72, 80, 255)),
                marks.text((10, 14), name, marks.AXIS_COLOURS[view], backdrop=marks.BACKDROP),
            ]
            groups.append(marks.group(found, (left, top), (width, height)))
        return groups

    def eye_marks(self, eyes: Eyes, eye: int) -> list[marks.Mark]:
        """Returns the cross that shows the point in one eye of the main picture."""
        if not self.are_shown:
            return []
        centre, arms = self._placement.to_world(self.point), np.eye(3)[::-1] * 0.06 * self._placement.radius
        lines = eyes.project(self._placement, eye, [(centre - arm, centre + arm) for arm in arms])
        return [
            marks.line(ends, colour, 2)
            for ends, colour in zip(lines.reshape(3, 2, 2), marks.AXIS_COLOURS, strict=True)
            if np.isfinite(ends).all()
        ]

    def _view_at(self, at: marks.ScreenPoint) -> int:
        return max(
            view for view, (left, _, _, _) in enumerate(_view_boxes(self.size)) if max(at[0], 0) >= left
        )

    def _scale(self, view: int) -> float:
        """Returns how many of the pane's units a physical unit takes in that view."""
        extents = np.ptp(self._bounds, axis=1)[_ACROSS_AND_UP[view]]
        return _FILLED * self._zoom * float(np.min(_view_boxes(self.size)[view][2:] / extents))


def render(engine: Engine, request: SliceRequest) -> marks.PanePicture:
    """Renders the three slices side by side."""
    views = zip(request.scenes, _view_boxes(request.pixels), strict=True)
    return marks.PanePicture(
        np.hstack([engine.side_frame(scene, box[2:]) for scene, box in views]), request.size
    )


def _view_boxes(size: Size) -> list[tuple[int, int, int, int]]:
    """Returns the left, top, width and height of each view in a pane of that size."""
    edges = [round(max(size[0], 3) * third / 3) for third in range(4)]
    return [(edges[view], 0, edges[view + 1] - edges[view], size[1]) for view in range(3)]


def _triple(point: NDArray[np.float64]) -> Triple:
    z, y, x = point.tolist()
    return z, y, x
