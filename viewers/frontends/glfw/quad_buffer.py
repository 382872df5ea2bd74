"""Draws the eyes into OpenGL's left and right back buffers, which vispy can ask for but not choose."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from volkit.errors import DisplayError
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import QUAD

_WHOLE, _LEFT_HALF, _RIGHT_HALF = (0.0, 1.0), (0.0, 0.5), (0.5, 0.5)  # of a frame's width: start and share


def is_wanted(scene: Scene) -> bool:
    return scene.stereo is not None and scene.stereo.layout == QUAD


def open_canvas(open_plain: Callable[..., Any]) -> tuple[Any, bool]:
    """A canvas, and whether it has the two buffers."""
    canvas = None
    # Where the driver has none, glfw makes no window at all.
    with suppress(DisplayError):
        canvas = open_plain(config={"stereo": True})
    if canvas is not None:
        from OpenGL import GL

        if GL.glGetBooleanv(GL.GL_STEREO):
            return canvas, True
    return canvas or open_plain(), False


def draw(draw_part: Callable[[tuple[float, float]], None], in_stereo: bool) -> None:
    """A frame in stereo is side by side. Any other goes to both eyes."""
    from OpenGL import GL

    parts = (
        [(GL.GL_BACK_LEFT, _LEFT_HALF), (GL.GL_BACK_RIGHT, _RIGHT_HALF)]
        if in_stereo
        else [(GL.GL_BACK, _WHOLE)]
    )
    for buffer, part in parts:
        GL.glDrawBuffer(buffer)
        draw_part(part)
