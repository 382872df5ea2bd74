"""Reads Zarr 2 and 3.

`reader` searches a store and describes plain arrays, `ome_zarr` describes OME-Zarr images, and `zarr_array`
is the lazy array.
"""
