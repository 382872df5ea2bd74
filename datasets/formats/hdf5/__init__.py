"""Reads HDF5 files.

`reader` chooses one of the `dialects`, each of which describes one program's layout. They see the file
through `tree`, with help from `dimension_scales` and `split_datasets`. `access` opens files and follows
links. `hdf5_array` is the lazy array: it checks `external_sources` at each read, and uses `growth` to tell a
dataset that has grown from one that was rewritten.
"""
