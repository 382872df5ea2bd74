"""The Qt window with a side panel, which runs in a process of its own.

`frontend` runs in the user's program, and starts `process`. That shows the `window`, which holds a `pane` for
each picture and the `panel`. `canvas` puts the main pane on OpenGL where a GPU draws that.
"""
