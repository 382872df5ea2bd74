"""vispy's Volume, set to the same view, range and step as a scene."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.errors import DisplayError
from volkit.rendering.scene import Scene


class VispyMip:
    def __init__(self, voxels: NDArray[Any], scene: Scene, size: tuple[int, int]) -> None:
        # Without a window, EGL needs telling to do without one.
        os.environ.setdefault("EGL_PLATFORM", "surfaceless")
        try:
            import vispy.scene
            from vispy.gloo import gl

            self._canvas = vispy.scene.SceneCanvas(size=size, show=False, app="egl")
        except (ImportError, OSError, RuntimeError) as error:
            raise DisplayError(
                f"vispy cannot start: {error}\nOn Debian and Ubuntu: "
                "sudo apt-get install libegl1 libgl1 libgl1-mesa-dri libfontconfig1"
            ) from error
        view = self._canvas.central_widget.add_view()
        vispy.scene.visuals.Volume(
            voxels,
            parent=view.scene,
            clim=scene.layers[0].clim,
            method="mip",
            cmap="grays",
            relative_step_size=scene.step,
            texture_format="auto",
        )
        half_angle = math.atan(math.tan(math.radians(scene.camera.fov) / 2) * min(size[0] / size[1], 1))
        self._camera = view.camera = vispy.scene.TurntableCamera(
            fov=scene.camera.fov,
            elevation=scene.camera.elevation,
            distance=math.hypot(*voxels.shape) / 2 / math.sin(half_angle),
        )
        self._camera.center = tuple((np.array(voxels.shape[::-1]) - 1) / 2)
        self._canvas.set_current()
        self.name = f"vispy on {gl.glGetParameter(gl.GL_RENDERER).split(' (')[0]}"

    def render(self, scene: Scene, size: tuple[int, int]) -> Any:
        self._camera.azimuth = scene.camera.azimuth
        return self._canvas.render()
