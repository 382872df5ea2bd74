"""The tools with which the user changes the scene. None of them uses a GUI toolkit.

`controls` holds the scene and moves the camera; the other tools change the scene through it. `shortcuts` are
the keys, `handles` crop and clip, and `slices` are the three slice views. `transfer_function_editor` edits
what `transfer_function_plot` draws. `undo` keeps the history.
"""
