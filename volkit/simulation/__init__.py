"""Simulations: a stencil applied step after step, to fields that stay on the device.

`simulation` has the public class `Simulation`, and `time_loop` takes its steps. They join these folders:

state        the arguments, as a rank holds them, and checkpoints
stepping     the ways to queue steps: grid rotation, temporal blocking and the finite check
attachments  what follows each step: sources and receivers
pml          perfectly matched layers, which become a part of the step
mpi          the decomposition into subdomains, the halo exchange, and errors that reach all ranks
"""
