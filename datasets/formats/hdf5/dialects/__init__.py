"""One module for each program's or standard's way of laying out a volume in HDF5.

Most have the three functions of `hdf5.reader.Dialect`. `generic` reads files of no dialect, and the others
build on it. Three modules only serve another: `ilastik` serves `generic`, `spim_data` serves `bigdataviewer`,
and `volkit_series` serves `volkit_file`.
"""
