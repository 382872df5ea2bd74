"""Selects an OpenCL device and runs kernels on it.

`selection` finds a device that works and connects to it. `runtime` builds and launches kernels there, and
`device` wraps a runtime as the public `Device`. `profiling` times commands by the device's own clock.
"""
