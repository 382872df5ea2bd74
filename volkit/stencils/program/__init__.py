"""Turns a traced graph into a program: the passes over memory that compute it, and the numbers between them.

typed_step    gives stages their boundary rules, and every value its type
lowering      rewrites the graph in the types that kernels compute with
numbers       separates what is one number for the whole grid, for the host or the device to compute
stage_graph   finds the values that neighbouring voxels share, and orders them in levels
passes        makes one kernel's specification from some of those levels
cutting       chooses where to cut the levels into passes
program       joins all of those
grid_slots    gives each value that a program stores a grid, by liveness

`extents` tells how far beyond a voxel or a face each value is needed, and `expansion` moves shifts to the
leaves. `flat_axes` simplifies grids that are one voxel thick, and `evaluation` computes numbers on the host.
`walls` writes the rules at the wall into the graph, and `gathers` takes apart samples of expressions.
`range_checks` guards computed indices, and `solves` is the interface of a solver within a step.
`profiles` tells along which axes a value only repeats.
`extended_numbers` gives a boundary rule to the numbers that stand for uniform fields.
"""
