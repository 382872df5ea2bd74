"""What the keys do, in words."""

HELP = (
    ("drag, arrows", "orbit"),
    ("right or Shift drag", "pan"),
    ("wheel, + -", "zoom"),
    ("double click", "centre on that point"),
    ("m, t", "mode, preset"),
    ("1 to 4, 5", "a channel, the labels"),
    ("space, < >", "play, step through time"),
    ("x", "cut at the centre, uncut"),
    ("g", "dots to crop and cut"),
    ("v", "slice views"),
    ("i", "value under the pointer"),
    ("b", "scale, colour bar, axes, box"),
    ("s", "stereo layout (S: back)"),
    ("e", "swap the eyes"),
    (", .", "less, more depth"),
    ("[ ]", "lower, raise the range"),
    ("9 0", "narrow, widen the range"),
    ("l, a", "lighting, shadows"),
    ("k", "bring the light here"),
    ("c", "cubic interpolation"),
    ("o", "orthographic"),
    ("u, U", "undo, redo"),
    ("r", "reset"),
    ("f", "full screen"),
    ("p, w", "save the picture, the scene"),
    ("h", "help"),
    ("q", "quit"),
)

# What a key may ask of the front, which alone can do it.
KEY_COMMANDS = {
    "f": "full screen",
    "f11": "full screen",
    "p": "picture",
    "w": "scene",
    "q": "close",
    "escape": "escape",
}
