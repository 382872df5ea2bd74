"""Loads the OpenCL drivers, and works around their differences.

`driver` imports pyopencl and lists the devices. `capabilities` says what each can do, with a named flag for
each driver quirk. `pacing` keeps launches short, and `unknown_cpu` lets pip's PoCL build for new CPUs.
`cuda` allocates memory that NVIDIA's OpenCL shares with CUDA.
"""
