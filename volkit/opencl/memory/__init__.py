"""Allocates device memory, and transfers arrays between it and the host.

`allocator` pools buffers and images as `Block`s. `transfers` uploads and downloads them, through the
page-locked memory of `pinned` and with the multithreaded copy of `host_copy`.
"""
