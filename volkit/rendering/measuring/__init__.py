"""Measures the true voxels that an engine shows, on any thread.

`profile` samples them along a ruler, `regions` gives the statistics of a box or a label, and `table` writes
both as CSV.
"""
