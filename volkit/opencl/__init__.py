"""Devices, memory, kernel builds and fields: the only layer that talks to pyopencl.

From the bottom up:

- `drivers` loads pyopencl, and knows each driver's capabilities and workarounds.
- `programs` builds kernels, and caches them on disk.
- `memory` allocates buffers and images, and transfers arrays to and from them.
- `devices` selects a device. Behind each public `Device` is a `Runtime`, which launches kernels.
- `voxels` lays out 3D grids in device memory, and copies, slices and reduces them.
- `field` has the public `Field`, and `array_protocol` its behaviour towards NumPy and Python's operators.
- `field_state` has what lies behind a field, and `exchange` passes that to and from other libraries.
- `complex_field` has the subclass that `Field` returns for complex values.
"""

# `Field` cannot import its own subclass, which makes itself known as it is defined.
from volkit.opencl import complex_field  # noqa: F401
