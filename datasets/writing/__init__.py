"""Writes volumes, time series and surfaces.

`writer` has `vk.save`, which uses `chunk_writer` to compress on all cores and `pyramids` for the coarser
levels. `series` has `vk.SeriesWriter`. Both take their data through `named_fields`, and create their files
through `hdf5_file`. A file's suffix chooses its `layout`: `volkit_layout` or `vtkhdf_layout`. `mesh_files`
writes STL and PLY.
"""
