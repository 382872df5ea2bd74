"""Builds OpenCL C source into kernels.

`compiler` builds them, and `disk_cache` keeps their binaries between runs. `builds` does so once for each
kernel, also in the background or in a `build_process`. `bounds_checks` instruments the source for
`Device(checked=True)`.
"""
