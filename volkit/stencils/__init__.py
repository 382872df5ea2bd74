"""The stencil compiler, which takes a Python function to a kernel launch.

A call enters at `stencil` and is prepared and run by `call`. On its way it passes through these folders:

tracing    calls the function with tracers, which record what it computes
graph      holds the resulting expression, and the specification of a kernel for it
codegen    writes the OpenCL C for the arithmetic, the loads and the boundary fix-ups
schedules  puts that code into a kernel's loops, temporal blocking among them
execution  chooses the path and the schedule, and launches the kernel
tuning     measures a schedule's variants

`difference_weights` serves `vk.fd`, and `smoothing` is the Gaussian blur that the renderer uses.
"""
