"""Volumes, the files that hold them, and built-in samples. Nothing here knows of devices."""
