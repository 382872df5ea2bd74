"""`GlDisplay`: fills a vispy canvas with a frame, and blends painted marks over it."""

import numpy as np
from numpy.typing import NDArray
from vispy import gloo

_VERTEX = """
attribute vec2 corner;
varying vec2 place;
void main() {
    place = vec2(corner.x, 1.0 - corner.y);
    gl_Position = vec4(2.0 * corner - 1.0, 0.0, 1.0);
}"""

_FRAME = """
uniform sampler2D frame;
uniform vec2 part;
varying vec2 place;
void main() {
    gl_FragColor = vec4(texture2D(frame, vec2(part.x + part.y * place.x, place.y)).rgb, 1.0);
}"""

_MARKS = """
uniform sampler2D frame;
varying vec2 place;
void main() {
    gl_FragColor = texture2D(frame, place);
}"""


class GlDisplay:
    """The textures and OpenGL programs that draw into the current canvas."""

    def __init__(self) -> None:
        self._frame, self._marks, self._has_marks = _program(_FRAME), _program(_MARKS), False

    def show(self, frame: NDArray[np.uint8]) -> None:
        self._frame["frame"].set_data(frame)

    def set_marks(self, marks: NDArray[np.uint8] | None) -> None:
        """Sets the image that lies over the frame, as RGBA with straight alpha. None removes it."""
        self._has_marks = marks is not None
        if self._has_marks:
            self._marks["frame"].set_data(marks)

    def draw(self, part: tuple[float, float] = (0.0, 1.0)) -> None:
        """Fills the canvas with `part` of the frame: its start and width, as shares of the whole."""
        gloo.set_state(blend=False)
        self._frame["part"] = part
        self._frame.draw("triangle_strip")
        if self._has_marks:
            gloo.set_state(blend=True, blend_func=("src_alpha", "one_minus_src_alpha", "zero", "one"))
            self._marks.draw("triangle_strip")


def _program(fragment: str) -> gloo.Program:
    program = gloo.Program(_VERTEX, fragment)
    program["corner"] = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
    program["frame"] = gloo.Texture2D(np.zeros((1, 1, 4), np.uint8), interpolation="linear")
    return program
