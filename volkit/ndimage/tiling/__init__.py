"""Streams data that does not fit on the device through it, in tiles."""
