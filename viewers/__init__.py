"""Showing frames to a person: toolkit-free controls, and the window around them."""
