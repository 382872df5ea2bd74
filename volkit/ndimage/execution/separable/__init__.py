"""Runs a separable filter's lines (its 1D windows, one for each axis) in one pass over memory.

`fusion` decides which lines share a kernel, and `lines` turns them into that kernel's arguments.
`separable_rows` is the schedule for CPUs, and `separable_tiles` the one for GPUs.
"""
