"""The plain window: vispy on glfw, with keys and no panel."""
