"""The four frontends, which are the only part of the viewer that imports a GUI toolkit.

`selection` opens one of `glfw` (front="window"), `qt` (front="panel"), `web` and `notebook`. The first two
draw frames with `gl_display`.
"""
