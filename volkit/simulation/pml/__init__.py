"""Perfectly matched layers (PMLs), through which waves leave the grid.

A layer stretches the coordinate across it, so each derivative along that axis gains a memory variable. Those
are written into the step's own graph, and stored only inside the layers.

layer        the public `AbsorbingLayer`
layers       a simulation's layers: their checks, and the graph that they make of its step
stretching   the memory variables' equations
differences  finds the derivatives of a first-order system
wave_form    reads the weights of the second-order wave equation, from the terms that `wave_terms` finds
memory       the memory variables on the device, and in checkpoints
"""
