"""`Eyes`: converts between the world, a pane, and each eye's picture in a stereo layout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from volkit.rendering.geometry import viewpoints
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import Size, arrange
from volkit.viewers.drawing import marks


class Eyes:
    """The separate pictures in a pane, each of `size`, with their top left `corners`.

    A layout in which both eyes share the same pixels has one picture, seen from between the eyes.
    """

    def __init__(self, scene: Scene, size: Size) -> None:
        self._scene, self._layout = scene, arrange(scene.stereo, size)
        self.corners = list(dict.fromkeys(self._layout.corners))
        self.size, self.aspect = self._layout.seen_size, self._layout.aspect
        across, down = np.divide(self._layout.eye_size, self.size).tolist()
        self._scale = across, down

    def mark_groups(self, marks_by_eye: Sequence[list[marks.Mark]]) -> list[marks.MarkGroup]:
        """Returns a group for each eye that has marks, placed and squeezed as that eye's picture is."""
        return [
            marks.group(own, corner, self._layout.eye_size, self._scale)
            for own, corner in zip(marks_by_eye, self.corners, strict=True)
            if own
        ]

    def eye_at(self, at: marks.ScreenPoint) -> int:
        """Returns the eye whose picture is nearest to a position in the pane."""
        centres = np.array([self.middle(eye) for eye in range(len(self.corners))])
        return int(np.hypot(*(centres - at).T).argmin())

    def middle(self, eye: int) -> marks.ScreenPoint:
        """Returns the middle of that eye's picture, in the pane."""
        (left, top), (width, height) = self.corners[eye], self._layout.eye_size
        return left + width / 2, top + height / 2

    def to_eye(self, eye: int, at: marks.ScreenPoint) -> NDArray[np.float64]:
        """Converts a position in the pane to one in that eye's picture."""
        return np.divide(np.subtract(at, self.corners[eye]), self._scale, dtype=float)

    def to_pane(self, eye: int, places: NDArray[np.float64]) -> NDArray[np.float64]:
        """Converts positions in that eye's picture to ones in the pane."""
        return np.asarray(places * self._scale + self.corners[eye])

    def project(self, placement: Placement, eye: int, points: ArrayLike) -> NDArray[np.float64]:
        """Returns the positions of world points in that eye's picture, or NaN for those behind the camera."""
        camera, stereo = self._scene.camera, self._scene.stereo if len(self.corners) > 1 else None
        rays = viewpoints.eyes(placement, camera, stereo, self._layout.aspect)[eye]
        seen = viewpoints.seen_from(rays, np.reshape(points, (-1, 3)))
        depth = np.where(seen[:, :1] > 1e-6, seen[:, :1], np.nan) if camera.fov else 1
        return np.multiply(seen[:, 1:] / depth * (1, -1) + 0.5, self.size, dtype=float)
