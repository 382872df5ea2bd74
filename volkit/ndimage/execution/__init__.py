"""Runs a filter's steps on grids that are on the device, with the kernels in kernels/filters/.

`executor` makes a `launch_plan` for the steps, with one of these for each:

- `bit_masks` runs a series of binary erosions and dilations on a GPU.
- `separable` runs up to three 1D windows in one pass over memory.
- `windows` runs any window. It pads a box of the grid, which `window_reduction` then reduces in a loop over
  the taps, or `selection_networks` by code that is generated for one rank.
- `bound_stencil` runs a stencil, such as the one that `unrolled` makes of a small weighted sum.
- `pointwise` combines grids voxel by voxel.

`elements` has what they share: the type that a kernel computes in, and the arguments that describe a grid.
"""
