"""Holds 3D grids of voxels in device memory, and moves them.

`storage` defines the memory layouts, and converts between them. `conversion` casts a grid. `slicing` and
`reductions` read its parts and totals. `copy_stream` overlaps transfers with kernels, and `halo_staging` uses
it for MPI's halo exchange. `zero_copy` lets a CPU's kernels work in NumPy's own memory. `loans` shares a
grid with other libraries, and `cuda_copies` copies it to and from their CUDA arrays.
"""
