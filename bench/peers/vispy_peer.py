"""vispy's Volume, set to the same view, range, colours, opacity and step as a picture."""

import os
from typing import Any

import numpy as np
import vispy.color
from vispy.gloo import gl

from volkit.bench.cases.render_case import STEP, RenderCase
from volkit.bench.harness.comparison import Candidate, CannotRun
from volkit.rendering.scene.scene import Scene


def rendering(picture: RenderCase) -> Candidate:
    # Without a window, EGL needs telling to do without one.
    os.environ.setdefault("EGL_PLATFORM", "surfaceless")
    try:
        from vispy import scene as graph

        canvas = graph.SceneCanvas(size=picture.size, show=False, app="egl")
    except (ImportError, OSError, RuntimeError) as error:
        raise CannotRun(
            "vispy cannot start; on Debian: apt-get install libegl1 libgl1 libgl1-mesa-dri libfontconfig1"
        ) from error
    look, mode, shape = picture.look, picture.scene.mode, picture.voxels.shape
    colours: Any = "grays"
    if mode == "dvr":
        # Its opacity is that of one step.
        table = picture.colour_and_opacity()
        table[:, 3] = 1 - (1 - table[:, 3]) ** STEP
        colours = vispy.color.Colormap(table)
    view = canvas.central_widget.add_view()
    graph.visuals.Volume(
        picture.voxels,
        parent=view.scene,
        clim=look.clim,
        method="translucent" if mode == "dvr" else mode,
        threshold=look.iso / 65535,
        cmap=colours,
        relative_step_size=STEP,
        texture_format="auto",
    )
    fov, elevation = picture.scene.camera.fov, picture.scene.camera.elevation
    view.camera = graph.TurntableCamera(fov, elevation, distance=picture.camera_distance)
    view.camera.center = tuple((np.array(shape[::-1]) - 1) / 2)
    canvas.set_current()

    def render(scene: Scene, size: tuple[int, int]) -> Any:
        view.camera.azimuth = scene.camera.azimuth
        return canvas.render()

    renderer = gl.glGetParameter(gl.GL_RENDERER).split(" (")[0]
    return picture.contender(
        render,
        remark=f"on {renderer}"
        + ", unlit since vispy cannot light it" * (mode == "dvr" and picture.scene.shading),
    )
