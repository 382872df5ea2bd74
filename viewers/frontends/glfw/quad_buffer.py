"""Quad-buffer stereo: draws into OpenGL's left and right back buffers, which vispy cannot select."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from volkit.errors import DisplayError
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import QUAD

if TYPE_CHECKING:
    from vispy.app import Canvas

# Parts of a frame: the start and the width of each, as shares of the whole width.
_WHOLE, _LEFT_HALF, _RIGHT_HALF = (0.0, 1.0), (0.0, 0.5), (0.5, 0.5)


def is_wanted(scene: Scene) -> bool:
    return scene.stereo is not None and scene.stereo.layout == QUAD


def open_canvas(open_plain: Callable[..., "Canvas"]) -> tuple["Canvas", bool]:
    """Opens a canvas, with a quad buffer if the driver grants one. Returns it, and whether it has one."""
    canvas = None
    # Where the driver has no quad buffer, glfw makes no window at all.
    with suppress(DisplayError):
        canvas = open_plain(config={"stereo": True})
    if canvas is not None:
        from OpenGL import GL

        if GL.glGetBooleanv(GL.GL_STEREO):
            return canvas, True
    return canvas or open_plain(), False


def draw(draw_part: Callable[[tuple[float, float]], None], in_stereo: bool) -> None:
    """Draws each half of a side-by-side frame into its eye's buffer, or a mono frame into both."""
    from OpenGL import GL

    parts = (
        [(GL.GL_BACK_LEFT, _LEFT_HALF), (GL.GL_BACK_RIGHT, _RIGHT_HALF)]
        if in_stereo
        else [(GL.GL_BACK, _WHOLE)]
    )
    for buffer, part in parts:
        GL.glDrawBuffer(buffer)
        draw_part(part)
