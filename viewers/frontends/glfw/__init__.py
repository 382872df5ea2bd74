"""The plain window: vispy on glfw, with keys and no panel.

`frontend` opens a `window` on the `event_loop` that all of them share. `quad_buffer` adds OpenGL's stereo.
"""
