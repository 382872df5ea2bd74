"""The pipeline (pipeline.cl): several stages or time steps in one pass over memory, on GPUs.

`dataflow` works out what an item computes and keeps, and `statements` writes its walk. `pipeline` is the
schedule family, which chooses an item's size by an estimate of its instructions and registers.
"""
