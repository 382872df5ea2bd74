"""Schedules: the loop structures that run a stencil. Each fills in the `.cl` file of its name.

columns    2.5D blocking with register queues: the image path, and the buffer path on GPUs
tiles      tiling in local memory: the local path
rows       cache blocking by rows: the buffer path on CPUs
sums       loops over tables of weights, for long weighted sums on every path
pipelines  several stages or time steps in one pass over memory, and kernels of many fields, on GPUs
reduction  sums, minima and maxima over the grid, on every path

`costs` estimates a kernel's time. `schedule` has the interface that they implement, `ScheduleFamily`, and the
code that they share. As in the kernels, an item is an OpenCL work-item, and a group is a work-group.
"""
