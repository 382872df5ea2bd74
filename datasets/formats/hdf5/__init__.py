"""HDF5: one module a dialect, and what they share."""
