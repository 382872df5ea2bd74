"""Reads a folder of images as a volume.

`slice_names` orders the files by their names, and `reader` loads and stacks them.
"""
