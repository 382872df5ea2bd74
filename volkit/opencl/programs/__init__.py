"""Builds OpenCL C source into kernels.

`compiler` builds them, and `disk_cache` keeps their binaries between runs. `bounds_checks` instruments the
source for `Device(checked=True)`.
"""
