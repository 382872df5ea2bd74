"""Devices, memory, builds and fields: the only layer that talks to pyopencl."""
