"""Writes volumes, time series and surfaces.

`writer` has `vk.save`, which uses `chunk_writer` to compress on all cores and `pyramids` for the coarser
levels. `series` has `vk.SeriesWriter`. Both create their files through `hdf5_file`. `mesh_files` writes STL
and PLY.
"""
