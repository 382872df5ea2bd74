"""The pipeline (pipeline.cl): several stages or time steps in one pass over memory, on GPUs.

`dataflow` works out what an item computes and keeps, `statements` writes its walk, and `item_work` counts its
instructions and registers. `tiling` lays the groups over the grid. `pipeline` is the schedule family, which
chooses an item's size by an estimate of its time.
"""
